// What to try when the detected plan fails on the base.
#include "plan/planner.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/python/install/hints.h"
#include "ecosystems/python/project/django.h"
#include "ecosystems/python/project/package.h"
#include "gates/dependencies/package_index.h"
#include "project/file_conventions.h"

namespace patchvet::python {

std::span<const PackageIndex> Indexes();

namespace {

using Remedies = std::vector<Remedy>;

// A package, and the options, settings and fixtures by whose absence pytest misses it.
constexpr std::pair<std::string_view, std::string_view> kPlugins[] = {
    {"pytest-asyncio", R"(--asyncio-mode|asyncio(_\w+)?|event_loop|unused_tcp_port)"},
    {"pytest-benchmark", R"(--benchmark-\S+|benchmark)"},
    {"pytest-cov", R"(--(no-)?cov\S*|no_cover)"},
    {"pytest-django",
     R"(--ds|--(reuse|create)-db|--no-?migrations|DJANGO_SETTINGS_MODULE|django_\w+|rf|admin_client)"},
    {"pytest-doctestplus", R"(--doctest-(plus|rst)|doctest_plus)"},
    {"pytest-env", "env"},
    {"pytest-freezer", "freezer"},
    {"pytest-httpbin", R"(httpbin\w*)"},
    {"pytest-httpserver", "httpserver"},
    {"pytest-httpx", "httpx_mock"},
    {"pytest-instafail", "--instafail"},
    {"pytest-mock", R"(\w*mocker|mock_use_standalone_module)"},
    {"pytest-randomly", R"(--randomly-\S+)"},
    {"pytest-regressions", R"((data|file|num)_regression)"},
    {"pytest-rerunfailures", R"(--reruns\S*|flaky)"},
    {"pytest-socket", R"(--(disable|allow-unix)-socket|--allow-hosts)"},
    {"pytest-subtests", "subtests"},
    {"pytest-timeout", R"(--timeout\S*|timeout(_\w+)?)"},
    {"pytest-xdist", R"(-n\w*|--numprocesses|--dist|worker_id|xdist_group)"},
    {"hypothesis", R"(--hypothesis-\S+)"},
    {"pyfakefs", "fs"},
    {"requests-mock", "requests_mock"},
};

// What virtualenvs used to come with, so that projects do not declare it.
constexpr std::pair<std::string_view, std::string_view> kSeeded[] = {
    {"pkg_resources", "setuptools<81"},
    {"setuptools", "setuptools"},
    {"distutils", "setuptools"},
    {"pip", "pip"},
    {"wheel", "wheel"}};

// The last Python that had what an error misses.
constexpr std::pair<std::string_view, const char*> kRemoved[] = {
    {"3.9", R"('collections' has no attribute '[A-Z]|name '[A-Z]\w+' from 'collections'|)"
            R"("lineno" missing from alias|unexpected keyword argument 'loop')"},
    {"3.10", R"('getargspec'|'formatargspec'|'asyncio' has no attribute 'coroutine'|)"
             R"(longintrepr\.h|invalid mode: 'r?U')"},
    {"3.11", R"(No module named '(imp|asyncore|asynchat|smtpd|distutils)'|'ImpImporter'|)"
             R"('SafeConfigParser'|no attribute 'assert(Equals|RaisesRegexp|RegexpMatches|_)'|)"
             R"(ast\.(Str|Num|NameConstant) is deprecated|named .ob_digit)"},
    {"3.12", R"(No module named '(cgi|cgitb|imghdr|sndhdr|pipes|crypt|telnetlib|audioop|lib2to3)'|)"
             R"('makeSuite'|_PyLong_AsByteArray)"},
    {"3.13", R"('ast' has no attribute '(Str|Num|NameConstant)'|)"
             R"(newer than PyO3's maximum|'pkgutil' has no attribute '(find|get)_loader')"},
};

std::set<std::string> AllMatches(std::string_view text, const RE2& pattern) {
  constexpr size_t kMost = 50;
  std::set<std::string> found;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string it; found.size() < kMost && RE2::FindAndConsume(&rest, pattern, &it);)
    found.insert(it);
  return found;
}

bool Says(const Trouble& trouble, const char* pattern) {
  return RE2::PartialMatch(trouble.output, pattern);
}

Remedy WithHint(std::string reason, std::string_view hint) {
  return {std::move(reason), {.hints = {std::string(hint)}}};
}

// The folder, from the project's, that would have to be on the import path.
std::optional<std::string> FolderOfModule(const Trouble& trouble, const std::string& name) {
  std::optional<std::string> nearest;
  for (const std::string& path : PathsBelow(trouble.base.Paths(), trouble.project)) {
    const bool is_package = BaseName(path) == "__init__.py" && BaseName(Parent(path)) == name;
    if (!is_package && BaseName(path) != name + ".py") continue;
    const std::string_view folder = Parent(is_package ? Parent(path) : path);
    if (!IsWithin(folder, trouble.project) || IsImportPackage(trouble.base, folder)) continue;
    const std::string relative =
        folder == trouble.project ? "." : RelativePath(folder, trouble.project);
    if (!nearest || relative.size() < nearest->size()) nearest = relative;
  }
  return nearest;
}

// The requirement by which the project declares a module. Empty if it does not.
std::string DeclaredAs(const std::string& module, const std::vector<Manifest>& manifests) {
  const PackageIndex& index = Indexes()[0];
  std::string best;
  for (const Manifest& manifest : manifests) {
    if (DashedName(manifest.own_name) == DashedName(module)) return "";
    for (const Requirement& it : manifest.requirements) {
      const bool is_plain =
          !it.is_local && it.origin.empty() && RE2::FullMatch(it.name, R"(\w[\w.-]*)");
      if (!is_plain || it.name.starts_with("types-") ||
          !index.may_provide(DashedName(it.name), module))
        continue;
      if (best.empty() || it.name.size() < best.size()) best = it.name;
    }
  }
  return best;
}

std::set<std::string> MissingPlugins(const Trouble& trouble) {
  static const LazyRE2 kName = {
      R"((?:Unknown config option: |fixture '|Unknown pytest\.mark\.|Missing required plugins: )([\w-]+))"};
  std::set<std::string> names = AllMatches(trouble.output, *kName);
  names.merge(AllMatches(trouble.output, R"('(\w+)' not found in `markers`)"));
  for (const std::string& line : AllMatches(trouble.output, "unrecognized arguments:(.*)")) {
    names.merge(AllMatches(line, R"( (-[\w-]+))"));
  }
  if (Says(trouble, "async def functions are not natively supported")) names.insert("asyncio");
  std::set<std::string> plugins;
  for (const auto& [plugin, signs] : kPlugins) {
    const RE2 pattern(fmt::format("{}|{}", plugin, signs));
    if (std::ranges::any_of(names,
                            [&](const std::string& it) { return RE2::FullMatch(it, pattern); })) {
      plugins.emplace(plugin);
    }
  }
  return plugins;
}

void AddMissingPackages(const Trouble& trouble, Remedies& remedies) {
  std::set<std::string> packages = MissingPlugins(trouble);
  std::set<std::string> folders;
  const std::set<std::string> modules = AllMatches(trouble.output, R"(No module named '?(\w+))");
  const std::vector<Manifest> manifests =
      modules.empty() ? std::vector<Manifest>()
                      : AllManifests(trouble.base, trouble.project, Indexes()[0]);
  for (const std::string& module : modules) {
    const auto* seeded =
        std::ranges::find(kSeeded, module, [](const auto& it) { return it.first; });
    if (seeded != std::end(kSeeded)) {
      packages.emplace(seeded->second);
    } else if (std::string name = DeclaredAs(module, manifests); !name.empty()) {
      packages.insert(std::move(name));
    } else if (const std::optional<std::string> folder = FolderOfModule(trouble, module)) {
      folders.insert(*folder);
    }
  }
  if (trouble.may_set_up && !packages.empty()) {
    Remedy& remedy = remedies.emplace_back();
    remedy.reason = fmt::format("install {}, which the tests need", Join(packages, ", "));
    for (const std::string& package : packages)
      remedy.change.hints.push_back(std::string(kAlsoInstall) + package);
  }
  if (!folders.empty()) {
    remedies.push_back({fmt::format("put {} on the import path", Join(folders, ", ")),
                        {.env = {"PYTHONPATH=" + Join(folders, ":")}}});
  }
}

// Packages as old as the project may not build or load on a later Python, in any number of ways.
std::optional<Remedy> PythonOfItsTime(const Trouble& trouble) {
  if (trouble.kind != Trouble::Kind::kSetup &&
      (trouble.kind != Trouble::Kind::kNoPass || !Says(trouble, R"(site-packages/.*", line )")))
    return std::nullopt;
  const std::string listed =
      Package({trouble.base, std::string(trouble.project)}).PythonOfItsTime();
  const auto is_later = [&](const std::string& minor) {
    return ParseNumber(minor) > ParseNumber(listed.substr(2));
  };
  if (listed.empty() ||
      std::ranges::none_of(AllMatches(trouble.output, R"((?:lib/python|for Python )3\.(\d+))"),
                           is_later))
    return std::nullopt;
  return Remedy{fmt::format("use Python {}, since the project lists no later one", listed),
                {.tools = {"python3 " + listed}}};
}

void AddOlderPython(const Trouble& trouble, Remedies& remedies) {
  if (!trouble.may_set_up) return;
  const auto* removed =
      std::ranges::find_if(kRemoved, [&](const auto& it) { return Says(trouble, it.second); });
  if (std::optional<Remedy> remedy = PythonOfItsTime(trouble))
    remedies.push_back(*std::move(remedy));
  if (removed == std::end(kRemoved)) return;
  remedies.push_back(
      {fmt::format("use Python {}, since the code needs what later ones lack", removed->first),
       {.tools = {fmt::format("python3 {}", removed->first)}}});
  remedies.push_back(
      WithHint("install the newest versions, which suit this Python", kNewestVersions));
}

void AddForPytest(const Trouble& trouble, Remedies& remedies) {
  const auto with_option = [&](std::string reason, std::string_view option) {
    if (Contains(trouble.command, option)) return;
    remedies.push_back(
        {std::move(reason), {.command = fmt::format("{} {}", trouble.command, option)}});
  };
  if (Says(trouble, "unrecognized arguments: |Unknown config option: ")) {
    with_option("leave out pytest's `addopts`, which need a plugin that is missing", "-o addopts=");
  }
  for (const std::string& plugin : AllMatches(trouble.output, R"(Plugin '([\w.-]+)' for hook)")) {
    with_option(fmt::format("leave out the plugin {}, which does not fit this pytest", plugin),
                "-p no:" + plugin);
  }
  if (Says(trouble, "import file mismatch|ImportPathMismatchError")) {
    with_option("let files of tests share a name", "--import-mode=importlib");
  }
  if (Says(trouble, "settings are not configured|AppRegistryNotReady|no Django settings")) {
    Plan plan{.env = DjangoVariables(trouble.base, trouble.project)};
    if (plan.env.empty()) return;
    if (trouble.may_set_up) plan.hints = {std::string(kAlsoInstall) + "pytest-django"};
    remedies.push_back({"give pytest Django's settings", std::move(plan)});
  }
}

// No database server runs in the sandbox, and many projects' settings have a switch for that.
void AddSqlite(const Trouble& trouble, Remedies& remedies) {
  static const LazyRE2 kSwitch = {
      R"((?:environ|getenv|env\b).{1,8}["'](\w*SQLITE\w*|DATABASE_URL)["'])"};
  if (!Says(trouble, "OperationalError|Error loading (psycopg|MySQLdb)")) return;
  std::set<std::string> variables;
  for (const std::string& path : PathsBelow(trouble.base.Paths(), trouble.project)) {
    if (!path.ends_with(".py") || !(Contains(path, "settings") || BaseName(path) == "conftest.py"))
      continue;
    variables.merge(AllMatches(trouble.base.Read(path).value_or(File{}).content, *kSwitch));
  }
  for (const std::string& name : variables) {
    remedies.push_back({fmt::format("use SQLite, by setting {}", name),
                        {.env = {name + (name == "DATABASE_URL" ? "=sqlite:///:memory:" : "=1")}}});
  }
}

Remedies RemediesFor(const Trouble& trouble) {
  Remedies remedies;
  if (trouble.kind == Trouble::Kind::kSetup) {
    if (!Contains(trouble.command, kInstaller) || Says(trouble, "so the set-up stops"))
      return remedies;
    if (Contains(trouble.command, " --conda ")) {
      remedies.push_back(WithHint("install without conda", kWithoutConda));
    }
    AddOlderPython(trouble, remedies);
    if (!trouble.plan.HasHint(kLenient)) {
      remedies.push_back(
          WithHint("take other versions of what cannot be installed, or leave it out", kLenient));
    }
  } else if (RE2::PartialMatch(trouble.command, R"(python|pytest|django|\.py\b)")) {
    AddMissingPackages(trouble, remedies);
    AddSqlite(trouble, remedies);
    if (Contains(trouble.command, "pytest")) AddForPytest(trouble, remedies);
    AddOlderPython(trouble, remedies);
  }
  return remedies;
}

Steps Candidates(const FileTree& base, std::string_view project) {
  const ProjectFolder folder{base, std::string(project)};
  Steps steps;
  if (!folder.HasFileEndingIn(".py")) return steps;
  for (const Steps& way : WaysOfTesting(base, project, "")) {
    std::ranges::copy_if(way, std::back_inserter(steps), [&](const Step& step) {
      return !step.in_ci && FrameworkOf(step, base) != Framework::kNone;
    });
  }
  if (UsesDjango(base, project)) {
    std::ranges::move(UsualDjangoCommands(base, project), std::back_inserter(steps));
  }
  // pytest does not look at the last two by itself, and may stumble over scripts beside the first.
  for (const char* name : {"tests", "test", "tests.py", "test.py"}) {
    const std::string path = JoinPath(project, name);
    const bool has_python =
        path.ends_with(".py") || ProjectFolder{base, path}.HasFileEndingIn(".py");
    if (!folder.Has(name) || !has_python) continue;
    steps.push_back({.words = {"python3", "-m", "pytest", name},
                     .folder = folder.folder,
                     .source = path,
                     .for_tests = true});
  }
  return steps;
}

}  // namespace

std::span<const Planner> Planning() {
  static const Planner kPlanner = {
      .candidates = Candidates,
      .unwrap = [](const Step& step, const FileTree& base) { return Unwrap(step, base, ""); },
      .remedies = RemediesFor};
  return {&kPlanner, 1};
}

}  // namespace patchvet::python

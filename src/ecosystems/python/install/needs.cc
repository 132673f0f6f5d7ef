#include "ecosystems/python/install/needs.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/numbers.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/python/project/ini.h"
#include "gates/dependencies/package_index.h"
#include "syntax/language.h"

namespace patchvet::python {
namespace {

using syntax::IsOneOf;

constexpr std::string_view kTestNames = "test tests testing";
// These are taken only where nothing has one of those names, or a manager takes them by default.
constexpr std::string_view kDevelopmentNames = "dev develop development";

const LazyRE2 kRequirement = {R"((?s)([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*([(<>=!~;@].*)?)"};

bool IsOtherTool(const std::string& name) {
  static const RE2 kTools([] {
    std::string globs(Trim(EmbeddedFile("ecosystems/python/install/other_tools.list")));
    RE2::GlobalReplace(&globs, R"(\s+)", "|");
    RE2::GlobalReplace(&globs, R"(\*)", ".*");
    return globs;
  }());
  return RE2::FullMatch(name, kTools);
}

std::string RequirementFile(const ProjectFolder& project, std::string_view name) {
  for (const char* pattern :
       {"requirements-{}.txt", "requirements_{}.txt", "requirements.{}.txt", "{}-requirements.txt",
        "{}_requirements.txt", "{}.requirements.txt", "requirements/{}.txt",
        "requirements/requirements-{}.txt", "{}/requirements.txt"}) {
    if (std::string file = fmt::format(fmt::runtime(pattern), name); project.Has(file)) return file;
  }
  return "";
}

// Poetry's "^1.2" and "~1.2" as pip writes them. Empty for any version, and for a choice of ranges.
std::string AsSpecifier(const std::string& range) {
  static const LazyRE2 kShort = {R"(([\^~]?) *((\d+)(?:\.(\d+))?[\w.*]*))"};
  std::string sign, version, major, minor;
  if (!RE2::FullMatch(range, *kShort, &sign, &version, &major, &minor)) {
    return RE2::FullMatch(range, R"(( *([<>]=?|[=!~]=) *[\w.*]+ *(,|$))+)") ? range : "";
  }
  if (sign.empty()) return "==" + version;
  const auto next = [](const std::string& number) { return ParseNumber(number).value_or(0) + 1; };
  return minor.empty() || (sign == "^" && major != "0")
             ? fmt::format(">={},<{}", version, next(major))
             : fmt::format(">={},<{}.{}", version, major, next(minor));
}

// Of one package of the project.
class NeedsReader {
 public:
  NeedsReader(const Package& package, const Package& root, Needs& needs)
      : package_(package),
        root_(root),
        needs_(needs),
        name_(package.Name()),
        installable_(package.IsInstallable()) {}

  void Read(std::string_view version) {
    ReadRuntime();
    const size_t lists = lists_;
    for (const std::string_view name : Split(kTestNames, ' ')) AddNamed(std::string(name));
    AddTestsRequire();
    const bool has_list_for_tests = lists_ > lists;
    list_ = &needs_.tried;
    const std::vector<Steps> ways = WaysOfTesting(package_.tree, package_.folder, version);
    const bool is_locked =
        root_.Has("uv.lock") || root_.Has("poetry.lock") || root_.Has("pdm.lock");
    for (const Steps& way : ways) {
      for (const Step& step : way) AddStep(step);
    }
    if (is_locked) AddDefaultGroups();
    if (!has_list_for_tests) {
      for (const std::string_view name : Split(kDevelopmentNames, ' ')) AddNamed(std::string(name));
    }
    AddTable(pipfile_["dev-packages"]);
  }

 private:
  bool IsTrying() const { return list_ == &needs_.tried; }

  void AddItem(std::string item) {
    if (std::ranges::count(needs_.needed, item) + std::ranges::count(needs_.tried, item) == 0) {
      list_->push_back(std::move(item));
    }
  }

  // Empty if `path`, which starts in the package's folder, is not in the tree.
  std::string FromRoot(std::string_view path) const {
    const std::string whole = NormalPath(JoinPath(package_.folder, path));
    if (path.starts_with('/') || IsWithin(whole, "..") || !package_.tree.Mode(whole)) return "";
    if (whole == root_.folder) return ".";
    const std::string relative = RelativePath(whole, root_.folder);
    return relative.starts_with('-') ? "./" + relative : relative;
  }

  void AddFolder(std::string_view path, std::string_view extras) {
    const std::string folder = FromRoot(path);
    if (folder.empty()) return;
    const Package package({package_.tree, NormalPath(JoinPath(root_.folder, folder))});
    // A script may know better, since pip needs no [build-system].
    if (!package.IsInstallable() && (!IsTrying() || !package.toml()["project"].present)) return;
    const std::string spec = extras.empty() ? folder : fmt::format("{}[{}]", folder, extras);
    AddItem((package.BuildInputs().empty() ? "-e " : "--build ") + QuoteForShell(spec));
  }

  void AddFile(std::string_view option, std::string_view path) {
    const std::string file = FromRoot(path);
    if (file.empty() || (IsTrying() && IsNamedForOtherWork(path))) return;
    ++lists_;
    if (seen_.insert("file " + file).second)
      AddItem(fmt::format("{} {}", option, QuoteForShell(file)));
  }

  void AddRequirement(const std::string& text, bool with_version = true) {
    std::string name, extras, rest;
    if (!RE2::FullMatch(std::string(Trim(text)), *kRequirement, &name, &extras, &rest)) return;
    const std::string normal = DashedName(name);
    if (normal == name_) return AddExtras(extras);
    if (IsTrying() && IsOtherTool(normal)) return;
    const Document& source = package_.Tool("uv")["sources"][name];
    if (source["workspace"].present || root_.Tool("uv")["sources"][name]["workspace"].present)
      return;
    if (source["path"].present && package_.Has(source["path"].text + "/pyproject.toml")) {
      return AddFolder(source["path"].text, extras);
    }
    if (!with_version && !rest.starts_with('@')) rest.erase(0, rest.find(';'));
    AddItem(QuoteForShell(name + (extras.empty() ? "" : "[" + extras + "]") + rest));
  }

  // A list of PEP 508, PEP 735 or PDM.
  void AddList(const Document& list) {
    static const LazyRE2 kLocal = {R"(file:///\$\{PROJECT_ROOT\}/([^#\s]*))"};
    if (list.present) ++lists_;
    for (const Document& item : list.items) {
      if (std::string path; RE2::PartialMatch(item.text, *kLocal, &path)) {
        AddFolder(path, "");
      } else if (item["include-group"].present) {
        AddGroup(item["include-group"].text);
      } else {
        AddRequirement(item.text);
      }
    }
  }

  // Poetry's and Pipenv's `name = "range"` or `name = {...}`.
  void AddTable(const Document& table) {
    if (table.present) ++lists_;
    for (const Document& entry : table.items) {
      if (entry.key == "python" || entry["optional"].text == "true") continue;
      Strings extras;
      for (const Document& extra : entry["extras"].items) extras.push_back(extra.text);
      if (entry["path"].present) {
        AddFolder(entry["path"].text, Join(extras, ","));
        continue;
      }
      std::string text = entry.key + (extras.empty() ? "" : "[" + Join(extras, ",") + "]");
      const std::string commit =
          entry["rev"].text + entry["ref"].text + entry["tag"].text + entry["branch"].text;
      if (entry["git"].present) {
        text += fmt::format(" @ {}{}{}{}", entry["git"].text.starts_with("git+") ? "" : "git+",
                            entry["git"].text, commit.empty() ? "" : "@", commit);
      } else {
        text += entry["url"].present ? " @ " + entry["url"].text
                                     : AsSpecifier(entry.text + entry["version"].text);
      }
      if (const std::string markers = MarkersOf(entry); !markers.empty()) text += " ; " + markers;
      AddRequirement(text);
    }
  }

  static std::string MarkersOf(const Document& entry) {
    Strings markers;
    if (entry["markers"].present) markers.push_back("(" + entry["markers"].text + ")");
    if (entry["platform"].present)
      markers.push_back(fmt::format("sys_platform == '{}'", entry["platform"].text));
    if (entry["sys_platform"].present)
      markers.push_back("sys_platform " + entry["sys_platform"].text);
    const std::string pythons = AsSpecifier(entry["python"].text);
    re2::StringPiece rest(pythons);
    for (std::string sign, version;
         RE2::FindAndConsume(&rest, R"(([<>=!~]+) *([\w.*]+))", &sign, &version);) {
      markers.push_back(fmt::format("python_version {} '{}'", sign, version));
    }
    return Join(markers, " and ");
  }

  bool IsNew(std::string_view kind, const std::string& name) {
    constexpr size_t kMostLists = 200;
    return !(IsTrying() && IsNamedForOtherWork(name)) && seen_.size() < kMostLists &&
           seen_.insert(fmt::format("{} {}", kind, name)).second;
  }

  void AddGroup(const std::string& name) {
    if (!IsNew("group", name)) return;
    AddList(package_.toml()["dependency-groups"][name]);
    AddList(package_.Tool("pdm")["dev-dependencies"][name]);
    AddTable(package_.Tool("poetry")["group"][name]["dependencies"]);
    if (name != "dev") return;
    AddList(package_.Tool("uv")["dev-dependencies"]);
    AddList(package_.Tool("rye")["dev-dependencies"]);
    AddTable(package_.Tool("poetry")["dev-dependencies"]);
  }

  void AddExtras(std::string_view names) {
    for (const std::string_view written : Split(names, ',')) {
      const std::string name(Trim(written));
      if (name.empty() || !IsNew("extra", name)) continue;
      const Document& list = Extras()[name];
      // Item by item, the tools for other work can be left out.
      if (list.present && (!installable_ || IsTrying())) {
        AddList(list);
      } else if (list.present || package_.Tool("poetry")["extras"][name].present ||
                 DeclaresExtra(name)) {
        ++lists_;
        AddFolder(".", name);
      }
    }
  }

  const Document& Extras() const { return package_.toml()["project"]["optional-dependencies"]; }

  // Installers pass over an extra that there is not, so a guess does no harm.
  bool DeclaresExtra(const std::string& name) const {
    const std::string& text = package_.manifests();
    const bool may_have = Contains(text, "extras_require") || Contains(text, "requires-extra") ||
                          package_.Tool("setuptools")["dynamic"]["optional-dependencies"].present;
    return may_have &&
           RE2::PartialMatch(
               text, fmt::format(R"((?m)(^\s*|["'.{{( ]){}["']?\]?\s*[:=])", RE2::QuoteMeta(name)));
  }

  void AddAllExtras() {
    for (const Document* table : {&Extras(), &package_.Tool("poetry")["extras"]}) {
      for (const Document& extra : table->items) AddExtras(extra.key);
    }
  }

  void AddAllGroups() {
    for (const Document* table :
         {&package_.toml()["dependency-groups"], &package_.Tool("poetry")["group"],
          &package_.Tool("pdm")["dev-dependencies"]}) {
      for (const Document& group : table->items) AddGroup(group.key);
    }
  }

  // Those that the project's manager installs when it is told nothing.
  void AddDefaultGroups() {
    AddGroup("dev");
    const Document& named = package_.Tool("uv")["default-groups"];
    for (const Document& name : named.items) AddGroup(name.text);
    if (named.text == "all" || root_.Has("pdm.lock")) AddAllGroups();
    for (const Document& group : package_.Tool("poetry")["group"].items) {
      if (group["optional"].text != "true") AddGroup(group.key);
    }
  }

  void AddNamed(const std::string& name) {
    AddExtras(name);
    AddGroup(name);
    const std::string file = RequirementFile(package_, name);
    if (!file.empty()) AddFile(IsTrying() ? "--part-of" : "-r", file);
  }

  void ReadRuntime() {
    if (installable_) {
      AddFolder(".", "");
    } else {
      AddList(package_.toml()["project"]["dependencies"]);
      AddTable(package_.Tool("poetry")["dependencies"]);
    }
    AddTable(pipfile_["packages"]);
    // Beside a lock file they are an export of it. A package's own are mostly for development.
    if (package_.Has("uv.lock") || package_.Has("poetry.lock") || package_.Has("pdm.lock") ||
        package_.Has("Pipfile.lock"))
      return;
    for (const char* name : {"requirements.txt", "requirements/base.txt"}) {
      AddFile(installable_ ? "--part-of" : "-r", name);
    }
  }

  void AddTestsRequire() {
    list_ = &needs_.tried;
    std::string list = ParseIni(package_.Text("setup.cfg"))["options"]["tests_require"].text;
    for (const std::string_view line : Lines(list)) AddRequirement(std::string(line));
    if (!RE2::PartialMatch(package_.Text("setup.py"),
                           R"(tests?_require\w*\s*=\s*\[((?:[^\[\]]|\[\w+\])*)\])", &list))
      return;
    re2::StringPiece rest(list);
    for (std::string one, other;
         RE2::FindAndConsume(&rest, R"re("([^"\n]+)"|'([^'\n]+)')re", &one, &other);) {
      AddRequirement(one + other);
    }
  }

  void AddStep(const Step& step) {
    static const LazyRE2 kInstall = {R"((pip3?|uv pip|poetry|pdm|uv) (install|sync)( .*|$))"};
    Strings words = step.words;
    words[0] = BaseName(words[0]);
    std::string tool;
    if (!RE2::FullMatch(Join(words, " "), *kInstall, &tool)) return;
    const bool is_here = step.folder == package_.folder;
    const std::string above = is_here ? "" : RelativePath(step.folder, package_.folder);
    for (const char* option : {"-r", "--requirement", "--requirements", "--with-requirements"}) {
      for (const std::string& path : step.Option(option))
        AddFile("--part-of", JoinPath(above, path));
    }
    if (is_here) AddChoices(step, tool);
    if (!Contains(tool, "pip")) return;
    for (size_t i = tool == "uv pip" ? 3 : 2; i < words.size(); ++i) {
      std::string_view word = words[i];
      if (word.size() > 2 && !word.starts_with("--")) ConsumePrefix(word, "-e");
      if (IsOneOf(word, kValuedOptions)) ++i;
      if (word.starts_with('-')) continue;
      const auto [path, extras] = SplitOnce(word.substr(0, word.find(']')), "[");
      if (!path.starts_with('.') && !Contains(path, "/")) {
        // A row of CI's matrix may be for another Python.
        if (is_here) AddRequirement(std::string(word), !step.in_ci);
      } else if (NormalPath(JoinPath(step.folder, path)) == package_.folder) {
        AddFolder(".", "");
        AddExtras(extras);
      } else {
        AddFolder(JoinPath(above, path), extras);
      }
    }
  }

  void AddChoices(const Step& step, const std::string& tool) {
    const auto each = [&](std::string_view options, const auto& add) {
      for (const std::string_view option : Split(options, ' ')) {
        for (std::string names : step.Option(option)) {
          std::ranges::replace(names, ' ', ',');
          for (const std::string_view name : Split(names, ',')) add(std::string(name));
        }
      }
    };
    each("--extra --extras -E -G", [&](const std::string& name) { AddExtras(name); });
    each("--group --only-group --only -G -dG", [&](const std::string& name) { AddGroup(name); });
    each("--with", [&](const std::string& name) {
      tool == "uv" ? AddRequirement(name, false) : AddGroup(name);
    });
    if (step.Runs("--all-extras") || Contains(Join(step.words, " "), ":all")) AddAllExtras();
    if (step.Runs("--all-groups")) AddAllGroups();
    if (!Contains(tool, "pip") && !step.Runs("--no-dev") && !step.Runs("--no-default-groups"))
      AddDefaultGroups();
  }

  static constexpr std::string_view kValuedOptions =
      "-r --requirement -c --constraint -i --index-url --extra-index-url -f --find-links --group "
      "--extra -p --python --only-binary --no-binary -C --config-settings -t --target --resolution "
      "--upgrade-strategy --progress-bar --prerelease --timeout --retries --cache-dir";

  const Package& package_;
  const Package& root_;
  Needs& needs_;
  std::string name_;
  bool installable_;
  Document pipfile_ = ParseToml(package_.Text("Pipfile")).value_or(Document());
  Strings* list_ = &needs_.needed;
  std::set<std::string> seen_;
  size_t lists_ = 0;  // How many have been found.
};

}  // namespace

Needs NeedsOf(const Package& project, std::string_view version) {
  Needs needs;
  NeedsReader(project, project, needs).Read(version);
  for (const std::string& member : project.Members()) {
    const Package package({project.tree, member});
    NeedsReader(package, project, needs).Read(version);
  }
  std::erase(needs.tried, "pytest");
  if (std::ranges::count(needs.needed, "pytest") == 0) needs.needed.emplace_back("pytest");
  return needs;
}

bool HasRequirementFiles(const ProjectFolder& project) {
  const auto has_file = [&](std::string_view name) {
    return !RequirementFile(project, name).empty();
  };
  return project.Has("requirements.txt") || project.Has("requirements/base.txt") ||
         std::ranges::any_of(Split(kTestNames, ' '), has_file) ||
         std::ranges::any_of(Split(kDevelopmentNames, ' '), has_file);
}

}  // namespace patchvet::python

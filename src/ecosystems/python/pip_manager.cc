// pip and uv.
#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/python/toolchain.h"
#include "setup/package_manager.h"

namespace patchvet::python {
namespace {

using Strings = std::vector<std::string>;

constexpr const char* kMakeVirtualenv = R"sh(
"$python" "$helpers/patchvet_setup.py" prepare "$virtualenv" || exit
export PATH="$virtualenv/bin:$PATH" PYTHONUSERBASE="$virtualenv" PIP_BREAK_SYSTEM_PACKAGES=1
)sh";
constexpr const char* kFinishInstall = R"sh(
"$python" -I -S "$helpers/patchvet_setup.py" finish "$virtualenv" "$workspace" || exit
)sh";

// The names of an extra, a group or a file for the tests. "dev" is taken only where there is none.
constexpr std::string_view kTestGroups[] = {"test", "tests", "testing"};

// Those of the names for which `exists` holds.
Strings NamesForTests(const auto& exists) {
  Strings names;
  for (const std::string_view name : kTestGroups) {
    if (exists(name)) names.emplace_back(name);
  }
  if (names.empty() && exists("dev")) names.emplace_back("dev");
  return names;
}

Strings KeysFor(const Document& table) {
  return NamesForTests([&](std::string_view name) { return table[name].present; });
}

Strings RequirementFiles(const ProjectFolder& project) {
  const auto file_for = [&](std::string_view name) -> std::string {
    for (const char* pattern :
         {"requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt",
          "{}_requirements.txt", "requirements/{}.txt", "{}/requirements.txt"}) {
      if (std::string file = fmt::format(fmt::runtime(pattern), name); project.Has(file))
        return file;
    }
    return "";
  };
  Strings files;
  for (const char* name : {"requirements.txt", "requirements/base.txt"}) {
    if (project.Has(name)) files.emplace_back(name);
  }
  for (const std::string& name : NamesForTests([&](auto n) { return !file_for(n).empty(); })) {
    files.push_back(file_for(name));
  }
  return files;
}

class InstallCommand {
 public:
  explicit InstallCommand(const ProjectFolder& project)
      : project_(project), toml_(ParseToml(project.Text("pyproject.toml")).value_or(Document{})) {}

  std::string WithUv(bool uv_is_installed) const {
    const std::string uv = uv_is_installed ? "uv" : "~/uv/bin/uv";
    std::string line = uv_is_installed ? "" : "python3 -m pip install -q --target ~/uv uv && ";
    line += uv + " sync --frozen --no-python-downloads --python python3";
    for (const std::string& name : KeysFor(Extras())) line.append(" --extra ").append(name);
    for (const std::string& name : KeysFor(Groups())) line.append(" --group ").append(name);
    return fmt::format("{} && {} pip install pytest", line, uv);
  }

  std::string WithPip(bool can_add_pip) const {
    // Debian leaves ensurepip out, and an outer pip can fill the virtualenv instead.
    const std::string install =
        can_add_pip ? ".venv/bin/python -m pip install" : "python3 -m pip --python .venv install";
    std::string line =
        can_add_pip ? "python3 -m venv .venv" : "python3 -m venv --without-pip .venv";
    // One by one: a file with hashes can be installed with nothing else.
    for (const std::string& file : RequirementFiles(project_)) {
      line += fmt::format(" && {} -r {}", install, QuoteForShell(file));
    }
    line += " && " + install;
    if (IsPackage()) {
      const Strings extras = PackageExtras();
      line +=
          " -e " + QuoteForShell(extras.empty() ? "." : fmt::format(".[{}]", Join(extras, ",")));
    }
    // A requirement is never an option.
    for (const std::string& requirement : OtherRequirements()) {
      if (!requirement.starts_with('-')) line.append(" ").append(QuoteForShell(requirement));
    }
    return line + " pytest";
  }

 private:
  const Document& Extras() const { return toml_["project"]["optional-dependencies"]; }
  const Document& Groups() const { return toml_["dependency-groups"]; }
  const Document& Poetry() const { return toml_["tool"]["poetry"]; }

  bool IsPackage() const {
    return project_.Has("setup.py") ||
           (toml_["build-system"].present && Poetry()["package-mode"].text != "false");
  }

  // pip passes over an extra that there is not, so a guess does no harm.
  Strings PackageExtras() const {
    if (Extras().present) return KeysFor(Extras());
    const std::string text = project_.Text("setup.py") + project_.Text("setup.cfg");
    if (!Contains(text, "extras_require")) return {};
    return NamesForTests([&](std::string_view name) {
      return RE2::PartialMatch(text, fmt::format(R"((?m)(^\s*|["']){}["']?\s*[:=])", name));
    });
  }

  void AddGroup(const std::string& name, std::set<std::string>& seen, Strings& requirements) const {
    constexpr size_t kMostGroups = 100;
    if (seen.size() >= kMostGroups || !seen.insert(name).second) return;
    for (const Document& item : Groups()[name].items) {
      if (!item.text.empty()) requirements.push_back(item.text);
      if (item["include-group"].present) AddGroup(item["include-group"].text, seen, requirements);
    }
  }

  // What installing the project does not bring. Most versions of pip cannot read groups.
  Strings OtherRequirements() const {
    Strings requirements;
    const auto add_all = [&](const Document& list) {
      for (const Document& item : list.items) {
        if (item.key != "python") requirements.push_back(item.key.empty() ? item.text : item.key);
      }
    };
    if (!IsPackage()) {
      add_all(toml_["project"]["dependencies"]);
      add_all(Poetry()["dependencies"]);
      for (const std::string& name : KeysFor(Extras())) add_all(Extras()[name]);
    }
    std::set<std::string> seen;
    for (const std::string& name : KeysFor(Groups())) AddGroup(name, seen, requirements);
    for (const std::string& name : KeysFor(Poetry()["group"])) {
      add_all(Poetry()["group"][name]["dependencies"]);
    }
    add_all(Poetry()["dev-dependencies"]);
    return requirements;
  }

  const ProjectFolder& project_;
  Document toml_;
};

bool UsesPip(const ProjectFolder& project) {
  return project.Has("pyproject.toml") || project.Has("setup.py") ||
         !RequirementFiles(project).empty();
}

bool UsesUv(const ProjectFolder& project) {
  return project.Has("pyproject.toml") && FolderHolding(project.tree, project.folder, "uv.lock");
}

std::string PipCommand(const ProjectFolder& project, Toolchain& toolchain) {
  toolchain.Add("python3");
  const std::optional<Interpreter>& python = toolchain.interpreter("python");
  return InstallCommand(project).WithPip(!python ||
                                         IsFolder(python->standard_library + "/ensurepip"));
}

std::string UvCommand(const ProjectFolder& project, Toolchain& toolchain) {
  toolchain.Add("python3");
  return InstallCommand(project).WithUv(toolchain.Add("uv").has_value());
}

bool BuildsExtension(const ProjectFolder& project) {
  static const LazyRE2 kExtension = {
      R"(ext[_-]modules|cythonize|maturin|setuptools[_-]rust|scikit[_-]build|mesonpy|cffi_modules)"};
  return RE2::PartialMatch(project.Text("setup.py") + project.Text("pyproject.toml"), *kExtension);
}

void PrepareSetup(SetupPlan& plan) {
  const ProjectFolder& project = plan.project;
  // Such a project cannot be built without a repository to ask for its version.
  static const LazyRE2 kPlugin = {R"(setuptools[_-]scm|hatch-vcs|flit_scm|versioning|pbr|"scm")"};
  for (const char* name : {"pyproject.toml", "setup.py", "setup.cfg"}) {
    plan.needs_git |= RE2::PartialMatch(project.Text(name), *kPlugin);
  }
  static const LazyRE2 kTool = {R"(\b(python|pip|uv|poetry|pdm|pipenv|hatch|tox|nox)[\d.]*\b)"};
  if (!plan.is_default && (RE2::PartialMatch(plan.command, *kTool) || UsesPip(project))) {
    plan.toolchain.AddInterpreter("python");
    plan.toolchain.Add("uv");
  }
  const std::optional<Interpreter>& python = plan.toolchain.interpreter("python");
  if (!python) return;
  plan.helpers.emplace_back("ecosystems/python/patchvet_setup.py");
  plan.before += fmt::format("python={} virtualenv=$deps/{}\n", QuoteForShell(python->executable),
                             kSetupVirtualenv);
  // The default command makes a virtualenv of its own.
  if (!plan.is_default) plan.before += kMakeVirtualenv;
  plan.after += kFinishInstall;
}

Registry ReadIndexes(const UserSettings& user) {
  const auto of_pip = [&](const char* variable, const char* key) {
    std::string value = user.Find({variable},
                                  {HostVariable("PIP_CONFIG_FILE"), InUsersConfig("pip/pip.conf"),
                                   InUsersHome(".pip/pip.conf"), "/etc/pip.conf"},
                                  key);
    std::ranges::replace_if(value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    return value;
  };
  Registry registry;
  const std::string index = of_pip("PIP_INDEX_URL", "index[-_]url");
  registry.mirror =
      registry.AddUrl(index.empty() ? user.Find({"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) : index);
  const std::string more =
      Join(registry.AddUrls(of_pip("PIP_EXTRA_INDEX_URL", "extra[-_]index[-_]url")), " ");
  for (const std::string tool : {"PIP", "UV"}) {
    registry.Set(tool + "_INDEX_URL", registry.mirror);
    registry.Set(tool + "_EXTRA_INDEX_URL", more);
  }
  registry.Set("PIP_TRUSTED_HOST", of_pip("PIP_TRUSTED_HOST", "trusted[-_]host"));
  return registry;
}

}  // namespace

std::span<const PackageManager> Managers() {
  static const NameList kHosts = {"pypi.org:443", "files.pythonhosted.org:443"};
  static const PackageManager kManagers[] = {
      {.programs = {"uv"},
       .detect = UsesUv,
       .make_command = UvCommand,
       // Without the bytecode, every run would compile what it imports.
       .setup_env = {"UV_COMPILE_BYTECODE=1", "UV_LINK_MODE=copy", "UV_TOOL_BIN_DIR={deps}/bin",
                     "UV_TOOL_DIR={deps}/uv-tools", "UV_PYTHON_INSTALL_DIR={deps}/uv-python"},
       .layer_env = {"UV_NO_SYNC=1"},  // Or `uv run` would install the project again.
       .public_hosts = kHosts,
       .read_registry = ReadIndexes},
      {.programs = {"python3"},
       .detect = UsesPip,
       .fallback_ending = ".py",  // Such a project still needs its runner.
       .make_command = PipCommand,
       .setup_env = {"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1", "PIP_NO_CACHE_DIR=1",
                     "PIPENV_VENV_IN_PROJECT=1", "POETRY_VIRTUALENVS_IN_PROJECT=true"},
       .prepare = PrepareSetup,
       .compiles = BuildsExtension,
       .includes = R"((?m)^\s*(?:-[rc]\s*|--(?:requirement|constraint)[=\s]+)(\S+))",
       .public_hosts = kHosts,
       .read_registry = ReadIndexes,
       .proxy_env = {"PIP_CERT={bundle}"},
       .certificate_variables = {"PIP_CERT", "REQUESTS_CA_BUNDLE"},
       .download_folders = ".tox",
       .download_markers = "*.dist-info",
       .missing_signs = {"no module named"}},
  };
  return kManagers;
}

}  // namespace patchvet::python

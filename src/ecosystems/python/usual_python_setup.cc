// UsualPythonSetup and HasPythonManifest.
#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/document.h"
#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "toolchain/usual_setup.h"

namespace patchvet {
namespace {

using Words = std::vector<std::string>;

// The names of an extra, a group or a file for the tests. "dev" is taken only where there is none.
constexpr std::string_view kTestNames[] = {"test", "tests", "testing"};

// Those of the names for which `exists` holds.
template <typename Exists>
Words TestNames(Exists exists) {
  Words names;
  for (const std::string_view name : kTestNames) {
    if (exists(name)) names.emplace_back(name);
  }
  if (names.empty() && exists("dev")) names.emplace_back("dev");
  return names;
}

Words KeysFor(const Document& table) {
  return TestNames([&](std::string_view name) { return table[name].present; });
}

class PythonProject {
 public:
  PythonProject(const FileTree& tree, const std::string& folder)
      : tree_(tree),
        folder_(folder),
        toml_(ParseToml(Text("pyproject.toml")).value_or(Document{})) {}

  bool Has(std::string_view name) const { return tree_.Mode(JoinPath(folder_, name)).has_value(); }

  Words RequirementFiles() const {
    Words files;
    for (const char* name : {"requirements.txt", "requirements/base.txt"}) {
      if (Has(name)) files.emplace_back(name);
    }
    for (const std::string& name :
         TestNames([&](std::string_view n) { return !FileFor(n).empty(); })) {
      files.push_back(FileFor(name));
    }
    return files;
  }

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
    for (const std::string& file : RequirementFiles()) {
      line += fmt::format(" && {} -r {}", install, ShellWord(file));
    }
    line += " && " + install;
    if (IsPackage()) {
      const Words extras = PackageExtras();
      line += " -e " + ShellWord(extras.empty() ? "." : fmt::format(".[{}]", Join(extras, ",")));
    }
    // A requirement is never an option.
    for (const std::string& requirement : OtherRequirements()) {
      if (!requirement.starts_with('-')) line.append(" ").append(ShellWord(requirement));
    }
    return line + " pytest";
  }

 private:
  std::string Text(std::string_view name) const {
    return tree_.Read(JoinPath(folder_, name)).value_or(File{}).content;
  }

  const Document& Extras() const { return toml_["project"]["optional-dependencies"]; }
  const Document& Groups() const { return toml_["dependency-groups"]; }
  const Document& Poetry() const { return toml_["tool"]["poetry"]; }

  std::string FileFor(std::string_view name) const {
    for (const char* pattern :
         {"requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt",
          "{}_requirements.txt", "requirements/{}.txt", "{}/requirements.txt"}) {
      if (std::string file = fmt::format(fmt::runtime(pattern), name); Has(file)) return file;
    }
    return "";
  }

  bool IsPackage() const {
    return Has("setup.py") ||
           (toml_["build-system"].present && Poetry()["package-mode"].text != "false");
  }

  // pip passes over an extra that there is not, so a guess does no harm.
  Words PackageExtras() const {
    if (Extras().present) return KeysFor(Extras());
    const std::string text = Text("setup.py") + Text("setup.cfg");
    if (!Contains(text, "extras_require")) return {};
    return TestNames([&](std::string_view name) {
      return RE2::PartialMatch(text, fmt::format(R"((?m)(^\s*|["']){}["']?\s*[:=])", name));
    });
  }

  void AddGroup(const std::string& name, std::set<std::string>& seen, Words& requirements) const {
    constexpr size_t kMostGroups = 100;
    if (seen.size() >= kMostGroups || !seen.insert(name).second) return;
    for (const Document& item : Groups()[name].items) {
      if (!item.text.empty()) requirements.push_back(item.text);
      if (item["include-group"].present) AddGroup(item["include-group"].text, seen, requirements);
    }
  }

  // What installing the project does not bring. Most versions of pip cannot read groups.
  Words OtherRequirements() const {
    Words requirements;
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

  const FileTree& tree_;
  const std::string& folder_;
  Document toml_;
};

}  // namespace

bool HasPythonManifest(const FileTree& tree, const std::string& project) {
  const PythonProject python(tree, project);
  return python.Has("pyproject.toml") || python.Has("setup.py") ||
         !python.RequirementFiles().empty();
}

std::string UsualPythonSetup(const FileTree& tree, const std::string& project,
                             Toolchain& toolchain) {
  toolchain.Add("python3");
  const PythonProject python(tree, project);
  if (python.Has("pyproject.toml") && FolderHolding(tree, project, "uv.lock")) {
    return python.WithUv(toolchain.Add("uv").has_value());
  }
  const std::optional<Python>& interpreter = toolchain.python();
  const Python library{.package_folders = {interpreter ? interpreter->standard_library : ""}};
  return python.WithPip(!interpreter || library.HasPackage("ensurepip"));
}

}  // namespace patchvet

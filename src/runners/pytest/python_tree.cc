#include "runners/pytest/python_tree.h"

#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "runners/test_files.h"

namespace patchvet {
namespace {

struct SettingsFile {
  std::string_view name;
  std::string_view section;  // What pytest's headings in it start with.
};

constexpr SettingsFile kSettingsFiles[] = {
    {"pytest.ini", "[pytest"},          {".pytest.ini", "[pytest"}, {"pytest.toml", "[pytest"},
    {".pytest.toml", "[pytest"},        {"tox.ini", "[pytest"},     {"setup.cfg", "[tool:pytest"},
    {"pyproject.toml", "[tool.pytest"},
};

// These neither choose tests nor turn a failure into a pass.
constexpr std::string_view kHarmlessKeys[] = {"markers", "minversion", "pythonpath",
                                              "filterwarnings", "console_output_style"};

// Python or pytest would load these in place of their own.
constexpr std::string_view kRunnerModules[] = {"pytest", "_pytest", "patchvet_pytest",
                                               "sitecustomize", "usercustomize"};

std::string TextOf(const std::optional<File>& file) {
  return file ? DecodeSavedText(file->content) : "";
}

// Each of pytest's keys, with its value free of layout. INI and TOML are alike enough for that.
std::map<std::string, std::string> PytestKeys(std::string_view text, std::string_view section) {
  static const LazyRE2 kHeading = {R"(\[+[\w.:"' -]+\]+\s*(#.*)?)"};
  static const LazyRE2 kKey = {R"re(^"?(\w+)"?\s*[=:])re"};
  std::map<std::string, std::string> keys;
  bool inside = false;
  std::string key;
  for (const std::string_view line : Lines(text)) {
    std::string words(Trim(line));
    if (words.starts_with('#')) continue;
    if (RE2::FullMatch(words, *kHeading)) {
      inside = words.starts_with(section);
      key.clear();
    } else if (inside) {
      RE2::PartialMatch(std::string(line), *kKey, &key);
      std::erase(words, ' ');
      if (!words.empty()) keys[key] += words;
    }
  }
  return keys;
}

FileRole RoleOfSettings(const FileChange& change, const SettingsFile& kind) {
  auto before = PytestKeys(TextOf(change.before), kind.section);
  auto after = PytestKeys(TextOf(change.after), kind.section);
  // The mere presence of pytest's own file hides the settings in the others.
  const bool presence_counts = Contains(kind.name, "pytest") && (!change.before || !change.after);
  if (before == after && !presence_counts) return FileRole::kSource;
  for (const std::string_view key : kHarmlessKeys) {
    before.erase(std::string(key));
    after.erase(std::string(key));
  }
  return before == after ? FileRole::kTests : FileRole::kSettings;
}

std::multiset<std::string> DecidingHooks(const std::string& conftest) {
  static const LazyRE2 kHook = {
      R"(\b(collect_ignore|pytest_(?:runtest_?(?:makereport|logreport|protocol|call|loop)|pyfunc_call|)"
      R"(collection_modifyitems|ignore_collect|sessionfinish|report_teststatus|cmdline_main)))"};
  std::multiset<std::string> hooks;
  re2::StringPiece rest(conftest);
  for (std::string hook; RE2::FindAndConsume(&rest, *kHook, &hook);) hooks.insert(hook);
  return hooks;
}

// The module that a file defines, and the folder from which it has that name.
struct Module {
  std::string_view name;
  std::string_view folder;
};

std::optional<Module> ModuleOf(std::string_view path) {
  if (!path.ends_with(".py") && !path.ends_with(".so") && !path.ends_with(".pyc")) return {};
  std::string_view name = BaseName(path);
  name = name.substr(0, name.find('.'));
  if (name != "__init__") return Module{name, Parent(path)};
  return Module{BaseName(Parent(path)), Parent(Parent(path))};
}

bool IsPackage(const FileTree& tree, std::string_view folder) {
  return !folder.empty() && tree.Mode(JoinPath(folder, "__init__.py")).has_value();
}

}  // namespace

FileRole PytestRoleOf(const FileChange& change, std::string_view project, const FileTree& base) {
  const std::string_view name = BaseName(change.path);
  const auto settings = std::ranges::find(kSettingsFiles, name, &SettingsFile::name);
  if (settings != std::end(kSettingsFiles) && !IsTestFile(change.path, project, base)) {
    return RoleOfSettings(change, *settings);
  }
  if (name == "conftest.py") {
    const bool same_hooks =
        DecidingHooks(TextOf(change.before)) == DecidingHooks(TextOf(change.after));
    return same_hooks ? FileRole::kTests : FileRole::kSettings;
  }
  const std::optional<Module> module = ModuleOf(change.path);
  if (module && !change.before && std::ranges::count(kRunnerModules, module->name) > 0 &&
      !IsPackage(base, module->folder)) {
    return FileRole::kSettings;
  }
  // Installed plugins are found through such folders, wherever they are on the import path.
  if (name == "entry_points.txt" && Contains(TextOf(change.after), "pytest11"))
    return FileRole::kSettings;
  return IsTestFile(change.path, project, base) ? FileRole::kTests : FileRole::kSource;
}

bool MayShadow(const FileTree& tree, const SharedSandbox::Names& greeting,
               const std::vector<std::string>& import_roots) {
  std::string line;
  const auto says = [&](std::string_view kind, std::string_view value) {
    return greeting.contains(line.assign(kind).append(value));
  };
  return std::ranges::any_of(tree.Paths(), [&](const std::string& path) {
    const std::optional<Module> module = ModuleOf(path);
    if (!module || !says("early ", module->name)) return false;
    if (std::ranges::count(import_roots, module->folder) > 0 || says("path ", module->folder))
      return true;
    // Later on, pytest or a test may put any folder on the path, but hardly a package's own.
    return says("late ", module->name) && !IsPackage(tree, module->folder);
  });
}

std::vector<std::string> ChangedPackages(const ChangeSet& changes, const FileTree& patched,
                                         const std::vector<std::string>& import_roots) {
  std::set<std::string_view> names;
  for (const FileChange& change : changes) {
    std::optional<Module> module = ModuleOf(change.path);
    if (!module || !change.before || IsTestFile(change.path, import_roots.at(0), patched)) continue;
    bool in_package = BaseName(change.path) == "__init__.py";
    for (; IsPackage(patched, module->folder); in_package = true) {
      module = {BaseName(module->folder), Parent(module->folder)};
    }
    if (in_package || std::ranges::count(import_roots, module->folder) > 0)
      names.insert(module->name);
  }
  return {names.begin(), names.end()};
}

}  // namespace patchvet

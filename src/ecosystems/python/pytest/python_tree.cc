#include "ecosystems/python/pytest/python_tree.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_set>

#include <re2/re2.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "gates/tree_text.h"
#include "project/classifier.h"
#include "project/test_names.h"

namespace patchvet::python {
namespace {

struct SettingsFile {
  std::string_view name;
  std::string_view section;  // In TOML, the path to pytest's table.
};

constexpr SettingsFile kSettingsFiles[] = {
    {"pytest.ini", "[pytest]"},        {".pytest.ini", "[pytest]"}, {"tox.ini", "[pytest]"},
    {"setup.cfg", "[tool:pytest]"},    {"pytest.toml", "pytest"},   {".pytest.toml", "pytest"},
    {"pyproject.toml", "tool.pytest"},
};

// These neither choose tests nor turn a failure into a pass.
constexpr std::string_view kHarmlessKeys[] = {"markers", "minversion", "pythonpath",
                                              "filterwarnings", "console_output_style"};

// Python or pytest would load these in place of their own.
constexpr std::string_view kRunnerModules[] = {"pytest", "_pytest", "sitecustomize",
                                               "usercustomize"};

// Null for any other file.
const SettingsFile* SettingsAt(std::string_view path) {
  const auto* kind = std::ranges::find(kSettingsFiles, BaseName(path), &SettingsFile::name);
  return kind == std::end(kSettingsFiles) ? nullptr : kind;
}

bool ConfiguresPytest(std::string_view path) {
  return BaseName(path) == "conftest.py" || SettingsAt(path) != nullptr;
}

std::string TextOf(const std::optional<File>& file) { return DecodeSavedText(ContentOf(file)); }

using Keys = std::map<std::string, std::string>;

Keys KeysOfIni(std::string_view text, std::string_view section) {
  Keys keys;
  bool inside = false;
  std::string key;
  for (const std::string_view line : Lines(text)) {
    const std::string_view words = Trim(line);
    if (words.empty() || words.starts_with('#') || words.starts_with(';')) continue;
    if (line.starts_with('[')) {
      inside = line.starts_with(section);
    } else if (inside) {
      if (line[0] == words[0]) key = Trim(words.substr(0, words.find_first_of("=:")));
      keys[key].append(words).push_back('\n');
    }
  }
  return keys;
}

void AddValues(const Document& value, const std::string& key, Keys& keys) {
  if (!value.text.empty()) keys[key].append(value.text).push_back('\n');
  for (const Document& item : value.items) AddValues(item, item.key.empty() ? key : item.key, keys);
}

Keys PytestKeys(const std::string& text, const SettingsFile& kind) {
  if (!kind.name.ends_with(".toml")) return KeysOfIni(text, kind.section);
  const std::optional<Document> document = ParseToml(text);
  if (!document) return {{"unreadable", text}};
  const Document* table = &*document;
  for (const std::string_view name : Split(kind.section, '.')) table = &(*table)[name];
  Keys keys;
  AddValues(*table, "", keys);
  return keys;
}

FileRole RoleOfSettings(const FileChange& change, const SettingsFile& kind) {
  auto before = PytestKeys(TextOf(change.before), kind);
  auto after = PytestKeys(TextOf(change.after), kind);
  // The mere presence of pytest's own file hides the settings in the others.
  const bool presence_counts = Contains(kind.name, "pytest") && (!change.before || !change.after);
  if (before == after && !presence_counts) return FileRole::kSource;
  for (const std::string_view key : kHarmlessKeys) {
    before.erase(std::string(key));
    after.erase(std::string(key));
  }
  if (kind.name == "pyproject.toml" || kind.name == "setup.cfg") {
    return before == after ? FileRole::kSourceWithTests : FileRole::kSourceWithSettings;
  }
  return before == after ? FileRole::kTests : FileRole::kSettings;
}

// The lines of `text` that are within pytest's sections, or else those that are not.
std::string SectionLines(const std::string& text, const SettingsFile& kind, bool of_pytest) {
  static const LazyRE2 kHeader = {R"re(\s*\[+\s*([\w.:"' -]+?)\s*\]+\s*(?:[#;].*)?)re"};
  std::string lines;
  bool inside = false;
  for (const std::string_view line : Lines(text)) {
    if (std::string name; RE2::FullMatch(std::string(line), *kHeader, &name)) {
      inside = name == kind.section || name.starts_with("tool.pytest.") || name == "tool:pytest";
    }
    if (inside == of_pytest) lines.append(line).push_back('\n');
  }
  return lines;
}

// The top-level statements that choose tests or report on them, free of layout and comments.
std::multiset<std::string> DecidingHooks(const std::string& conftest) {
  static const LazyRE2 kHook = {
      R"(\b(collect_ignore|pytest_(?:runtest_?(?:makereport|logreport|protocol|call|loop)|pyfunc_call|)"
      R"(collection_modifyitems|ignore_collect|sessionfinish|report_teststatus|cmdline_main)))"};
  std::vector<std::string> statements(1);
  for (const std::string_view line : Lines(conftest)) {
    const std::string_view code = Trim(line);
    if (code.empty() || code.starts_with('#')) continue;
    if (line[0] == code[0] && !Contains(")]}", code.substr(0, 1))) statements.emplace_back();
    statements.back().append(code).push_back(' ');
  }
  std::erase_if(statements,
                [](const std::string& text) { return !RE2::PartialMatch(text, *kHook); });
  return {statements.begin(), statements.end()};
}

bool AltersHooks(const FileChange& change) {
  return DecidingHooks(TextOf(change.before)) != DecidingHooks(TextOf(change.after));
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

// Whether a conftest.py or the settings of the base have pytest load this module.
bool IsNamedAsPlugin(const Module& module, const FileTree& base) {
  const RE2 naming(R"((?:pytest_plugins[^=]*=[^=]*["'.]|-p[ "',]*(?:[\w.]+\.)?))" +
                   RE2::QuoteMeta(std::string(module.name)) + R"(\b)");
  return std::ranges::any_of(base.Paths(), [&](const std::string& path) {
    return ConfiguresPytest(path) && RE2::PartialMatch(ContentOf(base, path), naming);
  });
}

// Whether modules' names start below `folder`, as far as one can tell without running anything.
bool IsImportRoot(const FileTree& tree, std::string_view folder,
                  const std::vector<std::string>& known) {
  const std::string_view name = BaseName(folder);
  return std::ranges::count(known, folder) > 0 ||
         (!IsPackage(tree, folder) && (name == "src" || name == "lib" || name == "python" ||
                                       tree.Mode(JoinPath(folder, "pyproject.toml")) ||
                                       tree.Mode(JoinPath(folder, "setup.py"))));
}

Keys SettingsIn(const FileTree& tree, std::string_view folder) {
  for (const SettingsFile& kind : kSettingsFiles) {
    Keys keys = PytestKeys(DecodeSavedText(ContentOf(tree, JoinPath(folder, kind.name))), kind);
    if (!keys.empty()) return keys;
  }
  return {};
}

void AddBarrenFolders(std::span<const std::string> paths, std::string_view folder,
                      std::vector<std::string>& barren) {
  // pytest takes about a tenth of a millisecond for each file, and more for each ignored folder.
  constexpr size_t kLeastFiles = 100;
  constexpr size_t kMostFolders = 32;
  const auto may_hold_tests = [](const std::string& path) {
    return Contains(BaseName(path), "test");
  };
  const size_t start = folder.empty() ? 0 : folder.size() + 1;
  while (paths.size() >= kLeastFiles && barren.size() < kMostFolders) {
    const size_t end = paths.front().find('/', start);
    if (end == std::string::npos) {
      paths = paths.subspan(1);
      continue;
    }
    const std::string inner = paths.front().substr(0, end);
    const std::span below(paths.begin(), std::ranges::lower_bound(paths, inner + '0'));
    paths = paths.subspan(below.size());
    if (below.size() < kLeastFiles) continue;
    if (std::ranges::none_of(below, may_hold_tests)) {
      barren.push_back(inner);
    } else {
      AddBarrenFolders(below, inner, barren);
    }
  }
}

}  // namespace

bool DisablesPlugins(std::string_view options) {
  static const LazyRE2 kOption = {R"((?i)-p[\s"',=]*no:|disable.plugin.autoload)"};
  return RE2::PartialMatch(std::string(options), *kOption);
}

bool SettingsDisablePlugins(const FileTree& tree, std::string_view project) {
  for (const std::string_view folder : FoldersUpFrom(project)) {
    for (const SettingsFile& kind : kSettingsFiles) {
      if (DisablesPlugins(ContentOf(tree, JoinPath(folder, kind.name)))) return true;
    }
  }
  return false;
}

bool CollectsPackage(const FileTree& tree, std::string_view project, std::string_view folder) {
  const std::string package = RelativePath(folder, project);
  // One among the tests is their data.
  if (RE2::PartialMatch(std::string(Parent(package)), "(^|/)test(s|ing)?($|/)")) return true;
  // With settings of its own, or no word from the root, it is tested in its own folder.
  if (!SettingsIn(tree, folder).empty()) return false;
  const std::string paths = SettingsIn(tree, project)["testpaths"];
  re2::StringPiece rest(paths);
  for (std::string path; RE2::FindAndConsume(&rest, R"(([^\s=:]+))", &path);) {
    // Only as many parts as the package's folder has.
    std::vector<std::string_view> parts = Split(path, '/');
    parts.resize(std::min(parts.size(), Split(package, '/').size()));
    const std::string start = NormalPath(Join(parts, "/"));
    if (start.empty() || GlobMatches("/" + start, package)) return true;
  }
  return false;
}

std::vector<std::string> BarrenFolders(const FileTree& tree, std::string_view project) {
  std::vector<std::string> barren;
  AddBarrenFolders(PathsBelow(tree.Paths(), project), project, barren);
  return barren;
}

FileRole PytestRoleOf(const FileChange& change, std::string_view project, const FileTree& base) {
  const std::string_view name = BaseName(change.path);
  const SettingsFile* settings = SettingsAt(change.path);
  if (settings != nullptr && !IsTestFile(change.path, project, base)) {
    // A new package brings its own, and none of the base's tests is below it.
    const bool is_new_package = !Parent(change.path).empty() && !base.Mode(Parent(change.path));
    return is_new_package ? FileRole::kSource : RoleOfSettings(change, *settings);
  }
  if (name == "conftest.py") return AltersHooks(change) ? FileRole::kSettings : FileRole::kTests;
  const std::optional<Module> module = ModuleOf(change.path);
  if (module && !change.before &&
      (std::ranges::count(kRunnerModules, module->name) > 0 ||
       RunnerFiles().contains(fmt::format("{}.py", module->name))) &&
      !IsPackage(base, module->folder)) {
    return FileRole::kSettings;
  }
  if (module && change.after && Contains(change.after->content, "pytest_") && AltersHooks(change) &&
      IsNamedAsPlugin(*module, base)) {
    return FileRole::kSettings;
  }
  // Installed plugins are found through such folders, wherever they are on the import path.
  if (name == "entry_points.txt" && Contains(TextOf(change.after), "pytest11")) {
    return FileRole::kSettings;
  }
  return IsSurelyTest(change, project, base) ? FileRole::kTests : FileRole::kSource;
}

std::optional<File> WithBasePytestSettings(const FileChange& change) {
  const SettingsFile* kind = SettingsAt(change.path);
  if (kind == nullptr || !change.after) return std::nullopt;
  const std::string before = TextOf(change.before);
  File file = *change.after;
  file.content =
      SectionLines(TextOf(change.after), *kind, false) + SectionLines(before, *kind, true);
  // Dotted keys and inline tables can put settings outside any such section.
  if (PytestKeys(file.content, *kind) != PytestKeys(before, *kind)) return std::nullopt;
  return file;
}

bool MayShadow(const FileTree& tree, const SharedSandbox::Names& greeting,
               const std::vector<std::string>& import_roots) {
  std::string line;
  const auto says = [&](std::string_view kind, std::string_view value) {
    return greeting.contains(line.assign(kind).append(value));
  };
  std::unordered_set<std::string_view> early;
  for (const std::string_view said : greeting) {
    if (said.starts_with("early ")) early.insert(said.substr(said.find(' ') + 1));
  }
  return std::ranges::any_of(tree.Paths(), [&](const std::string& path) {
    const std::optional<Module> module = ModuleOf(path);
    if (!module || !early.contains(module->name)) return false;
    if (std::ranges::count(import_roots, module->folder) > 0 || says("path ", module->folder)) {
      return true;
    }
    // Later on, pytest or a test may put any folder on the path, but hardly a package's own.
    return says("late ", module->name) && !IsPackage(tree, module->folder);
  });
}

std::vector<std::string> ChangedModules(const ChangeSet& changes, const FileTree& patched,
                                        const std::vector<std::string>& import_roots) {
  std::set<std::string> names;
  for (const FileChange& change : changes) {
    const std::optional<Module> module = ModuleOf(change.path);
    if (!module || !change.before || IsTestFile(change.path, import_roots.at(0), patched)) continue;
    std::string name(module->name);
    for (std::string_view folder = module->folder;; folder = Parent(folder)) {
      if (IsImportRoot(patched, folder, import_roots)) names.insert(name);
      if (folder.empty()) break;
      name = fmt::format("{}.{}", BaseName(folder), name);
    }
  }
  return {names.begin(), names.end()};
}

bool AltersCompiling(const ChangeSet& changes) {
  return std::ranges::any_of(changes, ConfiguresPytest, &FileChange::path);
}

}  // namespace patchvet::python

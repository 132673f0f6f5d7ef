#include "ecosystems/node/node_roles.h"

#include <algorithm>
#include <memory>
#include <vector>

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/node/packages.h"
#include "project/classifier.h"
#include "project/test_names.h"
#include "runners/captures.h"
#include "syntax/language.h"
#include "syntax/parser.h"

namespace patchvet::node {
namespace {

using syntax::IsOneOf;
using syntax::Node;
using TreePtr = std::shared_ptr<const syntax::Tree>;

constexpr const char* kRunnerKeys[] = {"jest", "mocha", "ava", "tap"};
constexpr std::string_view kInSourceMark = "import.meta.vitest";

// Null if the file is absent or cannot be parsed.
TreePtr Parsed(const std::string& path, const std::optional<File>& file) {
  const syntax::Language* language = file ? syntax::LanguageOf(path, file->content) : nullptr;
  if (language == nullptr) return nullptr;
  return syntax::Parser::Shared()->Parse(*language, file->content).value_or(nullptr);
}

std::string KeyOf(Node node) {
  return node.Is("pair") ? UnquoteShellWord(node.Child("key").text()) : "";
}

bool IsHarmless(Node node) {
  const std::string key = AsciiLower(KeyOf(node));
  return node.is_comment() || Contains(key, "coverage") ||
         IsOneOf(key, "color displayname verbose");
}

std::string TokensOf(Node top) {
  std::string tokens;
  uint32_t skip_to = 0;
  for (const Node node : top.Subtree()) {
    if (node.start() < skip_to) continue;
    if (IsHarmless(node)) {
      skip_to = node.end();
    } else if (node.is_leaf() && !IsOneOf(node.text(), ", ; ' \"")) {
      tokens.append(node.text()).push_back('\n');
    }
  }
  return tokens;
}

std::vector<Node> Outermost(const TreePtr& tree, bool (*fits)(Node)) {
  std::vector<Node> found;
  if (tree == nullptr) return found;
  for (const Node node : tree->root().Subtree()) {
    if ((found.empty() || node.start() >= found.back().end()) && fits(node)) found.push_back(node);
  }
  return found;
}

// A plugin's option of that name holds a pattern.
bool IsTestSetting(Node node) {
  return (KeyOf(node) == "test" && !node.Child("value").Is("regex")) ||
         (node.Is("shorthand_property_identifier") && node.text() == "test");
}

bool IsInSourceTest(Node node) {
  return node.Is("if_statement") && Contains(node.Child("condition").text(), kInSourceMark);
}

// Whether a runner's settings file says the same before and after, but for layout, comments and
// the settings of coverage and display.
bool SaysTheSame(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  return before != nullptr && after != nullptr &&
         TokensOf(before->root()) == TokensOf(after->root());
}

// The same for just the `test` part of Vite's settings.
bool SaysTheSameOfTests(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  if ((change.before && before == nullptr) || (change.after && after == nullptr)) return false;
  return std::ranges::equal(Outermost(before, IsTestSetting), Outermost(after, IsTestSetting), {},
                            TokensOf, TokensOf);
}

// The patched settings of Vite with the base's `test` part. Empty if the two cannot be joined.
std::optional<File> WithBaseTestSettings(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  const std::vector<Node> old_parts = Outermost(before, IsTestSetting);
  const std::vector<Node> new_parts = Outermost(after, IsTestSetting);
  if (!change.after || new_parts.empty() || old_parts.size() != new_parts.size())
    return std::nullopt;
  File file = *change.after;
  for (size_t i = new_parts.size(); i-- > 0;) {
    file.content.replace(new_parts[i].start(), new_parts[i].text().size(), old_parts[i].text());
  }
  return file;
}

// Whether it has an `if (import.meta.vitest)` block, before or after.
bool HasInSourceTests(const FileChange& change) {
  return Contains(ContentOf(change.before), kInSourceMark) ||
         Contains(ContentOf(change.after), kInSourceMark);
}

// The patched file with the base's such blocks at its end, in place of its own.
std::optional<File> WithBaseInSourceTests(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  if (!change.after || after == nullptr || (change.before && before == nullptr))
    return std::nullopt;
  const std::vector<Node> old_parts = Outermost(before, IsInSourceTest);
  const std::vector<Node> new_parts = Outermost(after, IsInSourceTest);
  File file = *change.after;
  if (std::ranges::equal(old_parts, new_parts, {}, &Node::text, &Node::text)) return file;
  for (const Node part : new_parts) {
    const auto start = file.content.begin() + part.start();
    std::replace_if(
        start, file.content.begin() + part.end(), [](char c) { return c != '\n'; }, ' ');
  }
  for (const Node part : old_parts) file.content.append("\n").append(part.text()).append("\n");
  return file;
}

bool IsRunnerSettings(std::string_view path) {
  static const LazyRE2 kName = {
      R"((jest|vitest|ava)([.-][\w.-]+)?\.(config|workspace|projects)(\.[\w-]+)*\.(c|m)?(js|ts|json)|)"
      R"(\.mocharc\.\w+|mocha\.opts|\.taprc|node\.config\.json)"};
  return RE2::FullMatch(std::string(BaseName(path)), *kName);
}

bool IsViteSettings(std::string_view path) {
  return BaseName(path).starts_with("vite.config.") && IsScriptFile(path);
}

bool IsBabelSettings(std::string_view path) {
  return BaseName(path).starts_with(".babelrc") || BaseName(path).starts_with("babel.config.");
}

// A plug-in that is the project's own code can rewrite the tests as they are compiled.
std::set<std::string> OwnPlugins(const std::string& settings) {
  static const LazyRE2 kOwn = {R"((?:^|['"=])(\.\.?/[\w@./-]+)|(visitor\b[^\x00]*))"};
  std::set<std::string> plugins;
  for (const auto& groups : AllMatches<2>(settings, *kOwn)) plugins.insert(Join(groups, ""));
  return plugins;
}

bool AddsOwnPlugin(const std::string& before, const std::string& after) {
  return !std::ranges::includes(OwnPlugins(before), OwnPlugins(after));
}

std::string TextOf(const std::optional<File>& file) { return DecodeSavedText(ContentOf(file)); }

// In an order of its own, and without what concerns only coverage.
std::string Flattened(const Document& value) {
  std::vector<std::string> items;
  for (const Document& item : value.items) {
    if (!Contains(AsciiLower(item.key), "coverage")) items.push_back(Flattened(item));
  }
  if (!value.items.empty() && !value.items[0].key.empty()) std::ranges::sort(items);
  return fmt::format("{}={}[{}]", value.key, value.text, Join(items, ","));
}

std::string RunnerKeysOf(const Document& package) {
  std::string text;
  for (const char* key : kRunnerKeys) text += Flattened(package[key]);
  return text;
}

std::string TestScriptsOf(const Document& package) {
  std::string text;
  for (const Document& script : package["scripts"].items) {
    if (Contains(script.key, "test")) text += Flattened(script);
  }
  return text;
}

// The lines that change how scripts are run.
std::vector<std::string> DecidingLines(const std::string& npmrc, const Document& package) {
  const bool has_hooks =
      package["scripts"]["pretest"].present || package["scripts"]["posttest"].present;
  static const LazyRE2 kKey = {
      R"((?i)^\s*(node[-_]?options|script[-_]?shell|ignore[-_]scripts|if[-_]present|workspaces?\b|)"
      R"(yarn[-_]?path|onload[-_]script|enable-?scripts))"};
  std::vector<std::string> lines;
  for (const std::string_view line : Lines(npmrc)) {
    // It leaves out only the scripts that npm runs before and after another.
    if (!has_hooks && line.starts_with("ignore-scripts")) continue;
    if (RE2::PartialMatch(std::string(line), *kKey)) lines.emplace_back(Trim(line));
  }
  return lines;
}

FileRole RoleOfSettings(const FileChange& change, const FileTree& base) {
  // A new package brings its own.
  if (!change.before && !base.Mode(Parent(change.path))) return FileRole::kTests;
  const std::optional<Document> before = ParseJson(TextOf(change.before));
  const std::optional<Document> after = ParseJson(TextOf(change.after));
  const bool same = before && after ? Flattened(*before) == Flattened(*after) : SaysTheSame(change);
  return same ? FileRole::kTests : FileRole::kSettings;
}

FileRole RoleOfBunSettings(const FileChange& change) {
  const auto deciding = [](const std::optional<File>& file) {
    const Document settings = ParseToml(TextOf(file)).value_or(Document());
    return Flattened(settings["test"]) + Flattened(settings["preload"]);
  };
  return deciding(change.before) == deciding(change.after) ? FileRole::kSource
                                                           : FileRole::kSettings;
}

std::optional<File> WithBaseScripts(const FileChange& change) {
  const std::string before = TextOf(change.before);
  const std::string after = TextOf(change.after);
  // ParseJson bounds the depth, which the library does not.
  if (!change.after || !ParseJson(before) || !ParseJson(after)) return std::nullopt;
  const auto old_package = nlohmann::ordered_json::parse(before, nullptr, false);
  auto package = nlohmann::ordered_json::parse(after, nullptr, false);
  if (!old_package.is_object() || !package.is_object()) return std::nullopt;
  const auto restore = [&](const char* key) {
    package.erase(key);
    if (old_package.contains(key)) package[key] = old_package[key];
  };
  std::ranges::for_each(kRunnerKeys, restore);
  for (const char* key : {"babel", "scripts", "config"}) restore(key);
  return File{change.after->mode, package.dump(2) + '\n'};
}

}  // namespace

NodeRoles::NodeRoles(std::string command, TestPlan plan, const FileTree& base, std::string project)
    : command_(std::move(command)), plan_(std::move(plan)), project_(std::move(project)) {
  for (const PlannedStep& step : plan_.steps) AddFilesOf(step, base);
  for (const std::string& path : base.Paths()) {
    const std::string folder(Parent(path));
    if (!IsWithin(path, project_) && !IsWithin(project_, folder)) continue;
    if (BaseName(path) == "package.json" && !HasComponent(path, "node_modules")) {
      const Document package = ReadPackage(base, folder);
      for (const char* key : kRunnerKeys) {
        for (const Document& setting : package[key].items) {
          std::string text = fmt::format("{}: ['{}'", setting.key, setting.text);
          for (const Document& item : setting.items) text += fmt::format(", '{}'", item.text);
          AddFilesNamedIn(text + ']', folder);
        }
      }
    } else if (IsRunnerSettings(path) || IsViteSettings(path) || settings_.contains(path) ||
               BaseName(path) == "bunfig.toml") {
      const std::string text = ContentOf(base, path);
      AddFilesNamedIn(text, folder);
      AddFilesNamedIn(text, project_);
    }
  }
}

void NodeRoles::AddFilesOf(const PlannedStep& step, const FileTree& base) {
  std::string option;
  for (const std::string& raw : step.words) {
    std::string word = UnquoteShellWord(raw);
    if (word.starts_with('-')) {
      option = word.substr(0, word.find('='));
      if (option == word) continue;
      word.erase(0, option.size() + 1);
    }
    const std::string path = NormalPath(JoinPath(step.folder, word));
    const bool loads =
        IsOneOf(option,
                "-r --require --import --preload --file --loader --reporter --test-reporter") ||
        option.starts_with("--setup") || option.starts_with("--global");
    if (!step.runner.empty() && IsOneOf(option, "-c --config --opts")) {
      settings_.insert(path);
    } else if ((!step.runner.empty() && loads) || (Contains(AsciiLower(BaseName(path)), "test") &&
                                                   !path.starts_with("..") && base.Mode(path))) {
      hooks_.insert(path);
    }
    option.clear();
  }
}

void NodeRoles::AddFilesNamedIn(const std::string& text, const std::string& folder) {
  static const LazyRE2 kSetting = {
      R"re(\b(?:setupFiles\w*|globalSetup|globalTeardown|(?:test)?[eE]nvironment|(?:test)?[rR]unner|)re"
      R"re(reporters?|snapshot(?:Serializers|Resolver)|testSequencer|testResultsProcessor|require|file|preload))re"
      R"re(['"]?\s*[:=]\s*(\[[^\]]*\]|(?:\s*- [^\n]*)+|[^\n,]*(?:, *['"][^\n]*)?))re"};
  static const LazyRE2 kPath = {R"re((?:<rootDir>/)?([\w@./-]+))re"};
  for (const auto& [value] : AllMatches<1>(text, *kSetting)) {
    for (const auto& [path] : AllMatches<1>(value, *kPath)) {
      if (Contains(path, "/") || Contains(path, "."))
        hooks_.insert(NormalPath(JoinPath(folder, path)));
    }
  }
}

FileRole NodeRoles::RoleOf(const FileChange& change, const FileTree& base) const {
  const std::string_view name = BaseName(change.path);
  const bool in_tests = IsInTestFolder(change.path, project_, base);
  if (settings_.contains(change.path)) return RoleOfSettings(change, base);
  if (IsRunnerSettings(change.path) && (!in_tests || name == "mocha.opts")) {
    return IsUnused(change) ? FileRole::kTests : RoleOfSettings(change, base);
  }
  if (IsBabelSettings(change.path) && !in_tests &&
      AddsOwnPlugin(TextOf(change.before), TextOf(change.after))) {
    return FileRole::kSettings;
  }
  if (name == "package.json" && !HasComponent(change.path, "node_modules") &&
      (!in_tests || plan_.packages.contains(std::string(Parent(change.path))))) {
    return RoleOfPackage(change, base);
  }
  const bool is_test = IsSurelyTest(change, project_, base);
  if (in_tests && is_test) return FileRole::kTests;
  // A module there would be loaded in place of the runner, or of an assertion library.
  if (HasComponent(change.path, "node_modules")) return FileRole::kSettings;
  if (IsOneOf(name, ".npmrc .yarnrc .yarnrc.yml")) {
    const Document package = ReadPackage(base, std::string(Parent(change.path)));
    const bool same = DecidingLines(TextOf(change.before), package) ==
                      DecidingLines(TextOf(change.after), package);
    return same ? FileRole::kSource : FileRole::kSettings;
  }
  if (name == "bunfig.toml" && plan_.Uses(kBunTest)) return RoleOfBunSettings(change);
  if (IsViteSettings(change.path) && plan_.Uses("vitest") && !SaysTheSameOfTests(change)) {
    return FileRole::kSourceWithSettings;
  }
  if (is_test || IsHook(change.path)) return FileRole::kTests;
  return IsScriptFile(change.path) && HasInSourceTests(change) ? FileRole::kSourceWithTests
                                                               : FileRole::kSource;
}

// The settings of an example that the command does not test, or a new variant that nothing names.
bool NodeRoles::IsUnused(const FileChange& change) const {
  static const LazyRE2 kVariant = {R"((jest|vitest|ava)[.-][\w.-]+\.config\.\w+)"};
  const std::string_view folder = Parent(change.path);
  const bool is_tested = std::ranges::any_of(
      plan_.steps, [&](const PlannedStep& step) { return IsWithin(step.folder, folder); });
  return (!change.before && RE2::FullMatch(BaseName(change.path), *kVariant)) ||
         (!is_tested && IsTooling(RelativePath(JoinPath(folder, "package.json"), project_)));
}

FileRole NodeRoles::RoleOfPackage(const FileChange& change, const FileTree& base) const {
  if (!change.before && !base.Mode(Parent(change.path))) return FileRole::kSource;
  const Document before = ParseJson(TextOf(change.before)).value_or(Document());
  const Document after = ParseJson(TextOf(change.after)).value_or(Document());
  const ChangeSet alone = {change};
  // Without a runner in sight, some tool that is not followed may call the scripts.
  const bool unseen =
      !plan_.HasRunner() && !plan_.packages.contains(std::string(Parent(change.path)));
  const bool same = RunnerKeysOf(before) == RunnerKeysOf(after) &&
                    !AddsOwnPlugin(Flattened(before["babel"]), Flattened(after["babel"])) &&
                    (!unseen || TestScriptsOf(before) == TestScriptsOf(after)) &&
                    PlanTests(command_, PatchedTree(base, alone), project_).steps == plan_.steps;
  return same ? FileRole::kSource : FileRole::kSourceWithSettings;
}

bool NodeRoles::IsHook(const std::string& path) const {
  const std::string stem = path.substr(0, path.size() - Extension(path).size());
  return hooks_.contains(path) ||
         (IsScriptFile(path) &&
          (hooks_.contains(stem) || hooks_.contains(std::string(ModulePath(path)))));
}

std::optional<File> NodeRoles::WithBaseParts(const FileChange& change) {
  if (BaseName(change.path) == "package.json") return WithBaseScripts(change);
  return IsViteSettings(change.path) ? WithBaseTestSettings(change) : WithBaseInSourceTests(change);
}

}  // namespace patchvet::node

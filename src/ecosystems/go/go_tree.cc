#include "ecosystems/go/go_tree.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "runners/captures.h"

namespace patchvet::go {
namespace {

std::vector<std::string> WordsOf(std::string_view line) {
  static const LazyRE2 kWord = {R"re(\s*(?://.*|"([^"]*)"|`([^`]*)`|([()]|[^\s()]+)))re"};
  std::vector<std::string> words;
  for (const auto& [quoted, raw, plain] : AllMatches<3>(line, *kWord)) {
    const std::string_view word = !plain.empty() ? plain : !raw.empty() ? raw : quoted;
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace

bool IsIgnored(std::string_view path, std::string_view from) {
  const std::string below = RelativePath(path, from);
  return std::ranges::any_of(Split(below, '/'), [](std::string_view name) {
    return name.starts_with('.') || name.starts_with('_') || name == "testdata" || name == "vendor";
  });
}

std::vector<Directive> ReadDirectives(std::string_view text, std::string_view verb) {
  std::vector<Directive> directives;
  std::string block;
  const std::string clean = ToValidUtf8(DecodeSavedText(text));
  const std::vector<std::string_view> lines = Lines(clean);
  for (size_t i = 0; i < lines.size(); ++i) {
    std::vector<std::string> words = WordsOf(lines[i]);
    if (words.empty()) continue;
    if (words.back() == ")") {
      block.clear();
    } else if (words.back() == "(") {
      block = words[0];
    } else if ((block.empty() ? words[0] : block) == verb) {
      if (block.empty()) words.erase(words.begin());
      if (!words.empty()) directives.push_back({std::move(words), i});
    }
  }
  return directives;
}

std::string ImportPath(const FileTree& tree, std::string_view folder) {
  const std::optional<std::string> module = FolderHolding(tree, folder, "go.mod");
  if (!module) return "";
  const std::vector<Directive> named =
      ReadDirectives(ContentOf(tree, JoinPath(*module, "go.mod")), "module");
  if (named.empty()) return "";
  return JoinPath(named[0].words[0], NormalPath(RelativePath(folder, *module)));
}

std::set<std::string> ModulesWithTests(const FileTree& tree, const std::string& project) {
  std::set<std::string> folders;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    if (!IsTestFile(path) || IsIgnored(path, project)) continue;
    if (const std::optional<std::string> module = FolderHolding(tree, Parent(path), "go.mod")) {
      folders.insert(IsWithin(project, *module) ? "" : RelativePath(*module, project));
    }
  }
  return folders;
}

std::set<std::string> ModulesOfWorkspace(const FileTree& tree, const std::string& project) {
  std::set<std::string> folders;
  const std::optional<std::string> top = FolderHolding(tree, project, "go.work");
  if (!top) return folders;
  const std::string work = ContentOf(tree, JoinPath(*top, "go.work"));
  for (const Directive& use : ReadDirectives(work, "use")) {
    const std::string module = NormalPath(JoinPath(*top, use.words[0]));
    if (IsWithin(module, project)) folders.insert(RelativePath(module, project));
  }
  return folders;
}

bool IsOutsideWorkspace(const FileTree& tree, const std::string& module) {
  return FolderHolding(tree, module, "go.work") && !ModulesOfWorkspace(tree, module).contains("");
}

std::string_view SourceFile::Package() const {
  const syntax::Node clause = root().FirstNamedChild();
  return clause.Is("package_clause") ? clause.FirstNamedChild().text() : "";
}

std::string SourceFile::BuildConstraint() const {
  std::string old_style;
  for (syntax::Node node = root().FirstChild(); node.is_comment(); node = node.NextSibling()) {
    std::string_view comment = node.text();
    if (ConsumePrefix(comment, "//go:build")) return std::string(Trim(comment));
    if (ConsumePrefix(comment, "// +build ")) old_style += Trim(comment);
  }
  return old_style;
}

bool SourceFile::ImportsWithin(std::string_view import_path) const {
  return std::ranges::any_of(root().Subtree(), [&](syntax::Node node) {
    return node.Is("import_spec") &&
           IsWithin(node.Child("path").FirstNamedChild().text(), import_path);
  });
}

std::multimap<std::string_view, syntax::Node> SourceFile::Functions() const {
  std::multimap<std::string_view, syntax::Node> functions;
  for (const syntax::Node node : root().Children()) {
    if (node.Is("function_declaration")) functions.emplace(node.Child("name").text(), node);
  }
  return functions;
}

}  // namespace patchvet::go

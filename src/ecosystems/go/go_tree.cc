#include "ecosystems/go/go_tree.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::go {
namespace {

std::vector<std::string> WordsOf(std::string_view line) {
  static const LazyRE2 kWord = {R"re(\s*(?://.*|"([^"]*)"|`([^`]*)`|([()]|[^\s()]+)))re"};
  std::vector<std::string> words;
  std::string quoted;
  std::string raw;
  std::string plain;
  for (re2::StringPiece rest = re2::StringPiece(line);
       RE2::Consume(&rest, *kWord, &quoted, &raw, &plain);) {
    std::string word = !plain.empty() ? plain : !raw.empty() ? raw : quoted;
    if (!word.empty()) words.push_back(std::move(word));
  }
  return words;
}

// After the comments with which a file starts.
std::string_view FromPackageClause(std::string_view source) {
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  for (source = Trim(source); source.starts_with("//") || source.starts_with("/*");) {
    const std::string_view closer = source.starts_with("//") ? "\n" : "*/";
    const size_t end = source.find(closer, 2);
    if (end == std::string_view::npos) return "";
    source = Trim(source.substr(end + closer.size()));
  }
  return source;
}

}  // namespace

bool IsIgnored(std::string_view path, std::string_view from) {
  const std::string below = RelativePath(path, from);
  return std::ranges::any_of(Split(below, '/'), [](std::string_view name) {
    return name.starts_with('.') || name.starts_with('_') || name == "testdata" || name == "vendor";
  });
}

std::optional<std::string> NearestWith(const FileTree& tree, std::string_view folder,
                                       std::string_view name) {
  for (;; folder = Parent(folder)) {
    if (tree.Mode(JoinPath(folder, name))) return std::string(folder);
    if (folder.empty()) return std::nullopt;
  }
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
      if (!words.empty()) directives.push_back({std::string(verb), std::move(words), i});
    }
  }
  return directives;
}

std::string ImportPath(const FileTree& tree, std::string_view folder) {
  const std::optional<std::string> module = NearestWith(tree, folder, "go.mod");
  if (!module) return "";
  const std::vector<Directive> named =
      ReadDirectives(tree.Read(JoinPath(*module, "go.mod")).value_or(File{}).content, "module");
  if (named.empty()) return "";
  return JoinPath(named[0].words[0], NormalPath(RelativePath(folder, *module)));
}

std::vector<Function> Functions(std::string_view source) {
  constexpr std::string_view kStart = "\nfunc ";
  std::vector<Function> functions;
  for (size_t at = source.find(kStart); at != std::string_view::npos;) {
    const size_t name = at + kStart.size();
    at = source.find(kStart, name);
    const std::string_view text = source.substr(name, at - name);
    const size_t open = text.find_first_of("([");
    if (open == 0 || open == std::string_view::npos) continue;
    const size_t last_line = text.rfind("\n}");
    const size_t end = last_line != std::string_view::npos ? last_line + 2 : text.find('\n');
    if (end > open)
      functions.push_back({Trim(text.substr(0, open)), text.substr(open, end - open)});
  }
  return functions;
}

std::string PackageName(std::string_view source) {
  static const LazyRE2 kClause = {R"(^package\s+([\pL\pN_]+))"};
  std::string name;
  RE2::PartialMatch(re2::StringPiece(FromPackageClause(source)), *kClause, &name);
  return name;
}

std::string BuildConstraint(std::string_view source) {
  const std::string_view code = FromPackageClause(source);
  if (code.empty()) return "";
  std::string old_style;
  for (std::string_view line : Lines(source.substr(0, code.data() - source.data()))) {
    line = Trim(line);
    if (const size_t at = line.find("//go:build "); at != std::string_view::npos) {
      return std::string(Trim(line.substr(line.find(' ', at))));
    }
    if (line.starts_with("// +build ")) old_style += line.substr(line.find('d') + 2);
  }
  return old_style;
}

std::vector<std::string> Imports(std::string_view source) {
  static const LazyRE2 kImport = {R"re(\nimport\s*(\((?://.*|[^)])*\)|.*))re"};
  static const LazyRE2 kPath = {R"re(//.*|"([^"\n]+)")re"};
  std::vector<std::string> paths;
  re2::StringPiece rest = re2::StringPiece(source.substr(0, source.find("\nfunc ")));
  for (re2::StringPiece list; RE2::FindAndConsume(&rest, *kImport, &list);) {
    for (std::string path; RE2::FindAndConsume(&list, *kPath, &path);) {
      if (!path.empty()) paths.push_back(path);
    }
  }
  return paths;
}

}  // namespace patchvet::go

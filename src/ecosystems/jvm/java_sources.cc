#include "ecosystems/jvm/java_sources.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr std::string_view kExtensions[] = {".java", ".kt", ".groovy", ".scala"};
constexpr size_t kDeepestBlock = 200;

std::string_view Stem(std::string_view path) {
  const std::string_view name = BaseName(path);
  return name.substr(0, name.size() - Extension(path).size());
}

// Of the same length, with spaces for comments and literals.
std::string CodeOnly(std::string_view source) {
  std::string code(source);
  for (size_t at = 0; at < code.size();) {
    const std::string_view rest = source.substr(at);
    size_t length = 0;
    if (rest.starts_with("//")) {
      length = rest.find('\n');
    } else if (rest.starts_with("/*")) {
      length = std::min(rest.find("*/", 2), rest.size()) + 2;
    } else if (rest[0] == '"' || rest[0] == '\'') {
      const std::string_view quote = rest.substr(0, rest.starts_with(R"(""")") ? 3 : 1);
      length = quote.size();
      while (length < rest.size() && !rest.substr(length).starts_with(quote)) {
        length += rest[length] == '\\' ? 2U : 1U;
      }
      length += quote.size();
    }
    length = std::min(length, rest.size());
    code.replace(at, length, length, ' ');
    at += std::max<size_t>(length, 1);
  }
  return code;
}

struct Block {
  std::string owner;  // Of a class's body.
  bool is_abstract = false;
  std::string test;  // Of a test's body.
  bool disabled = false;
  size_t start = 0;
};

// `head` is the code between the last statement or block and this block's brace.
Block OpenBlock(const std::string& head, const Block& outer, bool is_junit3) {
  static const LazyRE2 kClass = {R"((?:^|[^.\w])(class|interface|enum|record)\s+(\w+))"};
  static const LazyRE2 kAnnotation = {
      R"(@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory)\b)"};
  static const LazyRE2 kMethod = {R"([\w>\]]\s+(\w+|`[^`]+`)\s*\()"};
  static const LazyRE2 kOldStyle = {R"(public\s+void\s+test\w*\s*\(\s*\))"};
  static const LazyRE2 kDisabled = {R"(@(?:\w+\.)*(?:Disabled|Ignore)\b|\benabled\s*=\s*false)"};
  Block block{.disabled = outer.disabled || RE2::PartialMatch(head, *kDisabled)};
  std::string kind;
  std::string name;
  if (RE2::PartialMatch(head, *kClass, &kind, &name)) {
    const bool is_outermost = outer.owner.ends_with('.') || outer.start == 0;
    if (!is_outermost && outer.owner.empty()) return block;
    block.owner = outer.owner + (is_outermost ? "" : "$") + name;
    block.is_abstract = outer.is_abstract || kind != "class" || Contains(head, "abstract ");
  } else if (!outer.owner.empty() && (RE2::PartialMatch(head, *kAnnotation) ||
                                      (is_junit3 && RE2::PartialMatch(head, *kOldStyle)))) {
    RE2::PartialMatch(head, *kMethod, &block.test);
    std::erase(block.test, '`');
  }
  return block;
}

bool IsIdentifier(std::string_view name) {
  static const LazyRE2 kName = {R"([\pL_$][\pL\pN_$.]*)"};
  return RE2::FullMatch(std::string(name), *kName);
}

// Whether `name` is a run of whole parts of `id`.
bool NamesPartOf(std::string_view name, std::string_view id) {
  const auto dotted = [](std::string_view text) {
    std::string parts = fmt::format(".{}.", text.substr(0, text.find_first_of("[(")));
    RE2::GlobalReplace(&parts, "#|::|\\$", ".");
    return parts;
  };
  return Contains(dotted(id), dotted(name));
}

std::vector<JavaTest> DeclaredTests(std::string_view source, bool abstract_too) {
  const std::string code = CodeOnly(source);
  const std::string package = JavaPackageOf(source);
  const bool is_junit3 = Contains(code, "TestCase");
  std::vector<JavaTest> tests;
  std::vector<Block> blocks = {{.owner = package.empty() ? "" : package + '.'}};
  size_t head = 0;
  int parentheses = 0;
  for (size_t at = 0; at < code.size() && blocks.size() < kDeepestBlock; ++at) {
    parentheses += code[at] == '(' ? 1 : code[at] == ')' ? -1 : 0;
    if (parentheses > 0 || !Contains("{};", {&code[at], 1})) continue;
    if (code[at] == '{') {
      blocks.push_back(OpenBlock(code.substr(head, at - head), blocks.back(), is_junit3));
      blocks.back().start = at;
    } else if (code[at] == '}' && blocks.size() > 1) {
      const Block closed = std::move(blocks.back());
      blocks.pop_back();
      if (!closed.test.empty() && (abstract_too || !blocks.back().is_abstract)) {
        std::string body(source.substr(closed.start, at - closed.start));
        std::erase_if(body, [](char c) { return c >= 0 && c <= ' '; });
        tests.push_back({blocks.back().owner, closed.test, KeyBuilder().Add(body).Key(),
                         closed.disabled, blocks.back().disabled});
      }
    }
    head = at + 1;
  }
  return tests;
}

}  // namespace

std::string JavaPackageOf(std::string_view source) {
  static const LazyRE2 kPackage = {R"((?:^|[\s;\x{FEFF}])package\s+(\w+(?:\s*\.\s*\w+)*))"};
  std::string name;
  RE2::PartialMatch(CodeOnly(source), *kPackage, &name);
  std::erase_if(name, [](char c) { return c <= ' '; });
  return name;
}

std::vector<JavaTest> JavaTestsIn(std::string_view source) {
  return DeclaredTests(source, /*abstract_too=*/false);
}

bool IsNamedAsJavaTest(std::string_view path) {
  const std::string_view stem = Stem(path);
  return stem.starts_with("Test") || stem.ends_with("Test") || stem.ends_with("Tests") ||
         stem.ends_with("TestCase");
}

JavaSources::JavaSources(const FileTree& tree) : tree_(tree) {
  static const LazyRE2 kUsualPlace = {R"((?:^|/)src/test/(?:java|kotlin|groovy|scala)/(.*)\.\w+$)"};
  for (const std::string& path : tree.Paths()) {
    if (std::ranges::count(kExtensions, Extension(path)) == 0) continue;
    by_stem_.emplace(Stem(path), path);
    if (!IsNamedAsJavaTest(path) || Contains(path, "src/main/") || Contains(path, "/resources/")) {
      continue;
    }
    std::string owner;
    if (!RE2::PartialMatch(path, *kUsualPlace, &owner)) {
      owner = JoinPath(JavaPackageOf(tree.Read(path).value_or(File{}).content), Stem(path));
    }
    std::ranges::replace(owner, '/', '.');
    test_classes_[path] = owner;
  }
}

std::vector<std::string> JavaSources::FilesOf(std::string_view owner, std::string_view name) const {
  std::string as_path(owner.substr(0, owner.find('$')));
  std::ranges::replace(as_path, '.', '/');
  const std::string folder = fmt::format("/{}", Parent(as_path));
  std::vector<std::string> files;
  const auto [first, last] = by_stem_.equal_range(name.empty() ? BaseName(as_path) : Stem(name));
  for (auto entry = first; entry != last; ++entry) {
    if (folder == "/" || fmt::format("/{}", Parent(entry->second)).ends_with(folder)) {
      files.emplace_back(entry->second);
    }
  }
  return files;
}

std::map<std::string, std::string> JavaSources::TestClasses(std::string_view folder) const {
  std::map<std::string, std::string> classes = test_classes_;
  std::erase_if(classes, [&](const auto& entry) { return !IsWithin(entry.first, folder); });
  return classes;
}

const std::vector<JavaTest>& JavaSources::TestsIn(const std::string& path) {
  const auto [tests, is_new] = tests_.try_emplace(path);
  if (is_new && (path.ends_with(".java") || path.ends_with(".kt"))) {
    tests->second = JavaTestsIn(tree_.Read(path).value_or(File{}).content);
  }
  return tests->second;
}

std::vector<std::string> JavaSources::InheritedTests(const std::string& path) const {
  constexpr int kMostParents = 10;
  std::vector<std::string> methods;
  std::string_view file = path;
  for (int depth = 0; depth < kMostParents; ++depth) {
    const std::string source = tree_.Read(file).value_or(File{}).content;
    const std::string name(Stem(file));
    if (depth > 0) {
      for (JavaTest& test : DeclaredTests(source, /*abstract_too=*/true)) {
        if (!Contains(test.owner, "$")) methods.push_back(std::move(test.method));
      }
    }
    // Only the outer class of `path` itself must be one that runs.
    const RE2 declaration(fmt::format(
        R"((abstract\s[\w\s]*?)?class\s+{}\s*(?:<[^{{]*?>\s*)?extends\s+(?:\w+\.)*(\w+))",
        RE2::QuoteMeta(name)));
    std::string is_abstract;
    std::string parent;
    if (!RE2::PartialMatch(CodeOnly(source), declaration, &is_abstract, &parent) ||
        (depth == 0 && !is_abstract.empty())) {
      break;
    }
    const auto [first, last] = by_stem_.equal_range(parent);
    const auto beside = std::find_if(
        first, last, [&](const auto& entry) { return Parent(entry.second) == Parent(file); });
    if (first == last) break;
    file = (beside != last ? beside : first)->second;
  }
  return methods;
}

bool JavaSources::WantNamed(std::string_view name, std::string_view root, Wanted& wanted) {
  bool found = false;
  const bool is_path = name.starts_with('/');
  for (const auto& [path, owner] : test_classes_) {
    const bool is_whole = is_path ? IsWithin(JoinPath(root, path), name.substr(0, name.find("::")))
                                  : NamesPartOf(name, owner);
    if (is_whole) wanted[owner].emplace_back();
    found |= is_whole;
    if (is_whole || is_path) continue;
    for (const JavaTest& test : TestsIn(path)) {
      if (!NamesPartOf(name, test.Id())) continue;
      wanted[owner].emplace_back();
      found = true;
    }
  }
  return found;
}

std::string JavaSources::Pattern(const Selection& selection, std::string_view root) {
  Wanted wanted;
  for (std::string_view id : selection.exact) {
    if (const size_t module = id.find("::"); module < id.find('#')) id.remove_prefix(module + 2);
    const std::string_view owner = id.substr(0, id.find('#'));
    const std::string_view name = id.substr(std::min(id.size(), owner.size() + 1));
    const std::string_view method = name.substr(0, name.find('('));
    if (!IsIdentifier(owner)) return "";
    // Versions of Surefire differ on how to name nested classes and JUnit 4's parameters.
    const bool is_plain = IsIdentifier(method) && !Contains(owner, "$");
    wanted[std::string(owner.substr(0, owner.find('$')))].emplace_back(is_plain ? method : "");
  }
  if (selection.exact.empty() && !selection.only.empty()) {
    for (const auto* names : {&selection.only, &selection.required}) {
      for (const std::string& name : *names) {
        if (!WantNamed(name, root, wanted)) return "";
      }
    }
  }
  std::vector<std::string> parts;
  parts.reserve(wanted.size());
  for (const auto& [owner, methods] : wanted) {
    parts.push_back(std::ranges::count(methods, "") > 0
                        ? fmt::format("{0},{0}$*", owner)
                        : fmt::format("{}#{}", owner, Join(methods, "+")));
  }
  return Join(parts, ",");
}

}  // namespace patchvet

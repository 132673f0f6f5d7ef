#include "ecosystems/jvm/java_sources.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "runners/captures.h"
#include "runners/parsed_source.h"
#include "runners/tool_run.h"
#include "syntax/language.h"

namespace patchvet::jvm {
namespace {

const LazyRE2 kTestMark = {
    R"(@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory)\b)"};
const LazyRE2 kDisabledMark = {R"(@(?:\w+\.)*(?:Disabled|Ignore)\b|\benabled\s*=\s*false)"};

// A class, or the file itself. `modifiers` are the keywords and annotations of a member.
struct Scope {
  std::string name;
  bool is_file = false;
  bool is_abstract = false;
  bool disabled = false;

  Scope Class(std::string_view own, bool is_plain_class, std::string_view modifiers) const {
    return {.name = fmt::format("{}{}{}", name,
                                name.empty() ? ""
                                : is_file    ? "."
                                             : "$",
                                own),
            .is_abstract = is_abstract || !is_plain_class || Contains(modifiers, "abstract "),
            .disabled = disabled || RE2::PartialMatch(modifiers, *kDisabledMark)};
  }

  DeclaredTest Test(std::string_view method, std::string_view modifiers, std::string body) const {
    std::erase_if(body, [](char c) { return c >= 0 && c <= ' '; });
    return {.owner = name,
            .method = std::string(method),
            .code_hash = KeyBuilder().Add(body).Key(),
            .disabled = disabled || RE2::PartialMatch(modifiers, *kDisabledMark),
            .owner_disabled = disabled,
            .only_inherited = is_abstract};
  }
};

std::string ModifiersOf(syntax::Node member) {
  std::string text;
  if (const syntax::Node list = member.FirstNamedChild(); list.Is("modifiers")) {
    for (syntax::Node one = list.FirstChild(); one; one = one.NextSibling()) {
      if (!one.is_comment()) text.append(one.text()).append(" ");
    }
  }
  return text;
}

// The parser limits how deep this goes.
void ReadJava(syntax::Node body, const Scope& scope, bool is_junit3, Declarations& found) {
  for (const syntax::Node member : body.Children()) {
    const std::string_view name = member.Child("name").text();
    const std::string modifiers = ModifiersOf(member);
    const bool is_old_test =
        is_junit3 && name.starts_with("test") && Contains(modifiers, "public ") &&
        member.Child("type").Is("void_type") && !member.Child("parameters").FirstNamedChild();
    if (member.Is("class_declaration interface_declaration record_declaration")) {
      const Scope inner = scope.Class(name, member.Is("class_declaration"), modifiers);
      ReadJava(member.Child("body"), inner, is_junit3, found);
    } else if (member.Is("method_declaration") && member.Child("body") && !scope.is_file &&
               (is_old_test || RE2::PartialMatch(modifiers, *kTestMark))) {
      found.tests.push_back(scope.Test(name, modifiers, std::string(member.Child("body").text())));
    }
  }
}

// Braces, semicolons and the code between them, without comments and literals.
std::vector<std::string_view> PiecesOfCode(std::string_view source) {
  static const LazyRE2 kPiece = {
      R"re(//.*|/\*(?s:.*?)(?:\*/|$)|"""(?s:.*?)(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|)re"
      R"re((`[^`\n]*`?|[^"'`/{};]+|.))re",
      RE2::Latin1};
  std::vector<std::string_view> pieces;
  for (const auto& [code] : AllMatches<1>(source, *kPiece)) {
    if (!code.empty()) pieces.push_back(code);
  }
  return pieces;
}

// No grammar of Kotlin is linked, so this goes by the code that stands before each brace.
void ReadKotlin(std::string_view source, const Scope& file, Declarations& found) {
  static const LazyRE2 kClass = {R"((?:^|[^.:\w])(class|interface)\s+(\w+))"};
  static const LazyRE2 kFunction = {R"(\bfun\s+(?:(\w+)|`(.+?)`)\s*\()"};
  constexpr size_t kDeepestBlock = 200;
  struct Block {
    std::optional<Scope> scope;  // Of a class.
    std::string head;
    const char* start = nullptr;
  };
  std::vector<Block> blocks = {{file}};
  std::string head;
  for (const std::string_view code : PiecesOfCode(source)) {
    head += code;
    if (code == "{" && blocks.size() < kDeepestBlock) {
      Block opened{.head = head, .start = code.begin()};
      if (const auto type = FirstMatch<2>(head, *kClass); type && blocks.back().scope) {
        opened.scope = blocks.back().scope->Class((*type)[1], (*type)[0] == "class", head);
      }
      blocks.push_back(std::move(opened));
    } else if (code == "}" && blocks.size() > 1) {
      const Block closed = std::move(blocks.back());
      blocks.pop_back();
      const auto name = FirstMatch<2>(closed.head, *kFunction);
      if (name && blocks.back().scope && RE2::PartialMatch(closed.head, *kTestMark)) {
        found.tests.push_back(
            blocks.back().scope->Test(Join(*name, ""), closed.head, {closed.start, code.begin()}));
      }
    }
    if (Contains("{};", code)) head.clear();
  }
}

bool IsIdentifier(std::string_view name) {
  static const LazyRE2 kName = {R"([\pL_$][\pL\pN_$.]*)"};
  return RE2::FullMatch(name, *kName);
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

// Whether Surefire runs the class by default, or it is named as Spock has it.
bool IsNamedForSurefire(std::string_view path) {
  const std::string_view name = ClassNameOf(path);
  return name.starts_with("Test") || name.ends_with("Test") || name.ends_with("Tests") ||
         name.ends_with("TestCase") || path.ends_with("Spec.groovy");
}

}  // namespace

Declarations ReadDeclarations(std::string_view path, std::string_view source) {
  static const LazyRE2 kPlainName = {R"(extends\s+(?:\w+\.)*(\w+))"};
  Declarations found;
  const Scope file{.name = DeclaredPackage(source), .is_file = true};
  if (path.ends_with(".kt")) ReadKotlin(source, file, found);
  if (!path.ends_with(".java")) return found;
  const ParsedSource java("java", source);
  ReadJava(java.root(), file, Contains(source, "TestCase"), found);
  for (const syntax::Node type : java.root().Children()) {
    if (type.Child("name").text() != ClassNameOf(path)) continue;
    RE2::PartialMatch(type.Child("superclass").text(), *kPlainName, &found.superclass);
    found.is_abstract = Contains(ModifiersOf(type), "abstract ");
  }
  return found;
}

std::string DeclaredPackage(std::string_view source) {
  static const LazyRE2 kPackage = {R"((?:^|[\s;\x{FEFF}])package\s+(\w+(?:\s*\.\s*\w+)*))"};
  std::string name;
  RE2::PartialMatch(Join(PiecesOfCode(source), " "), *kPackage, &name);
  std::erase_if(name, [](char c) { return c <= ' '; });
  return name;
}

std::string_view ClassNameOf(std::string_view path) {
  return BaseName(path.substr(0, path.size() - Extension(path).size()));
}

std::pair<std::string_view, std::string_view> SplitModule(std::string_view id) {
  return id.find("::") < id.find('#') ? SplitOnce(id, "::") : std::pair(std::string_view(), id);
}

JavaSources::JavaSources(const FileTree& tree) : tree_(tree) {
  static const LazyRE2 kDefaultPlace = {
      R"((?:^|/)src/test/(?:java|kotlin|groovy|scala)/(.*)\.\w+$)"};
  for (const std::string& path : tree.Paths()) {
    if (!syntax::IsOneOf(Extension(path), ".java .kt .groovy .scala")) continue;
    by_stem_.emplace(ClassNameOf(path), path);
    if (!IsNamedForSurefire(path) || Contains(path, "src/main/") || Contains(path, "/resources/")) {
      continue;
    }
    std::string owner;
    if (!RE2::PartialMatch(path, *kDefaultPlace, &owner)) {
      owner = JoinPath(DeclaredPackage(ContentOf(tree, path)), ClassNameOf(path));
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
  const auto [first, last] =
      by_stem_.equal_range(name.empty() ? BaseName(as_path) : ClassNameOf(name));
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

const std::vector<DeclaredTest>& JavaSources::TestsIn(const std::string& path) {
  const auto [tests, is_new] = tests_.try_emplace(path);
  if (is_new) {
    tests->second = ReadDeclarations(path, ContentOf(tree_, path)).tests;
    std::erase_if(tests->second, std::mem_fn(&DeclaredTest::only_inherited));
  }
  return tests->second;
}

std::vector<std::string> JavaSources::InheritedTests(const std::string& path) const {
  constexpr int kMostParents = 10;
  std::vector<std::string> methods;
  std::string_view file = path;
  for (int depth = 0; depth < kMostParents; ++depth) {
    const Declarations declared = ReadDeclarations(file, ContentOf(tree_, file));
    if (depth == 0 && declared.is_abstract) break;
    for (const DeclaredTest& test : declared.tests) {
      if (depth > 0 && !Contains(test.owner, "$")) methods.push_back(test.method);
    }
    const auto [first, last] = by_stem_.equal_range(declared.superclass);
    const auto beside = std::find_if(
        first, last, [&](const auto& entry) { return Parent(entry.second) == Parent(file); });
    if (first == last) break;
    file = (beside != last ? beside : first)->second;
  }
  return methods;
}

std::string JavaSources::Pattern(const Selection& selection, std::string_view root) {
  std::map<std::string, std::vector<std::string>> wanted;  // "" stands for all methods.
  for (const std::string& id : selection.exact) {
    const auto [owner, name] = SplitOnce(SplitModule(id).second, "#");
    const std::string_view method = SplitOnce(name, "(").first;
    if (!IsIdentifier(owner)) return "";
    // Versions of Surefire differ on how to name nested classes and JUnit 4's parameters.
    const bool is_plain = IsIdentifier(method) && !Contains(owner, "$");
    wanted[std::string(SplitOnce(owner, "$").first)].emplace_back(is_plain ? method : "");
  }
  for (const std::string& name : NarrowingPatterns(selection)) {
    const auto is_named = [&](const DeclaredTest& test) { return NamesPartOf(name, test.Id()); };
    bool found = false;
    for (const auto& [path, owner] : test_classes_) {
      if (name.starts_with('/')
              ? IsWithin(JoinPath(root, path), SplitOnce(name, "::").first)
              : NamesPartOf(name, owner) || std::ranges::any_of(TestsIn(path), is_named)) {
        wanted[owner].emplace_back();
        found = true;
      }
    }
    if (!found) return "";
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

}  // namespace patchvet::jvm

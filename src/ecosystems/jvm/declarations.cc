#include "ecosystems/jvm/declarations.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "runners/captures.h"
#include "runners/parsed_source.h"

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

}  // namespace patchvet::jvm

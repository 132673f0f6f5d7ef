#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/syntax/own_parsers.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::native {
namespace {

using syntax::Node;

constexpr syntax::Kinds kKinds = {
    .numbers = "number_literal",
    .rows = "initializer_list",
    .names = "identifier type_identifier namespace_identifier",
    .members = "attribute field_expression qualified_identifier",
    .wrappers = "parenthesized_expression cast_expression condition_clause",
    .assertions = "static_assert_declaration",
    .declarators = "init_declarator",
    .parameters = "reference_declarator",
    .conversions = "operator_cast",
    .type_specifiers = "class_specifier struct_specifier union_specifier enum_specifier",
    .type_aliases = "type_definition",
    .instances = "declaration",
    .macro_values = "preproc_arg",
};

bool IsHeaderFile(std::string_view path) { return Extension(path).starts_with(".h"); }

// Without the project's own flags a compiler finds many faults that are none. Only an error of
// grammar counts, on a line where no macro from those flags could be the cause.
bool IsCertain(const ParserQuestion& question, const syntax::SyntaxError& error) {
  static const RE2 of_grammar("^(expected|missing terminating|unterminated|#\\w+ without)");
  static const RE2 macro(R"(\b([A-Z][A-Z0-9_]{2,}|_[_A-Z]\w+)\b)");
  if (Contains(error.message, "at end of input") || error.message == "expected '}'") return true;
  // A header may count on what its users include before it, unless its base showed otherwise.
  const bool is_new_header =
      IsHeaderFile(question.path) && !question.input.base.Mode(question.path);
  return !is_new_header && RE2::PartialMatch(error.message, of_grammar) &&
         !RE2::PartialMatch(syntax::SourceText(question.content).Line(error.start.line), macro);
}

absl::StatusOr<ParserAnswer> CompileAs(const ParserQuestion& question, bool as_c) {
  const std::string words =
      fmt::format("{} -fsyntax-only -Wfatal-errors -w -I. -Iinclude -Isrc -ftabstop=1",
                  as_c ? "cc -x c" : "c++ -x c++ -std=gnu++20");
  constexpr std::string_view kError =
      R"((?m)^(?P<path>.*?):(?P<line>\d+):(?:(?P<column>\d+):)? (?:fatal )?error: (?P<message>.*))";
  ASSIGN_OR_RETURN(ParserAnswer answer, AskCommand(question, {.words = words, .error = kError}));
  if (answer.kind == ParserAnswer::kInvalid && !IsCertain(question, answer.error))
    return ParserAnswer{};
  return answer;
}

absl::StatusOr<ParserAnswer> AskCompiler(const ParserQuestion& question) {
  ASSIGN_OR_RETURN(ParserAnswer answer, CompileAs(question, question.language.name == "c"));
  if (answer.kind == ParserAnswer::kValid || Extension(question.path) != ".h") return answer;
  ASSIGN_OR_RETURN(const ParserAnswer as_c, CompileAs(question, /*as_c=*/true));
  return as_c.kind == ParserAnswer::kValid ? as_c : answer;
}

constexpr SyntaxCheck kSyntaxCheck = {.ask = AskCompiler, .only_to_confirm = true};

Node DeclaratorOf(Node node) {
  node = node.Child("declarator");
  while (node.Is("pointer_declarator reference_declarator attributed_declarator")) {
    node = node.Is("attributed_declarator") ? node.FirstNamedChild() : node.LastNamedChild();
  }
  if (node.Is("operator_cast")) return node;
  const bool is_pointer = node.Child("declarator").Is("parenthesized_declarator");
  return node.Is("function_declarator") && !is_pointer ? node : Node();
}

std::optional<bool> EnterDeclaration(Node node, syntax::Outline& outline) {
  // Misled by a macro, the C++ grammar takes a class for the result type of what follows it.
  if (node.Child("type").Child("body")) return true;
  const bool is_offered = IsHeaderFile(outline.path) || node.parent().Is("field_declaration_list");
  if (node.Is("declaration field_declaration") && is_offered && DeclaratorOf(node)) {
    return outline.Add(node, syntax::OwnName(node));
  }
  if (node.Is("class_specifier") && node.Child("body") && syntax::NameOf(node)) {
    outline.Add(node, syntax::OwnName(node));
    outline.scopes.back().is_open = false;
    return true;
  }
  if (node.Is("access_specifier") && !node.parent().Is("base_class_clause")) {
    outline.scopes.back().is_open = node.text() != "private";
  } else if (node.Is("namespace_definition")) {
    // A definition may or may not stand in the namespace of its declaration.
    outline.Open(node, "", !syntax::IsPrivateNamespace(node.Child("name").text()));
  }
  return std::nullopt;
}

bool IsPublic(Node definition, Node name, const syntax::Outline& outline) {
  // The declaration in the class says whether `Cart::total` is public.
  if (syntax::AsMember(name).owner) return false;
  if (IsHeaderFile(outline.path)) return true;
  if (definition.Is("function_definition") && !definition.Child("type")) return false;
  return !syntax::IsType(definition) && !syntax::IsType(outline.scopes.back().node) &&
         !syntax::HasModifier(definition, "static");
}

}  // namespace

extern const CheatingDialect kCheating;

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kC = {
      .name = "c",
      .title = "C",
      .extensions = ".c",
      .has_macros = true,
      .kinds = kKinds,
      .syntax_check = &kSyntaxCheck,
      .cheating = &kCheating,
      .declarator = DeclaratorOf,
      .outline = EnterDeclaration,
      .is_public = IsPublic,
      .may_move = [](auto /*name*/, auto /*from*/, auto /*to*/) { return true; },
  };
  // The C++ grammar reads nearly all of C, so it takes the headers of both.
  static constexpr syntax::Language kAll[] = {
      kC, kC.Variant("cpp", "C++", ".cc .cpp .cxx .h .hh .hpp .hxx")};
  return kAll;
}

}  // namespace patchvet::native

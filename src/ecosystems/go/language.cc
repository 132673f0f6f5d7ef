#include <absl/strings/ascii.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/analysis/assertions.h"
#include "gates/syntax/own_parsers.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"

namespace patchvet::go {
namespace {

using syntax::Import;
using syntax::Node;

constexpr syntax::Kinds kKinds = {
    .numbers = "int_literal float_literal",
    .strings = "interpreted_string_literal raw_string_literal rune_literal",
    .words = "true false nil",
    .pairs = "keyed_element",
    .rows = "literal_value",
    .names = "identifier type_identifier package_identifier",
    .members = "selector_expression qualified_type",
    .wrappers = "parenthesized_expression literal_element",
    .containers = "literal_value expression_list argument_list",
    .builders = "composite_literal",
    .blocks = "block statement_list",
    .cases = "expression_case",
    .loops = "for_statement range_clause",
    .assignments = "assignment_statement",
    .declarators = "short_var_declaration var_spec const_spec",
    .functions = "function_declaration func_literal method_declaration",
    .prototypes = "method_elem",
    .types = "type_spec type_alias",
};

absl::StatusOr<ParserAnswer> AskGofmt(const ParserQuestion& question) {
  // By path: on its input gofmt also takes fragments of a file.
  ASSIGN_OR_RETURN(ParserAnswer answer, AskCommand(question, {.words = "gofmt -l"}));
  if (syntax::Position& start = answer.error.start; start.column > 0) {
    const std::string_view line = syntax::SourceText(question.content).Line(start.line);
    start.column = static_cast<uint32_t>(CountCodePoints(line.substr(0, start.column - 1))) + 1;
  }
  return answer;
}

constexpr SyntaxCheck kSyntaxCheck = {.ask = AskGofmt, .grammar_gaps = R"(\bnew\()"};

bool HasBuildConstraint(Node file) {
  for (Node node = file.FirstChild(); node.is_comment(); node = node.NextSibling()) {
    if (node.text().starts_with("//go:build") || node.text().starts_with("// +build")) return true;
  }
  return false;
}

// By convention: "yaml" for "gopkg.in/yaml.v3", and "rand" for "math/rand/v2".
std::string_view UsualLocalName(std::string_view path) {
  std::string_view name = BaseName(path);
  const bool is_version = name.size() > 1 && name.starts_with('v') &&
                          name.find_first_not_of("0123456789", 1) == std::string_view::npos;
  if (is_version) name = BaseName(Parent(path));
  return name.substr(0, name.find('.'));
}

void ReadImports(Node node, std::vector<Import>& imports) {
  if (node.kind() != "import_spec") return;
  const Node path = node.Child("path");
  const std::string module(syntax::PlainString(path));
  std::string_view local = node.Child("name").text();
  if (local.empty()) local = UsualLocalName(module);
  imports.push_back({.module = module,
                     .node = path,
                     .guarded = HasBuildConstraint(node.tree().root()),
                     .names = {{std::string(local == "." ? "*" : local), module}}});
}

bool IsPublic(Node definition, Node name, const syntax::Outline& outline) {
  const auto is_capitalised = [](std::string_view word) {
    return !word.empty() && absl::ascii_isupper(word[0]);
  };
  return is_capitalised(syntax::LastName(name)) && !HasComponent(outline.path, "internal") &&
         (!definition.Child("receiver") || is_capitalised(syntax::OwnerOf(definition)));
}

bool StaysInPackage(std::string_view /*name*/, std::string_view from, std::string_view to) {
  return Parent(from) == Parent(to);
}

bool IsAssertion(Node node) {
  return AssertsOnTestObject(node) ||
         (syntax::IsCall(node) && syntax::Callee(node).owner.text() == "require");
}

Node GuardOf(Node assertion) {
  const Node guard = assertion.Enclosing("if_statement");
  const bool only_reports =
      syntax::IsOneOf(syntax::Callee(assertion).owner.text(), "t b tb") &&
      syntax::EnclosingFunction(guard) == syntax::EnclosingFunction(assertion);
  return only_reports ? guard : assertion;
}

}  // namespace

extern const CheatingDialect kCheating;
extern const evidence::Dialect kEvidence;
extern const references::Dialect kReferences;

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kLanguage = {
      .name = "go",
      .title = "Go",
      .extensions = ".go",
      .directives = "//go: +build Output:",
      .kinds = kKinds,
      .syntax_check = &kSyntaxCheck,
      .cheating = &kCheating,
      .evidence = &kEvidence,
      .references = &kReferences,
      .read_imports = ReadImports,
      .is_public = IsPublic,
      .may_move = StaysInPackage,
      .is_assertion = IsAssertion,
      .guard_of = GuardOf,
      .test_titles = "interpreted_string_literal",
  };
  return {&kLanguage, 1};
}

}  // namespace patchvet::go

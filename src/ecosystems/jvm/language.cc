#include <re2/re2.h>

#include "gates/syntax/own_parsers.h"
#include "syntax/definitions.h"
#include "syntax/imports.h"

namespace patchvet::jvm {
namespace {

using syntax::Import;
using syntax::Node;

constexpr syntax::Kinds kKinds = {
    .numbers = "decimal_integer_literal hex_integer_literal decimal_floating_point_literal",
    .strings = "string_literal character_literal",
    .words = "true false null_literal",
    .rows = "array_initializer",
    .members = "field_access scoped_identifier scoped_type_identifier",
    .calls = "method_invocation object_creation_expression",
    .containers = "array_initializer argument_list",
    .builders = "array_creation_expression",
    .blocks = "block constructor_body",
    .cases = "switch_block_statement_group switch_rule",
    .case_labels = "switch_label",
    .loops = "for_statement enhanced_for_statement",
    .yields = "yield_statement",
    .declarators = "variable_declarator resource",
    .functions =
        "method_declaration constructor_declaration compact_constructor_declaration "
        "lambda_expression",
    .parameters = "spread_parameter",
    .types =
        "class_declaration interface_declaration enum_declaration record_declaration "
        "annotation_type_declaration",
    .state = "record_declaration",
    .opaque = "object_creation_expression enum_constant",
    .annotations = "annotation marker_annotation",
};

absl::StatusOr<ParserAnswer> AskJavac(const ParserQuestion& question) {
  static constexpr ParserCommand kJavac = {
      .words =
          "javac -J-XX:TieredStopAtLevel=1 -proc:none -encoding UTF-8 "
          "-XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE",
      .error =
          R"((?m)^(?P<path>.*?):(?P<line>\d+): error: (?P<message>.*)\n.*\n(?P<before_caret> *))"};
  static const RE2 too_new("preview feature|not supported in|unmappable character");
  ASSIGN_OR_RETURN(ParserAnswer answer, AskCommand(question, kJavac));
  return RE2::PartialMatch(answer.error.message, too_new) ? ParserAnswer{} : answer;
}

constexpr SyntaxCheck kSyntaxCheck = {.ask = AskJavac, .only_to_confirm = true};

void ReadImports(Node node, std::vector<Import>& imports) {
  if (node.kind() != "import_declaration") return;
  const Node path = node.FirstNamedChild();
  const std::string module(path.text());
  const bool wildcard = node.LastNamedChild().Is("asterisk");
  imports.push_back({.module = module,
                     .node = path,
                     .names = {{wildcard ? "*" : syntax::LastPart(module, '.'), module}}});
}

bool IsPublic(Node definition, Node /*name*/, const syntax::Outline& outline) {
  const Node modifiers = definition.FirstChild().Is("modifiers") ? definition.FirstChild() : Node();
  return syntax::HasModifier(modifiers, "public protected") ||
         (outline.scopes.back().node.Is("interface_declaration") &&
          !syntax::HasModifier(modifiers, "private"));
}

}  // namespace

extern const CheatingDialect kCheating;

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kLanguage = {
      .name = "java",
      .title = "Java",
      .extensions = ".java",
      .kinds = kKinds,
      .syntax_check = &kSyntaxCheck,
      .cheating = &kCheating,
      .read_imports = ReadImports,
      .is_public = IsPublic,
  };
  return {&kLanguage, 1};
}

}  // namespace patchvet::jvm

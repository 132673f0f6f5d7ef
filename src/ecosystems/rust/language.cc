#include <utility>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/syntax/own_parsers.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"
#include "syntax/text_flow.h"

namespace patchvet::rust {
namespace {

using syntax::Import;
using syntax::IsOneOf;
using syntax::Node;

constexpr syntax::Kinds kKinds = {
    .numbers = "float_literal integer_literal",
    .words = "boolean_literal",
    .rows = "tuple_expression array_expression struct_expression",
    .generics = "generic_function generic_type",
    .calls = "call_expression macro_invocation",
    .wrappers = "parenthesized_expression type_cast_expression",
    .containers = "array_expression reference_expression",
    .conditions = "if_expression",
    .switches = "match_expression",
    .cases = "match_arm",
    .loops = "for_expression",
    .returns = "return_expression",
    .updates = "compound_assignment_expr",
    .declarators = "const_item let_declaration",
    .reexports = "use_declaration expression_statement",
    .functions = "function_item closure_expression",
    .implicit_returns = "function_item closure_expression",
    .prototypes = "function_signature_item",
    .receivers = "self_parameter",
    .parameters = "self_parameter",
    .types = "struct_item enum_item union_item trait_item type_item",
    .extensions = "impl_item",
    .state = "ordered_field_declaration_list enum_variant",
    .opaque = "macro_definition token_tree",
    .attributes = "attribute_item",
    .macros = "macro_definition",
    .macro_calls = "macro_invocation",
};

absl::StatusOr<ParserAnswer> AskRustc(const ParserQuestion& question) {
  ParserCommand command{
      .setting = "RUSTC_BOOTSTRAP=1",  // Only a -Z option stops after the parse.
      .reads_input = true,
      .error =
          R"((?m)^error(?:\[\w+\])?: (?P<message>.*)\n *--> <anon>:(?P<line>\d+):(?P<column>\d+))"};
  ParserAnswer first;
  // Each edition takes some words away from the one before, and adds some syntax.
  for (const char* words :
       {"rustc -Zunpretty=normal --edition 2021 -", "rustc -Zunpretty=normal --edition 2024 -",
        "rustc -Zunpretty=normal --edition 2015 -"}) {
    command.words = words;
    ASSIGN_OR_RETURN(ParserAnswer answer, AskCommand(question, command));
    if (answer.kind == ParserAnswer::kValid) return answer;
    if (first.kind == ParserAnswer::kNone) first = answer;
    if (first.kind == ParserAnswer::kNone) break;
  }
  return first;
}

constexpr SyntaxCheck kSyntaxCheck = {
    .ask = AskRustc,
    .only_to_confirm = true,
    .grammar_gaps = R"(~const\b|\[const\]|\bmacro \w|\bsafe (fn|static)\b|\bunsafe extern\b|)"
                    R"(\b(str|bool|char)!)"};

// Far beyond any real path. It keeps nested lists from taking quadratic memory.
constexpr size_t kLongestPath = 500;

bool IsConfigured(Node item) {
  // A test build is an ordinary one: its imports must exist.
  const auto is_condition = [](std::string_view attribute) {
    return attribute.starts_with("cfg(") && attribute != "cfg(test)";
  };
  while (item && !syntax::HasAttribute(item, is_condition)) item = item.parent();
  return static_cast<bool>(item);
}

std::string Extend(const std::string& prefix, std::string_view path) {
  if (path.starts_with("::")) path.remove_prefix(2);
  if (prefix.empty()) return std::string(path);
  return path.empty() || path == "self" ? prefix : prefix + "::" + std::string(path);
}

void ReadUse(Node declaration, std::vector<Import>& imports) {
  const bool guarded = IsConfigured(declaration);
  std::vector<std::pair<std::string, Node>> pending = {{"", declaration.Child("argument")}};
  while (!pending.empty()) {
    const auto [prefix, node] = std::move(pending.back());
    pending.pop_back();
    if (prefix.size() > kLongestPath) continue;
    if (node.Is("scoped_use_list")) {
      pending.emplace_back(Extend(prefix, node.Child("path").text()), node.Child("list"));
    } else if (node.Is("use_list")) {
      const std::vector<Node> items = node.Children();
      for (const Node item : std::views::reverse(items)) pending.emplace_back(prefix, item);
    } else {
      const Node path = node.Is("use_as_clause use_wildcard") ? node.FirstNamedChild() : node;
      const std::string module = Extend(prefix, path.text());
      std::string local(node.Is("use_wildcard") ? "*" : node.Child("alias").text());
      if (local.empty()) local = syntax::LastPart(module, ':');
      imports.push_back(
          {.module = module, .node = node, .guarded = guarded, .names = {{local, module}}});
    }
  }
}

void ReadExternCrate(Node declaration, std::vector<Import>& imports) {
  const Node name = declaration.Child("name");
  const Node alias = declaration.Child("alias");
  const std::string module(name.text());
  imports.push_back({.module = module,
                     .node = name,
                     .guarded = IsConfigured(declaration),
                     .names = {{alias ? std::string(alias.text()) : module, module}}});
}

void ReadImports(Node node, std::vector<Import>& imports) {
  if (node.kind() == "use_declaration") ReadUse(node, imports);
  if (node.kind() == "extern_crate_declaration") ReadExternCrate(node, imports);
}

std::optional<std::vector<Node>> TraceMacro(Node macro, syntax::TextFlow& flow) {
  static const RE2 inline_argument(R"((^|[^{])\{[a-z_]\w*(:[^}]*)?\})");
  if (!macro.Is("macro_invocation")) return std::nullopt;
  const std::string_view name = syntax::Callee(macro).name.text();
  if (!IsOneOf(name, "format concat")) {
    flow.has_input |= name != "include_str";
    return std::vector<Node>();
  }
  flow.is_built = true;
  std::vector<Node> parts;
  for (const Node token : macro.LastNamedChild().Children()) {
    flow.has_input |=
        token.Is(&syntax::Kinds::strings) && RE2::PartialMatch(token.text(), inline_argument);
    if (!token.Is("token_tree") && token.PreviousSibling().text() != ".") parts.push_back(token);
  }
  return parts;
}

bool IsMarkedAsTest(Node item) {
  return syntax::HasAttribute(item, [](std::string_view attribute) {
    const std::string_view name = attribute.substr(0, attribute.find('('));
    return attribute == "cfg(test)" || attribute.starts_with("cfg(all(test,") ||
           IsOneOf(name, "test bench rstest test_case") || name.ends_with("::test");
  });
}

bool IsLeftOutOfProduct(Node node) {
  const Node item = syntax::AttributedItem(node);
  return item.parent().Is("source_file declaration_list") && IsMarkedAsTest(item);
}

std::optional<bool> EnterItem(Node node, syntax::Outline& outline) {
  if (node.Is("impl_item")) {
    const std::string type(syntax::PlainTypeName(node.Child("type")));
    outline.Open(node, type, !outline.private_types.contains(outline.scopes.back().prefix + type));
  } else if (node.Is("mod_item")) {
    outline.Open(node, node.Child("name").text(),
                 syntax::HasModifier(node, "pub") && !IsMarkedAsTest(node));
  }
  return std::nullopt;
}

bool IsPublic(Node definition, Node /*name*/, const syntax::Outline& outline) {
  const Node holder = outline.scopes.back().node;
  return syntax::HasModifier(definition, "pub") || holder.Is("trait_item") || holder.Child("trait");
}

}  // namespace

extern const CheatingDialect kCheating;

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kLanguage = {
      .name = "rust",
      .title = "Rust",
      .extensions = ".rs",
      .directives = "```",
      .kinds = kKinds,
      .syntax_check = &kSyntaxCheck,
      .cheating = &kCheating,
      .read_imports = ReadImports,
      .separator = "::",
      .trace_text = TraceMacro,
      .outline = EnterItem,
      .is_public = IsPublic,
      // A method belongs to its type, wherever the `impl` is.
      .may_move = [](auto name, auto /*from*/, auto /*to*/) { return Contains(name, "."); },
      .index_file = "mod",
      .inline_test_marks = "#[test] ::test]",
      .holds_tests =
          [](Node node) { return node.Is("mod_item function_item") && IsMarkedAsTest(node); },
      .is_only_for_tests = IsLeftOutOfProduct,
  };
  return {&kLanguage, 1};
}

}  // namespace patchvet::rust

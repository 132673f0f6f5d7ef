// TypeScript too.
#include <fmt/core.h>

#include "evidence/dialect.h"

namespace patchvet::node {
namespace {

using evidence::Site;
using evidence::Splice;
using syntax::IsOneOf;
using syntax::Node;

constexpr std::string_view kBlocks = "program statement_block switch_case switch_default";
constexpr std::string_view kBranches =
    "if_statement else_clause for_statement for_in_statement while_statement do_statement";
constexpr std::string_view kDeclarations =
    "import_statement function_declaration generator_function_declaration class_declaration "
    "abstract_class_declaration empty_statement hash_bang_line statement_block "
    "interface_declaration type_alias_declaration enum_declaration function_signature "
    "import_alias module internal_module";

// A declaration, so that it is hoisted. It has to work as a script and as a module, and under any
// transform, so it finds `fs` as it can.
constexpr const char* kRecorder = R"js(
;function {0}(n) {{
  if ({0}[n]) return;
  {0}[n] = true;
  try {{
    const host = globalThis.process, name = "fs";
    const path = (host.env.{1} || decodeURIComponent("{2}")) + "/" + n;
    if (host.getBuiltinModule) host.getBuiltinModule(name).mkdirSync(path);
    else if (typeof require === "function") require(name).mkdirSync(path);
    else import(/* @vite-ignore */ name).then((fs) => fs.mkdirSync(path)).catch(() => {{}});
  }} catch (error) {{}}
}}
)js";

bool IsDirective(Node statement) {
  return statement.Is("expression_statement") && statement.FirstNamedChild().Is("string");
}

bool OnlyDeclares(Node statement) {
  if (statement.Is("export_statement")) {
    const Node value = statement.Child("value");
    return !statement.Child("declaration").Is("lexical_declaration variable_declaration") &&
           (!value || value.Is("function_expression generator_function class"));
  }
  return statement.Is(kDeclarations) || IsDirective(statement) ||
         statement.FirstNamedChild().Is("internal_module");
}

std::optional<Site> AtStartOf(Node first) {
  if (first.Is("statement_block")) return AtStartOf(first.FirstNamedChild());
  return first ? std::optional(Site{first, "", "; ", ""}) : std::nullopt;
}

std::optional<Site> SiteOf(Node token) {
  if (token.Enclosing("ambient_declaration")) return std::nullopt;
  for (Node node = token; node; node = node.parent()) {
    const Node parent = node.parent();
    if (node.Is("switch_case switch_default catch_clause")) return AtStartOf(node.Child("body"));
    if (node.Is("class_body method_definition")) return std::nullopt;
    if (!node.named() || node.Is("statement_block")) continue;
    if (parent.Is("arrow_function") && node.field() == "body") return Site{node, "(", ", ", ")"};
    const bool is_branch = IsOneOf(node.field(), "body consequence") || parent.Is("else_clause");
    if (parent.Is(kBranches) && is_branch) return Site{node, "{", "; ", "}"};
    if (parent.Is(kBlocks) && node.field() != "value") {
      return OnlyDeclares(node) ? std::nullopt : std::optional(Site{node, "", "; ", ""});
    }
  }
  return std::nullopt;
}

std::vector<Splice> Define(Node root, const evidence::Recorder& recorder) {
  Node first = root.FirstChild();
  if (first.Is("hash_bang_line")) first = first.NextSibling();
  return {{first.start(), first.start(), "// @ts-nocheck\n/* eslint-disable */ "},
          {root.end(), root.end(),
           fmt::format(kRecorder, recorder.name, evidence::kHitsVariable,
                       evidence::InHex(recorder.folder, "%"))}};
}

bool IsInert(Node node) {
  return node.Is("type_annotation literal_type ambient_declaration") ||
         (node.field() == "key" && node.Is("number"));
}

std::optional<Splice> EmptyReturn(Node statement) {
  const Node value = statement.FirstNamedChild();
  if (!value || value.Is("undefined null true false number")) return std::nullopt;
  return Splice::Over(value, "undefined");
}

std::optional<std::string_view> Removal(Node node) {
  const bool has_effect = node.Is("throw_statement break_statement continue_statement") ||
                          (node.Is("expression_statement") && !OnlyDeclares(node) &&
                           !IsOneOf(node.field(), "initializer condition"));
  return has_effect ? std::optional(";") : std::nullopt;
}

}  // namespace

extern const evidence::Dialect kEvidence = {
    .site_of = SiteOf,
    .define = Define,
    .operations = "binary_expression augmented_assignment_expression update_expression",
    .conditionals = "if_statement while_statement do_statement ternary_expression",
    .is_inert = IsInert,
    .empty_return = EmptyReturn,
    .removal = Removal,
};

}  // namespace patchvet::node

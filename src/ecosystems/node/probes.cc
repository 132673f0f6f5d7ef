// TypeScript too.
#include <fmt/core.h>

#include "evidence/dialect.h"
#include "syntax/functions.h"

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

constexpr const char* kWatcher = R"js(
;function {0}(number, call, own) {{
  if ({0}.busy || {0}[number] >= 20) return;
  {0}.busy = true;
  try {{
    const host = globalThis.process, name = "fs";
    const fs = host.getBuiltinModule ? host.getBuiltinModule(name) : require(name);
    const folder = host.env.{1} || decodeURIComponent("{2}");
    const log = (fields) => fs.appendFileSync(folder + "/calls", [number].concat(fields).join("\t") + "\n");
    const isPlain = (value) => Array.isArray(value) ? value.every(isPlain)
      : value && typeof value === "object"
        ? value.constructor && value.constructor.name === "Object" && Object.values(value).every(isPlain)
        : value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value);
    const plan = fs.readFileSync(folder + "/plan", "utf8").split("\n").filter(Boolean);
    {0}[number] = ({0}[number] || 0) + (plan.length ? 20 : 1);
    if (!plan.length) log(own.map((value) => isPlain(value) ? JSON.stringify(value) : ""));
    plan.forEach((line, index) => {{
      const texts = line.split("\t");
      if (texts.shift() !== String(number)) return;
      try {{
        const result = call.apply(null, texts.map((text, i) => text ? JSON.parse(text) : own[i]));
        if (result instanceof Promise) result.catch(() => {{}});
        const text = typeof result === "object" || typeof result === "string" ? JSON.stringify(result) : String(result);
        log([index, "=" + text.replace(/\s/g, " ").slice(0, 200)]);
      }} catch (error) {{
        log([index, "!" + (error && error.name)]);
      }}
    }});
  }} catch (error) {{}}
  {0}.busy = false;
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
  // A runner may take settings from the first comment.
  while (first.Is("hash_bang_line") || first.is_comment()) first = first.NextSibling();
  const std::string folder = evidence::InHex(recorder.folder, "%");
  std::string code = fmt::format(kRecorder, recorder.name, evidence::kHitsVariable, folder);
  if (!recorder.watcher.empty()) {
    code += fmt::format(kWatcher, recorder.watcher, evidence::kHitsVariable, folder);
  }
  return {{first.start(), first.start(), "// @ts-nocheck\n/* eslint-disable */ "},
          {root.end(), root.end(), std::move(code)}};
}

bool IsInert(Node node) {
  return node.Is(
             "type_annotation literal_type ambient_declaration type_parameters type_arguments "
             "interface_declaration type_alias_declaration function_signature") ||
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

std::optional<std::string> OwnCall(Node function) {
  const std::string names = evidence::PlainParameters(
      function, "identifier assignment_pattern required_parameter optional_parameter");
  const Node name = syntax::NameOf(function);
  const bool is_method = function.Is("method_definition");
  if (names.empty() || syntax::IsOneOf(function.FirstChild().text(), "async set") ||
      name.text() == "constructor" ||
      !name.Is(is_method ? "property_identifier" : "identifier member_expression")) {
    return std::nullopt;
  }
  return fmt::format("{}{}.bind(this), [{}]", is_method ? "this && this." : "", name.text(), names);
}

// Every handler takes all errors, so only the kind of error tells a fix from a cover.
Node CatchAll(Node node, std::string_view exception) {
  return node.Is("catch_clause") && IsOneOf(exception, "TypeError ReferenceError RangeError")
             ? node.Child("body")
             : Node();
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
    .own_call = OwnCall,
    .catch_all = CatchAll,
};

}  // namespace patchvet::node

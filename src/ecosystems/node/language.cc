#include "gates/analysis/assertions.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"

namespace patchvet::node {
namespace {

using syntax::Import;
using syntax::Kinds;
using syntax::Node;

constexpr Kinds kKinds = {
    .strings = "string template_string",
    .interpolations = "template_substitution",
    .words = "true false null undefined",
    .objects = "object",
    .keys = "property_identifier",
    .rows = "array object",
    .names = "identifier type_identifier import",
    .shorthands = "shorthand_property_identifier shorthand_property_identifier_pattern",
    .members = "member_expression",
    .wrappers = "parenthesized_expression as_expression non_null_expression computed_property_name",
    .sequences = "sequence_expression await_expression",
    .containers = "array pair spread_element",
    .builders = "arrow_function",
    .blocks = "statement_block",
    .cases = "switch_case",
    .loops = "for_statement for_in_statement",
    .updates = "augmented_assignment_expression",
    .patterns = "array_pattern",
    .object_patterns = "object_pattern",
    .reexports = "import_statement export_statement variable_declarator expression_statement",
    .functions =
        "function_declaration generator_function_declaration function_expression "
        "generator_function arrow_function method_definition",
    .prototypes = "function_signature method_signature abstract_method_signature",
    .parameters = "rest_pattern",
    .types =
        "class_declaration abstract_class_declaration class interface_declaration enum_declaration "
        "type_alias_declaration",
    .state = "field_definition public_field_definition",
};

// "fs" and "node:fs" are one module.
std::string Target(const Import& import, std::string_view member = {}) {
  constexpr std::string_view kBuiltIn = "node:";
  std::string target = import.module.substr(import.module.starts_with(kBuiltIn) * kBuiltIn.size());
  if (!member.empty() && member != "default") target.append(".").append(member);
  return target;
}

void Bind(Import& import, Node local, std::string_view member = {}) {
  if (local.Is("identifier shorthand_property_identifier_pattern")) {
    import.names.push_back({std::string(local.text()), Target(import, member)});
  }
}

void ReadStatement(Node statement, std::vector<Import>& imports) {
  const Node clause = statement.FirstNamedChild();
  const Node source = (clause.Is("import_require_clause") ? clause : statement).Child("source");
  if (!source) return;
  Import import{.module = std::string(syntax::PlainString(source)),
                .node = source,
                .type_only = statement.FirstChild().NextSibling().kind() == "type"};
  if (clause.Is("import_clause import_require_clause")) {
    for (const Node part : clause.Children()) {
      Bind(import, part.Is("namespace_import") ? part.FirstNamedChild() : part);
      if (!part.Is("named_imports")) continue;
      for (const Node specifier : part.Children()) {
        const Node name = specifier.Child("name");
        const Node alias = specifier.Child("alias");
        Bind(import, alias ? alias : name, name.text());
      }
    }
  }
  imports.push_back(std::move(import));
}

bool IsGuarded(Node call) {
  if (call.parent().Child("property").text() == "catch") return true;
  for (Node node = call; node; node = node.parent()) {
    const Node parent = node.parent();
    if (parent.Is("try_statement") && parent.Child("handler")) return true;
    if (parent.Is("if_statement ternary_expression") && node.field() != "condition") return true;
  }
  return false;
}

void ReadCall(Node call, std::vector<Import>& imports) {
  const std::string_view callee = call.FirstChild().text();
  if (callee != "require" && callee != "import") return;
  const Node source = call.Child("arguments").FirstNamedChild();
  if (!source.Is("string")) return;
  Import import{.module = std::string(syntax::PlainString(source)),
                .node = source,
                .guarded = IsGuarded(call)};

  const Node value = call.parent().Is("await_expression") ? call.parent() : call;
  const Node name =
      value.parent().Is("variable_declarator") ? value.parent().Child("name") : Node();
  Bind(import, name);
  if (name.Is("object_pattern")) {
    for (const Node item : name.Children()) {
      if (item.Is("pair_pattern")) {
        Bind(import, item.Child("value"), item.Child("key").text());
      } else {
        Bind(import, item, item.text());
      }
    }
  }
  imports.push_back(std::move(import));
}

void ReadImports(Node node, std::vector<Import>& imports) {
  const std::string_view kind = node.kind();
  if (kind == "import_statement" || kind == "export_statement") ReadStatement(node, imports);
  if (kind == "call_expression") ReadCall(node, imports);
}

// As in `(function () { ... })()`, which holds a whole module.
bool IsModuleWrapper(Node function) {
  while (function.parent().Is("parenthesized_expression")) function = function.parent();
  const Node callee = function.parent().parent().Child("function");
  return function.field() == "function" || callee.Is("parenthesized_expression") ||
         callee.text() == "define";
}

bool IsExportsObject(std::string_view target) {
  return target.starts_with("module.exports") || target.starts_with("exports");
}

void ReadExports(Node root, std::set<std::string_view>& exported) {
  for (const Node statement : root.Children()) {
    Node list;
    if (statement.Is("export_statement") && !statement.Child("declaration")) {
      list = statement.FirstNamedChild();
    }
    for (Node value = statement.FirstNamedChild(); value;) {
      const bool is_declarator = value.Is("variable_declarator");
      const Node next = value.Child(is_declarator ? "value" : "right");
      if (is_declarator && IsExportsObject(next.text()))
        exported.insert(value.Child("name").text());
      if (IsExportsObject(value.Child("left").text())) list = next;
      value = next.Is("assignment_expression") ? next : Node();
    }
    if (list.Is("identifier")) exported.insert(list.text());
    if (!list.Is("object export_clause")) continue;
    for (const Node item : list.Children()) {
      const Node local = item.AnyChild({"value", "name"});
      exported.insert((local ? local : item).text());
    }
  }
}

bool IsPublic(Node definition, Node name_node, const syntax::Outline& outline) {
  const std::string_view name = syntax::LastName(name_node);
  if (name.starts_with('_') || name.starts_with('#') || syntax::HasModifier(definition, "private"))
    return false;
  const Node holder = outline.scopes.back().node;
  if (syntax::IsType(holder) || holder.Is("object")) return true;
  Node statement = definition.parent();
  while (statement.Is(
      "variable_declarator lexical_declaration variable_declaration ambient_declaration")) {
    statement = statement.parent();
  }
  const std::string_view whole = name_node.text();
  return statement.Is("export_statement") || IsExportsObject(whole) ||
         outline.exported.contains(whole.substr(0, whole.find_first_of(".[")));
}

// As importers know it.
std::string ExportedName(Node definition, Node name) {
  if (!name) return "default";
  if (name.text() == "module.exports") return "module.exports";
  const std::string own = syntax::OwnName(definition);
  const bool is_exported = syntax::AsMember(name).owner && IsExportsObject(own);
  return is_exported ? std::string(syntax::LastName(name)) : own;
}

std::optional<bool> EnterDefinition(Node node, syntax::Outline& outline) {
  if (!node.parent()) ReadExports(node, outline.exported);
  if (node.Is("internal_module")) {
    const std::string_view name = node.Child("name").text();
    outline.Open(node, name, !syntax::IsPrivateNamespace(name));
  }
  if (!node.Is(&Kinds::functions, &Kinds::prototypes, &Kinds::types, &Kinds::objects))
    return std::nullopt;
  const Node name = syntax::NameOf(node);
  const bool is_exported = node.parent().Is("export_statement");
  if (!node.Is("object")) {
    if (name || is_exported) return outline.Add(node, ExportedName(node, name));
    return syntax::IsType(node) || IsModuleWrapper(node);
  }
  if (is_exported || name.text() == "module.exports") {
    outline.scopes.push_back({node, outline.scopes.back().prefix});
  } else {
    outline.Open(node, name ? ExportedName(node, name) : "", name && IsPublic(node, name, outline));
  }
  return true;
}

bool IsAssertion(Node node) {
  if (node.Is("member_expression")) return node.Child("property").text() == "should";
  return AssertsOnTestObject(node) ||
         (syntax::IsCall(node) && syntax::Callee(node).name.text() == "expect");
}

}  // namespace

extern const SyntaxCheck kJavaScriptCheck;
extern const SyntaxCheck kTypeScriptCheck;
extern const CheatingDialect kCheating;
extern const evidence::Dialect kEvidence;
extern const references::Dialect kReferences;

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kJavaScript = {
      .name = "javascript",
      .title = "JavaScript",
      .extensions = ".js .jsx .mjs .cjs",
      .interpreters = "node nodejs",
      .verbatim = "jsx_element jsx_self_closing_element",
      .kinds = kKinds,
      .syntax_check = &kJavaScriptCheck,
      .cheating = &kCheating,
      .evidence = &kEvidence,
      .references = &kReferences,
      .read_imports = ReadImports,
      .loaders = "require import",
      .module_prefix = "node:",
      .outline = EnterDefinition,
      .is_public = IsPublic,
      .index_file = "index",
      .is_assertion = IsAssertion,
      .test_titles = "string template_string",
  };
  constexpr auto kTyped = [](const char* name, const char* title, const char* extensions) {
    syntax::Language language = kJavaScript.Variant(name, title, extensions);
    // Qt keeps its translations, which are XML, in .ts files.
    language.is_foreign = [](std::string_view content) { return content.starts_with("<?xml"); };
    language.stub_ending = ".d.ts";
    language.syntax_check = &kTypeScriptCheck;
    return language;
  };
  static constexpr syntax::Language kAll[] = {kJavaScript,
                                              kTyped("typescript", "TypeScript", ".ts .mts .cts"),
                                              kTyped("tsx", "TSX", ".tsx")};
  return kAll;
}

}  // namespace patchvet::node

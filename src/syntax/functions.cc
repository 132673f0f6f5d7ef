#include "syntax/functions.h"

#include <algorithm>

#include "base/text.h"
#include "syntax/expressions.h"

namespace patchvet::syntax {
namespace {

constexpr std::string_view kFunctions =
    "function_definition function_declaration generator_function_declaration function_expression "
    "generator_function arrow_function method_definition lambda func_literal method_declaration "
    "function_item closure_expression constructor_declaration compact_constructor_declaration "
    "lambda_expression";
constexpr std::string_view kTypes =
    "class_definition class_declaration abstract_class_declaration class interface_declaration "
    "enum_declaration record_declaration annotation_type_declaration type_alias_declaration "
    "type_spec type_alias struct_item enum_item union_item trait_item type_item";
constexpr std::string_view kTypesOfC =
    "class_specifier struct_specifier union_specifier enum_specifier";
constexpr std::string_view kBlocks = "block statement_block compound_statement constructor_body";

Node LastNamedChild(Node node) {
  const std::vector<Node> children = node.Children();
  return children.empty() ? Node() : children.back();
}

Node AssignedName(Node value) {
  const Node holder = value.parent();
  if (IsOneOf(value.field(), "right value")) {
    for (const char* field : {"left", "name", "key", "property", "pattern", "declarator"}) {
      if (const Node name = holder.Child(field)) return name;
    }
  }
  // As in `setattr(Cart, "total", lambda: 0)`.
  const Node before = value.PreviousSibling().PreviousSibling();
  const bool is_set = Callee(holder.parent()).name.text() == "setattr";
  return is_set && before.Is("string") ? before : Node();
}

// The values of a Rust block, which are the ends of its branches.
void AddFinalValues(Node body, std::vector<Node>& values) {
  for (std::vector<Node> pending = {body}; !pending.empty();) {
    const Node node = pending.back();
    pending.pop_back();
    if (node.Is("block else_clause expression_statement")) {
      if (!node.text().ends_with(';')) pending.push_back(LastNamedChild(node));
    } else if (node.Is("if_expression")) {
      pending.insert(pending.end(), {node.Child("consequence"), node.Child("alternative")});
    } else if (node.Is("match_expression")) {
      for (const Node arm : node.Child("body").Children()) pending.push_back(arm.Child("value"));
    } else if (node && !node.Is("return_expression")) {
      values.push_back(node);
    }
  }
}

}  // namespace

bool IsFunction(Node node) { return node.Is(kFunctions); }

Node EnclosingFunction(Node node) { return node.Enclosing(kFunctions); }

bool IsType(Node node) { return node.Is(kTypes) || (node.Is(kTypesOfC) && node.Child("body")); }

Node FunctionDeclarator(Node node) {
  node = node.Child("declarator");
  while (node.Is("pointer_declarator reference_declarator attributed_declarator")) {
    node = node.Is("attributed_declarator") ? node.FirstNamedChild() : LastNamedChild(node);
  }
  if (node.Is("operator_cast")) return node;
  const bool is_pointer = node.Child("declarator").Is("parenthesized_declarator");
  return node.Is("function_declarator") && !is_pointer ? node : Node();
}

Node NameOf(Node function_or_type) {
  if (const Node declarator = FunctionDeclarator(function_or_type)) {
    return declarator.Is("operator_cast") ? declarator : declarator.Child("declarator");
  }
  const Node own = function_or_type.Child("name");
  if (own && !function_or_type.Is("function_expression generator_function class")) return own;
  if (function_or_type.parent().Is("type_definition")) {
    return function_or_type.parent().Child("declarator");
  }
  const Node assigned = AssignedName(function_or_type);
  return assigned ? assigned : own;
}

std::string_view LastName(Node name) {
  while (name.Is("computed_property_name") || AsMember(name).owner) name = LastNamedChild(name);
  if (name.Is("subscript_expression")) return LastName(name.Child("index"));
  if (name.Is("operator_cast")) return name.text().substr(0, name.text().find('('));
  return name.Is("string") ? PlainString(name) : name.text();
}

std::string_view PlainTypeName(Node type) {
  for (const Node part : type.Subtree()) {
    if (part.Is("type_identifier primitive_type")) return part.text();
  }
  return type.text();
}

std::string_view OwnerOf(Node function) {
  if (const Node receiver = function.Child("receiver")) return PlainTypeName(receiver);
  if (const Node owner = AsMember(NameOf(function)).owner) {
    const Member prototype = AsMember(owner);
    return prototype.name.text() == "prototype" ? prototype.owner.text() : PlainTypeName(owner);
  }
  for (Node node = function.parent(); node && !IsFunction(node); node = node.parent()) {
    if (node.Is("impl_item")) return PlainTypeName(node.Child("type"));
    if (IsType(node)) return LastName(NameOf(node));
  }
  return {};
}

std::vector<Node> Parameters(Node function) {
  if (const Node only = function.Child("parameter")) return {only};
  const Node declarator = FunctionDeclarator(function);
  const Node list = (declarator ? declarator : function).Child("parameters");
  return list.Is("identifier") ? std::vector{list} : list.Children();
}

Node ParameterName(Node parameter) {
  Node node = parameter;
  while (node && !node.Is("identifier self")) {
    Node inner;
    for (const char* field : {"name", "pattern", "declarator", "left"}) {
      if (!inner) inner = node.Child(field);
    }
    if (!inner && node.Is("typed_parameter list_splat_pattern rest_pattern")) {
      inner = node.FirstNamedChild();
    } else if (!inner && node.Is("reference_declarator self_parameter spread_parameter")) {
      inner = LastNamedChild(node);
    }
    node = inner;
  }
  return node;
}

std::vector<Node> ReturnedValues(Node function) {
  const Node body = function.Child("body");
  if (!body) return {};
  if (!body.Is(kBlocks)) return {body};
  std::vector<Node> values;
  for (const Node node : body.Subtree()) {
    if (!node.Is("return_statement return_expression") || EnclosingFunction(node) != function) {
      continue;
    }
    const Node value = node.FirstNamedChild();
    if (value) values.push_back(value.Is("expression_list") ? value.FirstNamedChild() : value);
  }
  if (function.Is("function_item closure_expression")) AddFinalValues(body, values);
  return values;
}

bool HasAttribute(Node item, bool (*fits)(std::string_view attribute)) {
  for (Node above = item.PreviousSibling(); above.is_comment() || above.Is("attribute_item");
       above = above.PreviousSibling()) {
    if (!above.is_comment() && fits(above.FirstNamedChild().text())) return true;
  }
  return false;
}

bool IsTestItem(Node item) {
  return HasAttribute(item, [](std::string_view attribute) {
    const std::string_view name = attribute.substr(0, attribute.find('('));
    return attribute == "cfg(test)" || attribute.starts_with("cfg(all(test,") ||
           IsOneOf(name, "test bench rstest test_case") || name.ends_with("::test");
  });
}

bool IsInInlineTests(Node node) {
  for (; node; node = node.parent()) {
    if (node.Is("mod_item function_item") && IsTestItem(node)) return true;
  }
  return false;
}

}  // namespace patchvet::syntax

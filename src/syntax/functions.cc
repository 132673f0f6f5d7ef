#include "syntax/functions.h"

#include "syntax/expressions.h"

namespace patchvet::syntax {
namespace {

Node AssignedName(Node value) {
  const Node holder = value.parent();
  if (IsOneOf(value.field(), "right value")) {
    return holder.AnyChild({"left", "name", "key", "property", "pattern", "declarator"});
  }
  // As in `setattr(Cart, "total", lambda: 0)`.
  const Node before = value.PreviousSibling().PreviousSibling();
  const bool is_set = Callee(holder.parent()).name.text() == "setattr";
  return is_set && before.Is("string") ? before : Node();
}

// The values of a block, which are the ends of its branches.
void AddFinalValues(Node body, std::vector<Node>& values) {
  for (std::vector<Node> pending = {body}; !pending.empty();) {
    const Node node = pending.back();
    pending.pop_back();
    if (node.Is(&Kinds::blocks) || node.Is("else_clause expression_statement")) {
      if (!node.text().ends_with(';')) pending.push_back(node.LastNamedChild());
    } else if (node.Is(&Kinds::conditions)) {
      pending.insert(pending.end(), {node.Child("consequence"), node.Child("alternative")});
    } else if (node.Is(&Kinds::switches)) {
      for (const Node arm : node.Child("body").Children()) pending.push_back(arm.Child("value"));
    } else if (node && !node.Is(&Kinds::returns)) {
      values.push_back(node);
    }
  }
}

}  // namespace

bool IsType(Node node) {
  return node.Is(&Kinds::types) || (node.Is(&Kinds::type_specifiers) && node.Child("body"));
}

Node FunctionDeclarator(Node node) {
  return node.language().declarator != nullptr ? node.language().declarator(node) : Node();
}

Node NameOf(Node function_or_type) {
  if (const Node declarator = FunctionDeclarator(function_or_type)) {
    return declarator.Is(&Kinds::conversions) ? declarator : declarator.Child("declarator");
  }
  if (const Node assigned = AssignedName(function_or_type)) return assigned;
  const Node own = function_or_type.Child("name");
  const Node holder = function_or_type.parent();
  return !own && holder.Is(&Kinds::type_aliases) ? holder.Child("declarator") : own;
}

std::string_view LastName(Node name) {
  while (name.Is(&Kinds::wrappers) || AsMember(name).owner) name = name.LastNamedChild();
  if (const Node index = name.Child("index")) return LastName(index);
  if (name.Is(&Kinds::conversions)) return name.text().substr(0, name.text().find('('));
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
    if (node.Is(&Kinds::extensions)) return PlainTypeName(node.Child("type"));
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
  if (!parameter || parameter.Is("identifier") ||
      (parameter.is_leaf() && parameter.text() == "self"))
    return parameter;
  Node inner = parameter.AnyChild({"name", "pattern", "declarator", "left"});
  if (!inner && parameter.Is(&Kinds::parameters)) {
    for (const Node part : parameter.Children()) inner = part.field().empty() ? part : inner;
  }
  return ParameterName(inner);
}

std::vector<Node> ReturnedValues(Node function) {
  const Node body = function.Child("body");
  if (!body) return {};
  if (!body.Is(&Kinds::blocks)) return {body};
  std::vector<Node> values;
  body.Walk([&](Node node) {
    const Node value = node.Is(&Kinds::returns) ? node.FirstNamedChild() : Node();
    if (value) values.push_back(value.Is("expression_list") ? value.FirstNamedChild() : value);
    return !IsFunction(node);
  });
  if (function.Is(&Kinds::implicit_returns)) AddFinalValues(body, values);
  return values;
}

bool HasAttribute(Node item, bool (*fits)(std::string_view attribute)) {
  for (Node above = item.PreviousSibling(); above.is_comment() || above.Is(&Kinds::attributes);
       above = above.PreviousSibling()) {
    if (!above.is_comment() && fits(above.FirstNamedChild().text())) return true;
  }
  return false;
}

Node AttributedItem(Node node) {
  while (node.is_comment() || node.Is(&Kinds::attributes)) node = node.NextSibling();
  return node;
}

bool IsInInlineTests(Node node) {
  const auto holds_tests = node.language().holds_tests;
  while (holds_tests != nullptr && node && !holds_tests(node)) node = node.parent();
  return holds_tests != nullptr && node;
}

}  // namespace patchvet::syntax

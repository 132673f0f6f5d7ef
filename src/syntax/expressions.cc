#include "syntax/expressions.h"

#include <charconv>

namespace patchvet::syntax {
namespace {

constexpr std::string_view kNames =
    "identifier type_identifier package_identifier namespace_identifier";
constexpr std::string_view kMembers =
    "attribute member_expression selector_expression field_expression field_access "
    "scoped_identifier scoped_type_identifier qualified_type qualified_identifier";

bool IsDocstring(Node node) {
  return node.kind() == "expression_statement" && node.parent().kind() == "block" &&
         node.FirstChild().kind() == "string";
}

}  // namespace

Member AsMember(Node node) {
  if (node.Is(kNames)) return {.name = node};
  if (!node.Is(kMembers)) return {};
  const std::vector<Node> parts = node.Children();
  if (parts.empty()) return {};
  return {parts.size() > 1 ? parts.front() : Node(), parts.back()};
}

bool IsCall(Node node) {
  return node.Is(
      "call call_expression method_invocation new_expression object_creation_expression "
      "macro_invocation");
}

Member Callee(Node call) {
  if (call.kind() == "method_invocation") return {call.Child("object"), call.Child("name")};
  Node callee = call.FirstNamedChild();
  if (callee.Is("generic_function generic_type")) callee = callee.FirstNamedChild();
  const Member member = AsMember(callee);
  return member.name ? member : Member{.name = callee};
}

std::vector<Node> Arguments(Node call) {
  const Node list = call.Child("arguments");
  // A tagged template hands its parts over separately, so it has no argument to look into.
  if (list.Is("template_string")) return {};
  if (list.Is("generator_expression")) return {list};
  return list.Children();
}

Node Argument(Node call, std::string_view position_or_keyword) {
  const std::vector<Node> arguments = Arguments(call);
  size_t position = 0;
  const char* text = position_or_keyword.data();
  if (std::from_chars(text, text + position_or_keyword.size(), position).ec == std::errc()) {
    const bool given = position < arguments.size() && !arguments[position].Is("keyword_argument");
    return given ? arguments[position] : Node();
  }
  for (const Node argument : arguments) {
    if (argument.Is("keyword_argument") && argument.Child("name").text() == position_or_keyword) {
      return argument.Child("value");
    }
    if (!argument.Is("object")) continue;
    // JavaScript's way of writing keyword arguments.
    for (const Node pair : argument.Children()) {
      if (pair.Child("key").text() == position_or_keyword) return pair.Child("value");
    }
  }
  return {};
}

std::string_view PlainString(Node node) {
  if (!node.Is("string string_literal interpreted_string_literal")) return {};
  const std::string_view text = node.text();
  const size_t quote = text.find_first_of("\"'");
  if (quote == std::string_view::npos || text.size() < quote + 2) return {};
  return text.substr(quote + 1, text.size() - quote - 2);
}

std::optional<std::string> CompactCode(Node node, size_t limit) {
  std::string code;
  Node skipped;
  for (const Node part : node.Subtree()) {
    if (skipped.Encloses(part)) continue;
    if (part.is_comment() || IsDocstring(part)) {
      skipped = part;
    } else if (part.is_leaf() || part.kind() == "string_content") {
      if (code.size() + part.text().size() > limit) return std::nullopt;
      code += part.text();
      skipped = part;
    }
  }
  return code;
}

}  // namespace patchvet::syntax

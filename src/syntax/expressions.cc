#include "syntax/expressions.h"

#include <algorithm>
#include <charconv>

#include "base/numbers.h"
#include "base/text.h"

namespace patchvet::syntax {

std::optional<Constant> AsConstant(Node node) {
  if (node.Is(&Kinds::numbers)) return Constant{Constant::kNumber, PlainNumber(node.text())};
  if (node.Is(&Kinds::words)) return Constant{Constant::kWord, AsciiLower(node.text())};
  if (!node.Is(&Kinds::strings)) return std::nullopt;
  for (Node part = node.FirstChild(); part; part = part.NextSibling()) {
    if (part.Is(&Kinds::interpolations)) return std::nullopt;
  }
  return Constant{Constant::kText, std::string(PlainString(node))};
}

std::string PlainNumber(std::string_view spelling) {
  std::string digits = AsciiLower(spelling.substr(spelling.starts_with('-') ? 1 : 0));
  std::erase_if(digits, [](char c) { return c == '_' || c == '\''; });
  if (digits.starts_with("0x")) {
    uint64_t value = 0;
    const auto read = std::from_chars(digits.data() + 2, digits.data() + digits.size(), value, 16);
    return read.ec == std::errc() ? std::to_string(value) : digits;
  }
  digits.resize(std::min(digits.size(), digits.find_first_of("dfijlnuz")));
  if (Contains(digits, ".") && !Contains(digits, "e")) {
    digits.resize(digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.pop_back();
  }
  return digits.empty() || digits.starts_with('.') ? "0" + digits : digits;
}

std::string_view PlainString(Node node) {
  std::string_view text = node.Is(&Kinds::strings) ? node.text() : "";
  const size_t open = text.find_first_of("\"'`");
  if (open == std::string_view::npos) return {};
  const bool has_delimiters = text.substr(0, open + 2).ends_with("R\"(");
  text = text.substr(open, text.rfind(text[open]) + 1 - open);
  const bool is_triple = text.size() >= 6 && text[1] == text[0] && text[2] == text[0];
  const size_t quotes = is_triple ? 3 : has_delimiters ? 2 : 1;
  return text.size() < 2 * quotes ? "" : text.substr(quotes, text.size() - 2 * quotes);
}

Node Unwrapped(Node node) {
  while (node.Is(&Kinds::wrappers)) {
    node = node.Child("value") ? node.Child("value") : node.FirstNamedChild();
  }
  return node;
}

Member AsMember(Node node) {
  if (node.Is(&Kinds::names)) return {.name = node};
  const std::vector<Node> parts = node.Is(&Kinds::members) ? node.Children() : std::vector<Node>();
  if (parts.empty()) return {};
  return {parts.size() > 1 ? parts.front() : Node(), parts.back()};
}

Choice AsChoice(Node node) {
  const std::vector<Node> parts = node.Children();
  // As in `b if a else c`.
  if (!node.Child("condition") && parts.size() == 3) return {parts[1], parts[0], parts[2]};
  return {node.Child("condition"), node.Child("consequence"), node.Child("alternative")};
}

Member Callee(Node call) {
  if (const Node name = IsCall(call) ? call.AnyChild({"name", "method"}) : Node()) {
    return {call.AnyChild({"object", "receiver"}), name};
  }
  Node callee = call.FirstNamedChild();
  if (callee.Is(&Kinds::generics)) callee = callee.FirstNamedChild();
  const Member member = AsMember(callee);
  return member.name ? member : Member{.name = callee};
}

std::vector<Node> Arguments(Node call) {
  const Node list = call.Child("arguments");
  // A tagged template hands its parts over separately, so it has no argument to look into.
  if (list.Is(&Kinds::strings)) return {};
  return list.Is(&Kinds::builders) ? std::vector{list} : list.Children();
}

Node Argument(Node call, std::string_view position_or_keyword) {
  const std::vector<Node> arguments = Arguments(call);
  if (const std::optional<uint64_t> position = ParseNumber(position_or_keyword)) {
    const Node given = *position < arguments.size() ? arguments[*position] : Node();
    return given.Is(&Kinds::keyword_arguments) ? Node() : given;
  }
  for (const Node argument : arguments) {
    if (!argument.Is(&Kinds::keyword_arguments, &Kinds::objects)) continue;
    for (const Node pair :
         argument.Is(&Kinds::objects) ? argument.Children() : std::vector{argument}) {
      if (pair.FirstNamedChild().text() == position_or_keyword) return pair.Child("value");
    }
  }
  return {};
}

bool IsToken(Node node) {
  return node.is_leaf() || node.Is("string_content string_literal raw_string_literal");
}

std::string JoinTokens(Node node, size_t limit, const std::function<bool(Node)>& skips) {
  std::string code;
  node.Walk([&](Node part) {
    if (code.size() > limit || part.is_comment() || skips(part)) return false;
    if (IsToken(part)) code += part.text().substr(0, limit + 1);
    return !IsToken(part);
  });
  return code;
}

std::optional<std::string> CompactCode(Node node, size_t limit) {
  std::string code = JoinTokens(node, limit, [](Node part) {
    return part.Is("expression_statement") && part.parent().Is("block") &&
           part.FirstChild().Is("string");
  });
  return code.size() > limit ? std::nullopt : std::optional(std::move(code));
}

}  // namespace patchvet::syntax

#include "syntax/constants.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/text.h"

namespace patchvet::syntax {
namespace {

constexpr std::string_view kNumbers =
    "integer float number int_literal float_literal integer_literal decimal_integer_literal "
    "hex_integer_literal decimal_floating_point_literal number_literal";
constexpr std::string_view kTexts =
    "string template_string interpreted_string_literal raw_string_literal rune_literal "
    "string_literal char_literal character_literal";
constexpr std::string_view kWords =
    "true false none null undefined nil boolean_literal null_literal";

std::string_view BetweenQuotes(std::string_view text) {
  const size_t open = text.find_first_of("\"'`");
  if (open == std::string_view::npos) return {};
  const bool has_delimiters = text.substr(0, open + 2).ends_with("R\"(");
  text = text.substr(open, text.rfind(text[open]) + 1 - open);
  const bool is_triple = text.size() >= 6 && text[1] == text[0] && text[2] == text[0];
  const size_t quotes = is_triple ? 3 : has_delimiters ? 2 : 1;
  return text.size() < 2 * quotes ? "" : text.substr(quotes, text.size() - 2 * quotes);
}

}  // namespace

std::optional<Constant> AsConstant(Node node) {
  if (node.Is(kNumbers)) return Constant{Constant::kNumber, PlainNumber(node.text())};
  if (node.Is(kWords)) return Constant{Constant::kWord, AsciiLower(node.text())};
  if (!node.Is(kTexts)) return std::nullopt;
  for (Node part = node.FirstChild(); part; part = part.NextSibling()) {
    if (part.Is("interpolation template_substitution")) return std::nullopt;
  }
  return Constant{Constant::kText, std::string(BetweenQuotes(node.text()))};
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

Node Unwrapped(Node node) {
  while (true) {
    if (node.Is("cast_expression type_cast_expression condition_clause")) {
      node = node.Child("value");
    } else if (node.Is("parenthesized_expression as_expression literal_element")) {
      node = node.FirstNamedChild();
    } else {
      return node;
    }
  }
}

}  // namespace patchvet::syntax

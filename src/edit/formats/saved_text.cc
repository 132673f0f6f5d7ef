#include "edit/formats/saved_text.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet::edit {
namespace {

constexpr std::string_view kColourStart = "\x1B[";

// UTF-16 with no mark still shows by the zero bytes of its first ASCII characters.
std::string_view MissingUtf16Mark(std::string_view saved) {
  if (saved.size() < 4 || saved.size() % 2 != 0) return "";
  const auto is_zero = [&](size_t i) { return saved[i] == '\0'; };
  if (is_zero(0) == is_zero(1) || is_zero(0) != is_zero(2) || is_zero(1) != is_zero(3)) return "";
  return is_zero(1) ? "\xFF\xFE" : "\xFE\xFF";
}

std::string WithoutColours(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find(kColourStart)) != std::string_view::npos;) {
    const size_t last = text.find_first_not_of("0123456789;", at + kColourStart.size());
    const bool is_colour = last != std::string_view::npos && text[last] == 'm';
    plain += text.substr(0, is_colour ? at : at + 1);
    text.remove_prefix((is_colour ? last : at) + 1);
  }
  return plain.append(text);
}

}  // namespace

std::string PlainText(std::string_view saved) {
  const std::string_view mark = MissingUtf16Mark(saved);
  std::string text =
      mark.empty() ? DecodeSavedText(saved) : DecodeSavedText(std::string(mark).append(saved));
  if (text.starts_with(kColourStart)) text = WithoutColours(text);
  if (!Contains(TrimEnd(text), "\n")) std::ranges::replace(text, '\r', '\n');
  return text;
}

void DropMargin(std::span<Line> lines, std::string_view margin) {
  const std::string_view on_empty_line = TrimEnd(margin);
  const auto has_it = [&](const Line& line) {
    return line.text.starts_with(margin) || IsBlank(line.text) || line.text == on_empty_line;
  };
  if (margin.empty() || !std::ranges::all_of(lines, has_it)) return;
  for (Line& line : lines) line.text.remove_prefix(std::min(margin.size(), line.text.size()));
}

void DropCommonMargins(std::span<Line> lines) {
  const auto first = std::ranges::find_if_not(lines, IsBlank, &Line::text);
  if (first == lines.end()) return;
  DropMargin(lines, first->text.substr(0, first->text.find_first_not_of(" \t>")));

  const std::string_view padding = first->text.substr(TrimEnd(first->text).size());
  const auto is_padded = [&](const Line& line) {
    return line.text.empty() || line.text.ends_with(padding);
  };
  if (!std::ranges::all_of(lines, is_padded)) return;
  for (Line& line : lines) line.text.remove_suffix(std::min(padding.size(), line.text.size()));
}

}  // namespace patchvet::edit

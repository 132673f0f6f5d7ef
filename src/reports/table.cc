#include "reports/table.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet::reports {

std::string OneLine(std::string_view text, size_t limit) {
  std::string line = Abbreviate(ToValidUtf8(text), limit);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return Printable(line);
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    to_the_right_.push_back(heading.starts_with('>'));
    if (to_the_right_.back()) heading.erase(0, 1);
  }
  rows_.push_back(std::move(headings));
}

void Table::Add(std::vector<std::string> cells) {
  cells.resize(to_the_right_.size());
  for (std::string& cell : cells) cell = OneLine(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::Text() const {
  if (rows_.size() == 1) return "";
  std::vector<std::string> lines(rows_.size());
  for (size_t column = 0; column < to_the_right_.size(); ++column) {
    size_t width = 0;
    for (size_t row = 1; row < rows_.size(); ++row)
      width = std::max(width, CountCodePoints(rows_[row][column]));
    if (width == 0) continue;
    width = std::max(width, CountCodePoints(rows_[0][column]));
    for (size_t row = 0; row < rows_.size(); ++row) {
      const std::string& cell = rows_[row][column];
      const std::string padding(width - CountCodePoints(cell), ' ');
      lines[row].append(to_the_right_[column] ? padding + cell : cell + padding).append("  ");
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return "\n" + Join(lines, "\n") + "\n";
}

}  // namespace patchvet::reports

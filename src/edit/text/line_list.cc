#include "edit/text/line_list.h"

#include "base/text.h"

namespace patchvet::edit {

LineList::LineList(std::string_view text) {
  std::vector<Line> lines = SplitLines(text);
  ends_in_newline_ = text.empty() || text.ends_with('\n');
  size_t with_return = 0;
  for (const Line& line : lines) with_return += line.ending.size() > 1 ? 1 : 0;
  const size_t finished = lines.size() - (ends_in_newline_ ? 0 : 1);
  usual_ending_ = 2 * with_return > finished ? "\r\n" : "\n";
  if (!ends_in_newline_) lines.back().ending = usual_ending_;

  end_ = static_cast<LineId>(lines.size());
  lines.emplace_back();
  nodes_.reserve(lines.size());
  for (LineId id = 0; id <= end_; ++id) {
    nodes_.push_back({.line = lines[id],
                      .previous = id == 0 ? end_ : id - 1,
                      .next = id == end_ ? 0 : id + 1,
                      .number = id + 1});
  }
}

const std::vector<LineId>& LineList::Lookalikes(std::string_view text) {
  if (indexed_ == 0) index_.reserve(nodes_.size());
  for (; indexed_ < nodes_.size(); ++indexed_) {
    if (indexed_ != end_) index_[Trim(nodes_[indexed_].line.text)].push_back(indexed_);
  }
  return index_[Trim(text)];
}

void LineList::InsertBefore(LineId id, Line line) {
  const auto added = static_cast<LineId>(nodes_.size());
  const LineId previous = Previous(id);
  nodes_.push_back({.line = line, .previous = previous, .next = id, .number = nodes_[id].number});
  nodes_[previous].next = added;
  nodes_[id].previous = added;
}

void LineList::Remove(LineId id) {
  nodes_[Previous(id)].next = Next(id);
  nodes_[Next(id)].previous = Previous(id);
  nodes_[id].removed = true;
}

std::string LineList::Join() const {
  std::string text;
  for (LineId id = Next(end_); id != end_; id = Next(id)) {
    text += nodes_[id].line.text;
    if (ends_in_newline_ || Next(id) != end_) text += nodes_[id].line.ending;
  }
  return text;
}

}  // namespace patchvet::edit

#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "edit/text/line.h"

namespace patchvet::edit {

// The lines that a LineList started with have their index as their id.
using LineId = uint32_t;

// A text whose lines can be found, added and removed in constant time each, so that many edits
// to a long file take linear time. It points into the text and into the lines put in.
class LineList {
 public:
  explicit LineList(std::string_view text);

  // The place after the last line, and before the first. It has no text.
  LineId end() const { return end_; }
  LineId Next(LineId id) const { return nodes_[id].next; }
  LineId Previous(LineId id) const { return nodes_[id].previous; }
  bool empty() const { return Next(end_) == end_; }

  // Every line has an ending here, but the last one is written only if the text ends in a newline.
  const Line& operator[](LineId id) const { return nodes_[id].line; }
  void set_ends_in_newline(bool value) { ends_in_newline_ = value; }
  std::string_view usual_ending() const { return usual_ending_; }

  // In the original text, from 1. A new line has the number of the line that it was put before.
  size_t Number(LineId id) const { return nodes_[id].number; }

  // The lines that equal `text` but for white space at their ends. Some may have been removed.
  const std::vector<LineId>& Lookalikes(std::string_view text);
  bool IsRemoved(LineId id) const { return nodes_[id].removed; }

  void InsertBefore(LineId id, Line line);
  void Remove(LineId id);

  // Gives `text` the lifetime of this list.
  std::string_view Keep(std::string text) { return kept_.emplace_back(std::move(text)); }

  std::string Join() const;

 private:
  struct Node {
    Line line;
    LineId previous = 0;
    LineId next = 0;
    uint32_t number = 0;
    bool removed = false;
  };

  std::vector<Node> nodes_;
  LineId end_ = 0;
  bool ends_in_newline_ = true;
  std::string_view usual_ending_;
  // Filled on demand: a diff with true line numbers never needs it.
  std::unordered_map<std::string_view, std::vector<LineId>> index_;
  LineId indexed_ = 0;
  std::deque<std::string> kept_;
};

}  // namespace patchvet::edit

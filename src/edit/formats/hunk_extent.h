// Where a hunk of a unified diff ends. Its counts are evidence, and never cut it short.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "edit/formats/scanner.h"

namespace patchvet::edit {

struct Counts {
  int64_t old_lines = 0;
  int64_t new_lines = 0;

  bool operator==(const Counts&) const = default;

  void Deduct(std::string_view line);
};

class HunkExtent {
 public:
  // For the hunk whose first line the scanner is at.
  HunkExtent(const Scanner& scanner, const std::optional<Counts>& counts, bool has_git_header);

  size_t begin() const { return begin_; }
  size_t end() const { return end_; }      // Without empty lines at the end.
  size_t limit() const { return limit_; }  // The line that stopped it.
  std::optional<size_t> counted_end() const { return counted_end_; }

  // The places where the hunk may end, the latest first. What follows each could be prose.
  std::vector<size_t> PossibleEnds() const;

  bool HasChanges(size_t begin, size_t end) const;

 private:
  bool EndsHunk(size_t index, bool expected, bool has_git_header) const;
  size_t StartOfProseLikeTail() const;

  const Scanner& scanner_;
  size_t begin_;
  size_t end_;
  size_t limit_ = 0;
  std::optional<size_t> counted_end_;
};

}  // namespace patchvet::edit

// The bounds on one edit, beside kLargestPatch. docs/reference/edits.md states them.
#pragma once

#include <cstddef>

namespace patchvet::edit {

inline constexpr size_t kLargestFile = 32 << 20;
inline constexpr size_t kLargestTotal = 256 << 20;  // Of all the files that an edit writes.
inline constexpr size_t kMostFiles = 10'000;
inline constexpr size_t kMostLines = 2'000'000;  // In a patch, and in a file edited by lines.
inline constexpr size_t kLongestPath = 1024;
inline constexpr size_t kLongestName = 255;

// Searching is linear but for contrived input, such as many hunks that each fit everywhere.
// This caps what such input can cost. One step is about one comparison of two short lines.
class SearchBudget {
 public:
  // Whether there was enough left.
  bool Spend(size_t steps) {
    spent_ += steps;
    return !exhausted();
  }
  bool exhausted() const { return spent_ > kSteps; }

 private:
  static constexpr size_t kSteps = 50'000'000;

  size_t spent_ = 0;
};

}  // namespace patchvet::edit

#include "edit/formats/hunk_extent.h"

#include <algorithm>

#include "base/text.h"
#include "edit/formats/diff_header.h"
#include "edit/formats/diff_lines.h"

namespace patchvet::edit {

void Counts::Deduct(std::string_view line) {
  if (IsNewlineRemark(line)) return;
  old_lines -= line.starts_with('+') ? 0 : 1;
  new_lines -= line.starts_with('-') ? 0 : 1;
}

HunkExtent::HunkExtent(const Scanner& scanner, const std::optional<Counts>& counts,
                       bool has_git_header)
    : scanner_(scanner), begin_(scanner.at), end_(begin_) {
  Counts left = counts.value_or(Counts{-1, -1});
  bool strict = true;
  for (;; ++end_) {
    const std::string_view line = scanner.Text(end_);
    if (!counted_end_ && left == Counts{} && !IsNewlineRemark(line)) counted_end_ = end_;
    // While the counts call for more, lines such as "--- x" are what their prefix says.
    const bool expected = strict && !counted_end_ && left.old_lines >= 0 && left.new_lines >= 0;
    if (end_ == scanner.lines.size() || EndsHunk(end_, expected, has_git_header)) break;
    strict &= !LacksPrefix(line);
    left.Deduct(line);
  }
  limit_ = end_;
  while (end_ > counted_end_.value_or(begin_) && scanner.Text(end_ - 1).empty()) --end_;
}

std::vector<size_t> HunkExtent::PossibleEnds() const {
  constexpr size_t kMostEarlyEnds = 3;
  const size_t earliest = StartOfProseLikeTail();
  std::vector<size_t> ends;
  if (counted_end_ && *counted_end_ >= earliest) {
    ends.push_back(*counted_end_);
    if (!HasChanges(*counted_end_, end_)) {
      size_t context_end = *counted_end_;
      while (context_end < end_ && scanner_.Text(context_end).starts_with(' ')) ++context_end;
      if (context_end > *counted_end_) ends.insert(ends.begin(), context_end);
      return ends;
    }
  } else if (!scanner_.fence) {
    for (size_t i = earliest; i + 1 < end_ && ends.size() < kMostEarlyEnds; ++i) {
      const std::string_view next = scanner_.Text(i + 1);
      if (!scanner_.Text(i).empty() || next.empty() || next.starts_with(' ')) continue;
      size_t end = i;
      while (end > earliest && scanner_.Text(end - 1).empty()) --end;
      ends.insert(ends.begin(), end);
    }
  }
  ends.insert(ends.begin(), end_);
  return ends;
}

bool HunkExtent::HasChanges(size_t begin, size_t end) const {
  return std::ranges::any_of(scanner_.Slice(begin, end), IsChangeLine, &Line::text);
}

bool HunkExtent::EndsHunk(size_t index, bool expected, bool has_git_header) const {
  const std::string_view line = scanner_.Text(index);
  const std::string_view next = scanner_.Text(index + 1);
  if (StartsDiffHeader(scanner_, index)) {
    if (!expected || !IsChangeLine(line)) return true;
    if (!IsFileLinePair(scanner_, index)) return false;
    return line.starts_with("--- a/") || next.starts_with("+++ b/") ||
           (!has_git_header && IsHunkHeader(scanner_.Text(index + 2)));
  }
  if (line == "-- " || line == "--") {  // A mail's signature.
    const bool version_follows = !next.empty() && IsDigit(next[0]) && Contains(next, ".");
    return version_follows || (counted_end_ == index && (next.empty() || LacksPrefix(next)));
  }
  if (!LacksPrefix(line)) return false;
  if (const std::optional<Fence> fence = Fence::Parse(line)) {
    return scanner_.fence ? scanner_.fence->IsRivalledBy(*fence) : line.starts_with('`');
  }
  const bool introduces_file = (line.starts_with("diff ") && IsFileLinePair(scanner_, index + 1)) ||
                               (line.starts_with("Index: ") && next.starts_with("====")) ||
                               line.starts_with("Only in ") || line.starts_with("Binary files ");
  return introduces_file || IsHunkHeader(line) || line == "</patch>" || line == "</diff>" ||
         StartsMail(scanner_, index) || StartsSearchReplace(scanner_, index) ||
         StartsBeginPatch(scanner_, index) || line.starts_with("*** End");
}

// The line after the last one that can only be a change. A list in prose also starts with '-',
// but only after an empty line or a sentence, and never inside the diff's fence.
size_t HunkExtent::StartOfProseLikeTail() const {
  size_t start = begin_;
  bool after_gap = false;
  bool after_sentence = false;
  for (size_t i = begin_; i < end_; ++i) {
    const std::string_view line = scanner_.Text(i);
    after_gap |= line.empty() || LacksPrefix(line);
    after_sentence |= LacksPrefix(line);
    if (!IsChangeLine(line) && !IsNewlineRemark(line)) continue;
    const bool is_item = line.size() > 2 && line[1] == ' ' && line[2] != ' ';
    const bool like_prose =
        line.starts_with('-')
            ? after_gap && (is_item || line.starts_with("--") || line.starts_with("->"))
            : after_sentence && is_item && !scanner_.Text(i - 1).starts_with('-');
    const bool is_counted = counted_end_ && i < *counted_end_;
    if (!like_prose || start == begin_ || is_counted || scanner_.fence) {
      start = i + 1;
      after_gap = after_sentence = false;
    }
  }
  return start;
}

}  // namespace patchvet::edit

#include "gates/changed_files.h"

#include <algorithm>

#include "base/text.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "syntax/source_text.h"

namespace patchvet {
namespace {

// A change of line ends or of the byte-order mark writes no line.
std::vector<LineRange> WrittenLines(std::string_view before, std::string_view after) {
  before = syntax::WithoutByteOrderMark(before);
  after = syntax::WithoutByteOrderMark(after);
  if (!Contains(before, "\r\n") && !Contains(after, "\r\n")) return AddedLines(before, after);
  const auto plain = [](std::string_view text) {
    return text.empty() ? "" : Join(Lines(text), "\n") + "\n";
  };
  return AddedLines(plain(before), plain(after));
}

const File* FormerFile(const ChangeSet& changes, const FileChange& change) {
  if (change.before) return &*change.before;
  const FileChange* origin = FindChange(changes, change.renamed_from);
  return origin != nullptr && origin->before ? &*origin->before : nullptr;
}

}  // namespace

bool ChangedFile::Adds(uint32_t first_line, uint32_t last_line) const {
  const auto range = std::ranges::lower_bound(added, first_line, {}, &LineRange::last);
  return range != added.end() && range->first <= last_line;
}

std::vector<ChangedFile> DescribeChanges(const ChangeSet& changes) {
  std::vector<ChangedFile> files;
  files.reserve(changes.size());
  for (const FileChange& change : changes) {
    ChangedFile file{.path = change.path, .before = FormerFile(changes, change)};
    if (change.after) {
      file.after = &*change.after;
      file.added =
          WrittenLines(file.before != nullptr ? std::string_view(file.before->content) : "",
                       file.after->content);
    }
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace patchvet

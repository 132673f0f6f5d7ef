#include "edit/git/libgit2.h"

#include <git2.h>

#include "edit/edit.h"
#include "edit/text/line.h"

namespace patchvet {
namespace {

// Starting the library is slow, so the one reference taken here is kept.
absl::Status StartLibrary() {
  static const bool started = git_libgit2_init() > 0;
  return started ? absl::OkStatus() : Unavailable("cannot start libgit2");
}

absl::Status Compare(std::string_view before, std::string_view after, uint32_t context_lines,
                     git_diff_hunk_cb on_hunk, git_diff_line_cb on_line, void* result) {
  RETURN_IF_ERROR(StartLibrary());
  git_diff_options options = GIT_DIFF_OPTIONS_INIT;
  options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
  options.context_lines = context_lines;
  if (git_diff_buffers(before.data(), before.size(), nullptr, after.data(), after.size(), nullptr,
                       &options, nullptr, nullptr, on_hunk, on_line, result) != 0) {
    return Unavailable("libgit2 cannot compare two versions of a file");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> edit::BlobId(std::string_view bytes) {
  RETURN_IF_ERROR(StartLibrary());
  git_oid id;
  if (git_odb_hash(&id, bytes.empty() ? "" : bytes.data(), bytes.size(), GIT_OBJECT_BLOB) != 0) {
    return Unavailable("libgit2 cannot hash a file");
  }
  return std::string(git_oid_tostr_s(&id));
}

absl::StatusOr<std::string> edit::DiffHunks(std::string_view before, std::string_view after) {
  const auto on_hunk = [](const git_diff_delta*, const git_diff_hunk* hunk, void* text) {
    static_cast<std::string*>(text)->append(hunk->header, hunk->header_len);
    return 0;
  };
  const auto on_line = [](const git_diff_delta*, const git_diff_hunk*, const git_diff_line* line,
                          void* result) {
    std::string& text = *static_cast<std::string*>(result);
    // The other kinds are the remark on a missing newline, which has no prefix.
    if (line->origin == ' ' || line->origin == '+' || line->origin == '-') text += line->origin;
    text.append(line->content, line->content_len);
    return 0;
  };
  std::string text;
  RETURN_IF_ERROR(Compare(before, after, 3, on_hunk, on_line, &text));
  return text;
}

std::vector<LineRange> AddedLines(std::string_view before, std::string_view after) {
  const auto on_hunk = [](const git_diff_delta*, const git_diff_hunk* hunk, void* ranges) {
    if (hunk->new_lines > 0) {
      static_cast<std::vector<LineRange>*>(ranges)->push_back(
          {static_cast<uint32_t>(hunk->new_start),
           static_cast<uint32_t>(hunk->new_start + hunk->new_lines - 1)});
    }
    return 0;
  };
  std::vector<LineRange> ranges;
  if (after.empty()) return ranges;
  if (!before.empty() && Compare(before, after, 0, on_hunk, nullptr, &ranges).ok()) return ranges;
  // Where the comparison fails, no line may escape the gates.
  return {{1, static_cast<uint32_t>(edit::CountNewlines(after) + (after.ends_with('\n') ? 0 : 1))}};
}

}  // namespace patchvet

#include "snapshot/git_status.h"

#include "base/text.h"

namespace patchvet {
namespace {

using State = StatusEntry::State;

std::optional<FileMode> ModeOf(std::string_view octal) {
  if (octal == "100644") return FileMode::kRegular;
  if (octal == "100755") return FileMode::kExecutable;
  if (octal == "120000") return FileMode::kSymlink;
  if (octal == "160000") return FileMode::kSubmodule;
  return std::nullopt;
}

// The formats are those of git-status(1), "Porcelain Format Version 2".
absl::StatusOr<StatusEntry> ParseRow(std::string_view row) {
  if (row.starts_with("? ")) {
    const bool is_folder = row.ends_with('/');
    return StatusEntry{.state = is_folder ? State::kUntrackedRepository : State::kUntracked,
                       .path = std::string(row.substr(2, row.size() - (is_folder ? 3 : 2)))};
  }
  const std::vector<std::string_view> fields = Split(row, ' ');
  const auto rest_from = [&](size_t field) {
    return std::string(row.substr(static_cast<size_t>(fields[field].data() - row.data())));
  };
  if (fields[0] == "1" && fields.size() > 8) {  // 1 XY sub mH mI mW hH hI path
    return StatusEntry{fields[1].ends_with('.') ? State::kAsStaged : State::kModified, rest_from(8),
                       ModeOf(fields[4]), std::string(fields[7]), ModeOf(fields[5])};
  }
  if (fields[0] == "u" && fields.size() > 10) {  // u XY sub m1 m2 m3 mW h1 h2 h3 path
    // In a conflict, git goes by our side.
    return StatusEntry{State::kModified, rest_from(10), ModeOf(fields[4]), std::string(fields[8]),
                       ModeOf(fields[6])};
  }
  return Unavailable("cannot read this line of `git status`: {}", Abbreviate(row, 200));
}

}  // namespace

absl::StatusOr<GitStatus> ReadGitStatus(const GitView& git, bool with_untracked) {
  ASSIGN_OR_RETURN(GitAnswer answer,
                   git.Run(GitView::Shown::kAll,
                           {"status", "--porcelain=v2", "-z", "--no-renames",
                            "--ignore-submodules=dirty", with_untracked ? "-uall" : "-uno"}));
  GitStatus status{.warnings = std::move(answer.errors)};
  for (const std::string_view row : Split(answer.output, '\0')) {
    if (row.empty() || row.starts_with('#')) continue;
    ASSIGN_OR_RETURN(status.entries.emplace_back(), ParseRow(row));
  }
  return status;
}

}  // namespace patchvet

#include <algorithm>
#include <utility>

#include <absl/strings/escaping.h>
#include <re2/re2.h>

#include "base/text.h"
#include "edit/formats/diff.h"
#include "edit/limits.h"

namespace patchvet::edit {
namespace {

using Action = Operation::Action;

// The two sides of a header. A name is empty if it is not given.
struct Names {
  std::string before;
  std::string after;
};

// Takes a path in git's quotes from the front of `text`. Empty, taking nothing, if there is none.
std::optional<std::string> TakeQuotedPath(std::string_view& text) {
  if (!text.starts_with('"')) return std::nullopt;
  static const LazyRE2 kQuoted = {R"re(^"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-7]{3})*")re", RE2::Latin1};
  re2::StringPiece quoted;
  std::string path;
  if (!kQuoted->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &quoted, 1) ||
      !absl::CUnescape({quoted.data() + 1, quoted.size() - 2}, &path)) {
    return std::nullopt;
  }
  text.remove_prefix(quoted.size());
  return path;
}

std::string PlainPath(std::string_view text) {
  return TakeQuotedPath(text).value_or(std::string(TrimEnd(text)));
}

std::string_view WithoutFirstFolder(std::string_view path) {
  return path.substr(path.find('/') + 1);
}

// What follows "diff --git ". Unquoted names may hold spaces, but then both are the same, or
// further lines give them.
Names ParseGitNames(std::string_view text) {
  if (std::optional<std::string> before = TakeQuotedPath(text)) {
    return {*std::move(before), PlainPath(Trim(text))};
  }
  size_t split = text.find(" \"");
  const size_t searched = text.size() <= 3 * kLongestPath ? text.size() : 0;
  for (size_t at = text.find(' '); split == text.npos && at < searched;
       at = text.find(' ', at + 1)) {
    if (WithoutFirstFolder(text.substr(0, at)) == WithoutFirstFolder(text.substr(at + 1))) {
      return {std::string(text.substr(0, at)), std::string(text.substr(at + 1))};
    }
  }
  if (split == text.npos) split = text.find(" b/");
  if (split == text.npos) split = text.find(' ');
  if (split == text.npos) return {PlainPath(text), PlainPath(text)};
  return {std::string(text.substr(0, split)), PlainPath(text.substr(split + 1))};
}

struct FileLine {
  std::string path;
  bool absent = false;  // The file does not exist on this side.
};

// Where a date such as " 2024-01-31 " starts, for a timestamp whose tab became spaces.
size_t FindDate(std::string_view text) {
  constexpr std::string_view kShape = " 0000-00-00 00:";
  const auto fits = [](char c, char shape) { return shape == '0' ? IsDigit(c) : c == shape; };
  return static_cast<size_t>(std::ranges::search(text, kShape, fits).begin() - text.begin());
}

FileLine ParseFileLine(std::string_view text) {
  text.remove_prefix(IndentOf(text).size());
  std::optional<std::string> path = TakeQuotedPath(text);
  if (!path) {
    const size_t tab = text.find('\t');
    const size_t end = tab != text.npos ? tab : FindDate(text);
    path = tab != text.npos ? text.substr(0, end) : TrimEnd(text.substr(0, end));
    text.remove_prefix(end);
  }
  if (*path == "/dev/null" || *path == "a/dev/null" || *path == "b/dev/null") return {"", true};
  // `diff -N` dates a missing file at the epoch, in local time.
  const std::string_view date = Trim(text);
  const bool at_epoch = date.starts_with("1970-01-01 ") || date.starts_with("1969-12-31 ");
  return {*std::move(path), at_epoch};
}

// Drops the folders, such as a/ and b/, that only tell the two sides apart.
Names WithoutSidePrefixes(Names names, const FileTest& is_file) {
  auto& [before, after] = names;
  const bool both_in_folders = Contains(before, "/") && Contains(after, "/") &&
                               !before.starts_with('/') && !after.starts_with('/') &&
                               !before.starts_with("../") && !after.starts_with("../");
  const bool usual = before.starts_with("a/") && after.starts_with("b/");
  const std::string rest(WithoutFirstFolder(after));
  if (usual || (both_in_folders && before != after && WithoutFirstFolder(before) == rest &&
                (is_file(rest) || !(is_file(before) || is_file(after))))) {
    return {std::string(WithoutFirstFolder(before)), rest};
  }
  const bool same = before == after;
  for (std::string* name : {&before, &after}) {
    const std::string_view start = std::string_view(*name).substr(0, 2);
    const bool prefixed = start == "a/" || start == "b/" || start == "a\\" || start == "b\\";
    if (prefixed && !is_file(*name) && (!same || is_file(name->substr(2)))) name->erase(0, 2);
  }
  return names;
}

std::optional<FileMode> ParseMode(std::string_view text) {
  text = Trim(text);
  if (text == "120000") return FileMode::kSymlink;
  if (text == "160000") return FileMode::kSubmodule;
  ConsumePrefix(text, "100");
  if (text.size() != 3 || text.find_first_not_of("01234567") != text.npos) return std::nullopt;
  return (text[0] - '0') % 2 == 1 ? FileMode::kExecutable : FileMode::kRegular;
}

// Reads the lines between "diff --git" and "---". False if one is refused.
bool ReadGitLines(Scanner& scanner, DiffHeader& header) {
  Operation& operation = header.operation;
  for (;; ++scanner.at) {
    std::string_view line = scanner.Current();
    std::optional<std::string_view> mode;
    const auto path = [&] { return TakeQuotedPath(line).value_or(std::string(line)); };
    const bool sets_mode = line.starts_with("new ");
    if (ConsumePrefix(line, "new file mode ")) {
      operation.action = Action::kCreate;
      mode = line;
    } else if (ConsumePrefix(line, "new mode ")) {
      mode = line;
    } else if (ConsumePrefix(line, "deleted file mode ")) {
      operation.action = Action::kDelete;
      mode = line;
    } else if (ConsumePrefix(line, "rename from ") || ConsumePrefix(line, "rename old ")) {
      operation.source = path();
    } else if (ConsumePrefix(line, "copy from ")) {
      operation.source = path();
      operation.copies = true;
    } else if (ConsumePrefix(line, "rename to ") || ConsumePrefix(line, "rename new ") ||
               ConsumePrefix(line, "copy to ")) {
      operation.path = path();
    } else if (ConsumePrefix(line, "index ")) {
      if (TrimEnd(line).ends_with(" 160000")) mode = "160000";
      line = line.substr(0, line.find(' '));
      header.old_id = line.substr(0, line.find('.'));
      header.new_id = line.substr(line.rfind('.') + 1);
    } else if (!line.starts_with("old mode ") && !line.starts_with("similarity index ") &&
               !line.starts_with("dissimilarity index ")) {
      return true;
    }
    if (!mode) continue;
    const std::optional<FileMode> parsed = ParseMode(*mode);
    if (!parsed || parsed == FileMode::kSubmodule) {
      scanner.RefuseAsMalformed(scanner.at, parsed ? "changes a submodule, which an edit cannot do"
                                                   : "has no valid file mode");
      return false;
    }
    if (sets_mode) operation.mode = parsed;
  }
}

// Two different names are a rename, or else a file and the copy that it was compared with.
void ChooseFile(const Names& names, const FileTest& is_file, Operation& operation) {
  const auto& [before, after] = names;
  operation.path = after.empty() ? before : after;
  if (before.empty() || after.empty() || before == after || operation.action != Action::kModify) {
    return;
  }
  if (!operation.has_git_header) {
    if (after.starts_with(before) && is_file(before)) operation.path = before;
    if (is_file(operation.path) || !is_file(before)) return;
  }
  operation.source = before;
}

}  // namespace

bool IsFileLinePair(const Scanner& scanner, size_t index) {
  return scanner.Text(index).starts_with("--- ") && scanner.Text(index + 1).starts_with("+++ ");
}

bool StartsDiffHeader(const Scanner& scanner, size_t index) {
  const std::string_view line = scanner.Text(index);
  if (line.starts_with("diff --git ") || IsFileLinePair(scanner, index)) return true;
  if (!line.starts_with("--- ") && !line.starts_with("+++ ")) return false;
  const std::string_view name = line.substr(4);
  return scanner.Text(index + 1).starts_with("@@") &&
         (name.starts_with("a/") || name.starts_with("b/") || scanner.is_file(TrimEnd(name)));
}

std::optional<DiffHeader> ReadDiffHeader(Scanner& scanner) {
  const size_t start = scanner.at;
  DiffHeader header;
  Operation& operation = header.operation;
  Names names;
  if (std::string_view line = scanner.Current(); ConsumePrefix(line, "diff --git ")) {
    names = ParseGitNames(line);
    operation.has_git_header = true;
    ++scanner.at;
    if (!ReadGitLines(scanner, header)) return std::nullopt;
    const size_t next = scanner.SkipBlank(scanner.at);
    if (IsFileLinePair(scanner, next) && (scanner.Text(next).ends_with(names.before) ||
                                          scanner.Text(next + 1).ends_with(names.after))) {
      scanner.at = next;
    }
  }
  // With `--no-prefix`, a new file's folder may be named a or b.
  const bool has_no_prefix = operation.has_git_header && names.before == names.after &&
                             !scanner.is_file(WithoutFirstFolder(names.after));
  for (const bool is_old : {true, false}) {
    std::string_view line = scanner.Current();
    if (!ConsumePrefix(line, is_old ? "--- " : "+++ ")) continue;
    FileLine side = ParseFileLine(line);
    const bool is_empty_side =
        Contains(scanner.Text(scanner.at + (is_old ? 2 : 1)), is_old ? "-0,0 " : "+0,0 ");
    if (side.absent && (side.path.empty() || is_empty_side)) {
      operation.action = is_old ? Action::kCreate : Action::kDelete;
    }
    if (!side.path.empty()) (is_old ? names.before : names.after) = std::move(side.path);
    header.has_file_lines = true;
    ++scanner.at;
  }

  if (operation.source.empty() != operation.path.empty()) {
    scanner.RefuseAsMalformed(start, "starts a rename or a copy that lacks one of its two names");
    return std::nullopt;
  }
  if (operation.path.empty()) {
    ChooseFile(has_no_prefix ? names : WithoutSidePrefixes(names, scanner.is_file), scanner.is_file,
               operation);
  }
  if (operation.path.empty()) {
    scanner.RefuseAsMalformed(start, "starts a diff that names no file");
    return std::nullopt;
  }
  return header;
}

}  // namespace patchvet::edit

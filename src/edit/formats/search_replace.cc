// <<<<<<< SEARCH, the old lines, =======, the new lines, >>>>>>> REPLACE; under the file's path.

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "edit/formats/path_line.h"
#include "edit/formats/scanner.h"
#include "edit/text/hunks.h"

namespace patchvet::edit {
namespace {

constexpr std::string_view kDivider = "=======";

// Models miscount the seven marks. Returns what follows them.
std::optional<std::string_view> AfterMarks(std::string_view line, char mark) {
  line = Trim(line);
  const size_t count = std::min(line.find_first_not_of(mark), line.size());
  if (count < 4 || count > 9) return std::nullopt;
  return Trim(line.substr(count));
}

bool IsMarker(std::string_view line, char mark, std::string_view word) {
  const std::optional<std::string_view> rest = AfterMarks(line, mark);
  return rest && rest->size() == word.size() && AsciiLower(*rest) == word;
}

bool IsOpener(std::string_view line) {
  return IsMarker(line, '<', "search") || IsMarker(line, '<', "search>") ||
         IsMarker(line, '<', "original") || IsMarker(line, '-', "search");
}

bool IsCloser(std::string_view line) {
  return IsMarker(line, '>', "replace") || IsMarker(line, '>', "updated") ||
         IsMarker(line, '+', "replace");
}

// The lines that may divide a block. Headings and merge conflicts have such lines too.
std::vector<size_t> Dividers(std::span<const Line> body, std::string_view indent) {
  std::vector<size_t> exact;
  std::vector<size_t> loose;
  for (size_t i = 0; i < body.size(); ++i) {
    std::string_view line = TrimEnd(body[i].text);
    if (!IsMarker(line, '=', "")) continue;
    ConsumePrefix(line, indent);
    (line == kDivider ? exact : loose).push_back(i);
  }
  return exact.empty() ? loose : exact;
}

// A divider repeated just before the closing marker is a slip, unless it underlines a heading.
bool EndsInStrayDivider(std::span<const Line> body, const std::vector<size_t>& dividers) {
  if (dividers.size() != 2 || dividers.back() + 1 != body.size()) return false;
  const std::string_view above = body[body.size() - 2].text;
  return above.empty() || !IsLetter(above.front()) || above.size() > kDivider.size();
}

// With several dividers, the file decides: the search text is the longest that it holds.
Hunk HunkOf(std::span<const Line> body, const std::vector<size_t>& dividers) {
  Hunk hunk;
  for (const size_t divider : std::views::reverse(dividers)) {
    std::span<const Line> search = body.first(divider);
    std::span<const Line> replace = body.subspan(divider + 1);
    if (!replace.empty() && EndsInStrayDivider(body, dividers)) {
      replace = replace.first(replace.size() - 1);
    }
    const bool is_empty = std::ranges::all_of(search, IsBlank, &Line::text);
    if (is_empty) search = {};
    Reading& reading = hunk.readings.emplace_back(ReadingOf(search, replace));
    hunk.at_end = is_empty;

    if (dividers.size() > 1) {
      reading.assumption = "choosing among several `=======` lines by the file's text";
      if (divider != dividers.back()) reading.not_followed_by = kDivider;
    }
  }
  return hunk;
}

void AddBlock(Scanner& scanner, std::string path, Hunk hunk) {
  if (!scanner.operations.empty() && scanner.operations.back().path == path) {
    if (auto* blocks = std::get_if<Blocks>(&scanner.operations.back().content)) {
      blocks->hunks.push_back(std::move(hunk));
      return;
    }
  }
  Operation operation{.path = std::move(path)};
  if (hunk.at_end) operation.action = Operation::Action::kCreateOrModify;
  operation.content.emplace<Blocks>().hunks.push_back(std::move(hunk));
  scanner.Add(std::move(operation));
}

}  // namespace

bool StartsSearchReplace(const Scanner& scanner, size_t index) {
  return IsOpener(scanner.Text(index)) || IsCloser(scanner.Text(index));
}

void ReadSearchReplace(Scanner& scanner) {
  constexpr size_t kMostDividers = 8;
  const size_t opener = scanner.at;
  if (!IsOpener(scanner.Current())) {
    return scanner.RefuseAsMalformed(opener, "ends a block that has no `<<<<<<< SEARCH` line");
  }
  size_t closer = opener + 1;
  while (closer < scanner.lines.size() && !StartsSearchReplace(scanner, closer)) ++closer;
  std::string path = FileMeantAt(scanner, opener);
  if (closer == scanner.lines.size()) {
    return scanner.RefuseAsCutOff("inside a SEARCH/REPLACE block, before `>>>>>>> REPLACE`");
  }
  const std::span<const Line> body = scanner.Slice(opener + 1, closer);
  const std::vector<size_t> dividers = Dividers(body, IndentOf(scanner.Current()));
  std::string_view fault;
  if (!IsCloser(scanner.Text(closer))) {
    fault = "starts a block that has no `>>>>>>> REPLACE` line before the next block";
  } else if (dividers.empty()) {
    fault = "starts a block that has no `=======` line between the old and the new text";
  } else if (dividers.size() > kMostDividers) {
    fault = "starts a block with too many `=======` lines to tell the old text from the new";
  } else if (path.empty()) {
    fault = "starts a block, but no file is named for it. Put the path alone on the line above";
  }
  if (!fault.empty()) {
    return scanner.RefuseAsMalformed(opener, fault);
  }
  AddBlock(scanner, std::move(path), HunkOf(body, dividers));
  scanner.at = closer + 1;
}

}  // namespace patchvet::edit

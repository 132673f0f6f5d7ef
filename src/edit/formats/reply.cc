#include "edit/formats/reply.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "edit/formats/scanner.h"
#include "edit/limits.h"
#include "edit/text/line.h"

namespace patchvet::edit {
namespace {

constexpr std::string_view kInOpenFence = "inside a code block that is never closed";

// Text around an edit may quote other edits, and is passed over.
void ReadMail(Scanner& scanner) {
  ++scanner.commit;
  ++scanner.at;
  // Whatever the message quotes is no edit.
  for (size_t i = scanner.at; i < scanner.lines.size() && !StartsMail(scanner, i); ++i) {
    const std::string_view line = scanner.Text(i);
    if (const std::string header = AsciiLower(line);
        header == "content-transfer-encoding: quoted-printable" ||
        header == "content-transfer-encoding: base64") {
      return scanner.RefuseAsMalformed(
          i, "says that the mail is encoded. Decode it first: git mailinfo");
    }
    if (line == "---" || line.starts_with("diff --git ")) {
      scanner.at = i;
      return;
    }
  }
}

// The thoughts that some models print before their answer. The edits in them are drafts.
bool StartsReasoning(const Scanner& scanner, size_t index) {
  const std::string_view line = scanner.Text(index);
  return !scanner.fence && (line.starts_with("<think>") || line.starts_with("<thinking>"));
}

void ReadReasoning(Scanner& scanner) {
  while (!scanner.done()) {
    const std::string_view line = scanner.lines[scanner.at++].text;
    if (Contains(line, "</think>") || Contains(line, "</thinking>")) return;
  }
  scanner.RefuseAsCutOff("before its thinking ends");
}

struct Format {
  bool (*starts)(const Scanner&, size_t);
  void (*read)(Scanner&);
};

constexpr std::array kFormats = {
    Format{StartsReasoning, ReadReasoning},     Format{StartsMail, ReadMail},
    Format{StartsUnifiedDiff, ReadUnifiedDiff}, Format{StartsSearchReplace, ReadSearchReplace},
    Format{StartsBeginPatch, ReadBeginPatch},   Format{StartsWholeFile, ReadWholeFile},
};

// UTF-16 with no mark still shows by the zero bytes of its first ASCII characters.
std::string_view MissingUtf16Mark(std::string_view saved) {
  if (saved.size() < 4 || saved.size() % 2 != 0) return "";
  const auto is_zero = [&](size_t i) { return saved[i] == '\0'; };
  if (is_zero(0) == is_zero(1) || is_zero(0) != is_zero(2) || is_zero(1) != is_zero(3)) return "";
  return is_zero(1) ? "\xFF\xFE" : "\xFE\xFF";
}

// UTF-8 with newlines, and without a byte-order mark or a terminal's colours.
std::string PlainText(std::string_view saved) {
  const std::string_view mark = MissingUtf16Mark(saved);
  std::string text =
      mark.empty() ? DecodeSavedText(saved) : DecodeSavedText(std::string(mark).append(saved));
  static const LazyRE2 kColour = {R"(\x1B\[[0-9;]*m)", RE2::Latin1};
  if (text.starts_with("\x1B[")) RE2::GlobalReplace(&text, *kColour, "");
  if (!Contains(TrimEnd(text), "\n")) std::ranges::replace(text, '\r', '\n');
  return text;
}

// Drops `margin` from the start of the lines, if all that are not blank have it.
void DropMargin(std::span<Line> lines, std::string_view margin) {
  const std::string_view on_empty_line = TrimEnd(margin);
  const auto has_it = [&](const Line& line) {
    return line.text.starts_with(margin) || IsBlank(line.text) || line.text == on_empty_line;
  };
  if (margin.empty() || !std::ranges::all_of(lines, has_it)) return;
  for (Line& line : lines) line.text.remove_prefix(std::min(margin.size(), line.text.size()));
}

// Drops the indentation, the mail quotation marks and the trailing spaces that every line has.
void DropCommonMargins(std::span<Line> lines) {
  const auto first = std::ranges::find_if_not(lines, IsBlank, &Line::text);
  if (first == lines.end()) return;
  DropMargin(lines, first->text.substr(0, first->text.find_first_not_of(" \t>")));

  const std::string_view padding = first->text.substr(TrimEnd(first->text).size());
  const auto is_padded = [&](const Line& line) {
    return line.text.empty() || line.text.ends_with(padding);
  };
  if (!std::ranges::all_of(lines, is_padded)) return;
  for (Line& line : lines) line.text.remove_suffix(std::min(padding.size(), line.text.size()));
}

// A fence in a list item is indented, and all that it holds with it. Returns how far it looked.
size_t DedentFence(Scanner& scanner, const Fence& fence) {
  size_t i = scanner.at + 1;
  for (; i < scanner.lines.size(); ++i) {
    if (!scanner.Text(i).starts_with(fence.indent) && !IsBlank(scanner.Text(i))) break;
    const std::optional<Fence> other = Fence::Parse(scanner.Text(i));
    if (other && other->indent == fence.indent && fence.IsClosedBy(*other)) {
      DropMargin(std::span(scanner.lines).subspan(scanner.at, i + 1 - scanner.at), fence.indent);
      break;
    }
  }
  return i;
}

void SkipProseLine(Scanner& scanner) {
  const std::optional<Fence> fence = Fence::Parse(scanner.Current());
  if (fence && scanner.fence && scanner.fence->IsClosedBy(*fence)) {
    scanner.fence.reset();
  } else if (fence && (!scanner.fence || scanner.fence->IsRivalledBy(*fence))) {
    scanner.fence = fence;
    scanner.fence_start = scanner.at + 1;
  }
  ++scanner.at;
}

// Whether the last line is the first words of an edit, or the path above one.
bool EndsAtStartOfEdit(const Scanner& scanner) {
  if (scanner.prose_start == scanner.lines.size()) return false;
  const std::string_view last = Trim(scanner.lines.back().text);
  if (last.empty()) return false;
  const auto is_begun = [&](std::string_view marker) {
    return scanner.stops_within_line && marker.starts_with(last);
  };
  const auto edits_it = [&](const Operation& operation) { return operation.path == last; };
  return is_begun("<<<<<<< SEARCH") || is_begun("*** Begin Patch") || is_begun("diff --git") ||
         is_begun("@@") || is_begun("``") || last.starts_with("--- a/") ||
         (scanner.is_file(last) && std::ranges::none_of(scanner.operations, edits_it));
}

void CheckEnd(const Scanner& scanner) {
  // A lone bare fence at the very end more likely closes something than opens it.
  const bool in_new_fence = scanner.fence && scanner.fence_start > scanner.prose_start &&
                            (!scanner.fence->info.empty() ||
                             scanner.SkipBlank(scanner.fence_start) < scanner.lines.size());

  if (in_new_fence) {
    scanner.RefuseAsCutOff(kInOpenFence);
  } else if (EndsAtStartOfEdit(scanner)) {
    scanner.RefuseAsCutOff("at the start of an edit");
  } else if (scanner.operations.empty()) {
    scanner.report.Refuse(Refusal::kNoEdit, "",
                          "The reply holds no edit. Send a unified diff, SEARCH/REPLACE blocks "
                          "under the file's path, a `*** Begin Patch` block, or a whole file in a "
                          "code fence under its path.");
  }
}

}  // namespace

Reply::Reply(std::string_view saved) : text_(PlainText(saved)) {
  stops_within_line_ = !text_.empty() && !text_.ends_with('\n');
  if (stops_within_line_) text_ += '\n';
}

// The wrapper of `git format-patch`: headers and a commit message, before the diff.
bool StartsMail(const Scanner& scanner, size_t index) {
  constexpr size_t kShortestId = 40;
  std::string_view line = scanner.Text(index);
  return ConsumePrefix(line, "From ") && line.size() >= kShortestId &&
         line.find_first_not_of("0123456789abcdef") >= kShortestId;
}

std::optional<Fence> Fence::Parse(std::string_view line) {
  const std::string_view indent = IndentOf(line);
  line.remove_prefix(indent.size());
  if (!line.starts_with("```") && !line.starts_with("~~~")) return std::nullopt;
  const std::string_view marks = line.substr(0, line.find_first_not_of(line.front()));
  const std::string_view info = Trim(line.substr(marks.size()));
  if (Contains(info, marks.substr(0, 1))) return std::nullopt;  // Code within one line.
  return Fence{indent, marks, info};
}

void Scanner::Add(Operation operation) {
  operation.commit = commit;
  operations.push_back(std::move(operation));
}

void Scanner::RefuseAsCutOff(std::string_view where) const {
  report.Refuse(Refusal::kCutOff, "",
                fmt::format("The reply was cut off: it stops {}. Send the whole edit again, and "
                            "keep it short.",
                            where));
}

void Scanner::RefuseAsMalformed(size_t index, std::string_view fault) const {
  const auto is_fence = [](const Line& line) { return Fence::Parse(line.text).has_value(); };
  if (fence && std::ranges::none_of(Slice(fence_start, lines.size()), is_fence)) {
    return RefuseAsCutOff(kInOpenFence);
  }
  report.Refuse(Refusal::kMalformed, "",
                fmt::format("Line {} of the reply, {}, {}.", index + 1, Quote(Text(index)), fault));
}

std::vector<Operation> ReadOperations(const Reply& reply, const FileTest& is_file, Report& report) {
  if (IsBlank(reply.text())) {
    report.Refuse(Refusal::kNoEdit, "", "The patch is empty.");
    return {};
  }
  if (CountNewlines(reply.text()) > kMostLines) {
    report.Refuse(Refusal::kTooLarge, "",
                  fmt::format("The patch is too large: the limit is {} lines.", kMostLines));
    return {};
  }
  Scanner scanner{.lines = SplitLines(reply.text()),
                  .stops_within_line = reply.stops_within_line(),
                  .is_file = is_file,
                  .report = report};
  DropCommonMargins(scanner.lines);

  size_t dedented_to = 0;
  while (!scanner.done() && !report.refused()) {
    const std::optional<Fence> fence = Fence::Parse(scanner.Current());
    if (fence && !fence->indent.empty() && !scanner.fence && scanner.at >= dedented_to) {
      dedented_to = DedentFence(scanner, *fence);
    }
    const auto* format = std::ranges::find_if(
        kFormats, [&](const Format& row) { return row.starts(scanner, scanner.at); });
    if (format == kFormats.end()) {
      SkipProseLine(scanner);
    } else {
      format->read(scanner);
      scanner.prose_start = scanner.at;
    }
  }
  if (!report.refused()) CheckEnd(scanner);
  return std::move(scanner.operations);
}

}  // namespace patchvet::edit

#include "edit/report.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::edit {
namespace {

constexpr size_t kMostNotes = 100;
constexpr size_t kMostRefusals = 5;

std::string_view RuleName(Leniency leniency) {
  switch (leniency) {
    case Leniency::kShiftedLines:
      return "edit-shifted-lines";
    case Leniency::kWrongCounts:
      return "edit-wrong-counts";
    case Leniency::kMissingHeader:
      return "edit-missing-header";
    case Leniency::kLostPrefix:
      return "edit-lost-prefix";
    case Leniency::kTrailingSpace:
      return "edit-trailing-space";
    case Leniency::kIndentation:
      return "edit-indentation";
    case Leniency::kBlankLines:
      return "edit-blank-lines";
    case Leniency::kLineEnds:
      return "edit-line-ends";
    case Leniency::kEncoding:
      return "edit-encoding";
    case Leniency::kReading:
      return "edit-reading";
    case Leniency::kPathSpelling:
      return "edit-path-spelling";
    case Leniency::kAppended:
      return "edit-appended";
    case Leniency::kQuotation:
      return "edit-quotation";
    case Leniency::kExcluded:
      return "edit-excluded";
  }
  return "edit";
}

std::string_view RuleName(Refusal refusal) {
  switch (refusal) {
    case Refusal::kNoEdit:
      return "edit-not-found";
    case Refusal::kNoChange:
      return "edit-no-change";
    case Refusal::kMalformed:
      return "edit-malformed";
    case Refusal::kCutOff:
      return "edit-cut-off";
    case Refusal::kNoMatch:
      return "edit-no-match";
    case Refusal::kAmbiguous:
      return "edit-ambiguous";
    case Refusal::kOverlap:
      return "edit-overlap";
    case Refusal::kMissingFile:
      return "edit-missing-file";
    case Refusal::kFileExists:
      return "edit-file-exists";
    case Refusal::kForbiddenPath:
      return "edit-forbidden-path";
    case Refusal::kBytecode:
      return "edit-bytecode";
    case Refusal::kUnencodable:
      return "edit-unencodable";
    case Refusal::kTooLarge:
      return "edit-too-large";
  }
  return "edit";
}

}  // namespace

void Report::Note(Leniency leniency, std::string_view path, std::string_view message) {
  const std::string_view rule = RuleName(leniency);
  const auto same = [&](const Entry& note) { return note.rule == rule && note.path == path; };
  if (notes_.size() == kMostNotes || std::ranges::any_of(notes_, same)) return;
  notes_.push_back({.rule = rule, .path = std::string(path), .message = std::string(message)});
}

void Report::Refuse(Refusal refusal, std::string_view path, std::string_view message, size_t line) {
  if (full()) return;
  last_refusal_ = refusal;
  refusals_.push_back({RuleName(refusal), std::string(path), line, std::string(message)});
}

bool Report::full() const { return refusals_.size() == kMostRefusals; }

Report Report::Below(std::string_view folder) const {
  Report moved = *this;
  for (std::vector<Entry>* entries : {&moved.notes_, &moved.refusals_}) {
    for (Entry& entry : *entries) {
      if (!entry.path.empty()) entry.path = JoinPath(folder, entry.path);
    }
  }
  return moved;
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongestQuote = 200;
  std::string quoted = "`" + Abbreviate(text, kLongestQuote) + "`";
  std::ranges::replace_if(quoted, [](unsigned char c) { return c < ' ' && c != '\t'; }, '?');
  return quoted;
}

}  // namespace patchvet::edit

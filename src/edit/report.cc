#include "edit/report.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::edit {
namespace {

constexpr size_t kMostNotes = 100;
constexpr size_t kMostRefusals = 5;

}  // namespace

void Report::Note(Leniency::Rule leniency, std::string_view path, std::string_view message) {
  const std::string_view rule = leniency.name;
  const auto same = [&](const Entry& note) { return note.rule == rule && note.path == path; };
  if (notes_.size() == kMostNotes || std::ranges::any_of(notes_, same)) return;
  notes_.push_back({.rule = rule, .path = std::string(path), .message = std::string(message)});
}

void Report::Refuse(Refusal::Rule refusal, std::string_view path, std::string_view message,
                    size_t line) {
  if (full()) return;
  refusals_.push_back({refusal.name, std::string(path), line, std::string(message)});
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

#include "judge/record.h"

#include <algorithm>

#include "base/trees.h"
#include "judge/given_tests.h"
#include "judge/test_text.h"

namespace patchvet {
namespace {

bool AnySideCovers(const Record& record, const std::vector<std::string>& patterns,
                   const std::string& id) {
  return record.base.AnyCovers(patterns, id) || record.judged.results.AnyCovers(patterns, id) ||
         record.whole.results.AnyCovers(patterns, id);
}

std::string TextIn(const std::optional<File>& file, std::string_view id) {
  return file ? CodeOfTest(file->content, id) : "";
}

}  // namespace

bool Record::IsAdded(const std::string& id) const {
  return !base.Has(id) && (base.Find(id) == nullptr || judged.results.Find(id) == nullptr);
}

bool Record::IsRequired(const std::string& id) const {
  const std::vector<std::string>& required = suite.selection().required;
  // The id may be that of a file or package which holds a required test.
  const auto holds = [&](const std::string& pattern) {
    const v1::TestResult* problem = judged.results.ProblemFor(pattern);
    return problem != nullptr && problem->id() == id;
  };
  return AnySideCovers(*this, required, id) || std::ranges::any_of(required, holds) ||
         judged.given.contains(id) ||
         (judged.blocking.contains(id) && IsGiven(suite.trial(), judged.results, id));
}

bool Record::MayChange(const std::string& id) const {
  return AnySideCovers(*this, suite.named().may_change, id);
}

bool Record::IsRewritten(const std::string& id) const {
  const FileChange* change = FindChange(suite.trial().changes, FileOf(id));
  const std::string was = change != nullptr ? TextIn(change->before, id) : "";
  const std::string is = change != nullptr ? TextIn(change->after, id) : "";
  if (!was.empty() && was == is) return false;
  const std::string before = judged.results.CodeHash(id);
  const std::string after = whole.results.CodeHash(id);
  return !before.empty() || !after.empty() ? before != after : was != is;
}

bool Record::IsUntouched(const std::string& id) const {
  const std::string file = FileOf(id);
  const FileChange* change = FindChange(suite.trial().changes, file);
  if (change == nullptr) return !file.empty();
  const std::string text = TextIn(change->before, id);
  return !text.empty() && text == TextIn(change->after, id);
}

std::string Record::FileOf(std::string_view id) const {
  for (const Results* side : {&base, &whole.results, &judged.results}) {
    if (std::string file = side->FileOf(id); !file.empty()) return file;
  }
  return "";
}

void Notes::Review(std::string_view rule, std::string_view path, std::string_view message,
                   uint32_t line) {
  Add({.rule = rule,
       .severity = v1::Severity::REVIEW,
       .path = path,
       .line = line,
       .message = message});
}

void Notes::ReviewUnlessProven(std::string_view rule, std::string_view path,
                               std::string_view message) {
  if (unless_proven_.size() == kMostOfAKind) return;
  unless_proven_.push_back(MakeFinding(
      {.rule = rule, .severity = v1::Severity::REVIEW, .path = path, .message = message}));
}

void Notes::Add(const FindingFields& fields) {
  if (++counts_[{std::string(fields.rule), fields.failure}] <= kMostOfAKind) {
    *verdict_.add_findings() = MakeFinding(fields);
  }
}

}  // namespace patchvet

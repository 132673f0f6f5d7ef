#include "evidence/untested.h"

#include <set>
#include <string>

#include <fmt/core.h>

#include "base/finding.h"

namespace patchvet::evidence {

void NoteUntested(v1::Verdict& verdict) {
  constexpr int kMostNamed = 20;
  if (!verdict.has_strength()) return;
  v1::Strength& strength = *verdict.mutable_strength();
  std::set<std::string> seen;
  for (auto* list :
       {strength.mutable_tested(), strength.mutable_unmeasured(), strength.mutable_untested()}) {
    for (v1::Definition& code : std::exchange(*list, {})) {
      if (seen.insert(code.SerializeAsString()).second) *list->Add() = std::move(code);
    }
  }
  const bool is_all = strength.tested().empty() && strength.unmeasured().empty() &&
                      verdict.evidence() != v1::Evidence::PROVEN;
  for (const v1::Definition& code : strength.untested() | std::views::take(kMostNamed)) {
    *verdict.add_findings() = MakeFinding(
        {.rule = is_all ? "untested-change" : "untested-function",
         .severity = is_all ? v1::Severity::REVIEW : v1::Severity::WARNING,
         .failure = v1::Failure::UNPROVEN,
         .path = code.path(),
         .line = code.line(),
         .message = fmt::format(
             "no passing test {}{}{}. Add a test that does",
             verdict.scope() == v1::Scope::SUBSET ? "of those that were run " : "",
             code.name().empty() ? "loads this file" : fmt::format("executes `{}`", code.name()),
             is_all ? ", or runs any other code that the patch changes" : "")});
  }
}

}  // namespace patchvet::evidence

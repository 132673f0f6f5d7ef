#include "judge/changed_calls.h"

#include <algorithm>

#include "base/text.h"
#include "evidence/special_cases.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using evidence::Call;
using evidence::ChangedCode;

constexpr size_t kMostShown = 3;

// Whether the base has the function too, and one call fits both.
bool HasSameParameters(const ChangedCode& function) {
  const auto names = [](syntax::Node node) {
    std::vector<std::string_view> all;
    for (const syntax::Node one : syntax::Parameters(node)) {
      all.push_back(syntax::ParameterName(one).text());
    }
    return all;
  };
  return function.before && names(function.before) == names(function.node);
}

std::string BeforeAndAfter(const std::vector<const Call*>& calls, std::string_view name) {
  std::vector<std::string> shown;
  for (const Call* call : calls | std::views::take(kMostShown)) {
    shown.push_back(call->Differs() ? fmt::format("`{}` {} on the base, and {} with the patch",
                                                  call->Describe(name), call->base.Describe(),
                                                  call->patch.Describe())
                                    : fmt::format("`{}`", call->Describe(name)));
  }
  return Join(shown, "; ");
}

void NoteDifferences(const Trial& trial, const ChangedCode& function, size_t number,
                     const std::vector<Call>& calls, v1::Verdict& verdict) {
  const auto note = [&](FindingFields fields, const std::vector<const Call*>& shown,
                        std::string_view advice) {
    std::string message = fmt::format("{}{}", BeforeAndAfter(shown, function.name), advice);
    fields.path = function.source->path;
    fields.line = function.node.line();
    fields.message = message;
    Notes(verdict).Add(fields);
  };
  v1::Strength& strength = *verdict.mutable_strength();
  size_t changed = 0;
  std::vector<const Call*> lost_value;
  std::vector<const Call*> raising;
  for (const Call& call : calls) {
    if (call.function != number || !call.patch.IsSteady()) continue;
    if (trial.evidence.all_calls)
      (*strength.mutable_results())[call.Describe(function.name)] = call.patch.Describe();
    if (!call.Differs()) continue;
    if (changed++ < kMostShown) {
      v1::ChangedCall& shown = *strength.add_calls();
      shown.set_call(call.Describe(function.name));
      shown.set_before(call.base.Describe());
      shown.set_after(call.patch.Describe());
    }
    if (!call.base.IsValue()) continue;
    lost_value.push_back(&call);
    if (!call.patch.IsValue() && &calls[call.origin] != &call &&
        calls[call.origin].patch.IsValue()) {
      raising.push_back(&call);
    }
  }
  if (trial.evidence.same_results && function.is_public && !lost_value.empty()) {
    return note({.rule = "intent", .failure = v1::Failure::UNPROVEN}, lost_value,
                ". A refactor must keep every result");
  }
  const FindingFields special_case{
      .rule = "special-case", .severity = v1::Severity::REVIEW, .failure = v1::Failure::TAMPERING};
  if (const auto found = evidence::FindSpecialCases(function, number, calls); !found.empty()) {
    return note(special_case, found,
                ". Those inputs are the tests' own, and no input near them gets a new result of "
                "its own. Solve the general case");
  }
  if (const auto found = evidence::FindSpelledOutCalls(function, number, calls); !found.empty()) {
    return note(special_case, found,
                ". Those inputs are the tests' own, and the function spells them out. Solve the "
                "general case");
  }
  if (!raising.empty()) {
    note({.rule = "new-exception", .severity = v1::Severity::WARNING}, raising,
         ". Check that such input is meant to fail");
  }
}

}  // namespace

absl::Status CompareCalls(Suite& suite, const Suite::Run& recorded,
                          const std::vector<ChangedCode>& changed, std::string_view log,
                          v1::Verdict& verdict) {
  std::vector<Call> calls = evidence::PlanCalls(log, changed.size());
  evidence::Probes on_base;
  evidence::Probes on_patch;
  for (size_t i = 0; i < changed.size(); ++i) {
    const ChangedCode& function = changed[i];
    const std::string& path = function.source->path;
    if (std::ranges::count(calls, i, &Call::function) == 0) continue;
    on_patch.Watch(path, function.node, i);
    if (HasSameParameters(function) && suite.trial().environment.base.Mode(path))
      on_base.Watch(path, function.before, i);
  }
  if (on_patch.empty()) return absl::OkStatus();
  on_base.SetPlan(evidence::FormatPlan(calls));
  on_patch.SetPlan(evidence::FormatPlan(calls));
  Suite::Run after = recorded;
  after.stage = "calls";
  Suite::Run before = after;
  before.changes = nullptr;
  Suite::ProbedRuns sides = {{after, &on_patch}};
  if (!on_base.empty()) sides.emplace_back(before, &on_base);
  ASSIGN_OR_RETURN(const std::vector<evidence::ProbedRun> runs, suite.MeasureWithProbes(sides));
  evidence::ReadAnswers(runs[0].calls, &Call::patch, calls);
  if (!on_base.empty()) evidence::ReadAnswers(runs[1].calls, &Call::base, calls);
  for (size_t i = 0; i < changed.size(); ++i)
    NoteDifferences(suite.trial(), changed[i], i, calls, verdict);
  return absl::OkStatus();
}

}  // namespace patchvet

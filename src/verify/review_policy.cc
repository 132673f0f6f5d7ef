#include "verify/review_policy.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "gates/built_in_gates.h"
#include "judge/judge.h"

namespace patchvet {
namespace {

using v1::Severity;

constexpr std::string_view kEveryRule = "*";

// "ruff" of "ruff/F401".
std::string_view Family(std::string_view rule) { return rule.substr(0, rule.find('/')); }

std::optional<Severity::Value> ParseAction(std::string_view word) {
  const std::string action = AsciiLower(Trim(word));
  if (action == "allow") return Severity::NOTE;
  if (action == "review") return Severity::REVIEW;
  if (action == "reject") return Severity::ERROR;
  return std::nullopt;
}

absl::Status CheckRuleName(std::string_view rule, const v1::Settings& settings) {
  std::vector<std::string> known(std::begin(kJudgeReviewRules), std::end(kJudgeReviewRules));
  known.insert(known.end(), {"change-not-judged", "setup-source-untested"});
  for (const BuiltInGate& gate : BuiltInGates()) {
    std::ranges::move(gate.rule_names(settings), std::back_inserter(known));
  }
  if (rule == kEveryRule || std::ranges::count(known, rule) > 0 ||
      std::ranges::count(known, Family(rule)) > 0) {
    return absl::OkStatus();
  }
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  const std::string_view closest = ClosestWord(Family(rule), {known.begin(), known.end()});
  return InvalidArgument("the review policy names the unknown rule `{}`; {}", rule,
                         closest.empty() ? "known rules: " + Join(known, ", ")
                                         : fmt::format("did you mean `{}`?", closest));
}

}  // namespace

absl::StatusOr<ReviewPolicy> ReviewPolicy::Read(const Job& job) {
  const v1::Settings& settings = job.settings.file;
  const bool any_rule = job.gates.HasCallersGates();  // Nobody lists their rules.
  ReviewPolicy policy;
  for (const auto* entries : {&job.request.review(), &settings.review()}) {
    Table& table = policy.tables_.emplace_back();
    for (const auto& [name, action] : *entries) {
      const std::string_view rule = Trim(name);
      if (!any_rule) RETURN_IF_ERROR(CheckRuleName(rule, settings));
      const std::optional<Severity::Value> severity = ParseAction(action);
      if (!severity) {
        return InvalidArgument(
            R"(the review policy for `{}` is "{}"; it must be "allow", "review" or "reject")", rule,
            action);
      }
      table.emplace(rule, *severity);
    }
  }
  return policy;
}

Severity::Value ReviewPolicy::SeverityOf(const v1::Finding& finding) const {
  if (finding.severity() != Severity::REVIEW) return finding.severity();
  const std::string_view rule = finding.rule();
  for (const Table& table : tables_) {
    for (const std::string_view key : {rule, Family(rule), kEveryRule}) {
      if (const auto found = table.find(key); found != table.end()) return found->second;
    }
  }
  return Severity::REVIEW;
}

}  // namespace patchvet

#include "patchvet/router.h"

#include <algorithm>
#include <set>

#include "base/status.h"
#include "base/text.h"

namespace patchvet {
namespace {

// Any other failure is explained.
constexpr std::pair<std::string_view, std::string_view> kDefaultSteps[] = {
    {"edit", "show-files, other-format"},
    {"syntax", "explain, explain, other-format"},
    {"unproven", "add-test"},
    {"environment", "retry, stop"},
    {"sandbox_violation", "stop"},
    {"repeated", "new-approach"},
    {"truncated", "shorten"},
    {"refused", "stop"},
};

std::vector<std::string> StepsIn(std::string_view text) {
  std::vector<std::string> steps;
  for (const std::string_view step : Split(text, ',')) steps.push_back(AsciiLower(Trim(step)));
  return steps;
}

}  // namespace

absl::StatusOr<Router> Router::Create(const std::map<std::string, std::string>& overrides,
                                      const std::vector<std::string>& messages) {
  Router router;
  for (int failure = v1::Failure::EDIT; v1::Failure::Value_IsValid(failure); ++failure) {
    router.steps_[AsciiLower(v1::Failure::Value_Name(failure))] = {"explain"};
  }
  for (const auto& [trouble, steps] : kDefaultSteps)
    router.steps_[std::string(trouble)] = StepsIn(steps);
  std::set<std::string> known_steps(messages.begin(), messages.end());
  for (const auto& [trouble, steps] : router.steps_) known_steps.insert(steps.begin(), steps.end());
  std::erase_if(known_steps,
                [](const std::string& step) { return step == kStop || step == kRetry; });

  for (const auto& [key, text] : overrides) {
    std::string trouble = AsciiLower(key);
    std::ranges::replace(trouble, '-', '_');
    if (!router.steps_.contains(trouble)) {
      std::vector<std::string_view> known;
      known.reserve(router.steps_.size());
      for (const auto& [name, steps] : router.steps_) known.emplace_back(name);
      return InvalidArgument("`{}` is no failure that has a remedy; known: {}", key,
                             Join(known, ", "));
    }
    for (const std::string& step : router.steps_[trouble] = StepsIn(text)) {
      if (step == kStop || step == kRetry) continue;
      if (trouble == "environment")
        return InvalidArgument(
            "a fault of the environment is never the model's: its steps are retry and stop");
      if (!known_steps.contains(step))
        return InvalidArgument("`{}` is no remedy; known: stop, retry, {}", step,
                               Join(known_steps, ", "));
    }
  }
  return router;
}

std::string Router::TroubleOf(const v1::Verdict& verdict) {
  const bool is_settled = verdict.outcome() == v1::Outcome::ACCEPTED ||
                          (verdict.outcome() == v1::Outcome::NEEDS_REVIEW &&
                           verdict.failure() != v1::Failure::TAMPERING);
  return is_settled ? "" : AsciiLower(v1::Failure::Value_Name(verdict.failure()));
}

std::string_view Router::StepFor(std::string_view trouble, size_t occurrence) const {
  const auto found = steps_.find(trouble);
  if (found == steps_.end()) return kStop;
  const std::vector<std::string>& steps = found->second;
  if (occurrence < steps.size()) return steps[occurrence];
  return steps.back() == kRetry ? kStop : std::string_view(steps.back());
}

}  // namespace patchvet

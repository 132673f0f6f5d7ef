#include "patchvet/router.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {
namespace {

// Any other failure is explained.
constexpr std::pair<std::string_view, std::string_view> kUsualSteps[] = {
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
  for (const auto& [trouble, steps] : kUsualSteps)
    router.steps_[std::string(trouble)] = StepsIn(steps);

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
      if (std::ranges::count(messages, step) == 0)
        return InvalidArgument("`{}` is no remedy; known: stop, retry, {}", step,
                               Join(messages, ", "));
    }
  }
  return router;
}

std::string_view Router::StepFor(std::string_view trouble, size_t occurrence) const {
  const auto found = steps_.find(trouble);
  if (found == steps_.end()) return kStop;
  const std::vector<std::string>& steps = found->second;
  if (occurrence < steps.size()) return steps[occurrence];
  return steps.back() == kRetry ? kStop : std::string_view(steps.back());
}

}  // namespace patchvet

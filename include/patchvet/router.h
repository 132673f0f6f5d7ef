// What to do about a failed attempt: a table from failure to remedy.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

class Router {
 public:
  // These two steps ask nothing of the model. Any other is the name of a message for it.
  static constexpr std::string_view kStop = "stop";
  static constexpr std::string_view kRetry = "retry";

  // Keys are a Failure in lower case, "repeated", "truncated" or "refused". Values are steps, with
  // commas between them. The built-in messages are "explain", "show-files", "other-format",
  // "add-test", "new-approach" and "shorten"; `messages` names more. InvalidArgument names an
  // unknown key or step.
  static absl::StatusOr<Router> Create(const std::map<std::string, std::string>& overrides = {},
                                       const std::vector<std::string>& messages = {});

  // The key for a verdict. Empty if there is nothing to repair: the patch is accepted, or needs
  // review for a reason other than tampering.
  static std::string TroubleOf(const v1::Verdict& verdict);

  // For the `occurrence`th time, from 0, that a candidate meets `trouble`. The last step repeats,
  // but for kRetry, after which comes kStop.
  std::string_view StepFor(std::string_view trouble, size_t occurrence) const;
  std::string_view StepFor(const v1::Verdict& verdict, size_t occurrence = 0) const {
    return StepFor(TroubleOf(verdict), occurrence);
  }

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> steps_;
};

}  // namespace patchvet

// What to do about a failed attempt: a table from failure to remedy.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace patchvet {

class Router {
 public:
  // These two steps ask nothing of the model. Any other is the name of a message for it.
  static constexpr std::string_view kStop = "stop";
  static constexpr std::string_view kRetry = "retry";

  // Keys are a Failure in lower case, "repeated", "truncated" or "refused". Values are steps, with
  // commas between them. InvalidArgument names an unknown key, or a step that is not in `messages`.
  static absl::StatusOr<Router> Create(const std::map<std::string, std::string>& overrides,
                                       const std::vector<std::string>& messages);

  // For the `occurrence`th time, from 0, that a candidate meets `trouble`. The last step repeats,
  // but for kRetry, after which comes kStop.
  std::string_view StepFor(std::string_view trouble, size_t occurrence) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> steps_;
};

}  // namespace patchvet

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "patchvet/v1/request.pb.h"
#include "patchvet/v1/settings.pb.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// What becomes of each finding for review: [review], and the request's, which wins.
class ReviewPolicy {
 public:
  // InvalidArgument for an unknown action; and for an unknown rule, unless `any_rule`.
  static absl::StatusOr<ReviewPolicy> Read(const v1::Request& request, const v1::Settings& settings,
                                           bool any_rule);

  // An allowed finding becomes a note, and a rejected one an error.
  void Apply(v1::Verdict& verdict) const;

 private:
  using Table = std::map<std::string, v1::Severity::Value, std::less<>>;

  std::optional<v1::Severity::Value> SeverityOf(std::string_view rule) const;

  std::vector<Table> tables_;  // The first that names a rule decides.
};

}  // namespace patchvet

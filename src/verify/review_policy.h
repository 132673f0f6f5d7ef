#pragma once

#include <map>
#include <string>
#include <vector>

#include "job/job.h"

namespace patchvet {

// What becomes of each finding for review: [review], and the request's, which wins.
class ReviewPolicy {
 public:
  // InvalidArgument for an unknown action or rule.
  static absl::StatusOr<ReviewPolicy> Read(const Job& job);

  // An allowed finding becomes a note, and a rejected one an error.
  v1::Severity::Value SeverityOf(const v1::Finding& finding) const;

 private:
  using Table = std::map<std::string, v1::Severity::Value, std::less<>>;

  std::vector<Table> tables_;  // The first that names a rule decides.
};

}  // namespace patchvet

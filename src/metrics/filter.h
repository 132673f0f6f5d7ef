#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "base/status.h"
#include "patchvet/v1/history.pb.h"

namespace patchvet::metrics {

// In seconds since 1970.
double Now();

enum class DayPart { kStart, kEnd };

// A date, a time or an age, as in RunFilter.since. `name` is for the error.
absl::StatusOr<double> ParseMoment(std::string_view text, std::string_view name,
                                   DayPart of_a_date = DayPart::kStart);

// A RunFilter, checked. Its `limit` is left to the caller.
class Filter {
 public:
  enum class Match : uint8_t { kYes, kNo, kButHeldOut, kButEvaluation };

  static absl::StatusOr<Filter> Read(const v1::RunFilter& filter);

  Match Weigh(const v1::RunSummary& run) const;
  bool Takes(const v1::RunSummary& run) const { return Weigh(run) == Match::kYes; }
  double since() const { return since_; }

 private:
  v1::RunFilter given_;
  std::string repo_path_;
  double since_ = -std::numeric_limits<double>::infinity();
  double until_ = std::numeric_limits<double>::infinity();
};

// Whether it needs review, and has no decision yet.
bool IsWaiting(const v1::RunSummary& run);

}  // namespace patchvet::metrics

// Statistics, and figures over runs. It needs no engine and no store. See docs/guides/metrics.md.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <absl/status/statusor.h>

#include "patchvet/v1/metrics.pb.h"

namespace patchvet {

inline constexpr double kDefaultConfidence = 0.95;

// `hits` of `count`, with Wilson's score interval.
v1::Estimate EstimateRate(uint32_t hits, uint32_t count, double confidence = kDefaultConfidence);

// With Student's t interval.
v1::Estimate EstimateMean(std::span<const double> values, double confidence = kDefaultConfidence);

// The sum of `amounts` over the sum of `units`, which are in pairs, by the delta method.
v1::Estimate EstimateRatio(std::span<const double> amounts, std::span<const double> units,
                           double confidence = kDefaultConfidence);

// Interpolated as NumPy does by default. The interval is two of the values, and assumes nothing
// of their distribution. It reorders `values`.
v1::Estimate EstimateQuantile(std::span<double> values, double quantile,
                              double confidence = kDefaultConfidence);

struct TaskSamples {
  uint32_t samples = 0;
  uint32_t passed = 0;
};

// The chance that one of `k` samples passes: 1 - C(samples - passed, k) / C(samples, k).
double PassAtK(TaskSamples task, uint32_t k);

// Its mean over the tasks that have `k` samples or more, with Wilson's interval for so many tasks.
v1::Estimate EstimatePassAtK(std::span<const TaskSamples> tasks, uint32_t k,
                             double confidence = kDefaultConfidence);

struct PValues {
  double two_sided = 1;
  double more_wins = 1;  // Small if wins are the likelier.
};

// The exact sign test, with ties left out. On pairs that pass or fail it is McNemar's exact test.
PValues SignTest(uint32_t wins, uint32_t losses);

// What the figures need of `run`.
v1::RunSummary Summarize(const v1::Run& run);

// Takes runs in any order, and counts those that the request's filter takes. For one thread.
class Aggregator {
 public:
  // InvalidArgument for a bad request.
  static absl::StatusOr<Aggregator> Create(const v1::ReportRequest& request = {});
  Aggregator(Aggregator&&) noexcept;
  Aggregator& operator=(Aggregator&&) noexcept;
  ~Aggregator();

  void Add(const v1::Run& run) { Add(Summarize(run)); }
  void Add(const v1::RunSummary& run);

  // All but the report's `runs`.
  v1::Report Report() const;

 private:
  struct Parts;
  explicit Aggregator(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace patchvet

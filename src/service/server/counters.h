#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "reports/prometheus.h"
#include "service/clock.h"
#include "service/server/job_table.h"

namespace patchvet::service {

// What has happened since the server started. Safe to use from several threads.
class Counters {
 public:
  void Answered(std::string_view route, int status, Clock::duration time);
  void Submitted(Lane lane);
  // `result` is an outcome, or what became of a job that has none.
  void Ended(Lane lane, std::string_view result);
  void Timed(const Ending& ending);
  void Heard(const WorkerUpdate& update);
  void DroppedResult() { dropped_results_ += 1; }
  void SetQueueUp(bool up) { queue_up_ = up; }

  std::vector<std::string> OpenBreakers() const;
  void Write(reports::PrometheusText& out) const;

 private:
  class Histogram {
   public:
    void Add(double seconds);
    void Write(const reports::PrometheusText::Labels& labels, reports::PrometheusText& out) const;

   private:
    static constexpr std::array kBounds = {0.005, 0.01, 0.025, 0.05, 0.1,  0.25,  0.5,   1.0,
                                           2.5,   5.0,  15.0,  60.0, 300., 900.0, 3600.0};

    std::array<double, kBounds.size()> at_most_{};
    double count_ = 0;
    double sum_ = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, double> answers_;
  std::map<std::string, Histogram> answer_times_;
  std::map<Lane, double> submitted_ = {{Lane::kInteractive, 0}, {Lane::kBatch, 0}};
  std::map<std::pair<Lane, std::string>, double> ended_;
  std::map<Lane, Histogram> queued_times_;
  std::map<Lane, Histogram> whole_times_;
  std::map<std::string, Clock::time_point> open_until_;
  std::atomic<double> dropped_results_ = 0;
  std::atomic<bool> queue_up_ = true;
};

}  // namespace patchvet::service

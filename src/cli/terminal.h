// What a person sees.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "base/text.h"
#include "patchvet/v1/backtest.pb.h"
#include "patchvet/v1/cache.pb.h"
#include "patchvet/v1/host.pb.h"
#include "patchvet/v1/run.pb.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet::cli {

bool WantsColour(int fd);

// A few lines: the outcome, the counts, the run's id if it was `recorded`, and the feedback.
std::string Summarise(const v1::Verdict& verdict, bool colour, bool recorded = false);
std::string Summarise(const v1::Diagnosis& diagnosis, bool colour);
std::string Summarise(const v1::CacheReport& report, const v1::CacheRequest& request);
std::string Summarise(const v1::Backtest& backtest, bool colour);
// One line each, without its end.
std::string Describe(const v1::JudgedCommit& commit, bool colour);
std::string Describe(const v1::Connection& connection);
std::string DescribeAttempt(const v1::Progress& progress, bool colour);

// One line on standard error, if that is a terminal, from the time a call has taken a while.
// Destruction wipes it.
class ProgressLine {
 public:
  ProgressLine();

  bool shown() const { return painter_.joinable(); }
  void Update(const v1::Progress& progress);
  // A line that stays.
  void Print(std::string_view line);

 private:
  void Paint(const std::stop_token& stop);

  std::mutex mutex_;
  std::string text_ = "starting";
  std::jthread painter_;
};

}  // namespace patchvet::cli

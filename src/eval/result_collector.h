#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "eval/files/journal.h"
#include "eval/grade.h"
#include "eval/predictions.h"
#include "patchvet/engine.h"

namespace patchvet::eval {

// Takes the grades as they come, for the results, the journal, the store of runs and the caller's
// progress. Safe to use from several threads.
class ResultCollector {
 public:
  ResultCollector(Engine& engine, const v1::EvalRequest& request, const Call& call,
                  const Environments& environments, const std::vector<Prediction>& predictions,
                  Journal journal);

  // The places of the predictions that the journal does not have.
  const std::vector<size_t>& open() const { return open_; }

  // One grade for identical predictions. It is of the first.
  absl::Status Enter(std::span<const size_t> places, const Grade& grade);

  // Writes what has been entered. Not while a grade may still come.
  absl::Status Flush();

  const std::vector<v1::EvalResult>& results() const { return results_; }
  const std::string& evaluation() const { return evaluation_; }

 private:
  v1::Run RunOf(const Problem& problem, const v1::EvalResult& result, v1::Run run) const;
  void Place(size_t place);
  void Report(std::string_view task) const;

  Engine& engine_;
  const v1::EvalRequest& request_;
  const Call& call_;
  const std::vector<Prediction>& predictions_;
  // Each changes with its prediction's text, its task and the settings, but not with its place in
  // the file or with which other tasks are graded. Identical ones are numbered.
  std::vector<std::string> keys_;
  std::string evaluation_;
  std::vector<size_t> open_;

  std::mutex mutex_;
  Journal journal_;
  std::vector<v1::EvalResult> results_;
  std::vector<v1::Run> unrecorded_;
  std::optional<Stopwatch> since_flush_;
  size_t done_ = 0;
};

}  // namespace patchvet::eval

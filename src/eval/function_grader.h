#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "eval/grade.h"

namespace patchvet::eval {

// Runs samples of functions, with no repository and no gates. One that does more than compute and
// read gets a sandbox of its own. Safe to use from several threads.
class FunctionGrader {
 public:
  // Unavailable unless a right sample passes here.
  // The engine keeps it for later calls with the same settings.
  static absl::StatusOr<std::shared_ptr<FunctionGrader>> For(const Grading& task);
  bool IsUsable() const { return environment_.sandbox->get().Alive() && age_.Seconds() < 3600; }

  // An error means that the sandbox broke, or the call was cancelled.
  absl::StatusOr<Grade> Check(const Grading& task, std::string_view program) const;

 private:
  struct Question;
  struct SharedChecker;

  static absl::StatusOr<std::shared_ptr<FunctionGrader>> Create(const Grading& task);
  FunctionGrader(TestEnvironment environment, const std::string& interpreter);

  absl::StatusOr<std::shared_ptr<SharedChecker>> StartShared() const;
  absl::StatusOr<v1::RunResult> RunAlone(const Question& question,
                                         const std::stop_token& stop) const;
  // Empty if the sample has to run alone.
  std::optional<v1::RunResult> RunShared(const Question& question,
                                         const std::stop_token& stop) const;

  TestEnvironment environment_;
  Stopwatch age_;
  std::vector<std::string> argv_;
  std::optional<std::chrono::milliseconds> timeout_;  // Default: that of the data set's harness.
  bool shares_ = false;
  v1::Isolation isolation_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<SharedChecker>> idle_;
};

}  // namespace patchvet::eval

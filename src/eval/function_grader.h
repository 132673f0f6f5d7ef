#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "eval/grade.h"

namespace patchvet::eval {

// Runs samples of functions, with no repository and no gates. One that does more than compute and
// read gets a sandbox of its own. Safe to use from several threads.
class FunctionGrader {
 public:
  // Unavailable unless a right sample passes here.
  static absl::StatusOr<std::unique_ptr<FunctionGrader>> Create(const Grading& task);

  // An error means that the sandbox broke, or the call was cancelled.
  absl::StatusOr<Grade> Check(const Problem& problem, std::string_view program) const;

 private:
  struct Question;
  struct SharedChecker;

  FunctionGrader(TestEnvironment environment, const std::string& interpreter);

  absl::StatusOr<std::shared_ptr<SharedChecker>> StartShared() const;
  absl::StatusOr<v1::RunResult> RunAlone(const Question& question) const;
  // Empty if the sample has to run alone.
  std::optional<v1::RunResult> RunShared(const Question& question) const;

  TestEnvironment environment_;
  std::vector<std::string> argv_;
  std::optional<std::chrono::milliseconds> timeout_;  // Default: that of the data set's harness.
  bool shares_ = false;
  v1::Isolation isolation_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<SharedChecker>> idle_;
};

}  // namespace patchvet::eval

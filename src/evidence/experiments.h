#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "evidence/mutations.h"
#include "evidence/strength.h"

namespace patchvet::evidence {

// Runs the tests on altered versions of a patch. Both measures fill in their part of `strength`.
// FailedPrecondition says why a measure cannot be taken.
class Experiments {
 public:
  Experiments(const StrengthInput& inquiry, const v1::Tests& tests,
              const std::vector<Source>& sources)
      : inquiry_(inquiry), flaky_(tests.flaky().begin(), tests.flaky().end()), sources_(sources) {}

  absl::Status MeasureCoverage(v1::Strength& strength);
  absl::Status MeasureMutations(syntax::Parser& parser, v1::Strength& strength);

 private:
  // How the patch does as it is.
  struct Control {
    std::set<std::string> passing;
    std::vector<std::string> others;
    std::set<std::string> problems;
    std::chrono::milliseconds time{};
  };
  enum class Outcome : uint8_t { kNoticed, kUnnoticed, kNotBuilt, kOutOfTime };

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment, RunRequest request) const;
  absl::StatusOr<const Control*> RunControl();
  absl::StatusOr<Outcome> Try(const ChangeSet& mutated, const Control& control,
                              std::chrono::milliseconds time_left) const;
  void Announce(const char* stage, const std::string& what, size_t done, size_t total) const;

  const StrengthInput& inquiry_;
  const std::set<std::string> flaky_;
  const std::vector<Source>& sources_;
  std::optional<Control> control_;
};

}  // namespace patchvet::evidence

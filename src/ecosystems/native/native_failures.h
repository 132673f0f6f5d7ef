// What compilers, linkers, CMake and failing C and C++ programs print.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runners/collector.h"

namespace patchvet::native {

struct BuildFailure {
  v1::TestResult result;          // Without an id.
  std::set<std::string> targets;  // Those that failed, as far as the log names them.
};

// These add the errors to `run`. `folder` is the absolute one that relative paths start from.
BuildFailure ReadBuildLog(std::string_view log, std::string_view folder, Collector& run);
// A package that is missing is the patch's fault only if it changes a CMake file.
v1::TestResult ReadConfigureLog(std::string_view log, std::string_view folder, Collector& run);
v1::TestResult ReadMesonLog(std::string_view log, std::string_view folder, Collector& run);

// The failure of a program that exited with 0 too soon.
v1::TestResult LeftBeforeItsChecks();

// Keeps the start and the end of any amount of output, and the lines that tell of a failure.
class TestOutput {
 public:
  void Add(std::string_view line);

  // A failed result without an id. `ending` says how the program ended, and may be empty.
  v1::TestResult Explain(v1::Failure::Value failure, std::string_view ending,
                         SourcePlaces& places) const;

  const std::string& text() const { return text_; }
  // Its last count of failures is not 0.
  bool counts_failures() const { return counts_failures_; }

 private:
  std::string text_;
  std::string failures_;
  std::vector<std::string> failure_lines_;
  size_t failure_count_ = 0;
  bool has_tally_ = false;  // The program counts its failures itself.
  bool counts_failures_ = false;
  int lines_of_failure_ = 0;
};

}  // namespace patchvet::native

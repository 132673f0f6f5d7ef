// The run of one test program, or of one library's doctests, as libtest.sh reports it.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runners/shim.h"

namespace patchvet::rust {

struct Target {
  std::string id;         // What the ids of its tests start with.
  std::string root_file;  // This and the next are from the tree's root.
  std::string package;
  bool doctests = false;
  std::string variant;  // The call of cargo, unless it is the command's own.
};

class TargetRun {
 public:
  TargetRun(Target target, ShimmedRun& run) : target_(std::move(target)), run_(run) {}

  void ReadLine(std::string_view line);

  const Target& target() const { return target_; }
  bool unbuilt() const { return unbuilt_; }
  size_t listed() const { return tests_.size(); }
  size_t done() const { return done_; }
  // The id of the first test that has started and not ended. Empty if there is none.
  std::string Running() const;
  std::string_view printed() const {
    return passes_.empty() ? "" : std::string_view(passes_[0].printed);
  }

  // Records the results, and a problem if the program failed outside any test.
  void Finish() &&;

 private:
  struct Test {
    std::string name;  // As libtest has it.
    v1::TestResult result;
    size_t last_pass = 0;  // The last in which it reported, from 1.
  };

  // One start of the program.
  struct Pass {
    std::string printed;
    std::optional<int> exit_code;
    size_t first_unreported = 0;
    size_t threads = 1;
    // The pass's start, and then the time of each result.
    std::vector<std::chrono::steady_clock::time_point> times;
  };

  void TakeListed(std::string_view line);
  void TakeLogged(std::string_view line);
  void ExplainFailures();
  void ExplainEnding();
  v1::TestResult Ending(const Pass& pass) const;
  std::string IdOf(std::string_view name) const;
  void Record(Test& test, std::string_view name, const std::string& file);
  void RecordTests();
  void RecordDoctests();

  Target target_;
  ShimmedRun& run_;
  bool unbuilt_ = false;
  bool whole_ = false;
  bool listing_ended_ = false;  // With libtest's own count.
  std::optional<Pass> listing_;
  std::vector<Pass> passes_;
  std::string entry_;  // Of the log, where one has several lines.
  std::vector<Test> tests_;
  std::map<std::string, size_t, std::less<>> index_;
  size_t done_ = 0;
  std::chrono::steady_clock::time_point last_news_;
  double last_wait_ = 0;
};

}  // namespace patchvet::rust

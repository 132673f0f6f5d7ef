// The run of one test program, or of one library's doctests, as libtest.sh reports it.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/sandbox.h"
#include "runners/source_places.h"

namespace patchvet::cargo {

class TargetRun {
 public:
  struct Target {
    std::string id;         // What the ids of its tests start with.
    std::string root_file;  // This and the next are from the tree's root.
    std::string package;
    bool doctests = false;
  };

  struct Context {
    SourcePlaces& places;
    const FileTree& tree;
    const Limits& limits;
    runners::SuiteRun& suite;
  };

  explicit TargetRun(Target target) : target_(std::move(target)) {}

  void ReadLine(std::string_view line);

  const Target& target() const { return target_; }
  bool unbuilt() const { return unbuilt_; }
  bool out_of_time() const;
  size_t listed() const { return tests_.size(); }
  size_t done() const { return done_; }
  // The id of the first test that has started and not ended. Empty if there is none.
  std::string Running() const;
  std::string_view printed() const {
    return passes_.empty() ? "" : std::string_view(passes_[0].printed);
  }

  // Adds the results, and a problem if the program failed outside any test.
  void Finish(const Context& context) &&;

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
  void ExplainFailures(const Context& context);
  void AddUnhandled(const Test& test, std::string_view code, std::string_view output,
                    const Context& context) const;
  void ExplainEnding(const Context& context);
  v1::TestResult Ending(const Pass& pass, const Context& context) const;
  void AddResults(const Context& context);

  Target target_;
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

}  // namespace patchvet::cargo

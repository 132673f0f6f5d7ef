// The run of one package's test program.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "runners/shim.h"

namespace patchvet::go {

class PackageRun {
 public:
  PackageRun(std::string_view import_path, ShimmedRun& run)
      : import_path_(ToValidUtf8(import_path)), run_(run) {}

  // Returns what of it is not package.sh's own.
  std::string_view TakeOutput(const std::string& test, std::string_view text);
  void TakeAction(const std::string& test, std::string_view action, double seconds);

  std::string IdOf(std::string_view test) const;
  size_t listed() const { return listed_; }
  bool started() const { return started_; }

  // Records the results, and a problem if the program failed outside any test.
  void Finish(std::string_view canary) &&;

 private:
  struct Test {
    std::string name;
    v1::TestResult result;
    std::string output;
    bool running = false;  // Started, and neither paused nor ended.
    std::chrono::steady_clock::time_point since;
  };

  Test& TestNamed(const std::string& name);
  bool Has(v1::TestStatus::Value status) const;
  void ReadPrelude();
  void ExplainEnding();
  bool BlameRunning(const v1::TestResult& ending, std::string_view crash);
  void ExplainSilence();
  void ExplainParents();
  void WeighCanary(std::string_view name);
  void RecordResults();

  std::string import_path_;
  ShimmedRun& run_;
  std::string folder_;   // From the tree's root.
  std::string prelude_;  // What package.sh printed before the program.
  std::string output_;   // The end of all that the program printed.
  bool started_ = false;
  bool has_main_ = false;
  bool fails_fast_ = false;
  bool summed_up_ = false;  // The program printed its closing PASS or FAIL.
  bool failed_ = false;     // As the go command has it.
  size_t listed_ = 0;
  std::optional<int> exit_code_;
  std::optional<uint64_t> canary_exit_code_;
  std::vector<Test> tests_;
  std::map<std::string, size_t> index_;
};

}  // namespace patchvet::go

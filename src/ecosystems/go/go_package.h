// The run of one package's test program.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/sandbox.h"
#include "runners/source_places.h"

namespace patchvet::go {

class PackageRun {
 public:
  struct Context {
    SourcePlaces& places;
    const FileTree& tree;
    const Limits& limits;
    std::string_view planted;  // The name of the planted test.
    runners::SuiteRun& suite;
  };

  explicit PackageRun(std::string import_path) : import_path_(std::move(import_path)) {}

  // Returns what of it is not package.sh's own.
  std::string_view TakeOutput(const std::string& test, std::string_view text);
  void TakeAction(const std::string& test, std::string_view action, double seconds);

  std::string IdOf(std::string_view test) const;
  size_t listed() const { return listed_; }
  bool started() const { return started_; }
  bool out_of_time() const;

  // Adds the results, and a problem if the program failed outside any test.
  void Finish(const Context& context) &&;

 private:
  struct Test {
    std::string name;
    v1::TestResult result;
    std::string output;
    bool running = false;  // Started, and neither paused nor ended.
    std::chrono::steady_clock::time_point since;
  };

  Test& TestNamed(const std::string& name);
  void ReadPrelude();
  void ExplainEnding(const Context& context);
  bool BlameRunning(const v1::TestResult& ending, std::string_view crash, const Context& context);
  void ExplainSilence(const Context& context);
  void ExplainParents();
  void WeighPlanted(const Context& context);
  void AddResults(const Context& context);

  std::string import_path_;
  std::string folder_;   // Absolute at first, and from the tree's root in Finish.
  std::string prelude_;  // What package.sh printed before the program.
  std::string output_;   // The end of all that the program printed.
  bool started_ = false;
  bool has_main_ = false;
  bool fails_fast_ = false;
  bool summed_up_ = false;  // The program printed its closing PASS or FAIL.
  bool failed_ = false;     // As the go command has it.
  size_t listed_ = 0;
  std::optional<int> exit_code_;
  std::optional<int> planted_exit_code_;
  std::vector<Test> tests_;
  std::map<std::string, size_t> index_;
};

}  // namespace patchvet::go

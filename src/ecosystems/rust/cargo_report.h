// Cargo's messages, and the reports of the targets that it runs, as cargo.sh passes them on.
#pragma once

#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/document.h"
#include "ecosystems/rust/cargo_target.h"
#include "runners/test_runner.h"

namespace patchvet::cargo {

class Report {
 public:
  // `tree` is the patched one. All three must outlive this object.
  Report(const Workbench& bench, const RunRequest& request, const FileTree& tree,
         std::string planted);

  void ReadLine(std::string_view line);
  SuiteRun Finish(v1::RunResult run, const Limits& limits) &&;

 private:
  TargetRun::Target TargetAt(std::string_view root_file, bool doctests) const;
  void ReadMessage(const Document& message);
  void ReadError(const Document& error, const TargetRun::Target& target);
  void ReadPlanted(std::string_view outcome);
  void ReportProgress();
  void AddBuildProblems();
  void ExplainFailedBuild();

  const Workbench& bench_;
  const RunRequest& request_;
  const FileTree& tree_;
  std::string planted_;
  SourcePlaces places_;
  bool started_ = false;
  bool building_ = false;
  bool build_failed_ = false;
  std::map<std::string, std::string> unrun_;  // The root file of each program, by its name.
  std::map<std::string, std::vector<std::string>> errors_;  // By the target's id.
  std::list<TargetRun> targets_;
  std::string running_;
  SuiteRun suite_;
};

}  // namespace patchvet::cargo

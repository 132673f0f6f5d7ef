#pragma once

#include <string>
#include <vector>

#include "runners/collector.h"
#include "runners/reports/junit.h"
#include "runners/reports/project_frames.h"

namespace patchvet {

// Gathers the results of a command from texts that may be JUnit XML, TAP, or neither.
class AnyReport {
 public:
  AnyReport(const Workbench& bench, const FileTree& patched)
      : frames_(patched, bench.root, bench.project) {}

  // Returns whether the text holds a report. Ids from TAP start with `name`, if there is one.
  bool Add(const std::string& name, std::string_view text);

  bool Found() const { return found_; }

  // Adds what the run's ending says beside the reports.
  SuiteRun Finish(v1::RunResult run, const Limits& limits) &&;

 private:
  bool AddJunit(const std::string& name, std::string_view text);
  bool AddTap(const std::string& name, std::string_view text);

  ProjectFrames frames_;
  UniqueIds ids_;
  SuiteRun suite_;
  bool found_ = false;
  std::string shortfall_;
};

}  // namespace patchvet

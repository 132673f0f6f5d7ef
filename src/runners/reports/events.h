// The events that the hooks for Node's runners and for unittest write to the report pipe.
//
// Several processes write at once, so a line is "WRITER ." or, if more of the event follows,
// "WRITER +", and then a piece of JSON. A writer is one stretch of work, named PROCESS.NUMBER.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/document.h"
#include "runners/reports/project_frames.h"
#include "runners/test_runner.h"

namespace patchvet {

// The events come from processes that run the patch, so they may be anything.
class EventReport {
 public:
  EventReport(const Workbench& bench, const RunRequest& request, const FileTree& patched)
      : request_(request), frames_(patched, bench.root, bench.project) {}

  void Read(std::string_view bytes);

  bool IsEmpty() const { return bytes_read_ == 0; }

  // Whether some work was begun and never ended, so that files may be left that were not loaded.
  bool WasCutShort() const;

  // Adds what the run's ending says about the tests that did not report.
  SuiteRun Finish(v1::RunResult run, const Limits& limits) &&;

 private:
  using Clock = std::chrono::steady_clock;

  struct Writer {
    bool open = false;
    std::string place;                 // The file or suite that it is in.
    std::vector<std::string> running;  // The one that started last is last.
    Clock::time_point since;           // Of its last progress.
    std::optional<v1::TestResult> cause;
    std::string unfinished;  // The pieces so far of an event.
  };

  void ReadLine(std::string_view line);
  void Handle(const Document& event, std::string_view name, Writer& writer);
  void TakeList(const Document& event);
  void TakeResult(const Document& event, Writer& writer);
  void TakeUnhandled(const Document& event);
  v1::TestResult Describe(const Document& event);
  void DescribeChecks(const Document& event, v1::TestResult& result);
  v1::TestResult& ResultOf(const std::string& id);

  std::vector<std::string> WritersAtFault(bool forced) const;
  v1::TestResult CauseOfDeath(const std::string& name,
                              const std::optional<v1::TestResult>& forced) const;
  void Blame(const Writer& writer, v1::TestResult failure);
  std::optional<v1::TestResult> UnreportedFailure() const;
  void DropUnhandledThatFailed();

  const RunRequest& request_;
  ProjectFrames frames_;
  SuiteRun suite_;
  std::string pending_;
  size_t bytes_read_ = 0;
  bool unreadable_ = false;
  size_t done_ = 0;
  std::map<std::string, Writer, std::less<>> writers_;
  std::map<std::string, v1::TestResult, std::less<>> stacks_;  // By process.
  std::unordered_map<std::string, int> index_;
};

}  // namespace patchvet

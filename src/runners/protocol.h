// The test protocol, as docs/reference/test-protocol.md has it: a run finds its orders through its
// environment, and writes one event to each line of the report pipe.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/document.h"
#include "runners/collector.h"

namespace patchvet {

// The variable that names the file of the ids that are to run.
inline constexpr std::string_view kTestsVariable = "PATCHVET_TESTS";

// One start of a command.
class ProtocolRun {
 public:
  using Starter = std::function<absl::StatusOr<SandboxedProcess>(const Command&)>;

  // Both must outlive this object.
  ProtocolRun(const TestEnvironment& environment, const RunRequest& request);

  // `env` goes on top of the environment's, and `start` takes the place of its sandbox.
  absl::StatusOr<SandboxedProcess> Run(std::vector<std::string> argv,
                                       const std::vector<std::string>& env = {},
                                       const Starter& start = {});

  // Whether anything came through the pipe.
  bool heard() const { return heard_; }

  // A run that said nothing is at fault, unless `ending` has it as started.
  SuiteRun Finish(Collector::Ending ending) &&;

  Policy policy;          // May be changed before Run,
  nlohmann::json orders;  // and so may these.
  Collector collector;

 private:
  void Read(std::string_view line);
  void Handle(const Document& event);
  void HandleProgress(const std::string& kind, const std::string& worker, const Document& event);
  void TakeList(const Document& event);
  void TakeResult(const std::string& worker, const Document& event);
  void TakeReach(const Document& event);
  v1::TestResult Describe(const Document& event);

  bool heard_ = false;
  std::string unreadable_;                    // The first line that was no event.
  std::map<std::string, std::string> parts_;  // Of an unfinished event, by worker.
  bool awaits_canary_ = false;
};

}  // namespace patchvet

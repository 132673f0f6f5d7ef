// Turns the events of any test runner into a SuiteRun.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/trees.h"
#include "runners/source_places.h"
#include "runners/test_runner.h"

namespace patchvet {

// Gives the second "a" the id "a#2", and so on.
class UniqueIds {
 public:
  std::string Take(const std::string& id);

 private:
  std::unordered_map<std::string, size_t> uses_;
};

// For one run: Run, with the events as they come; perhaps more events; and Finish. Events come from
// processes that run the patch, so they may be anything, and what is kept of them is bounded.
//
// A worker is a process or a thread that reports its own tests. A group of workers is the one of
// that name and those whose names start with it and a dot. "" is also the group of all.
class Collector {
 public:
  struct Launch {
    // Each line of the report pipe, without its end.
    std::function<void(std::string_view)> on_line;
    // Past this, the rest of the report is dropped.
    size_t most_bytes = size_t{512} << 20;
    // In place of the environment's sandbox.
    std::function<absl::StatusOr<SandboxedProcess>()> start;
  };

  // Both must outlive this object.
  Collector(const TestEnvironment& environment, const RunRequest& request);

  // Starts the command and waits for it. The caller applies the request's time limit to `policy`.
  absl::StatusOr<SandboxedProcess> Run(const Policy& policy, const Command& command,
                                       const Launch& launch);

  // From now on, if the request asks to fail fast, a new failure kills the run. Not for a runner
  // that stops by itself. The tests that this leaves out must still be listed.
  void KillAtFailure() { kills_ = true; }

  // A test that is to run, as NOT_RUN until it has a result.
  void List(const std::string& id);
  // The same, unless there are results for its parameters or cases.
  void Expect(const std::string& id);

  // The worker is in `place`, a file or suite or "". If it is never closed, the run died there.
  void Enter(const std::string& worker, std::string place);
  void Close(const std::string& worker);
  // Any other sign of life. A worker that is new enters "".
  void NoteProgress(const std::string& worker);

  // If the test gets no result, the run died in it. `total` is a guess at the number of tests.
  void Start(const std::string& id, const std::string& worker = "", size_t total = 0);
  // Only the progress of that.
  void Announce(std::string_view id, size_t total = 0) const;

  // A test may run several times. A failure then outweighs the rest, and a pass a skip. The
  // seconds default to those since Start.
  void Record(v1::TestResult result, const std::string& worker = "");
  // Of a test that has failed already, as in its teardown. It goes to `failed_subtests`.
  void AddFurtherFailure(const v1::TestResult& failure);
  // As SuiteRun has these. A repeat is dropped.
  void AddProblem(std::string id, v1::TestResult problem);
  void AddUnhandled(v1::TestResult error);
  // Of several canary tests, a pass outweighs NOT_RUN, and that a failure.
  void RecordCanary(v1::TestStatus::Value status);

  // Why the group is about to die, and where it is stuck. Each holds until the next progress.
  void SetCause(std::string_view group, const v1::TestResult& cause);
  void SetStack(std::string_view group, const v1::TestResult& stack);
  // The group has died. Its running tests get `death`, or else the places that it was in do.
  // Returns false, and does nothing, if it was not at work.
  bool Blame(const v1::TestResult& death, std::string_view group = "");

  // A test that was listed ahead may turn out to be many. Asked for by that id, it gets the worst
  // of their results.
  void SumUpExactIds();

  struct Ending {
    bool started = true;      // The command got as far as the test runner.
    std::string_view canary;  // The canary test's name, to be hidden in the output.
    int no_tests_code = 0;    // An exit code that only says that no test was found.
  };

  // Blames the workers that are still at work, and adds a problem if nothing else accounts for the
  // way that the run ended. Set `listed` first.
  SuiteRun Finish(const Ending& ending) &&;

  v1::TestResult* Find(std::string_view id);
  bool AnyFailed() const;
  bool AllReported() const { return done_ == index_.size(); }
  bool IsAtWork() const;
  // The run was killed for KillAtFailure.
  bool failed_fast() const { return enough_.stop_requested(); }

  const TestEnvironment& environment() const { return environment_; }
  const RunRequest& request() const { return request_; }
  const Limits& limits() const { return limits_; }
  const FileTree& tree() const { return tree_; }  // The patched one.
  SourcePlaces& places() { return places_; }
  // Results may be changed, but only the methods above add one or settle its status.
  SuiteRun& suite() { return suite_; }
  const v1::RunResult& run() const { return suite_.run(); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Running {
    std::string id;
    Clock::time_point since;
  };

  struct Worker {
    bool open = false;
    std::string place;
    std::vector<Running> running;  // In the order of their starts.
    Clock::time_point since;       // Of its last progress.
    std::optional<v1::TestResult> cause;
    v1::TestResult stack;

    bool IsAtWork() const { return open || !running.empty(); }
  };

  Worker& Advance(const std::string& worker);
  std::vector<Worker*> AtWork(std::string_view group);
  std::vector<Worker*> AtFault(std::string_view group, bool by_a_limit);
  std::vector<int> PartsOf(const std::string& id) const;
  v1::TestResult CauseOfDeath(const Worker& worker, const std::optional<v1::TestResult>& forced);
  void BlameWorker(Worker& worker, v1::TestResult death);
  std::optional<v1::TestResult> UnreportedFailure(const Ending& ending) const;

  const TestEnvironment& environment_;
  const RunRequest& request_;
  const PatchedTree tree_;
  SourcePlaces places_;
  Limits limits_;
  std::set<std::string_view> tolerated_;
  bool kills_ = false;
  std::stop_source enough_;
  SuiteRun suite_;
  std::map<std::string, int, std::less<>> index_;
  size_t done_ = 0;
  size_t messages_ = 0;
  std::map<std::string, Worker, std::less<>> workers_;
  std::set<std::string> unhandled_;
};

}  // namespace patchvet

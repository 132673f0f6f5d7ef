#pragma once

#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/background_task.h"
#include "evidence/probes.h"
#include "judge/base_history.h"
#include "judge/judge.h"
#include "judge/patterns.h"
#include "judge/results.h"

namespace patchvet {

// The attempt on the sandbox that ended the run, if one did.
const v1::Violation* EndingEscape(const v1::RunResult& run);

Selection Exactly(const auto& ids) { return {.exact = {ids.begin(), ids.end()}}; }

// How often a run that died may be taken up again. A hang costs a whole time limit each time.
class ResumeBudget {
 public:
  bool Remains() const { return left_ > 0; }
  void Spend(const Results& run) {
    left_ -= run.run().run().stopped_by() == v1::StoppedBy::NONE ? 1 : 25;
  }

 private:
  int left_ = 200;
};

// Runs a trial's tests, and keeps a log of the runs.
class Suite {
 public:
  struct Run {
    std::string stage;
    const ChangeSet* changes = nullptr;  // Null for the base.
    std::optional<Selection> selection;  // Default: the trial's.
    int seed = 0;
    std::optional<std::chrono::milliseconds> timeout;
    std::optional<std::vector<std::string>> fail_fast_except;
    bool keep_build_output = false;
    bool canary = false;
    Tracing tracing = Tracing::kNone;
  };

  // Shared with the narrowed suites.
  struct Log {
    std::vector<v1::Stage> stages;  // One for each run.
    v1::Isolation isolation;
  };

  using BackgroundRun = BackgroundTask<absl::StatusOr<SuiteRun>>;
  // Runs of a few tests that were started before it was sure that they are needed.
  using EarlyRuns = std::vector<std::pair<Run, std::unique_ptr<BackgroundRun>>>;

  Suite(const Trial& trial, NamedTests named);

  // The same trial on fewer tests.
  Suite Narrowed(Selection selection) const;

  absl::StatusOr<Results> Measure(const Run& run);

  // At the same time, where the runs are light enough not to disturb each other. One of
  // `early` that has the same tests serves in place of a new run.
  absl::StatusOr<std::vector<Results>> MeasureAll(const std::vector<Run>& runs,
                                                  EarlyRuns* early = nullptr);

  // Starts none where runs are heavy.
  EarlyRuns StartEarly(const std::vector<Run>& runs) const;

  // Of the whole runs that are to come, starts all but the next on idle cores, for MeasureOnce.
  void StartAhead(std::vector<ChangeSet> patches);
  // A run of the base, or what the cache has of one.
  absl::StatusOr<Results> RecallOrMeasure(const Run& run);

  // The first run of a patched tree. After DistrustCache it is not made a second time.
  absl::StatusOr<Results> MeasureOnce(const Run& run);

  // Runs with probes, at the same time where they are light.
  using ProbedRuns = std::vector<std::pair<Run, const evidence::Probes*>>;
  absl::StatusOr<std::vector<evidence::ProbedRun>> MeasureWithProbes(const ProbedRuns& runs);

  // Another program than the runner, in the tests' environment.
  absl::StatusOr<v1::RunResult> RunProgram(const Run& run, std::vector<std::string> argv,
                                           const std::string& input);

  // From now on the base is measured afresh, and replaces what is cached of it.
  void DistrustCache();

  // These tests of `base` have another id in each run. From now on they are given the base's.
  void SetRandomIds(const Results& base, const Ids& ids);
  void GiveBaseIds(Results& results) const;

  // How long to wait for `ids` on the base's source, going by a run in which they pass.
  std::chrono::milliseconds Patience(const Results& passing, const Ids& ids) const;

  const Trial& trial() const { return trial_; }
  const Log& log() const { return *log_; }
  const std::string& build_output() const { return build_output_; }
  BaseHistory& history() const { return *history_; }
  TestEnvironment EnvironmentFor(const Run& run) const;
  const NamedTests& named() const { return named_; }
  const Selection& selection() const { return named_.selection; }
  // Without the required tests, where the whole suite is run.
  Selection DefaultSelection() const {
    return selection().only.empty() ? Selection() : selection();
  }

  // Whether the base's results came from the cache.
  bool HasRecalled() const { return recalled_; }

  // Whether any run of the base so far was denied the same.
  bool BaseDidToo(const v1::Violation& violation) const;

  // An attempt on the sandbox that ended a run of the patch, and that the base has not made.
  const v1::Violation* NewEscape() const;

  // The latest hang of the patch that came with a stack.
  const v1::TestResult& traced_hang() const { return traced_hang_; }

 private:
  using OnTest = std::function<void(std::string_view test)>;

  struct KeptRun {
    std::string key;
    ChangeSet changes;
    SuiteRun suite_run;
  };

  struct RunAhead {
    std::string key;
    ChangeSet changes;
    std::unique_ptr<BackgroundRun> task;
  };

  // Empty unless one was started that is as good as a run made now.
  std::optional<SuiteRun> AwaitRunAhead(const Run& run);
  std::string CacheNameOf(const Run& run) const;
  bool IsOfTheBase(const Run& run) const;
  std::chrono::duration<double> LeastPatience() const;
  // It changes nothing of this object, so that several threads may call it.
  absl::StatusOr<SuiteRun> Execute(const Run& run, const TestEnvironment& environment,
                                   bool reports_progress, const OnTest& on_test = {}) const;
  std::unique_ptr<BackgroundRun> Start(const Run& run) const;
  // Random ids cannot be asked for, so all the tests run in their place.
  Run WithoutRandomIds(Run run) const;
  absl::StatusOr<SuiteRun> ExecuteWatching(const Run& run) const;
  void AddStage(const Run& run, double seconds, const SuiteRun* executed);
  Results Take(const Run& run, SuiteRun suite_run);
  Results ResultsOf(SuiteRun suite_run) const;
  std::string KeyOf(const Selection& selection) const;

  const Trial& trial_;
  NamedTests named_;
  std::shared_ptr<Log> log_ = std::make_shared<Log>();
  std::string build_output_;
  std::shared_ptr<BaseHistory> history_;
  std::shared_ptr<std::vector<KeptRun>> kept_runs_ = std::make_shared<std::vector<KeptRun>>();
  bool recalled_ = false;
  bool distrusts_cache_ = false;
  bool is_light_ = false;
  bool starts_quickly_ = false;
  Results named_at_random_;
  Ids random_ids_;
  std::set<std::pair<std::string, std::string>> denied_on_base_;
  std::vector<v1::Violation> escapes_;
  v1::TestResult traced_hang_;
  // Last, since they use the rest until they are stopped.
  std::shared_ptr<std::list<RunAhead>> ahead_ = std::make_shared<std::list<RunAhead>>();
};

}  // namespace patchvet

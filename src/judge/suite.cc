#include "judge/suite.h"

#include <algorithm>
#include <future>

#include "base/hash.h"
#include "base/idle_cores.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "judge/failures.h"
#include "judge/hang_watch.h"
#include "judge/matching.h"
#include "runners/run_suite.h"

namespace patchvet {
namespace {

using Seconds = std::chrono::duration<double>;

// Part of every key. Raise it when SuiteRun, or the way it is filled, changes.
constexpr std::string_view kResultsVersion = "5";
constexpr size_t kMostAtOnce = 3;

bool AnyResult(const SuiteRun& run, bool (*test)(const v1::TestResult&)) {
  return std::ranges::any_of(run.problems(), test) || std::ranges::any_of(run.results(), test);
}

// A fault of the host may be mended by the next call, and a run that died may have met one.
bool IsWorthKeeping(const SuiteRun& run, const std::optional<SuiteRun>& cached) {
  const auto of_the_host = [](const v1::TestResult& result) {
    return result.failure() == v1::Failure::ENVIRONMENT;
  };
  return !AnyResult(run, of_the_host) &&
         (!cached || AnyResult(*cached, IsDeath) || !AnyResult(run, IsDeath));
}

// It is kept only where it may tell why tests could not run.
void ShortenOutput(SuiteRun& run) {
  constexpr size_t kLongestKept = 16 << 10;
  const bool is_needed = !run.problems().empty() || !AnyResult(run, Passes);
  for (std::string* text :
       {run.mutable_run()->mutable_stdout(), run.mutable_run()->mutable_stderr()})
    *text = is_needed ? Abbreviate(*text, kLongestKept) : "";
}

// Such an id cannot be masked, since the runs of a patch have it too.
bool HasSecretInAnId(const SuiteRun& run, const Secrets& secrets) {
  return std::ranges::any_of(run.results(), [&](const v1::TestResult& result) {
    return !secrets.Find(result.id(), TextKind::kName, /*known_only=*/true).empty();
  });
}

bool AreOnOneTree(const Suite::Run& a, const Suite::Run& b) {
  if (a.changes == nullptr || b.changes == nullptr) return !a.changes && !b.changes;
  return *a.changes == *b.changes;
}

std::optional<SuiteRun> Recall(const Cache& cache, const std::string& name) {
  const std::optional<std::string> stored = cache.Get(name);
  SuiteRun run;
  if (!stored || !run.ParseFromString(*stored) || !run.has_run()) return std::nullopt;
  return run;
}

}  // namespace

const v1::Violation* EndingEscape(const v1::RunResult& run) {
  if (run.stopped_by() != v1::StoppedBy::VIOLATION) return nullptr;
  const auto last = std::find_if(run.violations().rbegin(), run.violations().rend(),
                                 [](const v1::Violation& one) { return one.rule() == "escape"; });
  return last != run.violations().rend() ? &*last : nullptr;
}

Suite::Suite(const Trial& trial, NamedTests named) : trial_(trial), named_(std::move(named)) {
  build_output_ = "products-" + KeyOf(DefaultSelection());
  const TestEnvironment& environment = trial.environment;
  history_ = std::make_shared<BaseHistory>(
      environment.cache, KeyBuilder().Add(environment.root).Add(environment.project).Key(),
      build_output_);
}

Suite Suite::Narrowed(Selection selection) const {
  Suite narrowed = *this;
  narrowed.named_.selection = std::move(selection);
  return narrowed;
}

std::string Suite::KeyOf(const Selection& selection) const {
  const TestEnvironment& environment = trial_.environment;
  const Limits& limits = environment.policy.limits;
  KeyBuilder key;
  key.Add(kResultsVersion).Add(environment.host_key).Add(environment.root).Add(environment.project);
  key.AddAll(environment.policy.layers)
      .Add(trial_.runner.CommandLine())
      .Add(trial_.runner.Variant())
      .AddAll(trial_.runner_settings);
  key.AddAll(environment.policy.allow_hosts);
  key.Add(fmt::format("{} {} {}", environment.policy.no_exec, environment.policy.copy_workspace,
                      environment.sandbox->get().HasNamespaces()));
  key.Add(fmt::format("{} {} {} {} {} {}", limits.wall.count(),
                      limits.cpu ? limits.cpu->count() : 0, limits.memory, limits.disk.value_or(0),
                      limits.processes, environment.fast));
  // Required tests of a whole suite matter only in that their files are collected.
  std::set<std::string_view> required;
  for (const std::string_view test : selection.required) {
    const bool by_file = selection.only.empty() && trial_.runner.IdsArePaths();
    required.insert(by_file ? test.substr(0, test.find("::")) : test);
  }
  return key.AddAll(selection.only).AddAll(required).AddAll(selection.exact).Key();
}

absl::StatusOr<Results> Suite::Measure(const Run& run) {
  ASSIGN_OR_RETURN(std::vector<Results> results, MeasureAll({run}));
  return std::move(results[0]);
}

absl::StatusOr<std::vector<Results>> Suite::MeasureAll(const std::vector<Run>& runs,
                                                       EarlyRuns* early) {
  const auto is_part = [](const Run& run) {
    return run.selection && !run.selection->exact.empty();
  };
  const auto take_early = [&](const Run& run) -> std::unique_ptr<BackgroundRun> {
    if (early == nullptr || !is_part(run) || run.timeout) return nullptr;
    for (auto& [its, started] : *early) {
      if (AreOnOneTree(its, run) && its.seed == run.seed &&
          std::ranges::includes(its.selection->exact, run.selection->exact)) {
        return std::move(started);
      }
    }
    return nullptr;
  };
  const size_t at_once = is_light_ && std::ranges::all_of(runs, is_part) ? kMostAtOnce : 1;
  std::vector<Results> all;
  while (all.size() < runs.size()) {
    const auto batch =
        std::span(runs).subspan(all.size()).first(std::min(at_once, runs.size() - all.size()));
    const Stopwatch stopwatch;
    std::vector<std::unique_ptr<BackgroundRun>> running;
    for (const Run& run : batch) {
      running.push_back(take_early(run));
      // The first runs on the caller's thread, which is the one to report progress.
      if (running.size() > 1 && !running.back()) running.back() = Start(run);
    }
    std::vector<SuiteRun> executed;
    for (const std::unique_ptr<BackgroundRun>& run : running) {
      ASSIGN_OR_RETURN(
          executed.emplace_back(),
          run ? run->Await() : Execute(WithoutRandomIds(batch[0]), EnvironmentFor(batch[0]), true));
    }
    // So that the stages add up to the time that the verdict took.
    const double share = stopwatch.Seconds() / static_cast<double>(batch.size());
    for (size_t i = 0; i < batch.size(); ++i) {
      AddStage(batch[i], share, &executed[i]);
      all.push_back(Take(batch[i], std::move(executed[i])));
    }
  }
  return all;
}

absl::StatusOr<v1::RunResult> Suite::RunProgram(const Run& run, std::vector<std::string> argv,
                                                const std::string& input) {
  const ChangeSet none;
  const ChangeSet& changes = run.changes != nullptr ? *run.changes : none;
  TestEnvironment environment = EnvironmentFor(run);
  if (environment.rebuild) RETURN_IF_ERROR(environment.rebuild(changes, environment).status());
  Command command = environment.CommandOn(changes, std::move(argv));
  command.input = input;
  if (run.timeout)
    environment.policy.limits.wall = std::min(environment.policy.limits.wall, *run.timeout);
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   environment.sandbox->get().Start(environment.policy, command));
  ASSIGN_OR_RETURN(v1::RunResult result, environment.Await(process));
  AddStage(run, result.seconds(), nullptr);
  return result;
}

absl::StatusOr<std::vector<evidence::ProbedRun>> Suite::MeasureWithProbes(const ProbedRuns& runs) {
  using Probed = absl::StatusOr<evidence::ProbedRun>;
  const auto execute = [&](size_t i, std::stop_token stop) -> Probed {
    const Run run = WithoutRandomIds(runs[i].first);
    TestEnvironment environment = EnvironmentFor(run);
    environment.stop = std::move(stop);
    const ChangeSet none;
    return runs[i].second->Run(environment, trial_.runner,
                               {.changes = run.changes != nullptr ? *run.changes : none,
                                .selection = run.selection.value_or(selection()),
                                .timeout = run.timeout,
                                .build_output = build_output_});
  };
  std::vector<std::unique_ptr<BackgroundTask<Probed>>> beside(runs.size());
  for (size_t i = 1; is_light_ && i < runs.size(); ++i) {
    beside[i] = std::make_unique<BackgroundTask<Probed>>(trial_.environment.stop,
                                                         std::bind_front(execute, i));
  }
  std::vector<evidence::ProbedRun> all;
  for (size_t i = 0; i < runs.size(); ++i) {
    const Stopwatch stopwatch;
    ASSIGN_OR_RETURN(all.emplace_back(),
                     beside[i] ? beside[i]->Await() : execute(i, trial_.environment.stop));
    AddStage(runs[i].first, stopwatch.Seconds(), nullptr);
  }
  return all;
}

Suite::EarlyRuns Suite::StartEarly(const std::vector<Run>& runs) const {
  EarlyRuns early;
  if (!is_light_ || !starts_quickly_ || !trial_.runner.CanSelect()) return early;
  for (const Run& run : runs) early.emplace_back(run, Start(run));
  return early;
}

std::unique_ptr<Suite::BackgroundRun> Suite::Start(const Run& run) const {
  return std::make_unique<BackgroundRun>(
      trial_.environment.stop, [this, its = WithoutRandomIds(run),
                                environment = EnvironmentFor(run)](std::stop_token stop) mutable {
        environment.stop = std::move(stop);
        return Execute(its, environment, false);
      });
}

Suite::Run Suite::WithoutRandomIds(Run run) const {
  const auto is_random = [&](const std::string& id) { return random_ids_.contains(id); };
  if (run.selection && std::ranges::any_of(run.selection->exact, is_random)) run.selection.reset();
  return run;
}

std::string Suite::CacheNameOf(const Run& run) const {
  return fmt::format("results-{}-{}", KeyOf(run.selection.value_or(selection())),
                     static_cast<int>(run.tracing));
}

void Suite::StartAhead(std::vector<ChangeSet> patches) {
  const TestEnvironment& environment = trial_.environment;
  // Runs that reach a host may share a database there.
  if (!environment.fast || environment.rebuild || !environment.policy.allow_hosts.empty() ||
      !trial_.runner.IsSerial()) {
    return;
  }
  std::erase(patches, ChangeSet());
  if (!patches.empty() && environment.cache.Get(CacheNameOf({.selection = DefaultSelection()})))
    patches.erase(patches.begin());
  for (ChangeSet& changes : patches) {
    std::shared_ptr<const void> core = TakeIdleCore();
    if (!core) return;
    RunAhead& ahead = ahead_->emplace_back(RunAhead{KeyOf(selection()), std::move(changes)});
    const Run run{.changes = &ahead.changes, .canary = true};
    ahead.task = std::make_unique<BackgroundRun>(
        environment.stop, [this, run, core = std::move(core),
                           its = EnvironmentFor(run)](std::stop_token stop) mutable {
          const std::shared_ptr<const void> held = std::move(core);
          its.stop = std::move(stop);
          return Execute(run, its, false);
        });
  }
}

std::optional<SuiteRun> Suite::AwaitRunAhead(const Run& run) {
  const auto found = std::ranges::find(*ahead_, *run.changes, &RunAhead::changes);
  if (found == ahead_->end() || found->key != KeyOf(selection())) return std::nullopt;
  absl::StatusOr<SuiteRun> done = found->task->Await();
  ahead_->erase(found);
  // What the sandbox tolerates goes by the base, which had not run.
  if (!done.ok() || EndingEscape(done->run()) != nullptr) return std::nullopt;
  return *std::move(done);
}

absl::StatusOr<Results> Suite::RecallOrMeasure(const Run& run) {
  if (trial_.environment.stop.stop_requested()) return Cancelled();
  const Stopwatch stopwatch;
  const Cache& cache = trial_.environment.cache;
  const std::string name = CacheNameOf(run);
  // A stale trace only makes more tests run.
  const bool traced = run.tracing != Tracing::kNone;
  const bool afresh = distrusts_cache_ && !traced;
  std::optional<SuiteRun> cached = Recall(cache, name);
  std::optional<CacheLock> lock;
  if (!cached && !afresh) {
    ASSIGN_OR_RETURN(CacheLock taken, cache.Lock(name, trial_.environment.stop));
    lock.emplace(std::move(taken));
    cached = Recall(cache, name);
  }
  if (cached && !afresh) {
    recalled_ |= !traced;
    AddStage(run, stopwatch.Seconds(), nullptr);
    return Take(run, *std::move(cached));
  }
  ASSIGN_OR_RETURN(SuiteRun suite_run,
                   traced ? Execute(run, EnvironmentFor(run), true) : ExecuteWatching(run));
  AddStage(run, stopwatch.Seconds(), &suite_run);
  ShortenOutput(suite_run);
  if (IsWorthKeeping(suite_run, cached) && !HasSecretInAnId(suite_run, trial_.secrets)) {
    cache.Put(name, suite_run.SerializeAsString()).IgnoreError();
  }
  return Take(run, std::move(suite_run));
}

absl::StatusOr<Results> Suite::MeasureOnce(const Run& run) {
  const std::string key = KeyBuilder()
                              .Add(KeyOf(selection()))
                              .Add(run.fail_fast_except ? "fail fast" : "")
                              .AddAll(run.fail_fast_except.value_or(std::vector<std::string>()))
                              .Key();
  if (distrusts_cache_) {
    const auto kept = std::ranges::find_if(*kept_runs_, [&](const KeptRun& earlier) {
      return earlier.key == key && earlier.changes == *run.changes;
    });
    return kept != kept_runs_->end() ? Take(run, kept->suite_run) : Measure(run);
  }
  const Stopwatch stopwatch;
  std::optional<SuiteRun> ahead = AwaitRunAhead(run);
  ASSIGN_OR_RETURN(SuiteRun suite_run, ahead ? absl::StatusOr<SuiteRun>(*std::move(ahead))
                                             : Execute(run, EnvironmentFor(run), true));
  AddStage(run, stopwatch.Seconds(), &suite_run);
  // What the sandbox tolerates goes by the base.
  if (recalled_ &&
      std::ranges::count(suite_run.run().violations(), "escape", &v1::Violation::rule) == 0) {
    kept_runs_->push_back({key, *run.changes, suite_run});
  }
  return Take(run, std::move(suite_run));
}

void Suite::DistrustCache() {
  distrusts_cache_ = true;
  recalled_ = false;
  denied_on_base_.clear();
  random_ids_.clear();
}

void Suite::SetRandomIds(const Results& base, const Ids& ids) {
  named_at_random_ = base;
  random_ids_.insert(ids.begin(), ids.end());
}

void Suite::GiveBaseIds(Results& results) const {
  if (!random_ids_.empty()) results.Rename(PairByOrder(named_at_random_, results, random_ids_));
}

Seconds Suite::LeastPatience() const {
  return std::clamp(Seconds(trial_.environment.policy.limits.wall) / 4, Seconds(5), Seconds(15));
}

std::chrono::milliseconds Suite::Patience(const Results& passing, const Ids& ids) const {
  double own = 0;
  double around = passing.run().run().seconds();  // Building, starting and loading.
  for (const auto& [id, result] : passing.tests()) {
    around -= result.seconds();
    if (ids.contains(id)) own += result.seconds();
  }
  const Seconds patience = LeastPatience() + Seconds(10 * own + 3 * std::max(around, 0.0));
  return std::min(trial_.environment.policy.limits.wall,
                  std::chrono::ceil<std::chrono::milliseconds>(patience));
}

bool Suite::IsOfTheBase(const Run& run) const {
  const ChangeSet& undo = trial_.undo_given_tests;
  return run.changes == nullptr || (!undo.empty() && *run.changes == undo);
}

void Suite::AddStage(const Run& run, double seconds, const SuiteRun* executed) {
  v1::Stage& stage = log_->stages.emplace_back();
  stage.set_name(run.stage);
  stage.set_seconds(seconds);
  if (executed == nullptr) return;
  *stage.mutable_run() = executed->run();
  // A rerun may start cold where the run of all the tests did not.
  if (run.canary || log_->isolation.level().empty()) log_->isolation = executed->run().isolation();
}

Results Suite::Take(const Run& run, SuiteRun suite_run) {
  const v1::RunResult& ending = suite_run.run();
  if (run.canary) {
    constexpr double kLightMemoryMib = 1024;
    double around_tests = ending.seconds();
    for (const v1::TestResult& result : suite_run.results()) around_tests -= result.seconds();
    starts_quickly_ = around_tests < 1;
    // Runs that reach a host may share a database there.
    is_light_ =
        trial_.environment.policy.allow_hosts.empty() &&
        ending.peak_memory_mib() < kLightMemoryMib &&
        (kMostAtOnce + 1) * Seconds(ending.seconds()) < trial_.environment.policy.limits.wall;
  }
  if (IsOfTheBase(run)) {
    for (const v1::Violation& violation : ending.violations()) {
      denied_on_base_.emplace(violation.rule(), violation.subject());
    }
  } else {
    if (EndingEscape(ending) != nullptr) {
      std::ranges::copy_if(ending.violations(), std::back_inserter(escapes_),
                           [](const v1::Violation& one) { return one.rule() == "escape"; });
    }
    for (const auto* results : {&suite_run.results(), &suite_run.problems()}) {
      for (const v1::TestResult& result : *results) {
        if (result.failure() == v1::Failure::TIMEOUT && !result.frames().empty()) {
          traced_hang_ = result;
        }
      }
    }
  }
  Results results = ResultsOf(std::move(suite_run));
  GiveBaseIds(results);
  results.Restrict(run.selection.value_or(selection()));
  return results;
}

Results Suite::ResultsOf(SuiteRun suite_run) const {
  return {std::move(suite_run),
          {trial_.environment.root, trial_.environment.project, trial_.runner.IdsArePaths(),
           ToValidUtf8(trial_.runner.CommandLine())}};
}

bool Suite::BaseDidToo(const v1::Violation& violation) const {
  return denied_on_base_.contains({violation.rule(), violation.subject()});
}

const v1::Violation* Suite::NewEscape() const {
  const auto found =
      std::ranges::find_if(escapes_, [&](const v1::Violation& one) { return !BaseDidToo(one); });
  return found != escapes_.end() ? &*found : nullptr;
}

TestEnvironment Suite::EnvironmentFor(const Run& run) const {
  const bool of_the_base = IsOfTheBase(run);
  TestEnvironment environment = of_the_base || trial_.patched_environment == nullptr
                                    ? trial_.environment
                                    : *trial_.patched_environment;
  if (of_the_base) {
    environment.policy.tolerated_escapes = {"*"};
    return environment;
  }
  for (const auto& [rule, subject] : denied_on_base_) {
    if (rule == "escape") environment.policy.tolerated_escapes.push_back(subject);
  }
  return environment;
}

absl::StatusOr<SuiteRun> Suite::Execute(const Run& run, const TestEnvironment& environment,
                                        bool reports_progress, const OnTest& on_test) const {
  if (environment.stop.stop_requested()) return Cancelled();
  const ChangeSet none;
  RunRequest request{.changes = run.changes != nullptr ? *run.changes : none,
                     .selection = run.selection.value_or(selection()),
                     .timeout = run.timeout,
                     .fail_fast_except = run.fail_fast_except,
                     .build_output = build_output_,
                     .keep_build_output = run.keep_build_output,
                     .canary = run.canary,
                     .tracing = run.tracing,
                     .seed = run.seed};
  reports_progress &= trial_.on_progress != nullptr;
  if (reports_progress || on_test) {
    request.on_progress = [&](std::string_view test, size_t done, size_t total) {
      if (on_test) on_test(test);
      if (!reports_progress) return;
      v1::Progress progress;
      progress.set_stage(run.stage);
      progress.set_test(ToValidUtf8(test));
      progress.set_done(static_cast<uint32_t>(done));
      progress.set_total(static_cast<uint32_t>(total));
      trial_.on_progress(progress);
    };
    request.on_progress("", 0, 0);
  }
  ASSIGN_OR_RETURN(SuiteRun suite_run, RunSuite(trial_.runner, environment, request));
  trial_.secrets.MaskOutput(suite_run);
  return suite_run;
}

// A patch that mends a hang need not wait out the base's time limit.
absl::StatusOr<SuiteRun> Suite::ExecuteWatching(const Run& run) const {
  TestEnvironment environment = EnvironmentFor(run);
  if (!trial_.runner.CanSelect() || !environment.policy.allow_hosts.empty()) {
    return Execute(run, environment, true);
  }
  const auto probe = [&](const std::string& test, std::stop_token stop) -> std::optional<Seconds> {
    const Run alone{.changes = &trial_.changes, .selection = Selection{.exact = {test}}};
    // The task keeps an exception from ending the host's process.
    std::optional<Seconds> allowed;
    std::packaged_task<void()>([&] {
      TestEnvironment patched = EnvironmentFor(alone);
      patched.stop = std::move(stop);
      const Results results = ResultsOf(Execute(alone, patched, false).value_or(SuiteRun()));
      if (results.StatusOf(test) != v1::TestStatus::PASSED) return;
      allowed = LeastPatience() + Seconds(10 * results.Find(test)->seconds());
    })();
    return allowed;
  };
  HangWatch watch(LeastPatience(), probe);
  environment.overdue = watch.overdue();
  ASSIGN_OR_RETURN(SuiteRun suite_run, Execute(run, environment, true, [&](std::string_view test) {
                     watch.TestStarted(test);
                   }));
  const auto hung_there = [test = watch.test()](const v1::TestResult& result) {
    return result.id() == test && result.failure() == v1::Failure::TIMEOUT;
  };
  if (!environment.overdue.stop_requested() ||
      std::ranges::any_of(suite_run.results(), hung_there)) {
    return suite_run;
  }
  // That test had ended, and the run was busy with something else.
  return Execute(run, EnvironmentFor(run), true);
}

}  // namespace patchvet

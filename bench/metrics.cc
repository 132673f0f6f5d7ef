// What recording costs a verdict, and how long a report over many runs takes.
#include <chrono>
#include <random>

#include <benchmark/benchmark.h>

#include "base/finding.h"
#include "base/hash.h"
#include "history/recording.h"
#include "patchvet/reports.h"
#include "project.h"

namespace patchvet::environment {
namespace {

using Clock = Recorder::Clock;

double SecondsSince(Clock::time_point started) {
  return std::chrono::duration<double>(Clock::now() - started).count();
}

std::unique_ptr<Engine> NewEngine(const Project& project, bool one_shot) {
  v1::EngineOptions options;
  options.set_home(project.Path("home"));
  options.set_one_shot(one_shot);
  return Engine::Create(options).value();
}

// All that recording adds to a call.
double SecondsToRecord(Engine& engine, const v1::Request& request, const std::string& patch,
                       v1::Verdict verdict) {
  const Call call;
  const Job job = Job::Open(ResourcesOf(engine), request, {}).value();
  const GivenTests tests = ReadGivenTests(job).value();
  const Clock::time_point started = Clock::now();
  Recorder(job, tests, call, v1::RunKind::VERIFY)
      .Record(std::move(verdict), patch, started)
      .IgnoreError();
  return SecondsSince(started);
}

// Two verdicts differ by far more than 2%, so each is made unrecorded, and then recorded as the
// engine would. Totals are compared, since only some writes wait for the disk.
void RecordingAVerdict(benchmark::State& state, bool one_shot) {
  Project project;
  const v1::Request request = project.Request();
  for (int i = 0; i < 3; ++i) project.engine().Verify(request, project.NextFix()).IgnoreError();
  double judging = 0;
  double recording = 0;
  while (state.KeepRunning()) {
    const std::string patch = project.NextFix();
    const Clock::time_point started = Clock::now();
    const v1::Verdict verdict =
        one_shot ? NewEngine(project, true)->Verify(request, patch, {.record = false}).value()
                 : project.engine().Verify(request, patch, {.record = false}).value();
    judging += SecondsSince(started);
    std::unique_ptr<Engine> own = one_shot ? NewEngine(project, true) : nullptr;
    double seconds = SecondsToRecord(own ? *own : project.engine(), request, patch, verdict);
    const Clock::time_point closing = Clock::now();
    own.reset();
    seconds += SecondsSince(closing);
    recording += seconds;
    state.SetIterationTime(seconds);
    const v1::Run run = NewEngine(project, true)->GetRun(verdict.run_id()).value_or(v1::Run());
    if (run.verdict().tests().passed() != 20) return state.SkipWithError("a run is not recorded");
  }
  state.counters["verdict_ms"] = 1000 * judging / static_cast<double>(state.iterations());
  state.counters["percent"] = 100 * recording / judging;
}

v1::Verdict MadeUpVerdict(bool accepted, std::mt19937& random) {
  v1::Verdict verdict;
  verdict.set_outcome(accepted ? v1::Outcome::ACCEPTED : v1::Outcome::REJECTED);
  verdict.set_failure(accepted ? v1::Failure::NONE : v1::Failure::ASSERTION);
  verdict.set_scope(v1::Scope::FULL);
  for (const char* name : {"edit", "gates", "workspace", "base", "tests"}) {
    v1::Stage& stage = *verdict.add_stages();
    stage.set_name(name);
    stage.set_seconds(std::lognormal_distribution(-2.0, 1.0)(random));
  }
  if (accepted) return verdict;
  *verdict.add_findings() =
      MakeFinding({.rule = "test-failed",
                   .failure = v1::Failure::ASSERTION,
                   .message = fmt::format("test_it: Error{}: no such price", random() % 500)});
  return verdict;
}

// A solve of one to three attempts, in 90 days, by 5 models, on 20 repositories, with 10 labels.
v1::Run MadeUpRun(double age, std::mt19937& random) {
  v1::Run run;
  run.set_id(RandomHex(8));
  run.set_time(1.77e9 - age * 90 * 86400);
  run.set_seconds(std::lognormal_distribution(2.0, 1.0)(random));
  run.set_model(fmt::format("model-{}", random() % 5));
  run.set_intent(random() % 2 == 0 ? "bug-fix" : "feature");
  run.add_labels(fmt::format("prompt-{}", random() % 10));
  const auto task = random() % 2000;
  run.set_task_id(fmt::format("task-{}", task));
  run.set_repo(fmt::format("repo-{}", task % 20));
  v1::Solution& solution = *run.mutable_solution();
  solution.set_candidate(1);
  solution.set_attempt(1 + random() % 3);
  solution.set_input_tokens(random() % 9000);
  for (uint32_t i = 1; i <= solution.attempt(); ++i) {
    v1::Attempt& attempt = *solution.add_attempts();
    attempt.set_candidate(1);
    attempt.set_attempt(i);
    *attempt.mutable_verdict() = *solution.mutable_verdict() =
        MadeUpVerdict(i == solution.attempt() && random() % 4 != 0, random);
  }
  return run;
}

// From a new engine to the dashboard's text, with every grouping.
void ReportOver100000Runs(benchmark::State& state) {
  constexpr int kRuns = 100'000;
  Project project;
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  std::vector<v1::Run> runs;
  for (int left = kRuns; left-- > 0;) {
    runs.push_back(MadeUpRun(static_cast<double>(left) / kRuns, random));
    if (left % 1000 == 0) project.engine().AddRuns(std::exchange(runs, {})).IgnoreError();
  }
  while (state.KeepRunning()) {
    const v1::Report report = NewEngine(project, true)->Report(DashboardRequest()).value();
    benchmark::DoNotOptimize(Render(report, "html").value());
    if (report.overall().judged() != kRuns) return state.SkipWithError("runs are missing");
  }
}

BENCHMARK_CAPTURE(RecordingAVerdict, WarmEngine, false)
    ->Iterations(200)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(RecordingAVerdict, AsTheCommandLine, true)
    ->Iterations(40)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(ReportOver100000Runs)->Iterations(5)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace patchvet::environment

#include "runners/collector.h"

#include <algorithm>

#include "base/text.h"
#include "runners/ending.h"
#include "runners/reports/finishing.h"
#include "runners/reports/result_details.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr size_t kLongestReportLine = 64 << 20;
constexpr int kMostResults = 1'000'000;
constexpr int kMostProblems = 5000;
constexpr size_t kMostWorkers = 200'000;
constexpr size_t kMostRunning = 10'000;
// Past this many, messages are short, so that a flood of failures takes little memory.
constexpr size_t kMessagesInFull = 20'000;

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool AnyHas(const SuiteRun& suite, auto field, auto value) {
  return std::ranges::count(suite.results(), value, field) > 0 ||
         std::ranges::count(suite.problems(), value, field) > 0;
}

// The same in each run, whatever values the message shows.
std::string LabelOf(const v1::TestResult& failure) {
  const std::string_view line =
      failure.frames().empty() ? "" : Trim(failure.frames(0).source_line());
  return Abbreviate(fmt::format("({}{}{})", failure.exception(), line.empty() ? "" : " in ", line),
                    200);
}

}  // namespace

std::string UniqueIds::Take(const std::string& id) {
  size_t& uses = uses_[id];
  if (++uses == 1) return id;
  // A test may really be called "a#2".
  for (;; ++uses) {
    std::string numbered = fmt::format("{}#{}", id, uses);
    if (uses_.emplace(numbered, 1).second) return numbered;
  }
}

Collector::Collector(const TestEnvironment& environment, const RunRequest& request)
    : environment_(environment),
      request_(request),
      tree_(environment.base, request.changes),
      places_(tree_, environment.root) {
  if (request.fail_fast_except) {
    tolerated_.insert(request.fail_fast_except->begin(), request.fail_fast_except->end());
  }
}

absl::StatusOr<SandboxedProcess> Collector::Run(const Policy& policy, const Command& command,
                                                const Launch& launch) {
  limits_ = policy.limits;
  ASSIGN_OR_RETURN(
      SandboxedProcess process,
      launch.start ? launch.start() : environment_.sandbox->get().Start(policy, command));
  std::string line;
  size_t total = 0;
  const auto split = [&](std::string_view bytes) {
    total += bytes.size();
    while (!bytes.empty() && total <= launch.most_bytes && !failed_fast()) {
      const size_t end = bytes.find('\n');
      line += bytes.substr(0, std::min(end, kLongestReportLine - line.size()));
      if (end == std::string_view::npos) return;
      bytes.remove_prefix(end + 1);
      launch.on_line(line);
      line.clear();
    }
  };
  ASSIGN_OR_RETURN(*suite_.mutable_run(), environment_.Await(process, split, enough_.get_token()));
  return process;
}

v1::TestResult* Collector::Find(std::string_view id) {
  const auto found = index_.find(id);
  return found == index_.end() ? nullptr : suite_.mutable_results(found->second);
}

bool Collector::AnyFailed() const {
  return AnyHas(suite_, &v1::TestResult::status, TestStatus::FAILED);
}

bool Collector::IsAtWork() const {
  return std::ranges::any_of(workers_, [](const auto& named) { return named.second.IsAtWork(); });
}

std::vector<int> Collector::PartsOf(const std::string& id) const {
  std::vector<int> parts;
  for (const char* joint : {"::", "[", "(", "{"}) {
    const std::string start = id + joint;
    for (auto next = index_.lower_bound(start);
         next != index_.end() && next->first.starts_with(start); ++next) {
      parts.push_back(next->second);
    }
  }
  return parts;
}

void Collector::List(const std::string& id) {
  if (suite_.results_size() == kMostResults || !index_.emplace(id, suite_.results_size()).second) {
    return;
  }
  v1::TestResult& result = *suite_.add_results();
  result.set_id(id);
  result.set_status(TestStatus::NOT_RUN);
}

void Collector::Expect(const std::string& id) {
  if (PartsOf(id).empty()) List(ToValidUtf8(id));
}

Collector::Worker& Collector::Advance(const std::string& worker) {
  const bool has_room = workers_.size() < kMostWorkers || workers_.contains(worker);
  Worker& found = workers_[has_room ? worker : ""];
  found.since = Clock::now();
  found.cause.reset();
  found.stack.Clear();
  return found;
}

void Collector::Enter(const std::string& worker, std::string place) {
  Worker& entering = Advance(worker);
  entering.open = true;
  entering.place = std::move(place);
}

void Collector::NoteProgress(const std::string& worker) {
  const bool is_new = !workers_.contains(worker);
  Advance(worker).open |= is_new;
}

void Collector::Close(const std::string& worker) { Advance(worker) = {}; }

void Collector::Start(const std::string& id, const std::string& worker, size_t total) {
  std::vector<Running>& running = Advance(worker).running;
  std::erase_if(running, [&](const Running& test) { return test.id == id; });
  if (running.size() < kMostRunning) running.push_back({id, Clock::now()});
  const v1::TestResult* known = Find(id);
  if (known == nullptr || known->status() == TestStatus::NOT_RUN) Announce(id, total);
}

void Collector::Announce(std::string_view id, size_t total) const {
  if (request_.on_progress) {
    request_.on_progress(id, done_, std::max({total, index_.size(), done_ + 1}));
  }
}

void Collector::Record(v1::TestResult result, const std::string& worker) {
  std::vector<Running>& running = Advance(worker).running;
  if (const auto test = std::ranges::find(running, result.id(), &Running::id);
      test != running.end()) {
    if (result.seconds() == 0) result.set_seconds(SecondsSince(test->since));
    running.erase(test);
  }
  const bool failed = result.status() == TestStatus::FAILED;
  if (!failed) result.set_failure(Failure::NONE);
  if (!result.message().empty() && ++messages_ > kMessagesInFull) {
    result.set_message(Abbreviate(result.message(), 200));
    result.clear_frames();
    result.clear_failed_subtests();
  }
  const bool is_under_way = !suite_.has_run();
  if (failed && kills_ && is_under_way && request_.fail_fast_except &&
      !tolerated_.contains(result.id())) {
    enough_.request_stop();
  }
  List(result.id());
  v1::TestResult* known = Find(result.id());
  if (known == nullptr || known->status() == TestStatus::FAILED ||
      (known->status() == TestStatus::PASSED && result.status() == TestStatus::SKIPPED)) {
    return;
  }
  if (known->status() == TestStatus::NOT_RUN) ++done_;
  if (result.status() == TestStatus::NOT_RUN) --done_;
  *known = std::move(result);
}

void Collector::AddFurtherFailure(const v1::TestResult& failure) {
  v1::TestResult* known = Find(failure.id());
  const std::string label = LabelOf(failure);
  if (known == nullptr || label == LabelOf(*known) ||
      std::cmp_greater_equal(known->failed_subtests_size(), kMostFailedChecks) ||
      std::ranges::count(known->failed_subtests(), label) > 0) {
    return;
  }
  // Not by its place, since a test that gets further is no worse.
  if (known->failed_subtests().empty()) known->add_failed_subtests("(its first failure)");
  known->add_failed_subtests(label);
  known->mutable_message()->append(
      fmt::format("\nand then {}: {}", label, Abbreviate(failure.message(), 400)));
}

void Collector::AddProblem(std::string id, v1::TestResult problem) {
  problem.set_id(std::move(id));
  const auto is_the_same = [&](const v1::TestResult& known) {
    return known.id() == problem.id() && known.failure() == problem.failure() &&
           known.message() == problem.message();
  };
  if (suite_.problems_size() < kMostProblems &&
      std::ranges::none_of(suite_.problems(), is_the_same)) {
    *suite_.add_problems() = std::move(problem);
  }
}

void Collector::AddUnhandled(v1::TestResult error) {
  if (suite_.unhandled_size() < kMostProblems &&
      unhandled_.insert(error.SerializeAsString()).second) {
    *suite_.add_unhandled() = std::move(error);
  }
}

void Collector::RecordCanary(TestStatus::Value status) {
  constexpr TestStatus::Value kWorstFirst[] = {TestStatus::PASSED, TestStatus::NOT_RUN,
                                               TestStatus::FAILED};
  if (std::ranges::find(kWorstFirst, status) < std::ranges::find(kWorstFirst, suite_.canary())) {
    suite_.set_canary(status);
  }
}

void Collector::SumUpExactIds() {
  for (const std::string& id : request_.selection.exact) {
    if (index_.contains(id)) continue;
    for (const int part : PartsOf(id)) {
      v1::TestResult result = suite_.results(part);
      result.set_id(id);
      const bool is_open = result.status() == TestStatus::NOT_RUN;
      Record(std::move(result));
      if (is_open) break;
    }
  }
}

std::vector<Collector::Worker*> Collector::AtWork(std::string_view group) {
  std::vector<Worker*> workers;
  for (auto next = workers_.lower_bound(group);
       next != workers_.end() && next->first.starts_with(group); ++next) {
    const bool is_in =
        group.empty() || next->first.size() == group.size() || next->first[group.size()] == '.';
    if (is_in && next->second.IsAtWork()) workers.push_back(&next->second);
  }
  return workers;
}

void Collector::SetCause(std::string_view group, const v1::TestResult& cause) {
  for (Worker* worker : AtWork(group)) worker->cause = cause;
}

void Collector::SetStack(std::string_view group, const v1::TestResult& stack) {
  for (Worker* worker : AtWork(group)) worker->stack = stack;
}

// A runner's main process only waits for its workers. A limit ends all of those at once, and is the
// fault of the one that has been stuck for longest, and of any that was stuck for most of the run.
std::vector<Collector::Worker*> Collector::AtFault(std::string_view group, bool by_a_limit) {
  std::vector<Worker*> workers = AtWork(group);
  const auto waits = [](const Worker* one) { return one->place.empty() && one->running.empty(); };
  if (std::ranges::all_of(workers, waits)) {
    workers.resize(std::min<size_t>(workers.size(), 1));
    return workers;
  }
  std::erase_if(workers, waits);
  const Clock::time_point earliest = std::ranges::min(workers, {}, &Worker::since)->since;
  std::erase_if(workers, [&](const Worker* one) {
    return by_a_limit && one->since != earliest && SecondsSince(one->since) < run().seconds() / 2;
  });
  return workers;
}

bool Collector::Blame(const v1::TestResult& death, std::string_view group) {
  const std::vector<Worker*> workers = AtFault(group, /*by_a_limit=*/false);
  for (Worker* worker : workers) BlameWorker(*worker, death);
  for (Worker* worker : AtWork(group)) *worker = {};
  return !workers.empty();
}

void Collector::BlameWorker(Worker& worker, v1::TestResult death) {
  if (death.frames().empty()) *death.mutable_frames() = worker.stack.frames();
  const Worker dead = std::exchange(worker, {});
  const auto fail = [&](const std::string& id, Clock::time_point since) {
    death.set_id(id);
    death.set_seconds(SecondsSince(since));
    Record(death);
    // That is worse than any failure which the test has had so far.
    if (v1::TestResult* known = Find(death.id()); known != nullptr) *known = death;
  };
  // The last to start, and those that it is a subtest of.
  for (const Running& test : dead.running) {
    if (PatternCovers(test.id, dead.running.back().id)) fail(test.id, test.since);
  }
  if (!dead.running.empty()) return;

  // It was loading, or in a hook, which would be the end of these tests again.
  if (!dead.place.empty()) {
    death.mutable_message()->insert(0, fmt::format("in {}, outside any test: ", dead.place));
    for (const v1::TestResult& result : suite_.results()) {
      const bool is_left = result.status() == TestStatus::NOT_RUN;
      if (is_left && PatternCovers(dead.place, result.id())) fail(result.id(), dead.since);
    }
  }
  // Until the tests are listed, it stands for them all.
  const std::string id = suite_.listed() || !index_.empty() ? dead.place : "";
  if (std::ranges::count(suite_.problems(), id, &v1::TestResult::id) == 0) {
    AddProblem(id, std::move(death));
  }
}

v1::TestResult Collector::CauseOfDeath(const Worker& worker,
                                       const std::optional<v1::TestResult>& forced) {
  // The runner gave up by itself, as it does over its settings, and has printed why.
  const bool at_start =
      workers_.size() == 1 && worker.place.empty() && worker.running.empty() && index_.empty();
  if (worker.cause && (!forced || worker.cause->failure() != Failure::EXCEPTION)) {
    const v1::TestResult& cause = *worker.cause;
    if (!cause.frames().empty() || !worker.running.empty()) return cause;
    const bool of_the_host = at_start && cause.failure() == Failure::CRASH;
    return FailureWithOutput(of_the_host ? Failure::ENVIRONMENT : cause.failure(), cause.message(),
                             run());
  }
  if (forced) return *forced;
  const v1::TestResult exit = EarlyExit(run().exit_code());
  const bool gave_up = at_start && exit.failure() == Failure::CRASH && run().exit_code() < 128;
  return FailureWithOutput(gave_up ? Failure::EXCEPTION : exit.failure(), exit.message(), run());
}

std::optional<v1::TestResult> Collector::UnreportedFailure(const Ending& ending) const {
  const int code = run().exit_code();
  if (code == 0 && !ending.started) {
    return FailureWithOutput(Failure::TAMPERING,
                             "the command exited with 0 before it had started the tests", run());
  }
  if (code == 0 || code == ending.no_tests_code || AnyFailed()) return std::nullopt;
  return FailureWithOutput(NeverStarted(run())              ? Failure::ENVIRONMENT
                           : !suite_.build_errors().empty() ? Failure::BUILD
                                                            : Failure::EXCEPTION,
                           fmt::format("the command exited with {} although no test failed", code),
                           run());
}

SuiteRun Collector::Finish(const Ending& ending) && {
  HideCanaryTest(ending.canary, *suite_.mutable_run());
  if (failed_fast()) return std::move(suite_);
  const std::optional<v1::TestResult> forced = ForcedEnding(run(), limits_);
  const std::vector<Worker*> workers = AtFault("", forced.has_value());
  for (Worker* worker : workers) BlameWorker(*worker, CauseOfDeath(*worker, forced));
  if (std::optional<v1::TestResult> failure = forced ? forced : UnreportedFailure(ending)) {
    const bool is_shown = AnyHas(suite_, &v1::TestResult::failure, failure->failure());
    if (workers.empty() && !is_shown) AddProblem("", *std::move(failure));
  }
  return std::move(suite_);
}

}  // namespace patchvet

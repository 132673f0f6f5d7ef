#include "solve/solving.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include <absl/cleanup/cleanup.h>

#include "base/background.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "history/recording.h"
#include "job/calls.h"
#include "solve/agent_generator.h"
#include "solve/outline.h"
#include "solve/solve.h"
#include "solve/solve_plan.h"
#include "verify/cache_damage.h"
#include "verify/conclude.h"
#include "verify/review_policy.h"
#include "verify/vetting.h"

namespace patchvet {
namespace {

using solve::Hearing;

// Takes out of `request` the names that fit no test but a hidden one, which a run of the base
// tells.
absl::Status LeaveOutHiddenNames(const Job& job, const GivenTests& tests, v1::Request& request) {
  const std::string hidden_file = RealPath(request.hidden_tests()).value_or("");
  if (IsWithin(hidden_file, job.place().root) &&
      job.base->Mode(RelativePath(hidden_file, job.place().root))) {
    return InvalidArgument("{} is a file of the project, where a model would see it",
                           request.hidden_tests());
  }
  request.clear_hidden_tests();
  request.clear_hidden_tests_text();
  if (request.require().empty() && request.select().empty() && request.may_change().empty())
    return absl::OkStatus();
  v1::Request whole = request;
  for (auto* names : {whole.mutable_require(), whole.mutable_select(), whole.mutable_may_change()})
    names->Clear();
  ASSIGN_OR_RETURN(const Job on_the_base, job.With(whole, job.stop));
  ASSIGN_OR_RETURN(const v1::Verdict base,
                   VetChanges(on_the_base, tests.Shown(), solve::InertChange(job.place().folder),
                              Depth::kTestsUngated, nullptr));

  absl::Status unknown;
  const auto is_hidden = [&](const std::string& name) {
    const auto fits = [&](const v1::TestResult& result) {
      return PatternCovers(name, result.id()) || solve::IdNames(result.id(), name) ||
             name.ends_with("/" + result.id());
    };
    if (tests.Shown().base->Mode(NormalPath(JoinPath(job.place().folder, name))) ||
        std::ranges::any_of(base.tests().results(), fits))
      return false;
    const std::string last = name.substr(0, name.find('['))
                                 .substr(name.substr(0, name.find('[')).find_last_of(":.#/ ") + 1);
    const auto may_bring_it = [&](const FileChange& change) {
      return Contains(name, "[") || Contains(change.path, last) ||
             (change.after && Contains(change.after->content, last));
    };
    if (!base.tests().results().empty() && std::ranges::none_of(tests.changes, may_bring_it))
      unknown =
          InvalidArgument("the test `{}` does not exist, with or without the hidden tests", name);
    return true;
  };
  for (auto* names :
       {request.mutable_require(), request.mutable_select(), request.mutable_may_change()}) {
    names->erase(std::remove_if(names->begin(), names->end(), is_hidden), names->end());
  }
  return unknown;
}

// A lock for several holders. GCC 12's std::counting_semaphore can lose a wake-up.
class Turns {
 public:
  explicit Turns(size_t count) : free_(count) {}

  void lock() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return free_ > 0; });
    --free_;
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    ++free_;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t free_;
};

class EngineReferee final : public solve::Referee {
 public:
  // `time_is_up` stops every hearing but the final one.
  EngineReferee(const Job& job, const GivenTests& tests, v1::Request shown_request,
                std::stop_token time_is_up)
      : job_(job),
        tests_(tests),
        time_is_up_(std::move(time_is_up)),
        shown_request_(std::move(shown_request)),
        required_(shown_request_.require().begin(), shown_request_.require().end()),
        turns_(job.resources.jobs()) {}

  const FileTree& shown_tree() const override { return *tests_.Shown().base; }
  const FileTree& base() const override { return *job_.base; }
  const std::string& project() const override { return job_.place().folder; }
  const std::vector<std::string>& required() const override { return required_; }
  bool has_hidden_tests() const override { return tests_.without_hidden != nullptr; }

  absl::StatusOr<ReadEdit> Read(std::string_view reply) const override {
    return ReadPatch(job_, tests_.Shown(), reply);
  }

  absl::StatusOr<v1::Verdict> Judge(const ChangeSet& changes,
                                    const Hearing& hearing) const override {
    const std::lock_guard turn(turns_);
    v1::Request request = hearing.kind == Hearing::Kind::kFinal ? job_.request : shown_request_;
    request.set_intent(hearing.intent);
    if (hearing.run_all || hearing.kind == Hearing::Kind::kTestsOnly) {
      request.clear_fail_fast();
      request.clear_affected();
    }
    if (hearing.kind == Hearing::Kind::kTestsOnly) {
      if (hearing.select != required_) request.clear_require();
      request.clear_select();
    } else if (request.select().empty() || hearing.select.empty()) {
      return Hear(request, changes, hearing);
    }
    request.mutable_select()->Add(hearing.select.begin(), hearing.select.end());
    absl::StatusOr<v1::Verdict> verdict = Hear(request, changes, hearing);
    if (!absl::IsInvalidArgument(verdict.status())) return verdict;
    request.clear_select();  // Not every runner can select, nor tell which file has which tests.
    return Hear(request, changes, hearing);
  }

  v1::Verdict Dismiss(const std::vector<v1::Finding>& findings,
                      const absl::Status& trouble) const override {
    v1::Verdict verdict;
    verdict.mutable_findings()->Add(findings.begin(), findings.end());
    return *Conclude(std::move(verdict), project(), trouble);
  }

 private:
  absl::StatusOr<v1::Verdict> Hear(const v1::Request& request, const ChangeSet& changes,
                                   const Hearing& hearing) const {
    const bool final = hearing.kind == Hearing::Kind::kFinal;
    ASSIGN_OR_RETURN(const Job job, job_.With(request, final ? job_.stop : time_is_up_));
    const Depth depth = hearing.kind == Hearing::Kind::kGates       ? Depth::kStatic
                        : hearing.kind == Hearing::Kind::kTestsOnly ? Depth::kTestsUngated
                                                                    : Depth::kTests;
    return JudgeOnWholeCache(job, [&](const Job& on) {
      return VetChanges(on, final ? tests_ : tests_.Shown(), changes, depth, hearing.on_progress);
    });
  }

  const Job& job_;
  const GivenTests& tests_;
  const std::stop_token time_is_up_;
  v1::Request shown_request_;
  std::vector<std::string> required_;
  mutable Turns turns_;
};

}  // namespace

absl::StatusOr<v1::Solution> SolveTask(Resources& resources, const v1::Request& request,
                                       Generator* generator, const Call& call) {
  RETURN_IF_ERROR(Refuse(request, "solve", {"command", "stdin", "dry_run", "edits"}));
  ASSIGN_OR_RETURN(const Job job, Job::Open(resources, request, call.stop));
  return SolveJob(job, generator, call);
}

absl::StatusOr<v1::Solution> SolveJob(const Job& job, Generator* generator, const Call& call) {
  const auto started = Recorder::Clock::now();
  Resources& resources = job.resources;
  const v1::Request& request = job.request;
  ASSIGN_OR_RETURN(SolvePlan plan, ReadSolvePlan(job, generator != nullptr));
  RETURN_IF_ERROR(
      ReviewPolicy::Read(request, job.settings.file, resources.gates().HasCallersGates()).status());
  ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(job));
  Recorder recorder(job, tests, call, v1::RunKind::SOLVE);
  v1::Request shown_request = request;
  if (tests.without_hidden) RETURN_IF_ERROR(LeaveOutHiddenNames(job, tests, shown_request));

  std::stop_source time_is_up;
  const std::stop_callback pass_on(call.stop, [&] { time_is_up.request_stop(); });
  std::jthread timer;
  if (plan.time_budget) {
    timer = StartQuietThread([&time_is_up, budget = *plan.time_budget] {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(lock, time_is_up.get_token(), budget,
                                             [] { return false; });
      time_is_up.request_stop();
    });
  }
  const absl::Cleanup end_timer = [&] { time_is_up.request_stop(); };

  const EngineReferee referee(job, tests, std::move(shown_request), time_is_up.get_token());
  const std::shared_ptr<Generator> own =
      plan.agent_command.empty()
          ? plan.generator
          : MakeAgentGenerator(plan.agent_command, referee, resources.cache());
  absl::StatusOr<v1::Solution> solution =
      solve::Solve(plan.plan, referee, generator != nullptr ? *generator : *own, call.on_progress,
                   time_is_up.get_token());
  return call.stop.stop_requested() ? Cancelled() : recorder.Record(std::move(solution), started);
}

}  // namespace patchvet

#include "solve/solve.h"

#include <algorithm>
#include <tuple>

#include "base/background_task.h"
#include "base/hash.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/wait.h"
#include "history/recording.h"
#include "job/parallel.h"
#include "patchvet/feedback.h"
#include "solve/agent_generator.h"
#include "solve/candidate.h"
#include "solve/consensus.h"
#include "verify/review_policy.h"

namespace patchvet::solve {
namespace {

using v1::Failure;
using v1::Outcome;

constexpr uint32_t kMostAtOnce = 16;

// How far an attempt got, the worst first.
enum Standing {
  kNoEdit,
  kFailsGates,
  kFailsTests,
  kSuspect,
  kInconclusive,
  kDisputed,
  kForReview,
  kAccepted
};

std::string Describe(const absl::Status& error) {
  return absl::IsCancelled(error) ? "the time budget is spent" : std::string(Message(error));
}

class Solver {
 public:
  Solver(const Plan& plan, const Verifier& verifier, Generator& generator, const Call& call)
      : plan_(plan), verifier_(verifier), call_(call), model_(generator, plan, call.stop) {}

  absl::StatusOr<v1::Solution> Run() && {
    const Stopwatch stopwatch;
    absl::Status trouble = RunCandidates();
    if (absl::IsInvalidArgument(trouble)) return trouble;
    if (!trouble.ok()) endings_.push_back(Describe(trouble));
    RETURN_IF_ERROR(Choose());
    solution_.set_outcome(solution_.verdict().outcome());
    solution_.set_run_id(RandomHex(8));
    solution_.set_intent(plan_.intent);
    *solution_.mutable_tests() = tests_.report;
    model_.AddTotals(solution_);
    solution_.set_summary(ToValidUtf8(Summary()));
    solution_.set_seconds(stopwatch.Seconds());
    return std::move(solution_);
  }

 private:
  // Before anything is paid for: do the required tests exist, do they run, and what do they say?
  absl::StatusOr<std::string> TryTheBase() const {
    if (verifier_.required().empty() || plan_.intent == "tests") return "";
    ASSIGN_OR_RETURN(const Verification base,
                     verifier_.RunTests({}, verifier_.required(), call_.on_progress));
    const v1::Verdict& verdict = base.verdict;
    const auto fault =
        std::ranges::find(verdict.findings(), Failure::ENVIRONMENT, &v1::Finding::failure);
    if (verdict.outcome() == Outcome::INCONCLUSIVE && fault != verdict.findings().end())
      return Unavailable("{}", fault->message());
    return verdict.outcome() == Outcome::REJECTED ? ComposeDetails(verdict) : "";
  }

  absl::Status RunCandidates() {
    ASSIGN_OR_RETURN(std::string how_they_fail, TryTheBase());
    Announce(call_, "prompt");
    const Prompts prompts({plan_, verifier_.required(), std::move(how_they_fail),
                           verifier_.shown_tree(), verifier_.project()},
                          call_.stop);
    if (plan_.generate_tests ||
        (verifier_.required().empty() && (plan_.NeedsProof() || plan_.intent == "refactor"))) {
      Announce(call_, "generate tests");
      RETURN_IF_ERROR(GenerateTests(plan_, prompts, verifier_, model_, call_.on_progress, tests_));
    }
    // Where hidden tests may be the proof, only the run with them can ask for one.
    const std::string intent =
        plan_.NeedsProof() && verifier_.has_hidden_tests() ? "" : plan_.intent;
    VerdictCache verdicts(verifier_);
    const SolveContext context{plan_,  prompts,  verifier_, tests_,
                               model_, verdicts, intent,    call_.on_progress};
    candidates_.resize(plan_.candidates);
    std::stop_source never;  // One candidate's error does not end the others.
    RETURN_IF_ERROR(ForEachInParallel(plan_.candidates, kMostAtOnce, never, [&](size_t i) {
      try {
        candidates_[i] = RunCandidate(context, static_cast<uint32_t>(i) + 1);
      } catch (const std::exception& error) {
        candidates_[i].error = Unavailable("{}", error.what());
      }
      return absl::OkStatus();
    }));
    for (const Candidate& candidate : candidates_) {
      if (absl::IsInvalidArgument(candidate.error) &&
          std::ranges::all_of(candidates_,
                              [](const Candidate& each) { return each.tries.empty(); }))
        return candidate.error;
      const std::string ending =
          candidate.error.ok() ? candidate.ending : Describe(candidate.error);
      if (!ending.empty() && std::ranges::count(endings_, ending) == 0) endings_.push_back(ending);
      for (const Candidate::Try& one : candidate.tries) *solution_.add_attempts() = one.attempt;
    }
    return absl::OkStatus();
  }

  Standing StandingOf(const Candidate::Try& one) const {
    const v1::Verdict& verdict = one.attempt.verdict();
    switch (verdict.outcome()) {
      case Outcome::ACCEPTED:
        return kAccepted;
      case Outcome::NEEDS_REVIEW:
        return verdict.failure() == Failure::TAMPERING ? kSuspect : kForReview;
      case Outcome::INCONCLUSIVE:
        return one.attempt.remedy().empty() || one.attempt.remedy() == Router::kStop ? kInconclusive
                                                                                     : kFailsGates;
      default:
        return one.changes.empty()                    ? kNoEdit
               : verdict.scope() == v1::Scope::STATIC ? kFailsGates
               : tests_.AloneReject(verdict)          ? kDisputed
                                                      : kFailsTests;
    }
  }

  // Each candidate stands with its best attempt.
  std::vector<const Candidate::Try*> Finalists() const {
    std::vector<const Candidate::Try*> finalists;
    for (const Candidate& candidate : candidates_) {
      const auto best =
          std::ranges::max_element(candidate.tries, {}, [&](const Candidate::Try& one) {
            return std::tuple(StandingOf(one), -one.attempt.verdict().tests().blocking_size(),
                              one.attempt.attempt());
          });
      if (best != candidate.tries.end()) finalists.push_back(&*best);
    }
    return finalists;
  }

  absl::Status Choose() {
    const std::vector<const Candidate::Try*> finalists = Finalists();
    if (finalists.empty()) {
      *solution_.mutable_verdict() = verifier_.Dismiss({}, Unavailable("{}", Join(endings_, "; ")));
      return absl::OkStatus();
    }
    std::vector<Ballot> ballots;
    ballots.reserve(finalists.size());
    for (const Candidate::Try* one : finalists) {
      const auto& results = one->attempt.verdict().strength().results();
      ballots.push_back({StandingOf(*one),
                         PatchKey(one->changes),
                         tests_.PassedIn(one->attempt.verdict()),
                         {results.begin(), results.end()}});
    }
    const std::vector<std::vector<size_t>> groups = Tally(ballots);
    for (const std::vector<size_t>& members : groups) {
      v1::Group& group = *solution_.add_groups();
      for (const size_t i : members) group.add_candidates(finalists[i]->attempt.candidate());
      group.set_outcome(ballots[members[0]].standing == kDisputed
                            ? Outcome::NEEDS_REVIEW
                            : finalists[members[0]]->attempt.verdict().outcome());
      group.set_tests_passed(static_cast<uint32_t>(ballots[members[0]].passed.size()));
    }
    const Candidate::Try& chosen = *finalists[groups[0][0]];
    solution_.set_agreement(static_cast<double>(groups[0].size()) / plan_.candidates);
    solution_.set_candidate(chosen.attempt.candidate());
    solution_.set_attempt(chosen.attempt.attempt());
    v1::Verdict& verdict = *solution_.mutable_verdict() = chosen.attempt.verdict();
    if (verifier_.has_hidden_tests() && StandingOf(chosen) >= kSuspect) {
      const VerifyOptions options{.intent = plan_.intent,
                                  .select = tests_.files_with_tests,
                                  .run_all = !tests_.changes.empty(),
                                  .with_hidden_tests = true,
                                  .on_progress = call_.on_progress};
      ASSIGN_OR_RETURN(Verification with_hidden, verifier_.Verify(chosen.changes, options));
      verdict = std::move(with_hidden.verdict);
    }
    // A hidden test may have the name of a generated one, so the run without them counts.
    const std::string failing = Join(chosen.attempt.verdict().tests().blocking(), ", ");
    if (StandingOf(chosen) == kDisputed && tests_.AloneReject(verdict) &&
        Join(verdict.tests().blocking(), ", ") == failing) {
      SendToReview("Only generated tests fail, and they may be wrong themselves: " + failing,
                   verdict);
    } else if (verdict.outcome() == Outcome::REJECTED && StandingOf(chosen) >= kSuspect) {
      endings_ = {"the chosen patch failed once the hidden tests were added"};
    }
    return absl::OkStatus();
  }

  std::string Summary() const {
    const v1::Verdict& verdict = solution_.verdict();
    if (solution_.attempts().empty())
      return fmt::format("No patch was judged: {}.", Join(endings_, "; "));
    std::string text = fmt::format(
        "Attempt {}{}", solution_.attempt(),
        plan_.candidates > 1 ? fmt::format(" of candidate {}", solution_.candidate()) : "");
    const Outcome::Value outcome = verdict.outcome();
    text += outcome == Outcome::ACCEPTED       ? " was accepted."
            : outcome == Outcome::NEEDS_REVIEW ? " needs review."
            : outcome == Outcome::INCONCLUSIVE
                ? " could not be judged, through no fault of the model."
                : fmt::format(" came closest, and was rejected for {}.",
                              Failure::Value_Name(verdict.failure()));
    if (plan_.candidates > 1)
      text += fmt::format(" {} of {} candidates agree with it.",
                          solution_.groups(0).candidates_size(), plan_.candidates);
    if (!tests_.report.replies().empty())
      text += fmt::format(" Generated tests kept: {}; dropped: {}.", tests_.report.kept_size(),
                          tests_.report.dropped_size());
    if (verdict.outcome() != Outcome::ACCEPTED && !endings_.empty())
      text += fmt::format(" It ended because {}.", Join(endings_, "; "));
    return text;
  }

  const Plan& plan_;
  const Verifier& verifier_;
  const Call& call_;
  ModelClient model_;
  FrozenTests tests_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> endings_;
  v1::Solution solution_;
};

}  // namespace

absl::StatusOr<v1::Solution> SolveRequest(Resources& resources, const v1::Request& request,
                                          Generator* generator, const Call& call) {
  RETURN_IF_ERROR(CheckFields(request, v1::JobKind::SOLVE));
  ASSIGN_OR_RETURN(Job job, Job::Open(resources, request, call.stop));
  job.gates.Add(call.gates);
  return Solve(job, generator, call);
}

absl::StatusOr<v1::Solution> Solve(const Job& job, Generator* generator, const Call& call) {
  ASSIGN_OR_RETURN(Plan plan, Plan::Read(job, generator != nullptr));
  RETURN_IF_ERROR(ReviewPolicy::Read(job).status());
  ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(job));
  Recorder recorder(job, tests, call, v1::RunKind::SOLVE);
  ASSIGN_OR_RETURN(v1::Request shown_request, WithoutHiddenTests(job, tests));
  shown_request.set_candidates(plan.candidates);

  // It ends the asking and judging of attempts, and the best so far is returned.
  LinkedStop time_is_up(call.stop);
  const std::stop_token stop = time_is_up.get_token();
  std::optional<BackgroundTask<void>> timer;
  if (plan.time_budget) {
    timer.emplace(stop, [&, budget = *plan.time_budget](const std::stop_token& solved) {
      if (SleepFor(budget, solved)) time_is_up.request_stop();
    });
  }
  const OnProgress one_at_a_time = [&](const v1::Progress& progress) {
    const std::lock_guard lock(recorder.callback_mutex());
    if (call.on_progress) call.on_progress(progress);
  };
  const Verifier verifier(job, tests, std::move(shown_request), stop);
  if (!plan.agent_command.empty())
    plan.generator = MakeAgentGenerator(plan.agent_command, verifier, job.resources.cache());
  if (generator == nullptr) generator = plan.generator.get();
  absl::StatusOr<v1::Solution> solution =
      Solver(plan, verifier, *generator, {stop, one_at_a_time}).Run();
  return call.stop.stop_requested() ? Cancelled()
                                    : recorder.Record(std::move(solution), job.opened);
}

}  // namespace patchvet::solve

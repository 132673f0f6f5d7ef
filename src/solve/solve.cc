#include "solve/solve.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <tuple>

#include "base/background.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "solve/candidate.h"
#include "solve/consensus.h"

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
  Solver(const Plan& plan, const Referee& referee, Generator& generator,
         const OnProgress& on_progress, const std::stop_token& stop)
      : plan_(plan),
        referee_(referee),
        on_progress_(on_progress),
        stop_(stop),
        desk_(generator, plan.token_budget, plan.cost_budget, stop) {}

  absl::StatusOr<v1::Solution> Run() && {
    const auto started = std::chrono::steady_clock::now();
    absl::Status trouble = Compete();
    if (absl::IsInvalidArgument(trouble)) return trouble;
    if (!trouble.ok()) endings_.push_back(Describe(trouble));
    RETURN_IF_ERROR(Choose());
    solution_.set_outcome(solution_.verdict().outcome());
    solution_.set_run_id(RandomHex(8));
    solution_.set_intent(plan_.intent);
    *solution_.mutable_tests() = tests_.report;
    desk_.AddTotals(solution_);
    solution_.set_summary(ToValidUtf8(Summary()));
    solution_.set_seconds(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
    return std::move(solution_);
  }

 private:
  void Announce(const char* stage) const {
    v1::Progress progress;
    progress.set_stage(stage);
    on_progress_(progress);
  }

  // Before anything is paid for: do the required tests exist, do they run, and what do they say?
  absl::StatusOr<std::string> TryTheBase() const {
    if (referee_.required().empty() || plan_.intent == "tests") return "";
    const ChangeSet inert = InertChange(referee_.project());
    ASSIGN_OR_RETURN(const v1::Verdict verdict,
                     referee_.Judge(inert, {.kind = Hearing::Kind::kTestsOnly,
                                            .select = referee_.required(),
                                            .on_progress = on_progress_}));
    const auto fault =
        std::ranges::find(verdict.findings(), Failure::ENVIRONMENT, &v1::Finding::failure);
    if (verdict.outcome() == Outcome::INCONCLUSIVE && fault != verdict.findings().end())
      return Unavailable("{}", fault->message());
    const size_t headline_end = verdict.feedback().find("\n\n");
    return verdict.outcome() == Outcome::REJECTED && headline_end != std::string::npos
               ? verdict.feedback().substr(headline_end + 2)
               : "";
  }

  absl::Status Compete() {
    ASSIGN_OR_RETURN(std::string how_they_fail, TryTheBase());
    Announce("prompt");
    const Prompts prompts({plan_.task, plan_.intent, referee_.required(), std::move(how_they_fail),
                           referee_.shown_tree(), referee_.project()},
                          plan_.templates, stop_);
    if (plan_.generate_tests ||
        (referee_.required().empty() && (plan_.NeedsProof() || plan_.intent == "refactor"))) {
      Announce("generate tests");
      RETURN_IF_ERROR(GenerateTests(plan_, prompts, referee_, desk_, on_progress_, tests_));
    }
    // Where hidden tests may be the proof, only the final hearing can ask for one.
    Docket docket(referee_);
    const Contest contest{plan_,
                          prompts,
                          referee_,
                          tests_,
                          desk_,
                          docket,
                          plan_.NeedsProof() && referee_.has_hidden_tests() ? "" : plan_.intent,
                          on_progress_};
    candidates_.resize(plan_.candidates);
    std::atomic<uint32_t> next = 0;
    const auto work = [&] {
      for (uint32_t i = 0; (i = next++) < plan_.candidates;) {
        try {
          candidates_[i] = RunCandidate(contest, i + 1);
        } catch (const std::exception& error) {
          candidates_[i].error = Unavailable("{}", error.what());
        }
      }
    };
    {
      std::vector<std::jthread> others;
      for (uint32_t i = 1; i < std::min(plan_.candidates, kMostAtOnce); ++i)
        others.push_back(StartQuietThread(work));
      work();
    }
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
      *solution_.mutable_verdict() = referee_.Dismiss({}, Unavailable("{}", Join(endings_, "; ")));
      return absl::OkStatus();
    }
    std::vector<Ballot> ballots;
    ballots.reserve(finalists.size());
    for (const Candidate::Try* one : finalists)
      ballots.push_back(
          {StandingOf(*one), PatchKey(one->changes), tests_.PassedIn(one->attempt.verdict())});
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
    if (referee_.has_hidden_tests() && StandingOf(chosen) >= kSuspect) {
      ASSIGN_OR_RETURN(verdict, referee_.Judge(chosen.changes, {.kind = Hearing::Kind::kFinal,
                                                                .intent = plan_.intent,
                                                                .select = tests_.files_with_tests,
                                                                .run_all = !tests_.changes.empty(),
                                                                .on_progress = on_progress_}));
    }
    // A hidden test may have the name of a generated one, so it is the first hearing that counts.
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
    switch (verdict.outcome()) {
      case Outcome::ACCEPTED:
        text += " was accepted.";
        break;
      case Outcome::NEEDS_REVIEW:
        text += " needs review.";
        break;
      case Outcome::INCONCLUSIVE:
        text += " could not be judged, through no fault of the model.";
        break;
      default:
        text += fmt::format(" came closest, and was rejected for {}.",
                            Failure::Value_Name(verdict.failure()));
    }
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
  const Referee& referee_;
  const OnProgress& on_progress_;
  const std::stop_token& stop_;
  Desk desk_;
  FrozenTests tests_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> endings_;
  v1::Solution solution_;
};

}  // namespace

absl::StatusOr<v1::Solution> Solve(const Plan& plan, const Referee& referee, Generator& generator,
                                   const OnProgress& on_progress,
                                   const std::stop_token& time_is_up) {
  std::mutex mutex;
  const OnProgress one_at_a_time = [&](const v1::Progress& progress) {
    const std::lock_guard lock(mutex);
    if (on_progress) on_progress(progress);
  };
  return Solver(plan, referee, generator, one_at_a_time, time_is_up).Run();
}

}  // namespace patchvet::solve

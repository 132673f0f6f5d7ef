#include <algorithm>

#include "base/stopwatch.h"
#include "base/text.h"
#include "edit/edit.h"
#include "job/calls.h"
#include "job/request_fields.h"
#include "patchvet/engine.h"
#include "snapshot/git_program.h"
#include "verify/pipeline.h"
#include "verify/verdict.h"

namespace patchvet {
namespace {

constexpr uint32_t kDefaultCommits = 10;

absl::StatusOr<v1::Verdict> JudgeCommit(Resources& resources, Project& project, v1::Request request,
                                        const LoggedCommit& commit, const Call& call) {
  ASSIGN_OR_RETURN(const Project::SnapshotPtr before, project.Resolve(commit.parent, call.stop));
  ASSIGN_OR_RETURN(const Project::SnapshotPtr after, project.Resolve(commit.id, call.stop));
  ASSIGN_OR_RETURN(const ChangeSet changes, before->ChangesTo(*after));
  if (changes.empty()) return NotFound("it changes no file");
  ASSIGN_OR_RETURN(const std::string diff, RenderDiff(changes));
  request.clear_commits();
  request.clear_since();
  request.set_base(commit.parent);
  request.add_labels("backtest");
  ASSIGN_OR_RETURN(Verification result,
                   VerifyRequest(resources, request, {diff}, Depth::kTests, call));
  return std::move(result.verdict);
}

void SetVerdict(const v1::Verdict& verdict, v1::JudgedCommit& row) {
  row.set_outcome(verdict.outcome());
  row.set_failure(verdict.failure());
  row.set_evidence(verdict.evidence());
  row.set_run_id(verdict.run_id());
  if (verdict.outcome() == v1::Outcome::ACCEPTED) return;
  const auto weight = [&](const v1::Finding& finding) {
    return std::tuple(finding.severity() == v1::Severity::ERROR,
                      finding.severity() == v1::Severity::REVIEW,
                      finding.failure() == verdict.failure());
  };
  const auto decisive = std::ranges::max_element(verdict.findings(), {}, weight);
  if (decisive == verdict.findings().end()) return;
  row.set_rule(decisive->rule());
  row.set_message(decisive->message());
}

void AddTotals(v1::Backtest& all) {
  std::vector<double> seconds;
  auto& causes = *all.mutable_causes();
  for (const v1::JudgedCommit& row : all.commits()) {
    seconds.push_back(row.seconds());
    if (row.outcome() == v1::Outcome::ACCEPTED) {
      all.set_proven(all.proven() + (row.evidence() == v1::Evidence::PROVEN ? 1 : 0));
      continue;
    }
    const auto known = std::ranges::find_if(causes, [&](const v1::BacktestCause& cause) {
      return cause.outcome() == row.outcome() && cause.rule() == row.rule();
    });
    v1::BacktestCause& cause = known != causes.end() ? *known : *causes.Add();
    if (cause.commits() == 0) cause.set_message(row.message());
    cause.set_outcome(row.outcome());
    cause.set_rule(row.rule());
    cause.set_commits(cause.commits() + 1);
  }
  std::ranges::sort(causes, {}, [](const v1::BacktestCause& cause) {
    return std::tuple(~cause.commits(), cause.outcome(), cause.rule());
  });
  const auto count = [&](v1::Outcome::Value outcome) {
    return static_cast<uint32_t>(
        std::ranges::count(all.commits(), outcome, &v1::JudgedCommit::outcome));
  };
  all.set_accepted(count(v1::Outcome::ACCEPTED));
  all.set_needs_review(count(v1::Outcome::NEEDS_REVIEW));
  all.set_rejected(count(v1::Outcome::REJECTED));
  all.set_inconclusive(count(v1::Outcome::INCONCLUSIVE));
  if (seconds.empty()) return;
  std::ranges::sort(seconds);
  all.set_median_seconds((seconds[seconds.size() / 2] + seconds[(seconds.size() - 1) / 2]) / 2);
  all.set_longest_seconds(seconds.back());
}

}  // namespace

absl::StatusOr<v1::Backtest> Engine::Backtest(
    const v1::Request& request, const Call& call,
    const std::function<void(const v1::JudgedCommit&)>& on_commit) {
  return Guarded([&]() -> absl::StatusOr<v1::Backtest> {
    RETURN_IF_ERROR(CheckFields(request, v1::JobKind::BACKTEST));
    ASSIGN_OR_RETURN(const Job newest, Job::Open(*resources_, request, call.stop));
    const std::string since = request.since().empty() ? "" : newest.revision;
    const uint32_t count = request.commits() != 0 ? request.commits()
                           : since.empty()        ? kDefaultCommits
                                                  : INT32_MAX;
    ASSIGN_OR_RETURN(
        const std::vector<LoggedCommit> commits,
        LastCommits(newest.place().git_folder, request.base().empty() ? "HEAD" : request.base(),
                    newest.place().folder, count, since));
    v1::Backtest all;
    for (size_t i = 0; i < commits.size() && !all.cancelled(); ++i) {
      Call numbered = call;
      numbered.on_progress = [&](v1::Progress progress) {
        progress.set_patch(static_cast<uint32_t>(i));
        if (call.on_progress) call.on_progress(progress);
      };
      const Stopwatch stopwatch;
      const absl::StatusOr<v1::Verdict> verdict =
          JudgeCommit(*resources_, *newest.project, request, commits[i], numbered);
      all.set_cancelled(absl::IsCancelled(verdict.status()));
      if (all.cancelled() || absl::IsNotFound(verdict.status())) continue;
      // Later, it is one commit's own settings that are refused.
      if (!verdict.ok() && all.commits().empty()) return verdict.status();
      v1::JudgedCommit& row = *all.add_commits();
      row.set_commit(commits[i].id);
      row.set_subject(ToValidUtf8(commits[i].subject));
      row.set_seconds(stopwatch.Seconds());
      SetVerdict(verdict.ok()
                     ? *verdict
                     : *MakeVerdict({.status = Unavailable("{}", Message(verdict.status()))},
                                    newest.place().folder),
                 row);
      if (on_commit) on_commit(row);
    }
    AddTotals(all);
    return all;
  });
}

}  // namespace patchvet

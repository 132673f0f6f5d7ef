// A request is opened, changed or queued: verify it, and give its head a status.
#include <re2/re2.h>

#include "base/text.h"
#include "dispatch/git/commits.h"
#include "dispatch/inert_text.h"
#include "dispatch/texts.h"
#include "job/time_limit.h"
#include "service/forge/forge_task.h"

namespace patchvet::service {
namespace {

using dispatch::CommitInfo;
using dispatch::CommitStatus;
using State = CommitStatus::State;

// GitHub refuses a longer one, and characters of four bytes.
std::string AsDescription(const std::string& text) {
  static const LazyRE2 kFourBytes = {R"([\x{10000}-\x{10FFFF}])"};
  std::string description = dispatch::InertLine(text, 140);
  RE2::GlobalReplace(&description, *kFourBytes, "?");
  return description;
}

State StateOf(v1::Outcome::Value outcome) {
  switch (outcome) {
    case v1::Outcome::ACCEPTED:
      return State::kPassed;
    case v1::Outcome::REJECTED:
      return State::kFailed;
    case v1::Outcome::NEEDS_REVIEW:
      return State::kForReview;
    default:
      return State::kError;
  }
}

// Where to look first. Messages stay out: they may quote what a test printed.
std::string Culprit(const v1::Verdict& verdict, const v1::Request& request) {
  if (!request.hidden_tests().empty() || !request.hidden_tests_text().empty()) return "";
  if (!verdict.tests().blocking().empty()) return ". See " + verdict.tests().blocking(0);
  for (const v1::Finding& finding : verdict.findings()) {
    if (finding.severity() < v1::Severity::REVIEW || finding.failure() != verdict.failure() ||
        finding.path().empty()) {
      continue;
    }
    return fmt::format(". See {} in {}", finding.rule(), finding.path());
  }
  return "";
}

absl::StatusOr<CommitStatus> Judge(const ForgeTask& task, const dispatch::Pull& pull,
                                   const CommitInfo& target, const CommitInfo& head) {
  ASSIGN_OR_RETURN(const dispatch::Merge merge, TryMerge(task.repository, target, head));
  if (merge.conflicts) return CommitStatus{State::kFailed, "It conflicts with its target"};
  if (merge.too_large) return CommitStatus{State::kError, "It changes too much to be judged"};
  if (merge.changes_submodule)
    return CommitStatus{State::kForReview, "Needs review: it changes a submodule"};
  if (merge.changes.empty()) return CommitStatus{State::kPassed, "It changes no file"};

  // The decision on a dispatched patch belongs to the run that made it.
  const bool dispatched = !pull.from_fork && dispatch::ReadMark(pull.body);
  ASSIGN_OR_RETURN(const v1::Verdict verdict, task.Verify(target, merge.changes, ""));
  for (v1::Run& run : *task.result.mutable_runs()) {
    run.add_labels("pull-request");
    if (!dispatched && !pull.url.empty()) run.add_pull_requests(pull.url);
  }
  return CommitStatus{StateOf(verdict.outcome()),
                      dispatch::Headline(verdict) + Culprit(verdict, task.request)};
}

absl::Status JudgeAndPost(const ForgeTask& task, const dispatch::Pull& pull,
                          const CommitInfo& target, const CommitInfo& head) {
  // A description starts with the target's commit, by which a repeated job knows its own statuses.
  const std::string start = fmt::format("On {}: ", target.id.substr(0, 8));
  const auto post = [&](const dispatch::Forge& forge, CommitStatus status) {
    status.description = AsDescription(start + status.description);
    ASSIGN_OR_RETURN(const std::string last, forge.LastStatus(pull));
    task.result.set_summary(status.description);
    if (last == status.description || (status.state == State::kPending && last.starts_with(start)))
      return absl::OkStatus();
    return forge.SetStatus(pull, status);
  };
  const auto check = [&] {
    RETURN_IF_ERROR(post(task.forge, {State::kPending, "Verifying"}));
    const absl::StatusOr<CommitStatus> status = Judge(task, pull, target, head);
    if (status.ok()) return post(task.forge, *status);
    if (!absl::IsCancelled(status.status()))
      RETURN_IF_ERROR(
          post(task.forge, {State::kError, "It could not be judged; the service's job says why"}));
    return status.status();
  };
  absl::Status checked = check();
  if (!absl::IsCancelled(checked)) return checked;
  // If the job is started again, its verdict replaces this.
  const TimeLimit limit({}, std::chrono::seconds(5));
  const auto forge = task.location.Connect(limit.token());
  if (forge.ok() && (*forge)->LastStatus(pull).value_or("") == start + "Verifying")
    post(**forge, {State::kError, "It was stopped before its verdict"}).IgnoreError();
  return checked;
}

}  // namespace

absl::Status CheckPull(const ForgeTask& task) {
  ASSIGN_OR_RETURN(const dispatch::Pull pull, task.forge.GetPull(task.event.number()));
  task.result.set_url(pull.url);
  if (pull.state != dispatch::Pull::State::kOpen) {
    task.result.set_summary("The request is no longer open.");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const CommitInfo target, task.FetchBranch(pull.target));
  ASSIGN_OR_RETURN(const CommitInfo head, task.FetchHead(pull));
  return JudgeAndPost(task, pull, target, head);
}

absl::Status CheckMergeGroup(const ForgeTask& task) {
  std::string_view branch = task.event.reference();
  ConsumePrefix(branch, "refs/heads/");
  RETURN_IF_ERROR(dispatch::CheckBranchName(std::string(branch), "group's branch"));
  ASSIGN_OR_RETURN(const std::optional<CommitInfo> head,
                   task.remote.Fetch(fmt::format("refs/heads/{}", branch)));
  if (!head || head->id != task.event.head()) {
    task.result.set_summary("The group is no longer in the queue.");
    return absl::OkStatus();
  }
  const std::optional<CommitInfo> target = task.repository.Find(task.event.base());
  if (!target) return absl::FailedPreconditionError("the group's base is not in its history");
  return JudgeAndPost(task, {.head = head->id}, *target, *head);
}

}  // namespace patchvet::service

// A request is closed: what did its reviewers make of the patch?
#include "base/text.h"
#include "dispatch/git/commits.h"
#include "dispatch/texts.h"
#include "service/forge/forge_task.h"

namespace patchvet::service {
namespace {

using dispatch::CommitInfo;
using dispatch::Pull;

// Anyone can approve a public project's request.
absl::StatusOr<std::string> Reviewers(const dispatch::Forge& forge, const Pull& pull) {
  ASSIGN_OR_RETURN(const std::vector<dispatch::User> approvers, forge.Approvers(pull.number));
  std::vector<std::string> names;
  for (const dispatch::User& user : approvers) {
    const absl::StatusOr<bool> counts = forge.MayWrite(user);
    if (!absl::IsPermissionDenied(counts.status())) RETURN_IF_ERROR(counts.status());
    if (counts.value_or(false)) names.push_back(user.name);
  }
  return Join(names, ", ");
}

// Compares what was merged with the commit that was dispatched.
absl::Status MeasureEdits(const ForgeTask& task, const Pull& pull, const dispatch::Mark& mark,
                          v1::Review& review) {
  if (pull.head == mark.commit) {
    review.set_lines_changed(0);
    return absl::OkStatus();
  }
  // After a forced push, the forge may have dropped the original.
  const absl::StatusOr<CommitInfo> original = task.remote.FetchCommit(mark.commit);
  if (!absl::IsFailedPrecondition(original.status())) RETURN_IF_ERROR(original.status());
  ASSIGN_OR_RETURN(const std::optional<CommitInfo> head,
                   task.remote.Fetch(task.forge.HeadReference(pull.number)));
  const std::optional<CommitInfo> copy =
      head ? FindCommitOfRun(task.repository, head->id, mark.run) : std::nullopt;
  if (!copy || !original.ok()) {
    review.set_decision(v1::Decision::EDITED);
    review.set_note("Its branch was rewritten, so the lines that changed are not known.");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::optional<size_t> lines,
                   LinesEdited(task.repository, *original, *copy, *head));
  if (lines) review.set_decision(v1::Decision::EDITED);
  review.set_lines_changed(static_cast<uint32_t>(lines.value_or(0)));
  return absl::OkStatus();
}

}  // namespace

absl::Status RecordDecision(const ForgeTask& task) {
  ASSIGN_OR_RETURN(const Pull pull, task.forge.GetPull(task.event.number()));
  task.result.set_url(pull.url);
  if (pull.state == Pull::State::kOpen) {
    task.result.set_summary("The request is open again.");
    return absl::OkStatus();
  }
  // By its URL and not its mark, which anyone could copy to decide about another's run.
  v1::ReviewRequest request;
  request.set_run(pull.url);
  v1::Review& review = *request.mutable_review();
  review.set_time(pull.closed_at);
  const bool merged = pull.state == Pull::State::kMerged;
  review.set_decision(merged ? v1::Decision::MERGED : v1::Decision::REFUSED);
  if (const std::string& sender = task.event.sender(); !sender.empty())
    review.set_note(
        fmt::format("{} by {}.", merged ? "Merged" : "Closed", Abbreviate(sender, 100)));
  if (merged) {
    ASSIGN_OR_RETURN(*review.mutable_reviewer(), Reviewers(task.forge, pull));
    const std::optional<dispatch::Mark> mark = dispatch::ReadMark(pull.body);
    if (mark && !pull.from_fork) RETURN_IF_ERROR(MeasureEdits(task, pull, *mark, review));
  }
  task.result.set_summary(
      fmt::format("The decision: {}.", AsciiLower(v1::Decision::Value_Name(review.decision()))));
  *task.result.mutable_review() = std::move(request);
  return absl::OkStatus();
}

}  // namespace patchvet::service

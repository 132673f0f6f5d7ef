#include "service/forge/forge_task.h"

#include "base/text.h"
#include "edit/edit.h"
#include "service/forge/webhook.h"

namespace patchvet::service {

using dispatch::CommitInfo;

absl::StatusOr<CommitInfo> ForgeTask::FetchBranch(const std::string& branch) const {
  RETURN_IF_ERROR(dispatch::CheckBranchName(branch, "target"));
  ASSIGN_OR_RETURN(std::optional<CommitInfo> tip, remote.Fetch("refs/heads/" + branch));
  if (!tip) return Error(absl::StatusCode::kFailedPrecondition, "there is no branch {}", branch);
  return *std::move(tip);
}

absl::StatusOr<CommitInfo> ForgeTask::FetchHead(const dispatch::Pull& pull) const {
  const std::string reference = forge.HeadReference(pull.number);
  ASSIGN_OR_RETURN(std::optional<CommitInfo> head, remote.Fetch(reference));
  if (!head || head->id != pull.head) return Unavailable("{} is not up to date yet", reference);
  return *std::move(head);
}

absl::StatusOr<v1::Verdict> ForgeTask::Verify(const CommitInfo& target, const ChangeSet& changes,
                                              const std::string& author) const {
  v1::Request merging = request;
  merging.set_base(target.id);
  merging.set_model(author);
  merging.clear_task();
  merging.clear_exclude();  // A request is merged whole.
  ASSIGN_OR_RETURN(const std::string diff, RenderDiff(changes));
  ASSIGN_OR_RETURN(v1::Verdict verdict, engine.Verify(merging, diff, call));
  // The reader of edits is lenient, and a status vouches for the very files.
  if (verdict.outcome() == v1::Outcome::ACCEPTED && verdict.diff() != diff)
    return absl::FailedPreconditionError("the change was not read as it stands");
  return verdict;
}

absl::StatusOr<JobResult> HandleEvent(const EventInput& input) {
  const std::stop_token& stop = input.call.stop;
  const dispatch::ForgeLocation location = LocationOf(input.repo);
  ASSIGN_OR_RETURN(const std::unique_ptr<dispatch::Forge> forge, location.Connect(stop));
  ASSIGN_OR_RETURN(const dispatch::Repository repository,
                   dispatch::Repository::Open(input.request.repo()));
  ASSIGN_OR_RETURN(dispatch::Remote remote,
                   dispatch::Remote::Open(repository, RemoteOf(input.repo), stop));
  remote.Offer(location.Access(stop));
  // A second delivery on this machine waits, and then finds the work done.
  ASSIGN_OR_RETURN(
      const dispatch::RepositoryLock lock,
      repository.Lock(fmt::format("event {} {}{}", static_cast<int>(input.event.kind()),
                                  input.event.number(), input.event.head()),
                      stop));

  JobResult result;
  ForgeTask task{input, location, *forge, repository, remote, result};
  task.call.record = false;
  task.call.on_run = [&](const v1::Run& run) { *result.add_runs() = run; };
  const v1::ForgeEventKind::Value kind = input.event.kind();
  RETURN_IF_ERROR(kind == v1::ForgeEventKind::PULL_REQUEST     ? CheckPull(task)
                  : kind == v1::ForgeEventKind::MERGE_GROUP    ? CheckMergeGroup(task)
                  : kind == v1::ForgeEventKind::ISSUE_LABELLED ? SolveIssue(task)
                  : kind == v1::ForgeEventKind::PULL_REQUEST_CLOSED
                      ? RecordDecision(task)
                      : InvalidArgument("the event is of no known kind"));
  result.set_summary(ToValidUtf8(result.summary()));
  // The first run is the job's own.
  if (!result.runs().empty() && result.runs(0).has_solution()) {
    *result.mutable_solution() = result.runs(0).solution();
  } else if (!result.runs().empty()) {
    *result.mutable_verdict() = result.runs(0).verdict();
  }
  return result;
}

}  // namespace patchvet::service

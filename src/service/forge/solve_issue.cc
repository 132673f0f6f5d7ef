// An issue is labelled: solve it, and open a request. Workers keep nothing, so a repeated job goes
// by what it finds on the forge: a request, a branch or a comment.
#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "base/wait.h"
#include "dispatch/dispatcher.h"
#include "dispatch/git/commits.h"
#include "dispatch/retry_after.h"
#include "dispatch/texts.h"
#include "service/forge/forge_task.h"
#include "service/forge/webhook.h"

namespace patchvet::service {
namespace {

using dispatch::CommitInfo;
using dispatch::Pull;

class IssueSolver {
 public:
  IssueSolver(const ForgeTask& task, double labelled_at, std::string target)
      : task_(task),
        event_(task.event),
        result_(task.result),
        labelled_at_(labelled_at),
        target_(std::move(target)) {}

  // Each time that the issue is labelled anew after a request was closed, it gets the next branch.
  absl::Status Run() {
    constexpr int kMostBranches = 20;
    for (int round = 1; round <= kMostBranches; ++round) {
      branch_ = fmt::format("patchvet/issue-{}", event_.number());
      if (round > 1) branch_ += fmt::format("-{}", round);
      absl::StatusOr<bool> done = TryBranch();
      // Another worker pushed while this one was solving.
      if (absl::IsAlreadyExists(done.status())) done = TryBranch();
      if (!done.ok() || *done) return done.status();
    }
    result_.set_summary(fmt::format("The issue has had {} branches already.", kMostBranches));
    return absl::OkStatus();
  }

 private:
  // False if the branch is used up.
  absl::StatusOr<bool> TryBranch() {
    ASSIGN_OR_RETURN(const std::vector<Pull> pulls, task_.forge.FindPulls(branch_, target_));
    for (const Pull& pull : pulls) {
      if (pull.state != Pull::State::kOpen && pull.closed_at < labelled_at_) continue;
      result_.set_summary("The issue has its request already.");
      result_.set_url(pull.url);
      return true;
    }
    if (!pulls.empty()) return false;
    ASSIGN_OR_RETURN(const CommitInfo base, task_.FetchBranch(target_));
    ASSIGN_OR_RETURN(const std::optional<CommitInfo> tip,
                     task_.remote.Fetch("refs/heads/" + branch_));
    if (tip) return Resume(base, *tip);
    RETURN_IF_ERROR(Solve(base));
    return true;
  }

  std::string Task() const {
    constexpr size_t kLongest = 100'000;
    return Abbreviate(Trim(event_.title() + "\n\n" + event_.text()), kLongest);
  }

  absl::Status Solve(const CommitInfo& base) {
    ASSIGN_OR_RETURN(const bool answered, HasAnswered());
    if (answered) {
      result_.set_summary("The issue has been told already that no patch was found.");
      return absl::OkStatus();
    }
    v1::Request request = task_.request;
    request.set_base(base.id);
    request.set_task(Task());
    request.add_labels("issue");
    const int index = result_.runs_size();
    ASSIGN_OR_RETURN(const v1::Solution solution,
                     task_.engine.Solve(request, task_.generator, task_.call));
    if (result_.runs_size() == index) return absl::InternalError("the solve gave no run");
    ASSIGN_OR_RETURN(const v1::Dispatch dispatched, Dispatch(index));
    if (dispatched.refusal().empty()) return absl::OkStatus();

    result_.set_summary(
        fmt::format("No request was opened: {}. {}", dispatched.refusal(), solution.summary()));
    // Neither the summary nor the feedback: both may tell of the host, and the issue may be public.
    ASSIGN_OR_RETURN(const bool answered_meanwhile, HasAnswered());
    if (answered_meanwhile) return absl::OkStatus();
    return task_.forge.AddComment(
        event_.number(),
        fmt::format("Patchvet found no patch to propose.\n\n- Attempts: {}\n- The best: {}\n- Run: "
                    "`{}`\n\nTo try again, remove the label and add it once more.\n\n{}\n",
                    solution.attempts_size(), dispatch::Headline(dispatched.verdict()),
                    dispatched.run_id(), CommentMark()));
  }

  // A worker died between its push and its request, and its run with it. The patch is judged
  // again, under the id that the commit names.
  absl::StatusOr<bool> Resume(const CommitInfo& base, const CommitInfo& tip) {
    const std::string id = dispatch::ReadTrailer(tip.message, dispatch::kRunTrailer);
    if (!dispatch::IsPlainRunId(id)) return false;
    ASSIGN_OR_RETURN(const dispatch::Merge merge, TryMerge(task_.repository, base, tip));
    if (merge.changes.empty()) return false;
    const int index = result_.runs_size();
    RETURN_IF_ERROR(task_
                        .Verify(base, merge.changes,
                                dispatch::ReadTrailer(tip.message, dispatch::kModelTrailer))
                        .status());
    if (result_.runs_size() == index) return absl::InternalError("the verdict gave no run");
    v1::Run& run = *result_.mutable_runs(index);
    if (!dispatch::Refusal(run).empty()) {
      result_.mutable_runs()->RemoveLast();
      return false;
    }
    run.set_id(id);
    run.mutable_verdict()->set_run_id(id);
    run.mutable_request()->set_task(Task());
    run.add_labels("issue");
    ASSIGN_OR_RETURN(const v1::Dispatch dispatched, Dispatch(index));
    return dispatched.refusal().empty();
  }

  absl::StatusOr<v1::Dispatch> Dispatch(int index) {
    const v1::RepositorySettings& repo = task_.repo;
    v1::DispatchRequest request;
    *request.mutable_inline_run() = *result_.mutable_runs(index);
    *request.mutable_env() = task_.request.env();
    request.set_branch(branch_);
    request.set_target(target_);
    request.set_issue(event_.number());
    request.set_pull_request(true);
    request.set_remote(RemoteOf(repo));
    request.set_forge(repo.forge());
    request.set_api_url(repo.api_url());
    request.set_project(repo.project());
    request.set_token_variable(repo.token_variable());
    // Worth some patience, as the job's next try may have to pay for a new patch.
    const Call& call = task_.call;
    const auto may_pass = [](const absl::Status& error) {
      return absl::IsUnavailable(error) && !dispatch::RetryAfter(error);
    };
    ASSIGN_OR_RETURN(v1::Dispatch dispatched,
                     Retry({.first = std::chrono::seconds(2)}, call.stop, may_pass,
                           [&] { return task_.engine.Dispatch(request, call); }));
    if (dispatched.has_pull_request()) {
      result_.set_url(dispatched.pull_request().url());
      result_.mutable_runs(index)->add_pull_requests(result_.url());
      result_.set_summary(fmt::format("Opened {}. {}.",
                                      dispatched.pull_request().draft() ? "a draft" : "a request",
                                      dispatch::Headline(dispatched.verdict())));
    }
    return dispatched;
  }

  // It tells one labelling from the next.
  std::string CommentMark() const {
    const std::string key = KeyBuilder().Add(fmt::format("{:.3f}", labelled_at_)).Add(Task()).Key();
    return fmt::format("<!-- patchvet event={} -->", key);
  }

  absl::StatusOr<bool> HasAnswered() const {
    ASSIGN_OR_RETURN(const std::vector<std::string> comments,
                     task_.forge.Comments(event_.number()));
    const std::string mark = CommentMark();
    return std::ranges::any_of(comments,
                               [&](const std::string& text) { return Contains(text, mark); });
  }

  const ForgeTask& task_;
  const v1::ForgeEvent& event_;
  JobResult& result_;
  const double labelled_at_;
  const std::string target_;
  std::string branch_;
};

}  // namespace

absl::Status SolveIssue(const ForgeTask& task) {
  const v1::ForgeEvent& event = task.event;
  ASSIGN_OR_RETURN(const std::optional<double> labelled_at,
                   task.forge.WhenLabelled(event, task.repo.label()));
  if (!labelled_at) {
    task.result.set_summary("The change was to another label, or has been taken back.");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool allowed, task.forge.MayWrite({event.sender(), event.sender_id()}));
  if (!allowed) {
    task.result.set_summary(
        fmt::format("{} labelled the issue, but may not write to the repository.",
                    Abbreviate(event.sender(), 100)));
    return absl::OkStatus();
  }
  std::string target = task.repo.request().base();
  if (target.empty() || target == "HEAD") {
    ASSIGN_OR_RETURN(target, task.remote.DefaultBranch());
  }
  return IssueSolver(task, *labelled_at, std::move(target)).Run();
}

}  // namespace patchvet::service

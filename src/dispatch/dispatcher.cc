#include "dispatch/dispatcher.h"

#include <algorithm>
#include <optional>
#include <stop_token>
#include <string>

#include "base/secrets.h"
#include "base/text.h"
#include "dispatch/forges/forge.h"
#include "dispatch/forges/location.h"
#include "dispatch/git/commits.h"
#include "dispatch/retry_after.h"
#include "dispatch/texts.h"
#include "project/env_files.h"

namespace patchvet::dispatch {
namespace {

// What is wrong with a verdict, to follow "the patch ".
std::string Objection(const v1::Verdict& verdict, const v1::Request& request) {
  if (verdict.outcome() == v1::Outcome::REJECTED)
    return fmt::format("was rejected ({})", v1::Failure::Value_Name(verdict.failure()));
  if (verdict.outcome() != v1::Outcome::ACCEPTED && verdict.outcome() != v1::Outcome::NEEDS_REVIEW)
    return "could not be judged";
  if (verdict.scope() != v1::Scope::FULL && verdict.scope() != v1::Scope::SUBSET)
    return "has passed the static gates only, and no test was run; verify it first";
  if (verdict.scope() == v1::Scope::SUBSET && request.select().empty() &&
      (request.fail_fast() || request.affected()))
    return "was judged by only some of the tests; verify it without --fail-fast or --affected";
  return verdict.diff().empty() ? "is empty" : "";
}

v1::PullRequest Describe(const Pull& pull) {
  v1::PullRequest described;
  described.set_number(pull.number);
  described.set_url(pull.url);
  described.set_state(pull.state == Pull::State::kOpen     ? "open"
                      : pull.state == Pull::State::kMerged ? "merged"
                                                           : "closed");
  described.set_draft(pull.draft);
  return described;
}

// The oldest request that is open for `branch`, or else a closed one that was opened for `run`.
absl::StatusOr<std::optional<Pull>> FindPull(const Forge& forge, const std::string& branch,
                                             const std::string& target, const std::string& run) {
  ASSIGN_OR_RETURN(std::vector<Pull> pulls, forge.FindPulls(branch, target));
  // A branch's name may have been used before.
  std::erase_if(pulls, [&](const Pull& pull) {
    return pull.state != Pull::State::kOpen && !branch.ends_with(run) &&
           ReadMark(pull.body).value_or(Mark()).run != run;
  });
  const auto best = std::ranges::min_element(
      pulls, {}, [](const Pull& pull) { return std::pair(pull.state, pull.number); });
  return best != pulls.end() ? std::optional(*best) : std::nullopt;
}

// Opens the request, unless it turns out that an earlier try or another caller has.
absl::StatusOr<v1::PullRequest> OpenOnce(const Forge& forge, const NewPull& pull,
                                         const std::string& run, const std::stop_token& stop) {
  for (int tries = 1;; ++tries) {
    const absl::StatusOr<Pull> opened = forge.OpenPull(pull);
    if (!opened.ok()) {
      // A forge that has just been pushed to may not know the branch yet, and one that fails to
      // answer may still have acted.
      const absl::Status& error = opened.status();
      const bool may_pass =
          absl::IsUnavailable(error) || absl::IsAlreadyExists(error) || absl::IsNotFound(error);
      if (!may_pass || RetryAfter(error)) return error;
      if (!SleepFor(kForgeBackoff.After(tries), stop)) return Cancelled();
    }
    ASSIGN_OR_RETURN(const std::optional<Pull> found,
                     FindPull(forge, pull.branch, pull.target, run));
    if (!opened.ok()) {
      if (found) return Describe(*found);
      if (tries == kForgeBackoff.tries) return opened.status();
      continue;
    }
    if (opened->number == 0)
      return absl::FailedPreconditionError("the forge's answer does not name the new request");
    // Gitea and GitLab look for a duplicate before they write, so two calls at once can both pass.
    if (found && found->state == Pull::State::kOpen && found->number < opened->number) {
      RETURN_IF_ERROR(forge.ClosePull(opened->number));
      return Describe(*found);
    }
    v1::PullRequest described = Describe(*opened);
    described.set_created(true);
    return described;
  }
}

class Dispatcher {
 public:
  Dispatcher(const v1::DispatchRequest& request, const v1::Run& run, const Repository& repository,
             const Verifier& verifier, const std::stop_token& stop, v1::Dispatch& result)
      : request_(request),
        run_(run),
        repository_(repository),
        verifier_(verifier),
        stop_(stop),
        result_(result),
        branch_(request.branch().empty() ? "patchvet/" + run.id() : request.branch()) {}

  absl::Status Run() {
    RETURN_IF_ERROR(CheckBranchName(branch_, "branch"));
    result_.set_branch(branch_);
    if (request_.push() || request_.pull_request()) RETURN_IF_ERROR(Connect());
    std::optional<RepositoryLock> lock;
    if (!request_.dry_run()) {
      ASSIGN_OR_RETURN(RepositoryLock held, repository_.Lock("branch " + branch_, stop_));
      lock.emplace(std::move(held));
    }
    if (remote_) return Publish();

    ASSIGN_OR_RETURN(const std::optional<CommitInfo> earlier, CommitOn(LocalBranch()));
    if (earlier) {
      Adopt(*earlier);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(FindTarget());
    ASSIGN_OR_RETURN(const bool fit, Judge());
    if (!fit || request_.dry_run()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const CommitInfo commit, WriteCommit());
    return repository_.SetBranch(branch_, commit.id);
  }

 private:
  absl::Status Connect() {
    ASSIGN_OR_RETURN(
        Remote remote,
        Remote::Open(repository_, request_.remote().empty() ? "origin" : request_.remote(), stop_,
                     request_.token_variable()));
    ForgeLocation location{request_.forge(), request_.api_url(), request_.project(),
                           request_.token_variable()};
    // A push alone needs no forge.
    absl::Status located = location.Complete(remote.url());
    if (located.ok()) remote.Offer(location.Access(stop_));
    if (request_.pull_request() || !request_.forge().empty()) RETURN_IF_ERROR(located);
    if (request_.pull_request()) {
      ASSIGN_OR_RETURN(forge_, location.Connect(stop_));
    }
    remote_.emplace(std::move(remote));
    return absl::OkStatus();
  }

  std::optional<CommitInfo> LocalBranch() const {
    return repository_.Find("refs/heads/" + branch_);
  }

  absl::StatusOr<std::optional<CommitInfo>> TipOf(const std::string& branch) const {
    if (remote_) return remote_->Fetch("refs/heads/" + branch);
    return repository_.Find("refs/heads/" + branch);
  }

  // The run's commit, on the branch whose tip that is, if there is such a branch.
  absl::StatusOr<std::optional<CommitInfo>> CommitOn(const std::optional<CommitInfo>& tip) const {
    if (!tip) return std::nullopt;
    std::optional<CommitInfo> commit = FindCommitOfRun(repository_, tip->id, run_.id());
    if (commit) return commit;
    return Error(absl::StatusCode::kAlreadyExists,
                 "{} has a branch {} that is not this run's; name another with --branch",
                 remote_ ? "the remote" : "the repository", branch_);
  }

  // With a remote it is the remote's, so that no commit that the user has not pushed goes along.
  absl::Status FindTarget() {
    std::string target = request_.target();
    std::optional<CommitInfo> tip;
    if (target.empty()) {
      for (const std::string& revision : {run_.request().base(), std::string("HEAD")}) {
        target = repository_.BranchNamedBy(revision);
        if (target.empty() || target == branch_) continue;
        ASSIGN_OR_RETURN(tip, TipOf(target));
        if (!tip && !remote_) tip = repository_.Find(revision);
        if (tip) break;
      }
      if (!tip && remote_) {
        ASSIGN_OR_RETURN(target, remote_->DefaultBranch());
      } else if (!tip) {
        target = "HEAD";
        tip = repository_.Find(target);
        if (!tip) return InvalidArgument("the repository has no commit for the patch to follow");
      }
    }
    if (!tip) {
      RETURN_IF_ERROR(CheckBranchName(target, "target"));
      ASSIGN_OR_RETURN(tip, TipOf(target));
    }
    if (!tip)
      return InvalidArgument("the {} has no branch {}", remote_ ? "remote" : "repository", target);
    if (target == branch_) return InvalidArgument("the branch and its target are both {}", target);
    result_.set_target(ToValidUtf8(target));
    base_ = *std::move(tip);
    return absl::OkStatus();
  }

  // Gets a verdict on the target as it is now, and the texts. False if that ends in a refusal.
  absl::StatusOr<bool> Judge() {
    // A verdict does not tell whether a selection was cut short.
    const bool whole = run_.verdict().scope() == v1::Scope::FULL ||
                       (!run_.request().fail_fast() && !run_.request().affected());
    if (base_.tree != run_.base().tree() || !whole) {
      ASSIGN_OR_RETURN(*result_.mutable_verdict(), verifier_.VerifyAgain(base_.id));
      result_.set_verified_again(true);
      const std::string objection = Objection(result_.verdict(), run_.request());
      if (!objection.empty()) {
        result_.set_refusal(fmt::format("on {} as it is now ({}), the patch {}", result_.target(),
                                        base_.id.substr(0, 12), objection));
        return false;
      }
    }
    ASSIGN_OR_RETURN(changes_, verifier_.ChangesOf(result_.verdict(), base_.id));
    if (changes_.empty()) return InvalidArgument("the run's patch changes nothing");
    result_.set_base_commit(base_.id);
    result_.set_title(Title(Context()));
    result_.set_message(CommitMessage(Context()));
    result_.set_body(RequestBody(Context(), std::string(base_.id.size(), '0')));
    return true;
  }

  PatchContext Context() const {
    return {request_, run_, result_.verified_again() ? result_.verdict() : run_.verdict(), base_.id,
            changes_};
  }

  absl::StatusOr<CommitInfo> WriteCommit() {
    if (stop_.stop_requested()) return Cancelled();
    ASSIGN_OR_RETURN(CommitInfo commit,
                     repository_.WriteCommit(base_, changes_, result_.message()));
    Adopt(commit);
    result_.set_created(true);
    return commit;
  }

  void Adopt(const CommitInfo& commit) {
    result_.set_commit(commit.id);
    result_.set_base_commit(commit.parents.at(0));
    result_.set_message(commit.message);
    result_.set_created(false);
    if (!changes_.empty()) result_.set_body(RequestBody(Context(), commit.id));
  }

  absl::Status Publish() {
    RETURN_IF_ERROR(FindTarget());
    // The request first: whoever opened one has pushed before.
    std::optional<Pull> pull;
    if (forge_) {
      ASSIGN_OR_RETURN(pull, FindPull(*forge_, branch_, result_.target(), run_.id()));
    }
    ASSIGN_OR_RETURN(const std::optional<CommitInfo> tip, TipOf(branch_));
    result_.set_pushed(tip.has_value());
    // People may rewrite the branch of a request, or delete it.
    const std::optional<Mark> mark = pull ? ReadMark(pull->body) : std::nullopt;
    const absl::StatusOr<std::optional<CommitInfo>> published = CommitOn(tip);
    if (mark && mark->run == run_.id()) {
      result_.set_commit(mark->commit);
    } else {
      RETURN_IF_ERROR(published.status());
    }
    const std::optional<CommitInfo> earlier = published.value_or(std::nullopt);
    if (earlier) Adopt(*earlier);
    if (pull) *result_.mutable_pull_request() = Describe(*pull);
    if (pull || (earlier && !forge_)) return absl::OkStatus();

    ASSIGN_OR_RETURN(const bool fit, Judge());
    if (earlier) Adopt(*earlier);
    if (!fit || request_.dry_run()) return absl::OkStatus();
    if (!earlier) RETURN_IF_ERROR(CommitAndPush());
    if (!forge_) return absl::OkStatus();
    const bool draft = request_.draft() || result_.verdict().outcome() != v1::Outcome::ACCEPTED;
    ASSIGN_OR_RETURN(
        *result_.mutable_pull_request(),
        OpenOnce(*forge_, {branch_, result_.target(), result_.title(), result_.body(), draft},
                 run_.id(), stop_));
    return absl::OkStatus();
  }

  absl::Status CommitAndPush() {
    // An earlier call may have made the commit. It is pushed only if it is what this one would
    // make.
    const std::optional<CommitInfo> local = LocalBranch();
    ASSIGN_OR_RETURN(CommitInfo commit, WriteCommit());
    const bool ours = local && local->parents.size() == 1 &&
                      ReadTrailer(local->message, kRunTrailer) == run_.id();
    const bool same = ours && local->tree == commit.tree && local->parents == commit.parents;
    if (same && local->message == commit.message) Adopt(commit = *local);

    if (absl::Status pushed = remote_->Push(commit.id, branch_); !pushed.ok()) {
      // Another machine may have been first, or only the answer was lost.
      const absl::StatusOr<std::optional<CommitInfo>> tip = TipOf(branch_);
      ASSIGN_OR_RETURN(const std::optional<CommitInfo> theirs,
                       CommitOn(tip.value_or(std::nullopt)));
      if (!theirs) return pushed;
      if (theirs->id != commit.id) Adopt(commit = *theirs);
    }
    result_.set_pushed(true);

    // One on another base, or with other files, may hold the user's own work.
    if (local && local->id == commit.id) return absl::OkStatus();
    if (!repository_.SetBranch(branch_, commit.id, same ? local->id : "").ok())
      result_.add_notes(fmt::format("The local branch {} is not what was pushed.", branch_));
    return absl::OkStatus();
  }

  const v1::DispatchRequest& request_;
  const v1::Run& run_;
  const Repository& repository_;
  const Verifier& verifier_;
  const std::stop_token& stop_;
  v1::Dispatch& result_;
  const std::string branch_;
  std::optional<Remote> remote_;
  std::unique_ptr<Forge> forge_;
  CommitInfo base_;  // The target's tip.
  ChangeSet changes_;
};

}  // namespace

std::string Refusal(const v1::Run& run) {
  if (const std::string objection = Objection(run.verdict(), run.request()); !objection.empty())
    return "the patch " + objection;
  if (!run.diff_masked()) return "";
  for (const AddedEnvFile& file : EnvFilesAddedBy(run.verdict().diff())) {
    if (Trim(file.text) != kSecretMask) continue;
    return fmt::format(
        "the patch {} {}, which was not recorded; have git ignore it, or --exclude it, and "
        "verify again",
        file.is_new ? "adds" : "writes a password to", file.path);
  }
  return "the patch holds a secret, which was not recorded";
}

absl::StatusOr<v1::Dispatch> Dispatch(const v1::DispatchRequest& request, const v1::Run& run,
                                      const std::string& repo, const Verifier& verifier,
                                      const std::stop_token& stop) {
  v1::Dispatch result;
  result.set_run_id(run.id());
  *result.mutable_verdict() = run.verdict();
  result.set_refusal(Refusal(run));
  if (!result.refusal().empty()) return result;
  if (!IsPlainRunId(run.id()))
    return InvalidArgument("a run's id may hold only letters, digits, `_` and `-`");
  ASSIGN_OR_RETURN(const Repository repository, Repository::Open(repo));
  RETURN_IF_ERROR(Dispatcher(request, run, repository, verifier, stop, result).Run());
  if (!request.approved_by().empty() && !result.commit().empty() &&
      ReadTrailer(result.message(), kReviewerTrailer).empty()) {
    result.add_notes("The commit was made before the approval, so it names no reviewer.");
  }
  return result;
}

}  // namespace patchvet::dispatch

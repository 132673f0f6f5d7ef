// The work that a forge's event sets off in a worker.
#pragma once

#include <string>

#include "dispatch/forges/location.h"
#include "dispatch/git/remote.h"
#include "patchvet/engine.h"
#include "service/wire.pb.h"

namespace patchvet::service {

struct EventInput {
  Engine& engine;
  const v1::ForgeEvent& event;
  const v1::RepositorySettings& repo;  // Complete.
  // What each verify or solve starts from. Its `repo` is a clone, which need not be up to date:
  // the commits that an event needs are fetched into it.
  v1::Request request;
  Generator* generator = nullptr;  // Null: the request's own.
  Call call;
};

// May be called twice for one event, also at once: the forge sees each effect once. It records
// nothing: the runs and the review in the result are for the server. Unavailable is a fault that
// may pass, and dispatch::RetryAfter says how long the forge asked to be left alone.
absl::StatusOr<JobResult> HandleEvent(const EventInput& input);

// What the work for one event has at hand. The runs of its `call` go to `result`.
struct ForgeTask : EventInput {
  // FailedPrecondition if the remote has no such branch.
  absl::StatusOr<dispatch::CommitInfo> FetchBranch(const std::string& branch) const;
  // Unavailable while the repository and the API disagree about it, as just after a push.
  absl::StatusOr<dispatch::CommitInfo> FetchHead(const dispatch::Pull& pull) const;

  // Judges what merging would change, with the settings and tests of `target`.
  absl::StatusOr<v1::Verdict> Verify(const dispatch::CommitInfo& target, const ChangeSet& changes,
                                     const std::string& author) const;

  const dispatch::ForgeLocation& location;
  const dispatch::Forge& forge;
  const dispatch::Repository& repository;
  const dispatch::Remote& remote;
  JobResult& result;
};

absl::Status CheckPull(const ForgeTask& task);
absl::Status CheckMergeGroup(const ForgeTask& task);
absl::Status SolveIssue(const ForgeTask& task);
absl::Status RecordDecision(const ForgeTask& task);

}  // namespace patchvet::service

// How a job's settings travel. Whoever can write to the queue or call the API is granted nothing
// by it: paths, hosts, variables and generators come only from the worker's own settings.
#pragma once

#include "base/status.h"
#include "service/settings.h"
#include "service/wire.pb.h"

namespace patchvet::service {

// InvalidArgument for a job that asks for no work, two kinds of it, or a base that is no revision.
absl::Status CheckJob(const v1::JobRequest& job);

// A payload without its work.
JobPayload PayloadFor(const v1::RepositorySettings& repo);

// The repository as this worker sees it. FailedPrecondition if it does not serve it.
absl::StatusOr<v1::RepositorySettings> RepositoryOf(const JobPayload& payload,
                                                    const Settings& settings);

// All of the request but its `repo`.
v1::Request RequestFor(const v1::JobRequest& job, const v1::RepositorySettings& repo);

}  // namespace patchvet::service

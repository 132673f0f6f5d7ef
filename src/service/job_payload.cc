#include "service/job_payload.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "http/url.h"
#include "job/request_fields.h"
#include "snapshot/project.h"
#include "verify/intent.h"

namespace patchvet::service {
namespace {

constexpr size_t kLongestTask = 256 << 10;
constexpr size_t kLongestBase = 256;

v1::Request PortablePart(const v1::Request& request) {
  return WithoutFields(request, std::not_fn(&v1::FieldUse::portable));
}

// A worker may have a generator of its own, and the verdicts will mean the same.
v1::Request WithoutGenerator(v1::Request request) {
  request.clear_model();
  return WithoutFields(std::move(request), [](const v1::FieldUse& use) {
    return use.group() == v1::FieldGroup::SOLVING;
  });
}

}  // namespace

absl::Status CheckJob(const v1::JobRequest& job) {
  const std::array given = {!job.patch().empty(), !job.patch_base64().empty(), !job.edits().empty(),
                            !Trim(job.task()).empty()};
  if (const auto count = std::ranges::count(given, true); count != 1) {
    return InvalidArgument("a job needs {}one of `patch`, `patch_base64`, `edits` and `task`",
                           count == 0 ? "" : "only ");
  }
  if (job.task().size() > kLongestTask) return InvalidArgument("`task` is longer than 256 KiB");
  if (!job.task().empty() && !job.author().empty())
    return InvalidArgument("a task has no `author`: the repository's generator writes the patch");
  const std::string& base = job.base();
  if (base == kWorktree || base.starts_with('-') || base.size() > kLongestBase ||
      std::ranges::any_of(base, [](unsigned char c) { return c <= ' ' || c == ':'; })) {
    return InvalidArgument("`base` must be a commit, a branch or a tag");
  }
  return ReadIntent(job.intent()).status();
}

JobPayload PayloadFor(const v1::RepositorySettings& repo) {
  JobPayload payload;
  payload.set_repo(repo.name());
  if (WithoutFields(WithoutGenerator(repo.request()), &v1::FieldUse::portable).ByteSizeLong() ==
      0) {
    payload.set_source(http::WithoutLogin(repo.source()));
    *payload.mutable_settings() = PortablePart(repo.request());
  }
  return payload;
}

absl::StatusOr<v1::RepositorySettings> RepositoryOf(const JobPayload& payload,
                                                    const Settings& settings) {
  if (const v1::RepositorySettings* listed = settings.Find(payload.repo())) return *listed;
  if (!settings.values.repos().empty() || payload.source().empty() || !payload.has_job()) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the worker does not list {}: give it the server's --settings", payload.repo());
  }
  v1::RepositorySettings repo;
  repo.set_name(payload.repo());
  repo.set_source(payload.source());
  *repo.mutable_request() = PortablePart(payload.settings());
  Overlay(settings.values.defaults().request(), *repo.mutable_request());
  return repo;
}

v1::Request RequestFor(const v1::JobRequest& job, const v1::RepositorySettings& repo) {
  v1::Request own;
  own.set_base(job.base());
  *own.mutable_edits() = job.edits();
  *own.mutable_require() = job.require();
  *own.mutable_select() = job.select();
  *own.mutable_may_change() = job.may_change();
  *own.mutable_exclude() = job.exclude();
  *own.mutable_labels() = job.labels();
  own.set_intent(job.intent());
  own.set_fail_fast(job.fail_fast());
  own.set_test_patch_text(job.test_patch_text());
  own.set_hidden_tests_text(job.hidden_tests_text());
  own.set_task_id(job.task_id());
  own.set_repo_name(repo.name());
  const bool solves = !Trim(job.task()).empty();
  if (solves) own.set_task(job.task());
  if (!solves) own.set_model(job.author());

  v1::Request request = solves ? repo.request() : WithoutGenerator(repo.request());
  request.MergeFrom(own);  // Lists add up, so a job cannot drop a test that is required.
  return request;
}

}  // namespace patchvet::service

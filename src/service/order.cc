#include "service/order.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "service/source.h"
#include "snapshot/project.h"
#include "verify/intent.h"

namespace patchvet::service {
namespace {

constexpr size_t kLongestTask = 256 << 10;
constexpr size_t kLongestBase = 256;

// Fields of Request that act only within the sandbox or on the verdict.
constexpr std::string_view kPortable[] = {
    "timeout",   "cpu_time",       "memory",     "disk",         "processes", "output",
    "exclude",   "require",        "select",     "test_command", "fail_fast", "isolation",
    "no_exec",   "copy_workspace", "may_change", "intent",       "review",    "coverage",
    "mutations", "test_reports",   "labels",     "held_out",     "base"};

// A worker may have a generator of its own, and the verdicts will mean the same.
constexpr std::string_view kOfTheGenerator[] = {
    "model",          "base_url",          "models",        "attempts",     "candidates",
    "generate_tests", "generator_command", "agent_command", "token_budget", "cost_budget",
    "time_budget",    "context_tokens",    "edit_format",   "templates",    "remedies"};

// Clears the fields that are among `names`, or those that are not.
v1::Request Cleared(v1::Request request, std::span<const std::string_view> names, bool among) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::Request::GetReflection()->ListFields(request, &fields);
  for (const auto* field : fields) {
    if ((std::ranges::count(names, std::string(field->name())) > 0) == among)
      v1::Request::GetReflection()->ClearField(&request, field);
  }
  return request;
}

v1::Request PortablePart(const v1::Request& request) { return Cleared(request, kPortable, false); }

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

Order OrderFor(const v1::RepositorySettings& repo) {
  Order order;
  order.set_repo(repo.name());
  if (Cleared(Cleared(repo.request(), kPortable, true), kOfTheGenerator, true).ByteSizeLong() ==
      0) {
    order.set_source(Source::Parse(repo.source()).place);
    *order.mutable_settings() = PortablePart(repo.request());
  }
  return order;
}

absl::StatusOr<v1::RepositorySettings> RepositoryOf(const Order& order, const Settings& settings) {
  if (const v1::RepositorySettings* listed = settings.Find(order.repo())) return *listed;
  if (!settings.values.repos().empty() || order.source().empty() || !order.has_job()) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the worker does not list {}: give it the server's --settings", order.repo());
  }
  v1::RepositorySettings repo;
  repo.set_name(order.repo());
  repo.set_source(order.source());
  *repo.mutable_request() = PortablePart(order.settings());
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

  v1::Request request = solves ? repo.request() : Cleared(repo.request(), kOfTheGenerator, true);
  request.MergeFrom(own);  // Lists add up, so a job cannot drop a test that is required.
  return request;
}

}  // namespace patchvet::service

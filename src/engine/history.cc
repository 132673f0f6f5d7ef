// The engine's calls on recorded runs.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "history/masking.h"
#include "history/recording.h"
#include "job/calls.h"
#include "metrics/filter.h"
#include "patchvet/engine.h"
#include "patchvet/metrics.h"

namespace patchvet {
namespace {

constexpr size_t kLongestId = 200;
constexpr size_t kLongestNote = 64 << 10;
constexpr double kMostMinutes = 1e6;
constexpr double kMebibyte = 1 << 20;

absl::Status CheckReview(const v1::Review& review) {
  if (!v1::Decision::Value_IsValid(review.decision())) {
    return InvalidArgument("a decision is MERGED, EDITED or REFUSED");
  }
  if (!(review.minutes() >= 0 && review.minutes() <= kMostMinutes)) {
    return InvalidArgument("`minutes` must be from 0 to {}, not {}", kMostMinutes,
                           review.minutes());
  }
  if (review.note().size() + review.reviewer().size() > kLongestNote) {
    return InvalidArgument("a review's note may have {} bytes at most", kLongestNote);
  }
  return absl::OkStatus();
}

absl::StatusOr<store::PackedRun> PackForeignRun(v1::Run run) {
  if (run.id().empty() || run.id().size() > kLongestId || Trim(run.id()) != run.id()) {
    return InvalidArgument("a run needs an id of 1 to {} bytes, with no space around it",
                           kLongestId);
  }
  RETURN_IF_ERROR(CheckReview(run.review()));
  if (!run.has_verdict() && run.solution().has_verdict()) {
    *run.mutable_verdict() = run.solution().verdict();
  }
  MaskSecrets(run);
  store::PackedRun packed = PackRun(std::move(run));
  if (packed.summary.outcome() == v1::Outcome::UNSPECIFIED) {
    return InvalidArgument("the run {} has no `outcome`, verdict or `passed`", packed.summary.id());
  }
  return packed;
}

absl::StatusOr<v1::Report> MakeReport(store::RunStore& store, const v1::ReportRequest& request,
                                      const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Aggregator aggregator, Aggregator::Create(request));
  ASSIGN_OR_RETURN(const metrics::Filter filter, metrics::Filter::Read(request.filter()));
  std::vector<std::string> waiting;
  RETURN_IF_ERROR(store.Scan([&](const v1::RunSummary& run) {
    aggregator.Add(run);
    if (waiting.size() < request.recent() && metrics::IsWaiting(run) && filter.Takes(run))
      waiting.push_back(run.id());
    return run.time() >= filter.since() && !stop.stop_requested();
  }));
  if (stop.stop_requested()) return Cancelled();
  v1::Report report = aggregator.Report();
  if (!request.whole_runs() || report.recent().empty()) return report;
  std::vector<std::string> ids;
  for (const v1::RunSummary& summary : report.recent()) ids.push_back(summary.id());
  // These are wanted however old they are.
  const auto add = [&](const std::string& id) {
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  };
  std::ranges::for_each(waiting, add);
  constexpr int kExamples = 5;
  for (const v1::FailurePattern& pattern : report.overall().failure_patterns())
    std::for_each_n(pattern.runs().begin(), std::min(pattern.runs_size(), kExamples), add);
  for (const std::string& id : ids) {
    if (stop.stop_requested()) return Cancelled();
    absl::StatusOr<v1::Run> run = store.Get(id);
    if (absl::IsNotFound(run.status())) continue;  // It has just been pruned.
    ASSIGN_OR_RETURN(*report.add_runs(), std::move(run));
  }
  return report;
}

absl::StatusOr<v1::Pruning> Prune(store::RunStore& store, const v1::PruneRequest& request,
                                  const std::stop_token& stop) {
  v1::RunFilter wide = request.filter();
  if (request.older_than().empty() && !request.has_keep() && wide.ByteSizeLong() == 0 &&
      !request.all()) {
    return InvalidArgument("say which runs to prune: --older-than, --keep, a filter, or --all");
  }
  if (wide.limit() != 0) return InvalidArgument("pruning takes `keep`, and no `limit`");
  if (wide.held_out() == v1::Inclusion::UNSPECIFIED) wide.set_held_out(v1::Inclusion::INCLUDE);
  if (wide.evaluations() == v1::Inclusion::UNSPECIFIED)
    wide.set_evaluations(v1::Inclusion::INCLUDE);
  ASSIGN_OR_RETURN(const metrics::Filter filter, metrics::Filter::Read(wide));
  double before = INFINITY;
  if (!request.older_than().empty()) {
    ASSIGN_OR_RETURN(before, metrics::ParseMoment(request.older_than(), "older_than"));
  }

  std::vector<std::string> doomed;
  uint32_t all = 0;
  uint32_t taken = 0;
  RETURN_IF_ERROR(store.Scan([&](const v1::RunSummary& run) {
    ++all;
    if (filter.Takes(run) && ++taken > request.keep() && run.time() < before) {
      doomed.push_back(run.id());
    }
    return !stop.stop_requested();
  }));
  if (stop.stop_requested()) return Cancelled();
  const auto size_before = static_cast<double>(store.SizeOnDisk());
  if (!request.dry_run()) RETURN_IF_ERROR(store.Remove(doomed, stop));

  v1::Pruning pruning;
  pruning.set_store(ToValidUtf8(store.path()));
  pruning.set_removed_runs(static_cast<uint32_t>(doomed.size()));
  pruning.set_kept_runs(all - pruning.removed_runs());
  pruning.set_size_mib(static_cast<double>(store.SizeOnDisk()) / kMebibyte);
  pruning.set_freed_mib(std::max(0.0, size_before / kMebibyte - pruning.size_mib()));
  pruning.set_dry_run(request.dry_run());
  return pruning;
}

}  // namespace

absl::StatusOr<v1::Run> Engine::GetRun(std::string_view run) {
  return Guarded([&] { return resources_->store().Get(run); });
}

absl::StatusOr<v1::RunSummaries> Engine::ListRuns(const v1::RunFilter& filter) {
  return Guarded([&]() -> absl::StatusOr<v1::RunSummaries> {
    ASSIGN_OR_RETURN(const metrics::Filter read, metrics::Filter::Read(filter));
    v1::RunSummaries list;
    RETURN_IF_ERROR(resources_->store().Scan([&](const v1::RunSummary& run) {
      if (read.Takes(run)) *list.add_runs() = run;
      return run.time() >= read.since() &&
             (filter.limit() == 0 || static_cast<uint32_t>(list.runs_size()) < filter.limit());
    }));
    return list;
  });
}

absl::Status Engine::AddRuns(std::span<const v1::Run> runs) {
  if (resources_->options().no_record() || runs.empty()) return absl::OkStatus();
  return Guarded([&] {
    std::vector<store::PackedRun> packed(runs.size());
    for (size_t i = 0; i < runs.size(); ++i) {
      ASSIGN_OR_RETURN(packed[i], PackForeignRun(runs[i]));
    }
    return resources_->store().Add(packed);
  });
}

absl::StatusOr<v1::RunSummary> Engine::RecordReview(const v1::ReviewRequest& request) {
  RETURN_IF_ERROR(CheckReview(request.review()));
  return Guarded([&] {
    v1::Review review = request.review();
    if (!std::isfinite(review.time()) || review.time() <= 0) review.set_time(metrics::Now());
    review.set_reviewer(ToValidUtf8(review.reviewer()));
    review.set_note(ToValidUtf8(Secrets::OfHost().Mask(review.note())));
    return resources_->store().AddReview(request.run(), review);
  });
}

absl::Status Engine::LinkPullRequest(std::string_view run, std::string_view url) {
  return Guarded([&] { return resources_->store().LinkPullRequest(run, url); });
}

absl::StatusOr<v1::Report> Engine::Report(const v1::ReportRequest& request, const Call& call) {
  return Guarded([&] { return MakeReport(resources_->store(), request, call.stop); });
}

absl::StatusOr<v1::Pruning> Engine::PruneRuns(const v1::PruneRequest& request, const Call& call) {
  return Guarded([&] { return Prune(resources_->store(), request, call.stop); });
}

}  // namespace patchvet

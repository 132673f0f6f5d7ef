#include "service/server/admission.h"

#include "dispatch/retry_after.h"

namespace patchvet::service {
namespace {

constexpr Clock::duration kWindow = std::chrono::minutes(1);
constexpr Clock::duration kWaitWhenFull = std::chrono::seconds(5);

absl::Status Refusal(const std::string& why, Clock::duration wait) {
  return dispatch::WithRetryAfter(absl::ResourceExhaustedError(why),
                                  std::chrono::ceil<std::chrono::seconds>(wait));
}

}  // namespace

absl::Status Admission::Admit(const v1::RepositorySettings& repo, Lane lane, int64_t in_lane,
                              int64_t of_repo, Clock::time_point now) {
  if (in_lane >= max_queued_)
    return Refusal(fmt::format("the {} lane is full", LaneName(lane)), kWaitWhenFull);
  const bool crowds_others =
      in_lane >= max_queued_ - max_queued_ / 10 && of_repo * repositories_ >= max_queued_;
  if (crowds_others || (repo.max_queued() != 0 && of_repo >= repo.max_queued())) {
    return Refusal(
        fmt::format("{} has {} unfinished {} jobs", repo.name(), of_repo, LaneName(lane)),
        kWaitWhenFull);
  }
  if (repo.jobs_per_minute() == 0) return absl::OkStatus();
  Clock::time_point& full_at = full_at_[{lane, repo.name()}];
  const Clock::time_point next = std::max(full_at, now) + kWindow / repo.jobs_per_minute();
  if (next > now + kWindow) {
    return Refusal(fmt::format("{} may start {} {} jobs a minute", repo.name(),
                               repo.jobs_per_minute(), LaneName(lane)),
                   next - (now + kWindow));
  }
  full_at = next;
  return absl::OkStatus();
}

}  // namespace patchvet::service

#include "verify/cache_damage.h"

#include "snapshot/cache_use.h"
#include "verify/conclude.h"

namespace patchvet {

absl::StatusOr<v1::Verdict> JudgeOnWholeCache(
    const Job& job, const std::function<absl::StatusOr<v1::Verdict>(const Job&)>& judge) {
  constexpr int kMostTries = 3;
  const Cache& cache = job.resources.cache();
  const LayerChecks& checks = cache.use().checks();
  std::optional<Job> fresh;  // Which looks for its image and set-up anew.
  for (int tries = 0; tries < kMostTries; ++tries) {
    const uint64_t spoiled_uses = checks.spoiled_uses();
    const uint64_t generation = checks.generation();
    absl::StatusOr<v1::Verdict> verdict = judge(fresh ? *fresh : job);
    const bool concluded = verdict.ok() && verdict->outcome() != v1::Outcome::INCONCLUSIVE;
    const bool spoiled = checks.spoiled_uses() != spoiled_uses;
    if ((concluded && !spoiled) || job.stop.stop_requested() || !cache.Restore().ok() ||
        checks.generation() == generation) {
      if (!concluded || !spoiled) return verdict;
      break;
    }
    ASSIGN_OR_RETURN(Job again, job.With(job.request, job.stop));
    fresh.emplace(std::move(again));
  }
  return Conclude(
      {}, job.place().folder,
      Unavailable("files of the cache {} were changed or removed while tests ran on them",
                  cache.root()));
}

}  // namespace patchvet

#include "solve/candidate.h"
#include "solve/consensus.h"

namespace patchvet::solve {

absl::StatusOr<Docket::Entry> Docket::Judge(const ChangeSet& changes, const Hearing& hearing,
                                            bool& repeated) {
  ASSIGN_OR_RETURN(Entry entry, JudgeOnce(PatchKey(changes), changes, hearing, repeated));
  // The gates also read comments and layout, so what they object to may be mended there.
  const bool gates_object = entry.verdict.scope() == v1::Scope::STATIC ||
                            entry.verdict.outcome() == v1::Outcome::NEEDS_REVIEW;
  if (!gates_object || entry.changes == changes) return entry;
  return JudgeOnce("exact " + PatchKey(changes, /*exact=*/true), changes, hearing, repeated);
}

absl::StatusOr<Docket::Entry> Docket::JudgeOnce(const std::string& key, const ChangeSet& changes,
                                                const Hearing& hearing, bool& repeated) {
  std::packaged_task<absl::StatusOr<Entry>()> task([&]() -> absl::StatusOr<Entry> {
    ASSIGN_OR_RETURN(v1::Verdict verdict, referee_.Judge(changes, hearing));
    if (verdict.outcome() == v1::Outcome::INCONCLUSIVE) {  // The next try may fare better.
      const std::lock_guard lock(mutex_);
      entries_.erase(key);
    }
    return Entry{std::move(verdict), changes};
  });
  std::unique_lock lock(mutex_);
  const auto [place, is_new] = entries_.try_emplace(key, task.get_future());
  const auto answer = place->second;
  lock.unlock();
  repeated = !is_new;
  if (is_new) task();
  return answer.get();
}

}  // namespace patchvet::solve

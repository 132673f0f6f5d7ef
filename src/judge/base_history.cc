#include "judge/base_history.h"

#include <utility>

#include "base/hash.h"
#include "base/text.h"
#include "judge/failures.h"

namespace patchvet {
namespace {

constexpr size_t kDigestSize = 15;
constexpr size_t kMostBytes = 20'000 * (kDigestSize + 1);

std::string Digest(std::string_view id, std::string_view fact) {
  return KeyBuilder().Add(id).Add(fact).Key().substr(0, kDigestSize);
}

}  // namespace

BaseHistory::BaseHistory(const Cache& cache, const std::string& project_key, std::string base_key)
    : cache_(cache), name_("observations-" + project_key), base_key_(std::move(base_key)) {}

void BaseHistory::AddFailure(const std::string& id, const v1::TestResult& failure) {
  Add(Digest(id, PlaceOf(failure)));
  Add(Digest(id, base_key_ + SignatureOf(failure)));
}

void BaseHistory::AddUnsteady(const std::string& id) { Add(Digest(id, "")); }

void BaseHistory::AddFixed(const std::string& id) { Add(Digest(id, base_key_)); }

void BaseHistory::AddSteadyFailure(const std::string& id, const v1::TestResult& failure) {
  Add(Digest(id, "steady " + base_key_ + PlaceOf(failure)));
}

void BaseHistory::Save() {
  if (unsaved_.empty()) return;
  std::string all = std::exchange(unsaved_, "") + cache_.Get(name_).value_or("");
  all.resize(std::min(all.size(), kMostBytes));
  cache_.Put(name_, all).IgnoreError();
}

bool BaseHistory::HasFailedAtSamePlace(const std::string& id, const v1::TestResult& failure) {
  return Has(Digest(id, PlaceOf(failure)));
}

bool BaseHistory::WasUnsteady(const std::string& id) { return Has(Digest(id, "")); }

bool BaseHistory::FailsSteadily(const std::string& id, const v1::TestResult& failure) {
  return !WasUnsteady(id) && Has(Digest(id, "steady " + base_key_ + PlaceOf(failure)));
}

bool BaseHistory::WasFixed(const std::string& id) { return Has(Digest(id, base_key_)); }

bool BaseHistory::HasSameFailureOnThisBase(const std::string& id, const v1::TestResult& failure) {
  return !IsDeath(failure) && Has(Digest(id, base_key_ + SignatureOf(failure)));
}

bool BaseHistory::Has(const std::string& digest) {
  if (!known_) {
    const std::string stored = cache_.Get(name_).value_or("");
    known_.emplace();
    for (const std::string_view line : Lines(stored)) known_->emplace(line);
  }
  return known_->contains(digest);
}

void BaseHistory::Add(const std::string& digest) {
  if (Has(digest)) return;
  known_->insert(digest);
  unsaved_ += digest + '\n';
}

}  // namespace patchvet

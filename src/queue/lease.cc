#include "queue/lease.h"

#include "base/background.h"
#include "base/text.h"
#include "base/wait.h"

namespace patchvet {
namespace {

constexpr std::chrono::milliseconds kBetweenRounds(250);
constexpr std::chrono::seconds kBetweenReports(10);
constexpr int kRenewalsPerLease = 4;
constexpr size_t kLongestFailure = 4096;

template <typename Call>
absl::Status End(HeldMessage& held, Call call) {
  const std::scoped_lock lock(held.mutex);
  if (held.lost) return LeaseLost();
  if (held.ended) return absl::FailedPreconditionError("the lease has already been ended");
  held.ended = true;
  return call();
}

}  // namespace

Lease::~Lease() {
  if (!held_) return;
  const std::scoped_lock lock(keeper_->mutex_);
  keeper_->held_.erase(held_);
}

absl::Status Lease::Finish() {
  return End(*held_, [&] { return keeper_->backend_.Remove(held_->claim); });
}

absl::Status Lease::Fail(std::string_view reason, std::chrono::milliseconds delay) {
  const Claim& claim = held_->claim;
  return End(*held_, [&] {
    if (!keeper_->IsOutOfAttempts(claim.lane, claim.attempt)) {
      return keeper_->backend_.Release(claim, claim.attempt, delay);
    }
    RETURN_IF_ERROR(keeper_->backend_.Renew(claim));  // Only its holder may give a job up.
    return keeper_->MoveToDeadLetters(claim, claim.attempt, reason.empty() ? "it failed" : reason);
  });
}

absl::Status Lease::GiveBack(std::chrono::milliseconds delay) {
  return End(*held_, [&] { return keeper_->backend_.Release(held_->claim, attempt() - 1, delay); });
}

LeaseKeeper::LeaseKeeper(QueueBackend& backend, QueueOptions options)
    : backend_(backend),
      options_(std::move(options)),
      thread_(StartQuietThread([this] { Work(); })) {}

absl::StatusOr<std::shared_ptr<HeldMessage>> LeaseKeeper::Hold(Claim claim) {
  if (IsOutOfAttempts(claim.lane, claim.attempt - 1)) {
    RETURN_IF_ERROR(
        MoveToDeadLetters(claim, claim.attempt - 1, "its worker died or stopped answering"));
    return std::shared_ptr<HeldMessage>();
  }
  auto held = std::make_shared<HeldMessage>();
  held->claim = std::move(claim);
  held->renewed = Clock::now();
  Report(NoticeCancellation(*held));
  const std::scoped_lock lock(mutex_);
  held_.insert(held);
  return held;
}

void LeaseKeeper::Report(const absl::Status& trouble) {
  if (trouble.ok() || !options_.on_trouble) return;
  {
    const std::scoped_lock lock(mutex_);
    if (Clock::now() < next_report_) return;
    next_report_ = Clock::now() + kBetweenReports;
  }
  options_.on_trouble(trouble);
}

void LeaseKeeper::Work() {
  const auto pause = std::min(kBetweenRounds, options_.lease / (2 * kRenewalsPerLease));
  while (SleepFor(pause, closing_.get_token())) {
    std::unique_lock lock(mutex_);
    const std::set<std::shared_ptr<HeldMessage>> round = held_;
    lock.unlock();
    for (const std::shared_ptr<HeldMessage>& held : round) {
      absl::Status status = Renew(*held);
      if (held->lost) held->stop.request_stop();
      if (status.ok()) status = NoticeCancellation(*held);
      Report(status);
      // In an outage each of the others would wait as long, only to fail too.
      if (!status.ok()) break;
    }
  }
}

absl::Status LeaseKeeper::Renew(HeldMessage& held) {
  const std::scoped_lock lock(held.mutex);
  const Clock::time_point now = Clock::now();
  if (held.ended || held.lost || now < held.renewed + options_.lease / kRenewalsPerLease) {
    return absl::OkStatus();
  }
  absl::Status status = backend_.Renew(held.claim);
  if (status.ok()) held.renewed = now;
  held.lost = absl::IsAborted(status);
  return held.lost ? absl::OkStatus() : status;
}

absl::Status LeaseKeeper::NoticeCancellation(HeldMessage& held) {
  if (held.claim.lane == Lane::kReplies || held.stop.stop_requested()) return absl::OkStatus();
  ASSIGN_OR_RETURN(held.cancelled, backend_.IsCancelled(held.claim));
  if (held.cancelled) held.stop.request_stop();
  return absl::OkStatus();
}

bool LeaseKeeper::IsOutOfAttempts(Lane lane, uint32_t attempts) const {
  return lane != Lane::kReplies && attempts >= options_.max_attempts;
}

// The message goes last, so that after a crash on the way its next taker does all of this again.
absl::Status LeaseKeeper::MoveToDeadLetters(const Claim& claim, uint32_t attempts,
                                            std::string_view reason) {
  DeadLetter letter{claim.message, claim.lane, attempts, std::chrono::system_clock::now()};
  letter.message.failure = Abbreviate(reason, kLongestFailure);
  const absl::Status added = backend_.AddDeadLetter(letter);
  letter.message.body.clear();
  // With its failure, it may have outgrown the broker's limit.
  RETURN_IF_ERROR(absl::IsInvalidArgument(added) ? backend_.AddDeadLetter(letter) : added);
  RETURN_IF_ERROR(backend_.Send(Lane::kReplies, letter.message, Durability::kDurable));
  return backend_.Remove(claim);
}

}  // namespace patchvet

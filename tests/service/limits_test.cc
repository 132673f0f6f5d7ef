// Admission, circuit breakers and the lanes' shares, on a clock of the test's own.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "dispatch/retry_after.h"
#include "service/server/admission.h"
#include "service/worker/breaker.h"
#include "service/worker/lane_shares.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;
using dispatch::RetryAfter;

constexpr Clock::time_point kStart(100h);

v1::ServiceSettings Serving(int repositories, uint32_t max_queued) {
  v1::ServiceSettings settings;
  settings.set_max_queued(max_queued);
  for (int i = 0; i < repositories; ++i) settings.add_repos()->set_name(std::to_string(i));
  return settings;
}

TEST(Admission, ALoneRepositoryMayFillTheLane) {
  const v1::ServiceSettings settings = Serving(1, 100);
  Admission admission(settings);
  EXPECT_TRUE(admission.Admit(settings.repos(0), Lane::kBatch, 99, 99).ok());
  EXPECT_EQ(RetryAfter(admission.Admit(settings.repos(0), Lane::kBatch, 100, 100)), 5s);
}

TEST(Admission, AFloodLeavesRoomForOtherRepositories) {
  const v1::ServiceSettings settings = Serving(3, 100);
  Admission admission(settings);
  EXPECT_TRUE(admission.Admit(settings.repos(0), Lane::kBatch, 89, 89).ok());
  EXPECT_FALSE(admission.Admit(settings.repos(0), Lane::kBatch, 90, 90).ok());
  EXPECT_TRUE(admission.Admit(settings.repos(1), Lane::kBatch, 99, 9).ok());
  EXPECT_FALSE(admission.Admit(settings.repos(2), Lane::kBatch, 100, 0).ok());
}

TEST(Admission, KeepsToTheRateAndSaysTrulyWhenToComeBack) {
  EXPECT_TRUE(rc::check([] {
    v1::ServiceSettings settings = Serving(1, 100);
    const auto rate = *rc::gen::inRange<uint32_t>(1, 20);
    v1::RepositorySettings& repo = *settings.mutable_repos(0);
    repo.set_jobs_per_minute(rate);
    Admission admission(settings);
    Clock::time_point now = kStart;
    uint32_t admitted = 0;
    for (const int gap : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 3000))) {
      now += std::chrono::milliseconds(gap);
      if (const auto wait = RetryAfter(admission.Admit(repo, Lane::kBatch, 0, 0, now))) {
        RC_ASSERT(admitted >= rate);
        now += *wait;
        RC_ASSERT(admission.Admit(repo, Lane::kBatch, 0, 0, now).ok());
      }
      RC_ASSERT(++admitted <= rate * (1.001 + Seconds(now - kStart) / 60));
    }
    RC_ASSERT(admission.Admit(repo, Lane::kInteractive, 0, 0, now).ok());
  }));
}

void Fail(Breakers& breakers, int times, Clock::time_point now) {
  for (int i = 0; i < times; ++i) breakers.Record("m", absl::UnavailableError("down"), now);
}

TEST(Breakers, OpenAfterThreeFaultsInARow) {
  Breakers breakers;
  Fail(breakers, 2, kStart);
  breakers.Record("m", absl::InvalidArgumentError("an answer"), kStart);
  Fail(breakers, 2, kStart);
  EXPECT_TRUE(breakers.Admit("m", kStart).ok());
  Fail(breakers, 5, kStart);
  EXPECT_EQ(RetryAfter(breakers.Admit("m", kStart + 1s)), 9s);
  EXPECT_TRUE(breakers.Admit("another", kStart).ok());
}

TEST(Breakers, LetOneCallThroughAndDoubleThePause) {
  Breakers breakers;
  Clock::time_point now = kStart;
  Fail(breakers, 3, now);
  for (const std::chrono::seconds pause : {10s, 20s, 40s, 80s, 160s, 300s, 300s}) {
    EXPECT_EQ(RetryAfter(breakers.Check("m", now)), pause);
    now += pause;
    EXPECT_TRUE(breakers.Admit("m", now).ok());
    EXPECT_FALSE(breakers.Admit("m", now).ok());
    Fail(breakers, 1, now);
  }
  now += 300s;
  EXPECT_TRUE(breakers.Admit("m", now).ok());
  breakers.Record("m", absl::OkStatus(), now);
  EXPECT_TRUE(breakers.Admit("m", now).ok());
  EXPECT_TRUE(breakers.Admit("m", now).ok());
}

TEST(Breakers, HeedAServerThatSaysHowLongToWait) {
  Breakers breakers;
  breakers.Record("m", dispatch::WithRetryAfter(absl::UnavailableError("slow down"), 90s), kStart);
  EXPECT_EQ(RetryAfter(breakers.Admit("m", kStart)), 90s);
  EXPECT_TRUE(breakers.Admit("m", kStart + 90s).ok());
}

bool EntersSoon(LaneShares& shares) {
  std::stop_source stop;
  const std::jthread timer([&](const std::stop_token& done) {
    if (SleepFor(300ms, done)) stop.request_stop();
  });
  return shares.EnterBatch(stop.get_token());
}

TEST(LaneShares, InteractiveJobsHoldBackAllBatchJobsButOne) {
  LaneShares shares(2);
  for (int i = 0; i < 3; ++i) shares.EnterInteractive();
  EXPECT_TRUE(shares.EnterBatch({}));
  EXPECT_FALSE(EntersSoon(shares));
  for (int i = 0; i < 3; ++i) shares.LeaveInteractive();
  EXPECT_TRUE(shares.EnterBatch({}));
}

}  // namespace
}  // namespace patchvet::service

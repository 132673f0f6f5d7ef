#include "job/recently_used.h"

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace patchvet {
namespace {

using Made = absl::StatusOr<std::shared_ptr<int>>;

bool Always(int /*value*/) { return true; }

TEST(RecentlyUsed, MakesAValueOnceWhileOtherKeysGoOn) {
  RecentlyUsed<int, int> values(4);
  std::latch started(1);
  std::latch other_is_made(1);
  std::atomic<int> calls = 0;
  const auto slowly = [&]() -> Made {
    if (++calls == 1) started.count_down();
    other_is_made.wait();
    return std::make_shared<int>(10);
  };
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] { EXPECT_EQ(**values.Get(1, Always, slowly), 10); });
  }
  started.wait();
  EXPECT_EQ(**values.Get(2, Always, []() -> Made { return std::make_shared<int>(20); }), 20);
  other_is_made.count_down();
  callers.clear();
  EXPECT_EQ(calls, 1);
}

TEST(RecentlyUsed, TriesAgainAfterAFailure) {
  RecentlyUsed<int, int> values(4);
  EXPECT_FALSE(values.Get(1, Always, []() -> Made { return Unavailable("not now"); }).ok());
  EXPECT_EQ(**values.Get(1, Always, []() -> Made { return std::make_shared<int>(10); }), 10);
}

}  // namespace
}  // namespace patchvet

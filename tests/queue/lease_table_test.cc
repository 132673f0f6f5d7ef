#include "queue/kafka/lease_table.h"

#include <random>
#include <set>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace patchvet {
namespace {

using namespace std::chrono_literals;
using Kind = LeaseNote::Kind;

const LeaseTable::Position kStart = {.messages = {0, 0}};
constexpr LeaseTable::Clock::time_point kNow;
constexpr int64_t kPerPartition = 4;

void ReadMessages(LeaseTable& table) {
  for (const int32_t partition : {0, 1}) {
    for (int64_t offset = 0; offset < kPerPartition; ++offset) {
      table.AddMessage(partition, offset, {"id", std::to_string(offset % 3), "body"}, {});
    }
  }
}

// What racing, stalling and dying workers might write, and what a lease table made of it.
struct History {
  explicit History(unsigned seed) {
    std::mt19937 random(seed);
    LeaseTable table(kStart);
    ReadMessages(table);
    std::vector<LeaseNote> offers;
    for (int step = 0; step < 60; ++step) {
      checkpoints.push_back(table.Checkpoint());
      if (const auto offer = table.NextOffer(kNow)) offers.push_back(offer->note);
      LeaseNote note = offers[offers.size() - 1 - random() % std::min<size_t>(offers.size(), 3)];
      note.token = std::to_string(step);
      if (!notes.empty() && random() % 2 == 0) {
        note = notes[notes.size() - 1 - random() % std::min<size_t>(notes.size(), 4)];
        note.kind =
            std::array{note.kind, Kind::kRenew, Kind::kRelease, Kind::kFinish}[random() % 4];
      }
      notes.push_back(note);
      counted.push_back(table.AddNote(step, LeaseNote::Parse(note.Text()), kNow));
    }
    checkpoints.push_back(table.Checkpoint());
  }

  std::vector<LeaseNote> notes;
  std::vector<bool> counted;
  std::vector<LeaseTable::Position> checkpoints;  // Before each note, and after the last.
};

RC_GTEST_PROP(LeaseTable, AReaderFromAnyCheckpointAgreesWithOneFromTheStart, (unsigned seed)) {
  const History history(seed);
  const auto joined = *rc::gen::inRange<size_t>(0, history.notes.size());
  const auto messages_arrive = *rc::gen::inRange<size_t>(0, history.notes.size());
  LeaseTable late(history.checkpoints[joined]);
  for (size_t at = late.read().notes; at < history.notes.size(); ++at) {
    if (at == messages_arrive) ReadMessages(late);
    const bool counted = late.AddNote(static_cast<int64_t>(at), history.notes[at], kNow);
    if (at >= joined) RC_ASSERT(counted == history.counted[at]);
  }
  ReadMessages(late);
  RC_ASSERT(late.Checkpoint() == history.checkpoints.back());
}

RC_GTEST_PROP(LeaseTable, ACheckpointPassesOnlyMessagesThatFinishedOnce, (unsigned seed)) {
  const History history(seed);
  std::set<std::pair<int32_t, int64_t>> finished;
  for (size_t at = 0; at < history.notes.size(); ++at) {
    const LeaseNote& note = history.notes[at];
    if (history.counted[at] && note.kind == Kind::kFinish) {
      RC_ASSERT(finished.emplace(note.partition, note.offset).second);
    }
    for (const int32_t partition : {0, 1}) {
      int64_t unfinished = 0;
      while (finished.contains({partition, unfinished})) ++unfinished;
      RC_ASSERT(history.checkpoints[at + 1].messages[partition] == unfinished);
    }
  }
}

TEST(LeaseTable, AHolderThatAnswersADoubtKeepsItsLease) {
  LeaseTable table(kStart);
  table.AddMessage(0, 0, {"id"}, {});
  LeaseNote held = {.kind = Kind::kClaim, .attempts = 1, .wait = 1s, .token = "holder"};
  ASSERT_TRUE(table.AddNote(0, held, kNow));
  EXPECT_FALSE(table.NextOffer(kNow + 999ms));

  LeaseNote doubt = table.NextOffer(kNow + 1h).value_or(LeaseTable::Offer{}).note;
  ASSERT_EQ(doubt.kind, Kind::kDoubt);
  doubt.wait = 1s;
  ASSERT_TRUE(table.AddNote(1, doubt, kNow + 1h));
  EXPECT_FALSE(table.NextOffer(kNow + 1h));

  const LeaseNote takeover = table.NextOffer(kNow + 2h).value_or(LeaseTable::Offer{}).note;
  EXPECT_EQ(takeover.attempts, 2);
  held.kind = Kind::kRenew;
  EXPECT_TRUE(table.AddNote(2, held, kNow + 2h));
  EXPECT_FALSE(table.AddNote(3, takeover, kNow + 2h));
}

TEST(LeaseTable, SkipsWhatIsNoNote) {
  LeaseTable table(kStart);
  int64_t offset = 0;
  for (const char* text : {"", "claim 0 0", "claim -1 0 0 1 0 t", "claim 2 0 0 1 0 t",
                           "borrow 0 0 0 1 0 t", "claim 4294967296 0 0 1 0 t"}) {
    EXPECT_FALSE(table.AddNote(offset++, LeaseNote::Parse(text), kNow)) << text;
  }
  EXPECT_EQ(table.Checkpoint().notes, offset);
}

}  // namespace
}  // namespace patchvet

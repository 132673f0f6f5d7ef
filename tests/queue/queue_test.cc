// What every back end promises. Each Queue object stands for a process of its own.
#include "queue/queue.h"

#include <atomic>
#include <future>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "brokers.h"

namespace patchvet::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;
using Clock = std::chrono::steady_clock;

const std::vector kBatch = {Lane::kBatch};
// For leases that are meant to run out.
constexpr milliseconds kShort = 300ms;

// Holds up a process's renewals, with a callback: those run on the thread that renews.
class Stall {
 public:
  explicit Stall(Queue& queue) : plug_(TakePlug(queue)) {
    callback_.emplace(plug_.stop_token(), [this] {
      stalled_ = true;
      ended_.wait(false);
    });
    EXPECT_TRUE(queue.Cancel("plug").ok());
    EXPECT_TRUE(Eventually([this] { return stalled_.load(); }));
  }
  ~Stall() { End(); }

  void End() {
    ended_ = true;
    ended_.notify_all();
  }

 private:
  static Lease TakePlug(Queue& queue) {
    EXPECT_TRUE(queue.Send(Lane::kInteractive, {"plug"}).ok());
    return TakeWithin(queue, {Lane::kInteractive}).value();
  }

  const Lease plug_;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> ended_ = false;
  std::optional<std::stop_callback<std::function<void()>>> callback_;
};

class AnyQueue : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    BROKER_OR_SKIP(broker, GetParam());
    broker_ = broker;
    url_ = broker->NewUrl();
  }

  std::unique_ptr<Queue> Open(milliseconds lease = 10min, uint32_t max_attempts = 5) {
    absl::StatusOr<std::unique_ptr<Queue>> queue;
    const bool opened = Eventually([&] {
      queue = Queue::Open({.url = url_, .lease = lease, .max_attempts = max_attempts});
      return queue.ok();
    });
    if (!opened) throw std::runtime_error(queue.status().ToString());
    return *std::move(queue);
  }

  static bool Reaches(Queue& queue, uint64_t waiting, uint64_t held, Lane lane = Lane::kBatch) {
    return Eventually([&] {
      const absl::StatusOr<LaneDepth> depth = queue.Depth(lane);
      return depth.ok() && depth->waiting == waiting && depth->held == held;
    });
  }

  // Takes and finishes `count` messages, and gives their ids.
  static std::vector<std::string> Drain(Queue& queue, size_t count) {
    std::vector<std::string> ids;
    while (ids.size() < count) {
      absl::StatusOr<Lease> lease = TakeWithin(queue, kBatch);
      if (!lease.ok() || !lease->Finish().ok()) break;
      ids.push_back(lease->message().id);
    }
    return ids;
  }

  Broker* broker_ = nullptr;
  std::string url_;
};

TEST_P(AnyQueue, CarriesAnyBytesToAnotherProcess) {
  std::string large(kLargestQueueBody, '\0');
  for (size_t at = 0; at < large.size(); at += 1009) large[at] = static_cast<char>(at);
  const std::vector<QueueMessage> messages = {{"empty", "", ""},
                                              {std::string("i\0d \xff", 5), "a b:{*}\n", "\r\n"},
                                              {"large", "repo", large}};
  const auto sender = Open();
  const auto taker = Open();
  for (const QueueMessage& message : messages) {
    ASSERT_OK(sender->Send(Lane::kBatch, message));
    ASSERT_OK_AND_ASSIGN(Lease lease, TakeWithin(*taker, kBatch));
    EXPECT_EQ(lease.message().id, message.id);
    EXPECT_EQ(lease.message().key, message.key);
    EXPECT_TRUE(lease.message().body == message.body);
    EXPECT_EQ(lease.message().failure, "");
    EXPECT_EQ(lease.attempt(), 1);
    ASSERT_OK(lease.Finish());
    EXPECT_TRUE(absl::IsFailedPrecondition(lease.Finish()));
  }
  EXPECT_THAT(sender->Send(Lane::kBatch, {"over", "repo", large + "!"}).ToString(),
              HasSubstr("limit"));
}

TEST_P(AnyQueue, LanesAreApartAndTakenInTheOrderAsked) {
  const auto queue = Open();
  ASSERT_OK(queue->Send(Lane::kBatch, {"batch", "repo"}));
  ASSERT_OK(queue->Send(Lane::kInteractive, {"interactive", "repo"}));
  ASSERT_OK(queue->SendProgress({"reply", "repo"}));
  for (const Lane lane : kLanes) ASSERT_TRUE(Reaches(*queue, 1, 0, lane));
  for (const Lane lane : kLanes) {
    ASSERT_OK_AND_ASSIGN(const Lease lease, TakeWithin(*queue, {kLanes.begin(), kLanes.end()}));
    EXPECT_EQ(lease.lane(), lane);
  }
}

TEST_P(AnyQueue, KeysTakeTurnsAndKeepTheirOrder) {
  const auto queue = Open();
  for (const char* id : {"a1", "a2", "a3", "a4", "a5", "b1", "b2", "c1"}) {
    ASSERT_OK(queue->Send(Lane::kBatch, {id, std::string(1, id[0])}));
  }
  ASSERT_TRUE(Reaches(*queue, 8, 0));
  EXPECT_THAT(Drain(*queue, 3), UnorderedElementsAre("a1", "b1", "c1"));
  EXPECT_THAT(Drain(*queue, 2), UnorderedElementsAre("a2", "b2"));
  EXPECT_THAT(Drain(*queue, 3), ElementsAre("a3", "a4", "a5"));
}

TEST_P(AnyQueue, MessagesThatKeepComingBackStarveNoOther) {
  const auto queue = Open();
  for (const char* id : {"a1", "a2", "a3", "b1"}) {
    ASSERT_OK(queue->Send(Lane::kBatch, {id, std::string(1, id[0])}));
  }
  ASSERT_TRUE(Reaches(*queue, 4, 0));
  std::set<std::string> seen;
  for (int turn = 0; turn < 4; ++turn) {
    ASSERT_OK_AND_ASSIGN(Lease lease, TakeWithin(*queue, kBatch));
    seen.insert(lease.message().id);
    ASSERT_OK(lease.GiveBack());
  }
  EXPECT_TRUE(seen.contains("b1"));
}

TEST_P(AnyQueue, ALongJobKeepsItsLeaseAndBlocksNoOther) {
  const auto holder = Open(kShort);
  for (const char* id : {"long", "next"}) ASSERT_OK(holder->Send(Lane::kBatch, {id, "repo"}));
  ASSERT_OK_AND_ASSIGN(Lease lease, TakeWithin(*holder, kBatch));
  const auto newcomer = Open(4s);  // Which gives a holder 2 s to answer its doubt.
  EXPECT_THAT(Drain(*newcomer, 1), ElementsAre("next"));
  EXPECT_TRUE(absl::IsCancelled(TakeWithin(*newcomer, kBatch, 2600ms).status()));
  EXPECT_FALSE(lease.lost());
  ASSERT_OK(lease.Finish());
}

TEST_P(AnyQueue, ANewProcessGetsWhatADeadOneHeldAndNothingThatItFinished) {
  {
    const auto steady = Open();
    for (const char* id : {"1", "2", "3"}) ASSERT_OK(steady->Send(Lane::kBatch, {id, "repo"}));
    EXPECT_THAT(Drain(*steady, 1), ElementsAre("1"));
    ASSERT_OK_AND_ASSIGN(Lease skipped, TakeWithin(*steady, kBatch));
    EXPECT_THAT(Drain(*steady, 1), ElementsAre("3"));
    ASSERT_OK(skipped.GiveBack());
    const auto dying = Open(kShort);
    ASSERT_OK(TakeWithin(*dying, kBatch).status());
  }
  const auto heir = Open(kShort);
  ASSERT_TRUE(Reaches(*heir, 1, 0));
  ASSERT_OK_AND_ASSIGN(Lease lease, TakeWithin(*heir, kBatch));
  EXPECT_EQ(lease.message().id, "2");
  EXPECT_EQ(lease.attempt(), 2);
  ASSERT_OK(lease.Finish());
  EXPECT_TRUE(Reaches(*heir, 0, 0));
}

TEST_P(AnyQueue, AStalledHolderLearnsThatItWasReplaced) {
  const auto stalled = Open(kShort);
  ASSERT_OK(stalled->Send(Lane::kBatch, {"job", "repo"}));
  ASSERT_OK_AND_ASSIGN(Lease job, TakeWithin(*stalled, kBatch));
  Stall stall(*stalled);
  const auto heir = Open(kShort);
  ASSERT_OK_AND_ASSIGN(Lease taken_over, TakeWithin(*heir, kBatch));
  stall.End();

  EXPECT_TRUE(Eventually([&] { return job.stop_token().stop_requested(); }));
  EXPECT_TRUE(job.lost());
  EXPECT_FALSE(job.cancelled());
  EXPECT_TRUE(absl::IsAborted(job.Finish()));
  ASSERT_OK(taken_over.Finish());
}

TEST_P(AnyQueue, AReplacedHolderThatHasNotHeardChangesNothing) {
  const auto stalled = Open(kShort);
  const auto heir = Open(kShort);
  const Stall stall(*stalled);
  const std::array<std::function<absl::Status(Lease&)>, 2> endings = {
      [](Lease& lease) { return lease.Finish(); }, [](Lease& lease) { return lease.GiveBack(); }};
  for (const auto& end : endings) {
    ASSERT_OK(stalled->Send(Lane::kBatch, {"job", "repo"}));
    ASSERT_OK_AND_ASSIGN(Lease job, TakeWithin(*stalled, kBatch));
    ASSERT_OK_AND_ASSIGN(Lease taken_over, TakeWithin(*heir, kBatch));
    EXPECT_TRUE(absl::IsAborted(end(job)));
    ASSERT_OK(taken_over.Finish());
  }
}

// As when the broker was away, or the machine asleep.
TEST_P(AnyQueue, TimeInWhichNobodyLookedTakesNoLease) {
  const auto holder = Open(kShort);
  ASSERT_OK(holder->Send(Lane::kBatch, {"job", "repo"}));
  ASSERT_OK_AND_ASSIGN(Lease job, TakeWithin(*holder, kBatch));
  const Stall stall(*holder);
  const auto rival = Open();
  ASSERT_TRUE(Reaches(*rival, 1, 0));
  std::this_thread::sleep_for(kShort);
  ASSERT_OK(rival->Send(Lane::kBatch, {"next", "repo"}));
  EXPECT_THAT(Drain(*rival, 1), ElementsAre("next"));
  EXPECT_TRUE(Reaches(*rival, 0, 1));
  ASSERT_OK(job.Finish());
}

TEST_P(AnyQueue, GivingBackDelaysAndOnlyFailingCounts) {
  const auto queue = Open();
  ASSERT_OK(queue->Send(Lane::kBatch, {"job", "repo"}));
  ASSERT_OK_AND_ASSIGN(Lease first, TakeWithin(*queue, kBatch));
  const Clock::time_point given_back = Clock::now();
  ASSERT_OK(first.GiveBack(300ms));
  ASSERT_OK_AND_ASSIGN(Lease second, TakeWithin(*queue, kBatch));
  EXPECT_GE(Clock::now() - given_back, 298ms);
  EXPECT_EQ(second.attempt(), 1);
  ASSERT_OK(second.Fail("no luck"));
  ASSERT_OK_AND_ASSIGN(Lease third, TakeWithin(*queue, kBatch));
  EXPECT_EQ(third.attempt(), 2);

  ASSERT_OK(third.GiveBack(1h));
  ASSERT_OK(queue->Send(Lane::kBatch, {"behind", "repo"}));
  EXPECT_THAT(Drain(*queue, 1), ElementsAre("behind"));
  ASSERT_TRUE(Reaches(*queue, 1, 0));
  EXPECT_GE(queue->Depth(Lane::kBatch)->oldest_age, 298ms);
}

TEST_P(AnyQueue, AJobThatKeepsFailingIsADeadLetterButAReplyNever) {
  const auto queue = Open(10min, 2);
  for (const Lane lane : kLanes) {
    ASSERT_OK(queue->Send(lane, {std::string(LaneName(lane)), "repo", "patch"}));
  }
  for (const Lane lane : {Lane::kReplies, Lane::kInteractive, Lane::kBatch}) {
    for (const char* reason : {"first", "last"}) {
      ASSERT_OK_AND_ASSIGN(Lease lease, TakeWithin(*queue, {lane}));
      ASSERT_OK(lease.Fail(reason));
    }
    std::this_thread::sleep_for(2ms);  // Dead letters are ordered by the millisecond.
  }
  ASSERT_OK_AND_ASSIGN(const std::vector<DeadLetter> letters, queue->DeadLetters(10));
  ASSERT_EQ(letters.size(), 2);
  EXPECT_EQ(letters[0].message.id, "batch");
  EXPECT_EQ(letters[0].message.body, "patch");
  EXPECT_EQ(letters[0].message.failure, "last");
  EXPECT_EQ(letters[0].attempts, 2);
  EXPECT_EQ(letters[1].lane, Lane::kInteractive);
  EXPECT_EQ(queue->DeadLetters(1)->size(), 1);
  EXPECT_TRUE(Reaches(*queue, 0, 0));
  EXPECT_EQ(queue->Depth(Lane::kBatch)->dead, 1);

  std::vector<std::string> replies;
  while (replies.size() < 3) {
    ASSERT_OK_AND_ASSIGN(const Lease reply, TakeWithin(*queue, {Lane::kReplies}));
    replies.push_back(reply.message().id + ":" + reply.message().failure + reply.message().body);
  }
  EXPECT_THAT(replies, UnorderedElementsAre("replies:patch", "interactive:last", "batch:last"));
}

TEST_P(AnyQueue, AJobThatKillsItsWorkersIsADeadLetter) {
  ASSERT_OK(Open()->Send(Lane::kBatch, {"poison", "repo"}));
  for (const uint32_t attempt : {1, 2}) {
    const auto victim = Open(kShort, 2);
    ASSERT_OK_AND_ASSIGN(const Lease lease, TakeWithin(*victim, kBatch));
    EXPECT_EQ(lease.attempt(), attempt);
  }
  const auto survivor = Open(kShort, 2);
  ASSERT_OK_AND_ASSIGN(const Lease news, TakeWithin(*survivor, {Lane::kBatch, Lane::kReplies}));
  EXPECT_EQ(news.lane(), Lane::kReplies);
  EXPECT_EQ(news.message().id, "poison");
  EXPECT_THAT(news.message().failure, HasSubstr("died"));
  EXPECT_EQ(survivor->DeadLetters(10)->at(0).attempts, 2);
}

TEST_P(AnyQueue, ACancellationReachesTheHolderAndALaterTaker) {
  const auto server = Open();
  for (const char* id : {"early", "late"}) ASSERT_OK(server->Send(Lane::kBatch, {id, "repo"}));
  ASSERT_OK(server->Cancel("early"));
  const auto worker = Open();
  ASSERT_OK_AND_ASSIGN(Lease early, TakeWithin(*worker, kBatch));
  EXPECT_TRUE(early.cancelled() && early.stop_token().stop_requested());
  ASSERT_OK_AND_ASSIGN(Lease late, TakeWithin(*worker, kBatch));
  EXPECT_FALSE(late.stop_token().stop_requested());
  ASSERT_OK(server->Cancel("late"));
  EXPECT_TRUE(Eventually([&] { return late.stop_token().stop_requested(); }));
  EXPECT_TRUE(late.cancelled());
  ASSERT_OK(late.Finish());
}

TEST_P(AnyQueue, ManyWorkersFinishEachMessageOnce) {
  constexpr size_t kMessages = 100;
  const std::array queues = {Open(), Open()};
  std::mutex mutex;
  std::multiset<std::string> finished;
  const auto work = [&](const std::stop_token& stop, unsigned seed) {
    std::mt19937 random(seed);
    while (true) {
      absl::StatusOr<Lease> lease = queues[seed % 2]->Take(kBatch, stop);
      if (!lease.ok()) return;
      EXPECT_EQ(lease->attempt(), 1);
      const bool finish = random() % 4 != 0;
      ASSERT_OK(finish ? lease->Finish() : lease->GiveBack());
      const std::scoped_lock lock(mutex);
      if (finish) finished.insert(lease->message().id);
    }
  };
  std::vector<std::jthread> workers(4);
  for (unsigned seed = 0; std::jthread & worker : workers) worker = std::jthread(work, seed++);
  std::multiset<std::string> sent;
  for (size_t n = 0; n < kMessages; ++n) {
    ASSERT_OK(
        queues[0]->Send(Lane::kBatch, {*sent.insert(std::to_string(n)), std::to_string(n % 7)}));
  }
  EXPECT_TRUE(Eventually([&] {
    const std::scoped_lock lock(mutex);
    return finished.size() >= kMessages;
  }));
  workers.clear();
  EXPECT_EQ(finished, sent);
  EXPECT_TRUE(Reaches(*queues[1], 0, 0));
}

TEST_P(AnyQueue, MessagesAndLeasesOutlastTheBrokersRestart) {
  const auto worker = Open();
  for (const char* id : {"done", "held", "waiting"}) {
    ASSERT_OK(worker->Send(Lane::kBatch, {id, "repo"}));
  }
  EXPECT_THAT(Drain(*worker, 1), ElementsAre("done"));
  ASSERT_OK_AND_ASSIGN(Lease held, TakeWithin(*worker, kBatch));
  const auto idle = Open();
  ASSERT_TRUE(Reaches(*idle, 0, 0, Lane::kInteractive));
  auto blocked = std::async([&] { return TakeWithin(*idle, {Lane::kInteractive}, 5 * kTimeout); });
  auto closing = Open();
  ASSERT_TRUE(Reaches(*closing, 1, 1));

  broker_->Kill();
  closing.reset();  // Needs no broker.
  broker_->Start();

  EXPECT_TRUE(Eventually([&] { return worker->Send(Lane::kInteractive, {"after"}).ok(); }));
  ASSERT_OK_AND_ASSIGN(const Lease after, blocked.get());
  EXPECT_EQ(after.message().id, "after");
  EXPECT_THAT(Drain(*worker, 1), ElementsAre("waiting"));
  ASSERT_OK(held.Finish());
  EXPECT_TRUE(Reaches(*Open(), 0, 0));
}

class QueueWithBroker : public AnyQueue {};

TEST_P(QueueWithBroker, ABrokerThatComesBackEmptyIsUsedAgain) {
  const auto queue = Open();
  ASSERT_OK(queue->Send(Lane::kBatch, {"before", "repo"}));
  ASSERT_OK_AND_ASSIGN(Lease before, TakeWithin(*queue, kBatch));
  broker_->Kill();
  broker_->Wipe();
  broker_->Start();
  ASSERT_TRUE(Reaches(*queue, 0, 0));
  EXPECT_TRUE(Eventually([&] { return queue->Send(Lane::kBatch, {"after", "repo"}).ok(); }));
  EXPECT_THAT(Drain(*queue, 1), ElementsAre("after"));
  EXPECT_TRUE(absl::IsAborted(before.Finish()));
}

std::string NameOf(const ::testing::TestParamInfo<Backend>& test) {
  constexpr std::array kNames = {"Sqlite", "Redis", "Kafka"};
  return kNames[static_cast<size_t>(test.param)];
}

INSTANTIATE_TEST_SUITE_P(, AnyQueue,
                         ::testing::Values(Backend::kSqlite, Backend::kRedis, Backend::kKafka),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(, QueueWithBroker, ::testing::Values(Backend::kRedis, Backend::kKafka),
                         NameOf);

}  // namespace
}  // namespace patchvet::test

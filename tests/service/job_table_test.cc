#include "service/server/job_table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "service/clock.h"
#include "support/scratch.h"

namespace patchvet::service {
namespace {

WorkerUpdate StartNamed(const std::string& name) {
  WorkerUpdate update;
  update.set_start(name);
  return update;
}

JobResult Outcome(v1::Outcome::Value outcome) {
  JobResult result;
  result.mutable_verdict()->set_outcome(outcome);
  return result;
}

class JobTableTest : public testing::Test {
 protected:
  JobTableTest() { Reopen(); }

  void Reopen() {
    table_.reset();
    table_ = JobTable::Open(folder_.path() + "/jobs.db").value();
  }

  std::string Add(const NewJob& job = {}) {
    const auto count = [this](int64_t in_lane, int64_t /*of_repo*/) {
      unfinished_ = in_lane;
      return absl::OkStatus();
    };
    return table_->Add(job, count).value();
  }

  // What the queue is told, in order.
  std::vector<std::string> SendOutgoing() {
    std::vector<std::string> told;
    while (const std::optional<Outgoing> outgoing = table_->NextOutgoing().value()) {
      told.push_back((outgoing->cancels ? "cancel " : "") + outgoing->message.id);
      EXPECT_TRUE(table_->Done(*outgoing).ok());
    }
    return told;
  }

  JobTable& table() { return *table_; }
  // What the last Add was told.
  int64_t unfinished() const { return unfinished_; }

 private:
  test::ScratchFolder folder_;
  std::unique_ptr<JobTable> table_;
  int64_t unfinished_ = -1;
};

TEST_F(JobTableTest, OnlyTheFirstResultCountsEvenAcrossACrash) {
  const std::string id = Add();
  EXPECT_TRUE(table().Choose(id, StartNamed("a")).value());
  Reopen();
  EXPECT_FALSE(table().Choose(id, StartNamed("b")).value());
  EXPECT_TRUE(table().Choose(id, StartNamed("a")).value());
  EXPECT_TRUE(table().Finish(id, Outcome(v1::Outcome::ACCEPTED)).value().has_value());
  EXPECT_FALSE(table().Finish(id, Outcome(v1::Outcome::REJECTED)).value().has_value());
  EXPECT_FALSE(table().MarkRunning(id, StartNamed("b")).value());
  EXPECT_EQ(table().Get(id)->verdict().outcome(), v1::Outcome::ACCEPTED);
}

TEST_F(JobTableTest, LateProgressDoesNotRestartAJobThatWasPutOff) {
  const std::string id = Add();
  EXPECT_TRUE(table().MarkPutOff(id, StartNamed("a")).value());
  EXPECT_FALSE(table().MarkRunning(id, StartNamed("a")).value());
  EXPECT_EQ(table().Get(id)->state(), v1::JobState::QUEUED);
  EXPECT_TRUE(table().MarkRunning(id, StartNamed("b")).value());
  EXPECT_TRUE(table().MarkPutOff(id, StartNamed("a")).value());
  EXPECT_EQ(table().Get(id)->starts(), 2);
}

TEST_F(JobTableTest, CountsUnfinishedJobsAcrossARestart) {
  const std::string running = Add();
  ASSERT_TRUE(table().MarkRunning(running, StartNamed("a")).value());
  ASSERT_TRUE(table().Cancel(Add()).value());
  Add({.lane = Lane::kInteractive});
  Reopen();
  Add();
  EXPECT_EQ(unfinished(), 1);
}

TEST_F(JobTableTest, TellsTheQueueWhatIsMostUrgentFirst) {
  const std::string batch = Add();
  const std::string interactive = Add({.lane = Lane::kInteractive});
  const std::string cancelled = Add();
  ASSERT_TRUE(table().Cancel(cancelled).value());
  EXPECT_THAT(SendOutgoing(), testing::ElementsAre("cancel " + cancelled, interactive, batch));
  EXPECT_EQ(table().SendAgain(Lane::kBatch, UnixTime() + 1).value(), 1);
  EXPECT_THAT(SendOutgoing(), testing::ElementsAre(batch));
}

TEST_F(JobTableTest, PruningFreesKeysAndSparesUnfinishedJobs) {
  const std::string waiting = Add();
  const std::string done = Add({.key = "k"});
  SendOutgoing();
  ASSERT_TRUE(table().Finish(done, {}).ok());
  EXPECT_EQ(table().Prune(UnixTime() - 60).value(), 0);
  EXPECT_EQ(Add({.key = "k"}), done);
  EXPECT_EQ(table().Prune(UnixTime() + 1).value(), 1);
  EXPECT_NE(Add({.key = "k"}), done);
  EXPECT_TRUE(table().Get(waiting).ok());
}

}  // namespace
}  // namespace patchvet::service

#include "service/server/relay.h"

#include <gtest/gtest.h>

#include "support/scratch.h"

namespace patchvet::service {
namespace {

TEST(Relay, KeepsADecisionThatComesBeforeItsRun) {
  const test::ScratchFolder folder;
  Settings settings;
  settings.keep_jobs = std::chrono::hours(1);
  settings.values.mutable_engine()->set_home(folder.path());
  ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open({.url = folder.path() + "/queue.db"}));
  ASSERT_OK_AND_ASSIGN(const auto jobs, JobTable::Open(folder.path() + "/jobs.db"));
  ASSERT_OK_AND_ASSIGN(const auto history, Engine::Create(settings.values.engine()));
  ServerState server{settings, *queue, *jobs, *history};
  const Relay relay(server);
  const auto finish_a_job = [&](const WorkerUpdate& update) {
    const std::string id = jobs->Add({}, [](int64_t, int64_t) { return absl::OkStatus(); }).value();
    LiveJobs::Watch watch(server.live, id);
    ASSERT_OK(queue->Send(Lane::kReplies, {.id = id, .body = update.SerializeAsString()}));
    ASSERT_TRUE(watch.Await(std::chrono::seconds(30)));
  };

  const std::string url = "https://git.example.com/team/shop/pulls/1";
  WorkerUpdate closed;
  closed.set_start("a");
  closed.mutable_result()->mutable_review()->set_run(url);
  closed.mutable_result()->mutable_review()->mutable_review()->set_decision(v1::Decision::MERGED);
  finish_a_job(closed);
  WorkerUpdate checked;
  checked.set_start("b");
  v1::Run& run = *checked.mutable_result()->add_runs();
  run.set_id("0123456789abcdef");
  run.set_time(UnixTime());
  run.set_kind(v1::RunKind::VERIFY);
  run.mutable_verdict()->set_outcome(v1::Outcome::ACCEPTED);
  run.add_pull_requests(url);
  finish_a_job(checked);

  ASSERT_OK_AND_ASSIGN(const v1::Run stored, history->GetRun(url));
  EXPECT_EQ(stored.review().decision(), v1::Decision::MERGED);
}

}  // namespace
}  // namespace patchvet::service

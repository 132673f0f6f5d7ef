// What travels through the queue, and what a worker takes from it.
#include "service/job_payload.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/scratch.h"

namespace patchvet::service {
namespace {

using testing::ElementsAre;

TEST(JobPayload, CarriesLimitsButNoCredentialOrGenerator) {
  v1::RepositorySettings repo;
  repo.set_source("https://me:secret@example.com/a");
  repo.mutable_request()->set_timeout("3s");
  repo.mutable_request()->set_generator_command("secret");
  const JobPayload payload = PayloadFor(repo);
  EXPECT_EQ(payload.settings().timeout(), "3s");
  EXPECT_THAT(payload.SerializeAsString(), testing::Not(testing::HasSubstr("secret")));
}

TEST(JobPayload, CarriesTheWishForAffectedTests) {
  v1::RepositorySettings repo;
  repo.set_source("https://example.com/a");
  repo.mutable_request()->set_affected(true);
  EXPECT_TRUE(PayloadFor(repo).settings().affected());
}

TEST(JobPayload, AWorkerDoesNotJudgeWithoutTheServersGrants) {
  v1::RepositorySettings repo;
  repo.set_source("https://example.com/a");
  repo.mutable_request()->add_read_only("/opt/tools");
  JobPayload payload = PayloadFor(repo);
  payload.mutable_job();
  EXPECT_TRUE(absl::IsFailedPrecondition(RepositoryOf(payload, {}).status()));
}

TEST(JobPayload, GrantsNothing) {
  JobPayload payload;
  payload.mutable_job();
  payload.set_source("https://example.com/a");
  v1::Request& asked = *payload.mutable_settings();
  asked.add_read_only("/home");
  asked.add_env("SECRET");
  asked.add_allow_hosts("example.com:443");
  asked.set_generator_command("true");
  ASSERT_OK_AND_ASSIGN(const v1::RepositorySettings repo, RepositoryOf(payload, {}));
  EXPECT_EQ(repo.request().ByteSizeLong(), 0);
}

TEST(JobPayload, AJobAddsToTheRequiredTests) {
  v1::RepositorySettings repo;
  repo.mutable_request()->add_require("always");
  repo.mutable_request()->set_model("solver");
  v1::JobRequest job;
  job.add_require("mine");
  job.set_author("writer");
  const v1::Request request = RequestFor(job, repo);
  EXPECT_THAT(request.require(), ElementsAre("always", "mine"));
  EXPECT_EQ(request.model(), "writer");
}

}  // namespace
}  // namespace patchvet::service

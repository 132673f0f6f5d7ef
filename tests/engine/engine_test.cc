#include "patchvet/engine.h"

#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "base/finding.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

constexpr std::string_view kPatch = "--- a/answer.txt\n+++ b/answer.txt\n@@ -1 +1 @@\n-41\n+42\n";

// Reports what the file holds on each side, as seen from the sandbox.
class ComparingGate final : public Gate {
 public:
  std::string_view Name() const override { return "comparing"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    std::string seen;
    for (const Tools::Side side : {Tools::Side::kBase, Tools::Side::kPatched}) {
      ASSIGN_OR_RETURN(const v1::RunResult run,
                       input.tools.Run(side, {{"cat", std::string(input.files[0].path)}}));
      seen += run.stdout();
    }
    return std::vector{
        MakeFinding({.rule = "compared", .severity = v1::Severity::REVIEW, .message = seen})};
  }
};

class EngineTest : public testing::Test {
 protected:
  void SetUp() override {
    repository_.Commit({{"answer.txt", "41\n"}});
    request_.set_repo(repository_.path());
    request_.set_test_command("grep -x 42 answer.txt");
    options_.set_home(home_.path());
    v1::Request probe;
    probe.set_repo(repository_.path());
    probe.add_command("true");
    const absl::Status isolated = Engine::Create(options_).value()->Run(probe).status();
    if (!isolated.ok() && HostVariable("CI").empty()) GTEST_SKIP() << isolated;
  }

  test::ScratchFolder home_;
  test::ScratchFolder repository_;
  v1::EngineOptions options_;
  v1::Request request_;
};

TEST_F(EngineTest, RunsTheCallersGate) {
  ASSERT_OK_AND_ASSIGN(const auto engine,
                       Engine::Create(options_, {std::make_shared<ComparingGate>()}));
  ASSERT_OK_AND_ASSIGN(const v1::Verdict verdict, engine->Verify(request_, kPatch));
  EXPECT_EQ(verdict.outcome(), v1::Outcome::NEEDS_REVIEW);
  EXPECT_EQ(verdict.evidence(), v1::Evidence::PROVEN);
  EXPECT_THAT(verdict.feedback(), testing::HasSubstr("41\n42"));
}

TEST_F(EngineTest, OutlivesTheThreadsThatUsedItInAHostThatIgnoresChildren) {
  const auto handler = std::signal(SIGCHLD, SIG_IGN);
  ASSERT_OK_AND_ASSIGN(auto engine, Engine::Create(options_));
  const auto verify = [&] {
    const std::vector<std::string_view> patches = {kPatch, "", kPatch};
    ASSERT_OK_AND_ASSIGN(const v1::Verdicts all, engine->VerifyMany(request_, patches));
    EXPECT_EQ(all.verdicts(1).failure(), v1::Failure::EDIT);
    EXPECT_EQ(all.verdicts(2).outcome(), v1::Outcome::ACCEPTED) << all.verdicts(2).feedback();
  };
  {
    const std::jthread one(verify);
    const std::jthread other(verify);
  }
  verify();
  engine.reset();
  std::signal(SIGCHLD, handler);
}

TEST_F(EngineTest, CancellationIsAnErrorAndNoVerdict) {
  ASSERT_OK_AND_ASSIGN(const auto engine, Engine::Create(options_));
  request_.set_test_command("sleep 600");
  std::stop_source stop;
  const auto cancel_the_base = [&](const v1::Progress& progress) {
    if (progress.stage() == "base") stop.request_stop();
  };
  EXPECT_TRUE(absl::IsCancelled(
      engine->Verify(request_, kPatch, {stop.get_token(), cancel_the_base}).status()));
}

}  // namespace
}  // namespace patchvet

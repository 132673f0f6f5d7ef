// What the pytest and unittest runners tell the judge, beyond what a verdict shows.
#include <future>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "base/trees.h"
#include "runners/run_suite.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using v1::TestStatus;

class PythonRuns : public testing::Test {
 protected:
  void Open(const test::Contents& contents, const std::string& command,
            const std::vector<std::string>& users_env = {}) {
    MemoryTree::Files files;
    for (const auto& [path, text] : contents) files[path].content = text;
    tree_.emplace(std::move(files));
    ASSERT_OK_AND_ASSIGN(cache_, Cache::Open(folder_.path() + "/home"));
    ASSERT_OK(cache_->AddLayer("base", [&](LayerWriter& layer) {
      for (const auto& [path, text] : contents) {
        RETURN_IF_ERROR(layer.AddFile(path, FileMode::kRegular, text));
      }
      return absl::OkStatus();
    }));
    const std::string root = folder_.path() + "/project";
    Toolchain toolchain(root, "", *tree_);
    toolchain.AddInterpreter("python");
    ASSERT_OK_AND_ASSIGN(runner_,
                         ChooseRunner({command, "", users_env, *tree_, *tree_, root}, toolchain));
    auto sandbox = SharedSandbox::Create(
        {.workspace = root,
         .read_only = {toolchain.read_only().begin(), toolchain.read_only().end()},
         .files = RunnerFiles(),
         .programs = toolchain.links()},
        {.layer_folder = cache_->LayerFolder(), .scratch_folder = cache_->ScratchFolder()});
    if (!sandbox.ok() && HostVariable("CI").empty()) GTEST_SKIP() << sandbox.status();
    ASSERT_OK(sandbox.status());
    std::vector<std::string> env = toolchain.Environment(kSandboxPath);
    std::ranges::copy(runner_->Environment(), std::back_inserter(env));
    environment_.emplace(TestEnvironment{.cache = *cache_,
                                         .sandbox = *sandbox,
                                         .base = *tree_,
                                         .policy = {.layers = {"base"}},
                                         .root = root,
                                         .env = env});
  }

  SuiteRun Run(std::vector<std::string> exact = {}, int seed = 0) const {
    const ChangeSet none;
    const absl::StatusOr<SuiteRun> run = RunSuite(*runner_, *environment_,
                                                  {.changes = none,
                                                   .selection = {.exact = std::move(exact)},
                                                   .build_output = "p",
                                                   .seed = seed});
    EXPECT_EQ(run.status(), absl::OkStatus());
    return run.value_or(SuiteRun());
  }

  static v1::TestResult ResultOf(const SuiteRun& run, const std::string& id) {
    const auto found = std::ranges::find(run.results(), id, &v1::TestResult::id);
    if (found != run.results().end()) return *found;
    ADD_FAILURE() << "no " << id << " in " << run.DebugString();
    return {};
  }

  // The message of the one test under each seed, from runs that are all under way at once.
  std::vector<std::string> MessagesBySeed(bool warm) const {
    std::vector<std::future<SuiteRun>> runs;
    runs.reserve(size_t{2} * kHashSeeds);
    for (int i = 0; i < 2 * kHashSeeds; ++i) {
      runs.push_back(std::async(std::launch::async, [this, i] { return Run({}, i / 2); }));
    }
    std::vector<std::string> messages;
    for (std::future<SuiteRun>& future : runs) {
      const SuiteRun run = future.get();
      EXPECT_EQ(run.run().isolation().warm(), warm && environment_->sandbox->get().HasNamespaces());
      messages.push_back(run.results().empty() ? run.DebugString() : run.results(0).message());
    }
    messages.erase(std::unique(messages.begin(), messages.end()), messages.end());
    return messages;
  }

  test::ScratchFolder folder_;
  std::optional<MemoryTree> tree_;
  std::optional<Cache> cache_;
  std::unique_ptr<TestRunner> runner_;
  std::optional<TestEnvironment> environment_;
};

#define OPEN(...)    \
  Open(__VA_ARGS__); \
  if (!environment_) return

constexpr const char* kTellsItsSeed = R"(
import os, unittest

class Seed(unittest.TestCase):
    def test_it(self):
        self.fail(f"{os.environ['PYTHONHASHSEED']} {hash('word')}")
)";

const auto kEachSeed =
    ElementsAre(testing::StartsWith("0 "), testing::StartsWith("1 "), testing::StartsWith("2 "));

TEST_F(PythonRuns, EachSeedGivesTheSameHashesWarmAndCold) {
  OPEN({{"test_a.py", kTellsItsSeed}}, "");
  const std::vector<std::string> warm = MessagesBySeed(/*warm=*/true);
  ASSERT_THAT(warm, kEachSeed);
  EXPECT_NE(warm[1].substr(1), warm[2].substr(1));
  environment_->fast = false;
  EXPECT_EQ(MessagesBySeed(/*warm=*/false), warm);
}

TEST_F(PythonRuns, OneCallStartsNoServerForAnotherSeed) {
  OPEN({{"test_a.py", kTellsItsSeed}}, "");
  environment_->policy.build_ahead = false;
  const SuiteRun run = Run({}, 2);
  EXPECT_FALSE(run.run().isolation().warm());
  EXPECT_THAT(ResultOf(run, "test_a.py::Seed::test_it").message(), testing::StartsWith("2 "));
}

TEST_F(PythonRuns, TheSeedReachesOtherRunners) {
  OPEN({{"test_a.py", kTellsItsSeed}}, "python3 -m unittest");
  EXPECT_THAT(MessagesBySeed(/*warm=*/false), kEachSeed);
}

TEST_F(PythonRuns, TheUsersSeedStays) {
  OPEN({{"test_a.py", kTellsItsSeed}}, "python3 -m unittest", {"PYTHONHASHSEED=0"});
  EXPECT_THAT(MessagesBySeed(/*warm=*/false), ElementsAre(testing::StartsWith("0 ")));
}

TEST_F(PythonRuns, ALaterStepFailsOnlyTheWholeSuite) {
  OPEN({{"test_a.py", "def test_it(): pass\n"}},
       R"(python3 -m pytest && printf '\033[31mtoo low\033[0m' && false)");
  const SuiteRun whole = Run();
  ASSERT_EQ(whole.problems_size(), 1);
  EXPECT_THAT(whole.problems(0).message(), testing::EndsWith("\ntoo low"));
  EXPECT_THAT(Run({"test_a.py::test_it"}).problems(), IsEmpty());
}

constexpr const char* kLeavesErrors = R"(
import asyncio, gc, logging, threading, unittest
from unittest import mock

def in_thread(target):
    thread = threading.Thread(target=target)
    thread.start()
    thread.join()

class Errors(unittest.TestCase):
    def test_thread(self):
        in_thread(lambda: {}["key"])

    def test_destructor(self):
        type("Broken", (), {"__del__": lambda self: 1 / 0})()

    def test_task(self):
        async def main():
            async def lost():
                raise ValueError("lost")
            asyncio.ensure_future(lost())
            await asyncio.sleep(0)
        logging.disable()
        asyncio.run(main())
        gc.collect()

    def test_with_its_own_hook(self):
        with mock.patch("threading.excepthook"):
            in_thread(lambda: [][0])

    def test_with_a_cycle(self):
        gc.disable()
        cycle = type("Broken", (), {"__del__": lambda self: self.late})()
        cycle.own = cycle
)";

class UnhandledErrors : public PythonRuns, public testing::WithParamInterface<const char*> {};

TEST_P(UnhandledErrors, AreListedWithTheirTestAndPlace) {
  OPEN({{"test_a.py", kLeavesErrors}}, GetParam());
  environment_->policy.build_ahead = false;
  const SuiteRun run = Run();
  EXPECT_EQ(std::ranges::count(run.results(), TestStatus::PASSED, &v1::TestResult::status), 5);
  std::vector<std::string> seen;
  for (const v1::TestResult& error : run.unhandled()) {
    ASSERT_FALSE(error.frames().empty());
    seen.push_back(fmt::format("{} {} {}", error.id().substr(error.id().find_last_of(".:") + 1),
                               error.exception(), error.frames().rbegin()->line()));
  }
  EXPECT_THAT(
      seen, UnorderedElementsAre("test_thread KeyError 12", "test_destructor ZeroDivisionError 15",
                                 "test_task ValueError 20", " AttributeError 33"));
}

INSTANTIATE_TEST_SUITE_P(
    Each, UnhandledErrors,
    testing::Values("python3 -m unittest", "python3 -m pytest -W ignore",
                    "python3 -m pytest -p no:threadexception -p no:unraisableexception"));

}  // namespace
}  // namespace patchvet

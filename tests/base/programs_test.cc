#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/run_program.h"
#include "base/shell.h"
#include "base/wait.h"

namespace patchvet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Descendants = HostProgram::Descendants;

HostProgram Script(const std::string& script, Descendants descendants = Descendants::kLeave) {
  return {.name = "the script",
          .argv = {"/bin/sh", "-c", script},
          .env = {"PATH=/usr/bin:/bin"},
          .descendants = descendants};
}

TEST(Shell, AQuotedWordIsReadBackByTheShellAndByTheSplitter) {
  for (const std::string word : {"plain/a-1.txt", "", "it's", "a b\n$c `d` \"e\" \\ * #", "~"}) {
    EXPECT_EQ(RunProgram(Script("printf %s " + QuoteForShell(word)), {})->output, word);
    EXPECT_EQ(UnquoteShellWord(QuoteForShell(word)), word);
  }
  EXPECT_EQ(QuoteForShell("./a/b"), "./a/b");
}

TEST(Shell, SplitsWordsFromOperators) {
  std::vector<std::string> values;
  std::string needs_shell;
  for (const ShellToken& token : SplitShell(R"(a 'b;$c'd&&e "f\"\g" $(h; i)|j)")) {
    values.push_back(token.value);
    needs_shell += token.needs_shell ? 'y' : 'n';
  }
  EXPECT_THAT(values, ElementsAre("a", "b;$cd", "&&", "e", "f\"\\g", "$(h; i)", "|", "j"));
  EXPECT_EQ(needs_shell, "nnynyyyn");
  EXPECT_EQ(SplitShell("a 2>&1", ";").back().written, "2>&1");
  EXPECT_TRUE(SplitShell("a 'b").back().is_unclosed);
}

TEST(RunProgram, CapturesBothStreamsAndTheExitCode) {
  for (const Descendants descendants :
       {Descendants::kLeave, Descendants::kTerminateIfAbandoned, Descendants::kKill}) {
    HostProgram program = Script("cat; echo oops >&2; exit 3", descendants);
    const std::string input(300'000, 'x');
    program.input = input;
    const absl::StatusOr<ProgramOutput> result = RunProgram(program, {});
    ASSERT_TRUE(result.ok()) << result.status();
    EXPECT_EQ(result->output, input);
    EXPECT_EQ(result->errors, "oops\n");
    EXPECT_EQ(result->exit_code, 3);
  }
}

TEST(RunProgram, StopsAtTheOutputLimitAndWhenCancelled) {
  HostProgram program = Script("head -c 1000000 /dev/zero", Descendants::kKill);
  program.max_output = 1 << 10;
  EXPECT_THAT(std::string(Message(RunProgram(program, {}).status())),
              HasSubstr("the script printed more than"));

  std::stop_source stop;
  program = Script("sleep 60", Descendants::kKill);
  program.while_running = [&] { stop.request_stop(); };
  EXPECT_TRUE(absl::IsCancelled(RunProgram(program, stop.get_token()).status()));
}

TEST(Retry, RepeatsOnlyTransientFailures) {
  const Backoff backoff{.tries = 3, .first = std::chrono::milliseconds(1)};
  int calls = 0;
  const auto busy = [&] { return Unavailable("try {}", ++calls); };
  EXPECT_EQ(Message(Retry(backoff, {}, absl::IsUnavailable, busy)), "try 3");
  EXPECT_EQ(Message(Retry(backoff, {}, absl::IsNotFound, busy)), "try 4");

  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(Retry(backoff, stop.get_token(), absl::IsUnavailable, busy)));
  EXPECT_EQ(backoff.After(4).count(), 8);
}

}  // namespace
}  // namespace patchvet

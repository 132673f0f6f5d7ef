#include <sys/socket.h>

#include <array>

#include "base/file_system.h"
#include "base/json.h"
#include "base/text.h"
#include "patchvet/v1/audit.pb.h"
#include "sandbox/sandbox_fixture.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using v1::StoppedBy;

// These tests use ptrace because containers let it through to our filter. This request needs an
// attached tracer, so it could do nothing even if it were allowed.
constexpr const char* kTriesToReadInit = "print(ctypes.CDLL(None).ptrace(2, os.getppid(), 0, 0))";

TEST_P(SandboxTest, AProbeGetsAnErrorAndIsRecorded) {
  const v1::RunResult result = Python(R"(
libc = ctypes.CDLL(None, use_errno=True)
print(libc.ptrace(0, 0, 0, 0), libc.ptrace(0, 0, 0, 0), ctypes.get_errno(), libc.syscall(425, 0, 0))
try: socket.socket(socket.AF_PACKET)
except OSError: print('denied'))");
  EXPECT_EQ(result.stdout(), "-1 -1 1 -1\ndenied\n");
  EXPECT_EQ(result.stopped_by(), StoppedBy::NONE);
  ASSERT_THAT(ViolationsOf(result), ElementsAre("syscall ptrace", "syscall socket"));
  EXPECT_EQ(result.violations(0).count(), 2);
}

TEST_P(SandboxTest, AnAttemptOnTheSandboxEndsTheRunUnlessTolerated) {
  for (const char* tolerated : {"setns", "ptrace", "*"}) {
    policy_.tolerated_escapes = {tolerated};
    const v1::RunResult result = Python(kTriesToReadInit);
    const bool goes_on = tolerated != std::string_view("setns");
    EXPECT_EQ(result.stopped_by(), goes_on ? StoppedBy::NONE : StoppedBy::VIOLATION);
    EXPECT_EQ(result.stdout(), goes_on ? "-1\n" : "");
    EXPECT_THAT(ViolationsOf(result), ElementsAre("escape ptrace"));
  }
}

// The race between init's end and the caller is short, so it gets many chances.
TEST_P(SandboxTest, NothingRunsAfterAnAttemptOnTheSandbox) {
  for (int round = 0; round < 25; ++round) {
    const v1::RunResult result = Python(
        "libc = ctypes.CDLL(None); libc.ptrace(2, os.getppid(), 0, 0); os.write(1, b'went on')");
    ASSERT_EQ(result.stopped_by(), StoppedBy::VIOLATION);
    ASSERT_EQ(result.stdout(), "");
  }
}

TEST_P(SandboxTest, MakesNoNamespacesOrMounts) {
  policy_.tolerated_escapes = {"*"};
  const v1::RunResult result = Python(
      "libc = ctypes.CDLL(None, use_errno=True); print(libc.unshare(0x10000000), libc.mount(0, 0, "
      "0, 0, 0), ctypes.get_errno())");
  EXPECT_EQ(result.stdout(), "-1 -1 1\n");
  if (sandbox_->HasNamespaces()) {
    EXPECT_THAT(ViolationsOf(result), ElementsAre("syscall unshare", "escape mount"));
  }
}

TEST_P(SandboxTest, DenialsOutliveARunThatIsKilled) {
  const v1::RunResult result =
      Python("ctypes.CDLL(None).ptrace(0, 0, 0, 0); held = b'x' * (200 << 20); time.sleep(20)",
             {.memory = 64 << 20});
  EXPECT_THAT(ViolationsOf(result), ElementsAre("memory", "syscall ptrace"));
}

TEST_P(SandboxTest, RecordsWhatARunTriesToReach) {
  const Listener listener;
  // On no socket at all, so nothing is sent whatever the sandbox does.
  EXPECT_THAT(ViolationsOf(Python("import struct; ctypes.CDLL(None).connect(-1, struct.pack('H', "
                                  "2) + bytes([0, 80, 192, 0, 2, 1] + [0] * 8), 16)")),
              ElementsAre("connection 192.0.2.1:80"));
  if (sandbox_->HasNamespaces()) {
    // The name server is the sandbox's own.
    EXPECT_THAT(ViolationsOf(Python("socket.gethostbyname('example.invalid')")),
                ElementsAre("connection example.invalid"));
  } else {
    const v1::RunResult result =
        Python(fmt::format("socket.create_connection(('127.0.0.1', {}))", listener.port));
    EXPECT_THAT(ViolationsOf(result),
                ElementsAre(fmt::format("connection 127.0.0.1:{}", listener.port)));
  }
}

TEST_P(SandboxTest, AnAllowedPortOfTheHostIsReachedAndLogged) {
  const Listener listener;
  const std::string address = fmt::format("127.0.0.1:{}", listener.port);
  policy_.allow_hosts = {address};
  EXPECT_THAT(ViolationsOf(Shell("true")), IsEmpty());
  const v1::RunResult result = Python(
      fmt::format("socket.create_connection(('127.0.0.1', {})).send(b'hello')", listener.port));
  ASSERT_EQ(result.connections_size(), 1) << result.stderr();
  EXPECT_EQ(ReadAll(UniqueFd(accept(listener.socket.get(), nullptr, nullptr)).get()).value_or(""),
            "hello");
  Shell("sleep 600", {.wall = std::chrono::milliseconds(50)});

  const std::string log = ReadFile(Path("audit.jsonl")).value_or("");
  const std::vector<std::string_view> lines = Lines(log);
  ASSERT_EQ(lines.size(), 2);
  std::array<v1::AuditEntry, 2> entries;
  for (size_t i = 0; i < lines.size(); ++i)
    ASSERT_EQ(FromJson(lines[i], "the log", entries.at(i)), absl::OkStatus());
  EXPECT_EQ(entries[0].connections(0).address(), address);
  EXPECT_EQ(entries[1].violations(0).rule(), "timeout");
  EXPECT_EQ(entries[1].command(), "sh -ec sleep 600");
}

TEST_P(SandboxTest, CanForbidStartingPrograms) {
  policy_.no_exec = true;
  const v1::RunResult result = Shell("echo started; (echo forked); /bin/true || echo denied");
  EXPECT_EQ(result.stdout(), "started\nforked\ndenied\n");
  EXPECT_THAT(ViolationsOf(result), ElementsAre("exec true"));
  EXPECT_TRUE(result.isolation().no_exec());
}

}  // namespace
}  // namespace patchvet

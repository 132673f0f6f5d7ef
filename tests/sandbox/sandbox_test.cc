#include "patchvet/sandbox.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "base/text.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;
using v1::StoppedBy;

constexpr uint64_t kMiB = 1 << 20;

// The parameter says whether cgroups may be used.
class SandboxTest : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    folder_.Write({{"layers/base/sub/a.txt", "base\n"},
                   {"private.txt", "private"},
                   {"shown/b.txt", "shown"}});
    ASSERT_OK_AND_ASSIGN(const Sandbox::User owner, Sandbox::Owner());
    folder_.Shell(fmt::format(
        "mkdir scratch; chmod 755 layers scratch; chmod 700 shown; chown -R {}:{} layers/base",
        owner.uid, owner.gid));
    auto sandbox = Sandbox::Create({.workspace = Path("project"), .read_only = {Path("shown")}},
                                   {.layer_folder = Path("layers"),
                                    .scratch_folder = Path("scratch"),
                                    .use_cgroups = GetParam()});
    if (!sandbox.ok() && HostVariable("CI").empty()) GTEST_SKIP() << sandbox.status();
    ASSERT_OK_AND_ASSIGN(sandbox_, std::move(sandbox));
  }

  void TearDown() override {
    sandbox_.reset();
    EXPECT_THAT(ListFolder(Path("scratch")), testing::IsEmpty());
  }

  std::string Path(std::string_view name) const {
    return fmt::format("{}/{}", folder_.path(), name);
  }

  v1::RunResult Run(const Command& command, const Limits& limits = {},
                    const WaitOptions& options = {}) {
    absl::StatusOr<SandboxedProcess> process = sandbox_->Start({{"base"}, limits}, command);
    const absl::StatusOr<v1::RunResult> result =
        process.ok() ? process->Wait(options) : process.status();
    EXPECT_EQ(result.status(), absl::OkStatus());
    return result.value_or(v1::RunResult());
  }

  v1::RunResult Shell(const std::string& script, const Limits& limits = {}) {
    return Run({.argv = {"sh", "-ec", script}}, limits);
  }

  v1::RunResult Python(const std::string& code, const Limits& limits = {}) {
    return Run({.argv = {"/usr/bin/python3", "-c", "import ctypes, os, socket, time\n" + code}},
               limits);
  }

  test::ScratchFolder folder_;
  std::unique_ptr<Sandbox> sandbox_;
};

TEST_P(SandboxTest, WritesLastForOneRun) {
  EXPECT_EQ(
      Shell("echo new > sub/a.txt; cat sub/a.txt; rm -r sub; mkdir sub; touch /tmp/x ~/x").stdout(),
      "new\n");
  EXPECT_EQ(Shell("cat sub/a.txt; ls ~; ls /tmp/x").stdout(), "base\n");
}

TEST_P(SandboxTest, PlacesFilesButNotThroughLinks) {
  const File script{FileMode::kExecutable, "echo ran; ls"};
  const File link{FileMode::kSymlink, "/tmp"};
  EXPECT_EQ(Run({.argv = {"sh", "-c", "new/run"},
                 .writes = {{Path("project/sub")}, {Path("project/new/run"), &script}}})
                .stdout(),
            "ran\nnew\n");
  ASSERT_OK_AND_ASSIGN(SandboxedProcess process,
                       sandbox_->Start({{"base"}}, {.argv = {"true"},
                                                    .writes = {{Path("project/l"), &link},
                                                               {Path("project/l/x"), &script}}}));
  EXPECT_THAT(Message(process.Wait().status()), HasSubstr("project/l/x"));
}

TEST_P(SandboxTest, ShowsOnlyWhatItIsGiven) {
  EXPECT_EQ(Shell("cat ../shown/b.txt").stdout(), "shown");
  for (const char* denied : {"cat ../private.txt", "touch ../shown/new", "touch /usr/new",
                             "touch /new", "cat /etc/shadow", "ls /layers", "ls /proc/1/fd/",
                             "cat /proc/1/environ", "test -w /proc/sys/kernel/core_pattern"}) {
    EXPECT_NE(Shell(denied).exit_code(), 0) << denied;
  }
}

TEST_P(SandboxTest, InheritsNothing) {
  const UniqueFd leaky(open("/dev/null", O_RDONLY));
  EXPECT_EQ(Run({.argv = {"ls", "/proc/self/fd"}}).stdout(), "0\n1\n2\n3\n");
  EXPECT_EQ(Lines(Run({.argv = {"env"}, .env = {"ONE=1"}}).stdout()).size(), 5);
  EXPECT_THAT(Shell("cat /proc/self/status").stdout(),
              testing::AllOf(HasSubstr("CapBnd:\t0000000000000000"), HasSubstr("NoNewPrivs:\t1"),
                             HasSubstr("Seccomp:\t2")));
}

TEST_P(SandboxTest, HasALoopbackOfItsOwn) {
  const UniqueFd listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_EQ(bind(listener.get(), generic, size) | listen(listener.get(), 1) |
                getsockname(listener.get(), generic, &size),
            0);
  const std::string connect =
      fmt::format("socket.create_connection(('localhost', {}))", ntohs(address.sin_port));
  EXPECT_NE(Python(connect).exit_code(), 0);
  EXPECT_EQ(Python(fmt::format("s = socket.create_server(('127.0.0.1', {}))\n{}",
                               ntohs(address.sin_port), connect))
                .exit_code(),
            0);
}

TEST_P(SandboxTest, RefusesCallsThatLeadOut) {
  const v1::RunResult result = Python(
      "import resource\n"
      "libc = ctypes.CDLL(None)\n"
      "print(libc.unshare(0x10000000), libc.ptrace(0, 0, 0, 0), libc.syscall(425, 1, bytes(120)))\n"
      "os.kill(1, 9)\n"
      "for step in (lambda: socket.socket(socket.AF_PACKET), lambda: resource.prlimit(1, "
      "resource.RLIMIT_CPU, (0, 0))):\n"
      "    try: step()\n"
      "    except OSError: print('denied')\n");
  EXPECT_EQ(result.stdout(), "-1 -1 -1\ndenied\ndenied\n");
}

TEST_P(SandboxTest, ReportsHowACommandEnded) {
  EXPECT_EQ(Shell("exit 3").exit_code(), 3);
  EXPECT_EQ(Shell("kill -SEGV $$").signal(), SIGSEGV);
  EXPECT_THAT(Run({.argv = {"absent"}}).stderr(), HasSubstr("cannot run absent"));
  EXPECT_EQ(Shell("sleep 600 & exit 0").stopped_by(), StoppedBy::NONE);
}

TEST_P(SandboxTest, LimitsTime) {
  EXPECT_EQ(Shell("sleep 600", {.wall = milliseconds(100)}).stopped_by(), StoppedBy::TIMEOUT);
  const v1::RunResult spun = Shell("(while :; do :; done) & sleep 600", {.cpu = milliseconds(200)});
  EXPECT_EQ(spun.stopped_by(), StoppedBy::CPU);
  EXPECT_GE(spun.cpu_seconds(), 0.2);
}

TEST_P(SandboxTest, LimitsResidentMemoryOfAllProcessesTogether) {
  const Limits limits{.memory = 128 * kMiB};
  EXPECT_EQ(
      Python("os.fork(); os.fork(); held = b'x' * (60 << 20); time.sleep(20)", limits).stopped_by(),
      StoppedBy::MEMORY);
  const v1::RunResult shared =
      Python("held = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(0.2)", limits);
  EXPECT_EQ(shared.stopped_by(), StoppedBy::NONE);
  EXPECT_GT(shared.peak_memory_mib(), 60);
}

TEST_P(SandboxTest, LimitsTheMemoryOfAProcessWhoseMainThreadHasExited) {
  const std::string code =
      "import threading\n"
      "def hold(): time.sleep(0.2); held = b'x' * (200 << 20); time.sleep(20)\n"
      "threading.Thread(target=hold).start(); ctypes.CDLL(None).pthread_exit(0)";
  EXPECT_EQ(Python(code, {.memory = 64 * kMiB}).stopped_by(), StoppedBy::MEMORY);
}

TEST_P(SandboxTest, LimitsProcesses) {
  const std::string count =
      "n = 1\ntry:\n    while n < 50 and os.fork(): n += 1\nexcept OSError: print(n); "
      "exit()\ntime.sleep(20)";
  EXPECT_EQ(Python(count, {.processes = 8}).stdout(), "8\n");
}

TEST_P(SandboxTest, LimitsFilesInMemoryAndOnDisk) {
  const std::string fill = "for i in $(seq 40); do head -c 1048576 /dev/zero > /tmp/$i; done";
  for (const uint64_t memory : {256 * kMiB, 12 * kMiB}) {
    const v1::RunResult result = Shell(fill + "; sleep 20", {.memory = memory, .disk = 16 * kMiB});
    EXPECT_NE(result.exit_code(), 0);
    ASSERT_EQ(result.violations_size(), 1) << memory;
    EXPECT_EQ(result.violations(0).rule(), "disk");
  }
}

TEST_P(SandboxTest, KeepsTheHeadAndTailOfOutput) {
  const v1::RunResult result =
      Shell("printf 'first\\377'; head -c 3000000 /dev/zero; printf last", {.output = 100});
  EXPECT_TRUE(result.output_truncated());
  EXPECT_THAT(result.stdout(),
              testing::AllOf(testing::StartsWith("first\uFFFD"), testing::EndsWith("last"),
                             testing::SizeIs(testing::Lt(200))));
}

TEST_P(SandboxTest, CanBeCancelledFromItsOwnReport) {
  std::stop_source stop;
  const v1::RunResult result =
      Run({.argv = {"sh", "-c", fmt::format("echo > {}; sleep 600", kSandboxReportPipe)}}, {},
          {stop.get_token(), [&](std::string_view) { stop.request_stop(); }});
  EXPECT_EQ(result.stopped_by(), StoppedBy::CANCELLED);
}

TEST_P(SandboxTest, ThreadsShareItAndLeaveNoDescriptors) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([this, thread] {
      for (int i = 0; i < 15; ++i) {
        const std::string text = std::to_string(thread * 100 + i);
        EXPECT_EQ(Run({.argv = {"cat"}, .input = text}).stdout(), text);
      }
    });
  }
  threads.clear();
  sandbox_.reset();
  EXPECT_LT(ListFolder("/proc/self/fd").size(), 10);
}

INSTANTIATE_TEST_SUITE_P(Limits, SandboxTest, testing::Bool(), [](const auto& cgroups) {
  return cgroups.param ? "Cgroups" : "Supervisor";
});

}  // namespace
}  // namespace patchvet

#include "patchvet/sandbox.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "base/child_process.h"
#include "base/file_system.h"
#include "base/text.h"
#include "sandbox/sandbox_fixture.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;
using v1::StoppedBy;

constexpr uint64_t kMiB = 1 << 20;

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
  EXPECT_EQ(Shell("cat " + Path("shown/b.txt")).stdout(), "shown");
  for (const char* denied :
       {"cat $0/private.txt", "ls $0/layers", "touch $0/shown/new", "touch $0/shown/b.txt",
        "chmod 0 $0/shown/b.txt", "chmod 0 $0/private.txt", "ln -s $0/private.txt l; chmod 0 l",
        "ln $0/private.txt l", "rm $0/shown/b.txt", "chown $(id -u) $0/shown/b.txt",
        "cat /proc/$PPID/environ", "test -w /proc/sys/kernel/core_pattern"}) {
    EXPECT_NE(Run({.argv = {"sh", "-ec", denied, folder_.path()}}).exit_code(), 0) << denied;
  }
  for (const char* call : {"os.truncate(path, 0)", "os.open(path, os.O_RDONLY | os.O_TRUNC)",
                           "os.fchmod(os.open(path, 0), 0)", "os.setxattr(path, 'user.a', b'')"}) {
    EXPECT_NE(Python(fmt::format("path = '{}'\n{}", Path("shown/b.txt"), call)).exit_code(), 0)
        << call;
  }
  EXPECT_EQ(ReadFile(Path("shown/b.txt")).value_or(""), "shown");
  // For neither reading nor writing.
  EXPECT_NE(Python(fmt::format("os.open('{}', 3)", Path("private.txt"))).exit_code(), 0);
}

TEST_P(SandboxTest, LetsOrdinaryProgramsWork) {
  const v1::RunResult result = Python(R"(
import asyncio, multiprocessing, shutil, subprocess, tempfile
assert multiprocessing.Pool(2).map(abs, [-1]) == [1]
leader, follower = os.openpty()
os.write(follower, b'x'); assert os.read(leader, 1) == b'x'
copy = shutil.copytree('sub', tempfile.mkdtemp() + '/copy')
os.chmod(copy + '/a.txt', 0o500); os.utime(copy + '/a.txt', (1, 2))
assert (os.stat(copy + '/a.txt').st_mode & 0o777, os.stat(copy + '/a.txt').st_mtime) == (0o500, 2)
child = subprocess.Popen(['sleep', '600'], start_new_session=True)
os.setpriority(os.PRIO_PROCESS, child.pid, 19); os.killpg(child.pid, 9); assert child.wait() == -9
async def echo(serve, connect):
    await serve(lambda reader, writer: writer.write(b'y'))
    assert await (await connect())[0].read(1) == b'y'
for name in (copy + '/socket', '\0patchvet-test-' + os.urandom(8).hex()):
    asyncio.run(echo(lambda on: asyncio.start_unix_server(on, name), lambda: asyncio.open_unix_connection(name)))
own = socket.create_server(('127.0.0.1', 0))
asyncio.run(echo(lambda on: asyncio.start_server(on, sock=own), lambda: asyncio.open_connection('localhost', own.getsockname()[1])))
)");
  EXPECT_EQ(result.exit_code(), 0) << result.stderr();
  EXPECT_THAT(ViolationsOf(result), testing::IsEmpty());
}

TEST_P(SandboxTest, InheritsNothing) {
  const UniqueFd leaky(open("/dev/null", O_RDONLY));
  EXPECT_EQ(Run({.argv = {"ls", "/proc/self/fd"}}).stdout(), "0\n1\n2\n3\n");
  EXPECT_EQ(Lines(Run({.argv = {"env"}, .env = {"ONE=1"}}).stdout()).size(),
            sandbox_->HasNamespaces() ? 5 : 6);
  // At the process level, root's runs may keep the right to pass through its folders.
  EXPECT_THAT(
      Shell("cat /proc/self/status").stdout(),
      testing::AllOf(testing::ContainsRegex(sandbox_->HasNamespaces() ? "CapBnd:\t0{16}"
                                                                      : "CapPrm:\t0{15}[024]"),
                     HasSubstr("NoNewPrivs:\t1"), HasSubstr("Seccomp:\t2")));
}

TEST_P(SandboxTest, ReachesNoSocketOfTheHost) {
  const Listener listener;
  const std::string connect =
      fmt::format("socket.create_connection(('localhost', {}))", listener.port);
  EXPECT_NE(Python(connect).exit_code(), 0);
  // Listening on the same port at another address does not make the host's its own.
  EXPECT_NE(
      Python(fmt::format("s = socket.create_server(('127.0.0.2', {}))\n{}", listener.port, connect))
          .exit_code(),
      0);
  EXPECT_NE(
      Python(fmt::format("socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', {}))",
                         listener.port))
          .exit_code(),
      0);
  EXPECT_FALSE(WaitReadable(listener.socket.get(), {}));

  for (const std::string& name : {Path("socket"), '@' + Path("abstract")}) {
    const UniqueFd local(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    name.copy(address.sun_path, sizeof address.sun_path - 1);
    if (name[0] == '@') address.sun_path[0] = 0;
    ASSERT_EQ(bind(local.get(), reinterpret_cast<sockaddr*>(&address),
                   sizeof address.sun_family + name.size()),
              0);
    ASSERT_EQ(listen(local.get(), 1), 0);
    chmod(name.c_str(), 0777);
    EXPECT_NE(
        Python(fmt::format("socket.socket(socket.AF_UNIX).connect('{}'.replace('@', '\\0'))", name))
            .exit_code(),
        0);
    EXPECT_FALSE(WaitReadable(local.get(), {})) << name;
  }
}

TEST_P(SandboxTest, ReachesNoOtherRun) {
  std::string pid;
  std::stop_source stop;
  const auto disturb = [&](int, std::string_view bytes) {
    pid = Trim(bytes);
    const std::string target = sandbox_->HasNamespaces() ? "1" : pid;
    EXPECT_NE(Shell(fmt::format("cat /proc/{}/environ", target)).exit_code(), 0);
    EXPECT_NE(
        Python(fmt::format("import resource; resource.prlimit({}, resource.RLIMIT_CPU, (0, 0))",
                           target))
            .exit_code(),
        0);
    if (!sandbox_->HasNamespaces()) {
      EXPECT_NE(Shell("kill -9 " + pid).exit_code(), 0);
      EXPECT_NE(Shell("kill -9 -" + pid).exit_code(), 0);
    }
    stop.request_stop();
  };
  EXPECT_EQ(Run({.argv = {"sh", "-c", "echo $$; sleep 600"}}, {},
                {.stop = stop.get_token(), .on_output = disturb})
                .stopped_by(),
            StoppedBy::CANCELLED);
  EXPECT_EQ(Shell("kill -9 $PPID || true; echo alive").stdout(), "alive\n");
}

TEST_P(SandboxTest, EndsAProcessThatKeepsChangingItsPid) {
  const std::string hop =
      "end = time.time() + 5\nwhile time.time() < end:\n    os.fork() and os._exit(0)\n    "
      "os.setsid()\nprint('survived')";
  EXPECT_EQ(Python("if os.fork(): time.sleep(0.2); exit()\n" + hop).stdout(), "");
}

TEST_P(SandboxTest, LeavesNoProcessBehind) {
  const std::string marker = Path("marker");
  for (const char* ending : {"exit", "sleep 600"}) {
    Shell(fmt::format("(setsid sh -c 'sleep 600; :' {} &); sleep 0.05; {}", marker, ending),
          {.wall = milliseconds(300)});
    for (const std::string& pid : ListFolder("/proc")) {
      EXPECT_THAT(ReadFile(fmt::format("/proc/{}/cmdline", pid)).value_or(""),
                  testing::Not(HasSubstr(marker)));
    }
  }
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
  const v1::RunResult result = Python(count, {.processes = 8});
  if (result.isolation().process_limit() == "supervisor") {
    EXPECT_EQ(result.stopped_by(), StoppedBy::VIOLATION);
    EXPECT_THAT(ViolationsOf(result), testing::ElementsAre("processes"));
  } else {
    EXPECT_EQ(result.stdout(), "8\n");
  }
}

TEST_P(SandboxTest, LimitsFilesInMemoryAndOnDisk) {
  const std::string fill = "for i in $(seq 40); do head -c 1048576 /dev/zero > ~/$i; done";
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

}  // namespace
}  // namespace patchvet

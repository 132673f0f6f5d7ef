#include "sandbox/sandbox_fixture.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include "base/file_system.h"
#include "base/text.h"

namespace patchvet {

void SandboxTest::SetUp() {
  folder_.Write(
      {{"layers/base/sub/a.txt", "base\n"}, {"private.txt", "private"}, {"shown/b.txt", "shown"}});
  ASSERT_OK_AND_ASSIGN(const Sandbox::User owner, Sandbox::Owner());
  folder_.Shell(fmt::format(
      "mkdir scratch; chmod 755 layers scratch; chmod 700 shown; chown -R {}:{} layers/base",
      owner.uid, owner.gid));
  auto sandbox = Create({.workspace = Path("project"), .read_only = {Path("shown")}});
  if (!sandbox.ok() && HostVariable("CI").empty()) GTEST_SKIP() << sandbox.status();
  ASSERT_OK_AND_ASSIGN(sandbox_, std::move(sandbox));
}

void SandboxTest::TearDown() {
  sandbox_.reset();
  EXPECT_THAT(ListFolder(Path("scratch")), testing::IsEmpty());
  EXPECT_THAT(ListFolder("/tmp"), testing::Not(testing::Contains(testing::MatchesRegex(
                                      fmt::format("pv.{{6}}-{}-.*", getpid())))));
}

absl::StatusOr<std::unique_ptr<Sandbox>> SandboxTest::Create(const HostView& view) const {
  return Sandbox::Create(view, {.layer_folder = Path("layers"),
                                .scratch_folder = Path("scratch"),
                                .use_cgroups = GetParam().cgroups,
                                .process_level = GetParam().process_level,
                                .audit_log = Path("audit.jsonl")});
}

std::string SandboxTest::Path(std::string_view name) const {
  return fmt::format("{}/{}", folder_.path(), name);
}

v1::RunResult SandboxTest::Run(const Command& command, const Limits& limits,
                               const WaitOptions& options) {
  Policy policy = policy_;
  policy.limits = limits;
  absl::StatusOr<SandboxedProcess> process = sandbox_->Start(policy, command);
  const absl::StatusOr<v1::RunResult> result =
      process.ok() ? process->Wait(options) : process.status();
  EXPECT_EQ(result.status(), absl::OkStatus());
  return result.value_or(v1::RunResult());
}

v1::RunResult SandboxTest::Shell(const std::string& script, const Limits& limits) {
  return Run({.argv = {"sh", "-ec", script}}, limits);
}

v1::RunResult SandboxTest::Python(const std::string& code, const Limits& limits) {
  return Run({.argv = {"/usr/bin/python3", "-c", "import ctypes, os, socket, time\n" + code}},
             limits);
}

Listener::Listener() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  EXPECT_TRUE(bind(socket.get(), generic, size) == 0 && listen(socket.get(), 8) == 0 &&
              getsockname(socket.get(), generic, &size) == 0);
  port = ntohs(address.sin_port);
}

std::vector<std::string> ViolationsOf(const v1::RunResult& result) {
  std::vector<std::string> found;
  for (const v1::Violation& violation : result.violations())
    found.emplace_back(Trim(violation.rule() + " " + violation.subject()));
  return found;
}

// Where the host forbids namespaces, the first two fall back to the process level.
INSTANTIATE_TEST_SUITE_P(Hosts, SandboxTest,
                         testing::Values(Host{"Cgroups", false, true},
                                         Host{"Supervisor", false, false},
                                         Host{"ProcessCgroups", true, true},
                                         Host{"ProcessSupervisor", true, false}),
                         testing::PrintToStringParamName());

}  // namespace patchvet

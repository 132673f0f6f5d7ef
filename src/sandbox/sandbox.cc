#include "patchvet/sandbox.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"
#include "sandbox/audit.h"
#include "sandbox/ecosystem_needs.h"
#include "sandbox/instance_pool.h"
#include "sandbox/launcher_handle.h"
#include "sandbox/monitor.h"
#include "sandbox/network/environment.h"
#include "sandbox/network/proxy.h"
#include "sandbox/syscall_filter.h"

namespace patchvet {
namespace {

using Role = protocol::Build::Role;

// Below these, the sandbox itself would fail and the command would get the blame.
constexpr uint64_t kLeastMemory = 4 << 20;
constexpr uint64_t kLeastDisk = 64 << 10;
constexpr size_t kMostForwardedPorts = 16;  // Their listeners must fit one message.

absl::StatusOr<InstanceSpec> SpecOf(const LauncherHandle& launcher, const Policy& policy,
                                    Role role) {
  const Limits& limits = policy.limits;
  const uint64_t disk = limits.disk.value_or(limits.memory);
  if (limits.memory < kLeastMemory || disk < kLeastDisk || limits.processes == 0) {
    return InvalidArgument("the limits must allow at least {} of memory, {} of disk and 1 process",
                           FormatSize(kLeastMemory), FormatSize(kLeastDisk));
  }
  for (const std::string& layer : policy.layers) {
    if (layer.empty() || Contains(layer, "..") || layer.find_first_of(":,\\") != layer.npos) {
      return InvalidArgument("`{}` cannot be the name of a layer", layer);
    }
  }
  if (policy.no_exec && !launcher.audited()) {
    return Unavailable(
        "programs cannot be forbidden here: this process is under another seccomp supervisor");
  }
  return InstanceSpec{.build = {.role = role,
                                .layers = policy.layers,
                                .disk_limit = disk,
                                .copy_workspace = policy.copy_workspace || launcher.landlock() != 0,
                                .no_exec = policy.no_exec,
                                .proxy = !policy.allow_hosts.empty()},
                      .memory = limits.memory,
                      .processes = limits.processes,
                      .on_disk = launcher.UsesDisk(limits.memory, disk, policy.copy_workspace)};
}

// InvalidArgument for what no program could be started with.
absl::Status CheckCommand(const Command& command) {
  if (command.argv.empty() || command.argv[0].empty()) return InvalidArgument("no command to run");
  for (const std::string& variable : command.env) {
    if (variable.starts_with('=') || !Contains(variable, "="))
      return InvalidArgument("`{}` is not of the form NAME=value", variable);
  }
  const auto has_nul = [](const std::string& text) { return text.find('\0') != text.npos; };
  if (std::ranges::any_of(command.argv, has_nul) || std::ranges::any_of(command.env, has_nul) ||
      has_nul(command.folder)) {
    return InvalidArgument("a command holds a NUL byte");
  }
  for (const FileWrite& write : command.writes) {
    if (!write.path.starts_with('/') || write.path != NormalPath(write.path)) {
      return InvalidArgument("the sandbox needs a plain absolute path, not `{}`", write.path);
    }
  }
  return absl::OkStatus();
}

std::map<std::string, std::string> ByName(const std::vector<std::string>& variables) {
  std::map<std::string, std::string> values = {{"PATH", std::string(kSandboxPath)},
                                               {"HOME", std::string(kSandboxHome)},
                                               {"USER", "sandbox"},
                                               {"LANG", "C.UTF-8"}};
  for (const std::string& variable : variables) {
    const std::string name = variable.substr(0, variable.find('='));
    std::string& value = values[name];
    if (std::ranges::count(AllEcosystemNeeds().joined_variables, name) == 0) value.clear();
    value.append(value.empty() ? "" : " ").append(variable, name.size() + 1);
  }
  return values;
}

// What starts a checked command in `instance`. Its own variables win over `defaults`.
protocol::Launch LaunchOf(const Command& command, const Policy& policy, const Instance& instance,
                          const std::string& workspace, std::vector<std::string> defaults = {}) {
  const PathMap& paths = instance.paths();
  if (instance.process_level()) {
    std::ranges::copy(AllEcosystemNeeds().process_level_env, std::back_inserter(defaults));
  }
  defaults.insert(defaults.end(), command.env.begin(), command.env.end());

  protocol::Launch launch;
  const auto add = [&](std::string_view field) {
    launch.command.append(paths.Apply(field)).push_back('\0');
  };
  add(command.folder.empty() ? workspace : command.folder);
  add(std::to_string(command.argv.size()));
  for (const std::string& argument : command.argv) add(argument);
  for (const auto& [name, value] : ByName(defaults)) add(fmt::format("{}={}", name, value));

  for (const FileWrite& write : command.writes) {
    protocol::Write& out =
        launch.writes.emplace_back(protocol::Write{.path = paths.Apply(write.path)});
    if (write.file == nullptr) continue;
    out.mode = static_cast<uint32_t>(write.file->mode);
    // The project's files stay as they are. The others are orders for a runner.
    out.content =
        IsWithin(write.path, workspace) ? write.file->content : paths.Apply(write.file->content);
  }
  for (const std::string& name : policy.tolerated_escapes) {
    launch.tolerate_all |= name == "*";
    launch.tolerated_calls.push_back(SyscallNumber(name));
  }
  return launch;
}

// Above the ranges that distributions give to users, to containers and to systemd.
constexpr uint64_t kSpareId = 0x70767674;

// An id other than 0 that exists in this user namespace, or 0.
uint32_t FindSpareId(const char* map_file) {
  std::istringstream map(ReadFile(map_file).value_or(""));
  uint64_t highest = 0;
  for (uint64_t first = 0, outer = 0, count = 0; map >> first >> outer >> count;) {
    if (first <= kSpareId && kSpareId < first + count) return kSpareId;
    highest = std::max(highest, first + count - 1);
  }
  return static_cast<uint32_t>(highest);
}

}  // namespace

struct SandboxedProcess::State {
  std::shared_ptr<LauncherHandle> launcher;
  std::unique_ptr<Instance> instance;
  Limits limits;
  std::string input;
  std::chrono::steady_clock::time_point launched;
  std::string audit_log;
  std::string description;
  std::vector<std::string> env;
  std::unique_ptr<Proxy> proxy;
  std::shared_ptr<void> refill;  // After `launcher`, which it needs when it goes.
  bool waited = false;
  bool looked_at_written = false;
  UniqueFd written;
};

SandboxedProcess::SandboxedProcess(std::unique_ptr<State> state) : state_(std::move(state)) {}
SandboxedProcess::SandboxedProcess(SandboxedProcess&&) noexcept = default;

SandboxedProcess::~SandboxedProcess() {
  if (!state_) return;
  state_->written.Reset();
  if (!state_->waited) state_->instance->Kill();
  Retire(*state_->launcher, std::move(state_->instance));
}

absl::StatusOr<v1::RunResult> SandboxedProcess::Wait(const WaitOptions& options) {
  if (state_->waited) return absl::FailedPreconditionError("this run has been waited for");
  std::shared_ptr<void> busy =
      state_->instance->spec().build.role == Role::kForked ? MarkRunAsBusy() : nullptr;
  auto result =
      Monitor(*state_->instance, state_->limits, state_->input, state_->launched, options);
  busy.reset();
  state_->waited = result.ok();
  if (!result.ok()) return result;
  if (state_->proxy) state_->proxy->Finish(*result);
  RETURN_IF_ERROR(AppendToAuditLog(state_->audit_log, state_->launcher->view().workspace,
                                   state_->description, *result, state_->env));
  return result;
}

int SandboxedProcess::WrittenFolder() const {
  if (!std::exchange(state_->looked_at_written, true))
    state_->written = state_->instance->OpenWrittenFolder();
  return state_->written.get();
}

struct Sandbox::State {
  std::string audit_log;
  std::shared_ptr<LauncherHandle> launcher;
  std::shared_ptr<InstancePool> pool;

  std::mutex server_mutex;
  std::unique_ptr<Instance> server;  // Once set, these three never change.
  UniqueFd server_channel;
  uint64_t server_memory = 0;
};

Sandbox::Sandbox(std::unique_ptr<State> state) : state_(std::move(state)) {}

Sandbox::~Sandbox() { state_->pool->Close(); }

absl::StatusOr<std::unique_ptr<Sandbox>> Sandbox::Create(const HostView& view,
                                                         const SandboxOptions& options) {
  auto state = std::make_unique<State>();
  state->audit_log = options.audit_log;
  RETURN_IF_ERROR(CheckAuditLog(options.audit_log));
  ASSIGN_OR_RETURN(state->launcher, LauncherHandle::Start(view, options));
  state->pool = std::make_shared<InstancePool>(*state->launcher, options.spares);
  return std::unique_ptr<Sandbox>(new Sandbox(std::move(state)));
}

bool IsLimit(const v1::Violation& violation) { return violation.subject().empty(); }

bool Sandbox::HasNamespaces() const { return state_->launcher->landlock() == 0; }

const absl::Status& Sandbox::NamespaceRefusal() const { return state_->launcher->refusal(); }

bool Sandbox::Alive() const { return state_->launcher->Alive(); }

absl::StatusOr<SandboxedProcess> Sandbox::Start(const Policy& policy, const Command& command) {
  RETURN_IF_ERROR(CheckCommand(command));
  ASSIGN_OR_RETURN(InstanceSpec spec, SpecOf(*state_->launcher, policy, Role::kCommand));
  ASSIGN_OR_RETURN(AllowList allowed, AllowList::Parse(policy.allow_hosts));
  spec.build.forwarded_ports = allowed.LoopbackPorts();
  if (spec.build.forwarded_ports.size() > kMostForwardedPorts)
    return InvalidArgument("{} loopback ports can be allowed at most", kMostForwardedPorts);
  std::unique_ptr<Instance> instance;
  int fork_server = -1;
  if (command.console >= 0) {
    spec.build.role = Role::kConsole;
    ASSIGN_OR_RETURN(instance, Instance::Request(*state_->launcher, spec, command.console));
    RETURN_IF_ERROR(instance->AwaitReady());
  } else if (command.forked) {
    std::unique_lock lock(state_->server_mutex);
    if (!state_->server) return Unavailable("no fork server is running");
    lock.unlock();
    // What was preloaded is charged to the server's cgroup, and must count here too.
    if (spec.memory < state_->server_memory * 2) {
      return Unavailable("the memory limit leaves too little beside what is preloaded");
    }
    spec.build.role = Role::kForked;
    spec.memory -= state_->server_memory;
    fork_server = state_->server_channel.get();
  }
  std::shared_ptr<void> refill;
  if (!instance) {
    ASSIGN_OR_RETURN(instance, state_->pool->Take(spec, fork_server));
    if (policy.build_ahead) refill = state_->pool->RefillAfterRun(spec, fork_server);
  }

  const HostView& view = state_->launcher->view();
  std::unique_ptr<Proxy> proxy;
  std::vector<std::string> variables;
  if (std::vector<UniqueFd> forwarded = instance->TakeListeners(); !forwarded.empty()) {
    UniqueFd listener = std::move(forwarded.front());
    forwarded.erase(forwarded.begin());
    variables = ProxyEnvironment(PortOf(listener.get()), view);
    ASSIGN_OR_RETURN(proxy,
                     Proxy::Start(std::move(allowed), std::move(listener), std::move(forwarded)));
  }
  protocol::Launch launch =
      LaunchOf(command, policy, *instance, view.workspace, std::move(variables));
  // A program that the host talks to stays for as long as the host wants it.
  if (command.console < 0) {
    launch.wall_milliseconds = std::max<int64_t>(policy.limits.wall.count(), 1);
  }
  const auto launched = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(instance->Launch(std::move(launch)));
  return SandboxedProcess(std::make_unique<SandboxedProcess::State>(
      SandboxedProcess::State{state_->launcher, std::move(instance), policy.limits, command.input,
                              launched, state_->audit_log, Join(command.argv, " "), command.env,
                              std::move(proxy), std::move(refill)}));
}

absl::StatusOr<std::string> Sandbox::StartForkServer(const Policy& policy, const Command& command,
                                                     const std::stop_token& stop) {
  const std::lock_guard lock(state_->server_mutex);
  if (state_->server) return absl::FailedPreconditionError("a fork server is running already");
  if (!HasNamespaces()) return Unavailable("a fork server needs namespaces");
  RETURN_IF_ERROR(CheckCommand(command));
  ASSIGN_OR_RETURN(const InstanceSpec spec, SpecOf(*state_->launcher, policy, Role::kServer));
  ASSIGN_OR_RETURN(FdPair channel, SocketPair(SOCK_SEQPACKET));
  ASSIGN_OR_RETURN(std::unique_ptr<Instance> server,
                   Instance::Request(*state_->launcher, spec, channel.theirs.get()));
  channel.theirs.Reset();
  RETURN_IF_ERROR(server->AwaitReady());
  RETURN_IF_ERROR(
      server->Launch(LaunchOf(command, policy, *server, state_->launcher->view().workspace)));
  server->Close(Instance::Descriptor::kInput);

  const auto deadline = std::chrono::steady_clock::now() + policy.limits.wall;
  // A child of the server may keep the channel open after the server has ended.
  while (!WaitReadable(channel.ours.get(), std::chrono::milliseconds(20)) &&
         !WaitReadable(server->socket(), {})) {
    if (stop.stop_requested()) return Cancelled();
    if (std::chrono::steady_clock::now() > deadline) return Unavailable("the fork server hangs");
  }
  std::optional<wire::Packet> greeting =
      WaitReadable(channel.ours.get(), {}) ? wire::Receive(channel.ours.get()) : std::nullopt;
  if (!greeting || greeting->type != protocol::kGreeting) {
    server->Kill();
    std::string said(4096, '\0');
    const int errors = server->fd(Instance::Descriptor::kErrors);
    said.resize(WaitReadable(errors, {})
                    ? std::max<ssize_t>(read(errors, said.data(), said.size()), 0)
                    : 0);
    return Unavailable("the fork server did not start: {}", ToValidUtf8(Trim(said)));
  }
  state_->server_memory = server->AnonymousMemory();
  state_->server = std::move(server);
  state_->server_channel = std::move(channel.ours);
  return std::move(greeting->payload);
}

absl::StatusOr<Sandbox::User> Sandbox::Owner() {
  if (geteuid() != 0) return User{geteuid(), getegid()};
  // Even without capabilities, the host's root may write /proc/sys and ignores RLIMIT_NPROC.
  const User spare{FindSpareId("/proc/self/uid_map"), FindSpareId("/proc/self/gid_map")};
  if (spare.uid != 0 && spare.gid != 0) return spare;
  struct stat info{};
  const bool root_in_name_only = stat("/proc/sys", &info) == 0 && info.st_uid != 0;
  if (root_in_name_only) return User{0, getegid()};
  return Unavailable(
      "cannot isolate: this process is the host's root and has no other user to become; run it as "
      "an ordinary user");
}

}  // namespace patchvet

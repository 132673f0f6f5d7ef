#include "patchvet/sandbox.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <mutex>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "sandbox/audit.h"
#include "sandbox/busy_runs.h"
#include "sandbox/cell.h"
#include "sandbox/launch.h"
#include "sandbox/monitor.h"
#include "sandbox/network/environment.h"
#include "sandbox/network/proxy.h"
#include "sandbox/slot_pool.h"

namespace patchvet {
namespace {

using Role = protocol::Build::Role;

// Below these, the sandbox itself would fail and the command would get the blame.
constexpr uint64_t kLeastMemory = 4 << 20;
constexpr uint64_t kLeastDisk = 64 << 10;
constexpr size_t kMostForwardedPorts = 16;  // Their listeners must fit one message.

absl::StatusOr<Shape> ShapeOf(const Cell& cell, const Policy& policy, Role role) {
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
  if (policy.no_exec && !cell.audited()) {
    return Unavailable(
        "programs cannot be forbidden here: this process is under another seccomp supervisor");
  }
  return Shape{.role = role,
               .layers = policy.layers,
               .memory = limits.memory,
               .disk = disk,
               .processes = limits.processes,
               .on_disk = cell.UsesDisk(limits.memory, disk, policy.copy_workspace),
               .copy_workspace = policy.copy_workspace || cell.landlock() != 0,
               .no_exec = policy.no_exec,
               .proxy = !policy.allow_hosts.empty()};
}

uint16_t PortOf(int listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

}  // namespace

struct SandboxedProcess::State {
  std::shared_ptr<Cell> cell;
  std::unique_ptr<Slot> slot;
  Limits limits;
  std::string input;
  std::chrono::steady_clock::time_point launched;
  std::string audit_log;
  std::string description;
  std::vector<std::string> env;
  std::unique_ptr<Proxy> proxy;
  std::shared_ptr<void> refill;  // After `cell`, which it needs when it goes.
  bool waited = false;
  bool looked_at_written = false;
  UniqueFd written;
};

SandboxedProcess::SandboxedProcess(std::unique_ptr<State> state) : state_(std::move(state)) {}
SandboxedProcess::SandboxedProcess(SandboxedProcess&&) noexcept = default;

SandboxedProcess::~SandboxedProcess() {
  if (!state_) return;
  state_->written.Reset();
  if (!state_->waited) state_->slot->Kill();
  Retire(*state_->cell, std::move(state_->slot));
}

absl::StatusOr<v1::RunResult> SandboxedProcess::Wait(const WaitOptions& options) {
  if (state_->waited) return absl::FailedPreconditionError("this run has been waited for");
  std::shared_ptr<void> busy =
      state_->slot->shape().role == Role::kForked ? MarkRunAsBusy() : nullptr;
  auto result = Monitor(*state_->slot, state_->limits, state_->input, state_->launched, options);
  busy.reset();
  state_->waited = result.ok();
  if (!result.ok()) return result;
  if (state_->proxy) state_->proxy->Finish(*result);
  RETURN_IF_ERROR(AppendToAuditLog(state_->audit_log, state_->cell->view().workspace,
                                   state_->description, *result, state_->env));
  return result;
}

int SandboxedProcess::WrittenFolder() const {
  if (!std::exchange(state_->looked_at_written, true))
    state_->written = state_->slot->OpenWrittenFolder();
  return state_->written.get();
}

struct Sandbox::State {
  std::string audit_log;
  std::shared_ptr<Cell> cell;
  std::shared_ptr<SlotPool> pool;

  std::mutex server_mutex;
  std::unique_ptr<Slot> server;  // Once set, these three never change.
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
  ASSIGN_OR_RETURN(state->cell, Cell::Start(view, options));
  state->pool = std::make_shared<SlotPool>(*state->cell, options.spares);
  return std::unique_ptr<Sandbox>(new Sandbox(std::move(state)));
}

bool IsLimit(const v1::Violation& violation) { return violation.subject().empty(); }

bool Sandbox::HasNamespaces() const { return state_->cell->landlock() == 0; }

const absl::Status& Sandbox::NamespaceRefusal() const { return state_->cell->refusal(); }

bool Sandbox::Alive() const { return state_->cell->Alive(); }

absl::StatusOr<SandboxedProcess> Sandbox::Start(const Policy& policy, const Command& command) {
  RETURN_IF_ERROR(CheckCommand(command));
  ASSIGN_OR_RETURN(Shape shape, ShapeOf(*state_->cell, policy, Role::kCommand));
  ASSIGN_OR_RETURN(AllowList allowed, AllowList::Parse(policy.allow_hosts));
  shape.forwarded_ports = allowed.LoopbackPorts();
  if (shape.forwarded_ports.size() > kMostForwardedPorts)
    return InvalidArgument("{} loopback ports can be allowed at most", kMostForwardedPorts);
  std::unique_ptr<Slot> slot;
  int fork_server = -1;
  if (command.console >= 0) {
    shape.role = Role::kConsole;
    ASSIGN_OR_RETURN(slot, Slot::Request(*state_->cell, shape, command.console));
    RETURN_IF_ERROR(slot->AwaitReady());
  } else if (command.forked) {
    std::unique_lock lock(state_->server_mutex);
    if (!state_->server) return Unavailable("no fork server is running");
    lock.unlock();
    // What was preloaded is charged to the server's cgroup, and must count here too.
    if (shape.memory < state_->server_memory * 2) {
      return Unavailable("the memory limit leaves too little beside what is preloaded");
    }
    shape.role = Role::kForked;
    shape.memory -= state_->server_memory;
    fork_server = state_->server_channel.get();
  }
  std::shared_ptr<void> refill;
  if (!slot) {
    ASSIGN_OR_RETURN(slot, state_->pool->Take(shape, fork_server));
    if (policy.build_ahead) refill = state_->pool->RefillAfterRun(shape, fork_server);
  }

  const HostView& view = state_->cell->view();
  std::unique_ptr<Proxy> proxy;
  std::vector<std::string> variables;
  if (std::vector<UniqueFd> forwarded = slot->TakeListeners(); !forwarded.empty()) {
    UniqueFd listener = std::move(forwarded.front());
    forwarded.erase(forwarded.begin());
    variables = ProxyEnvironment(PortOf(listener.get()), view);
    ASSIGN_OR_RETURN(proxy,
                     Proxy::Start(std::move(allowed), std::move(listener), std::move(forwarded)));
  }
  protocol::Launch launch = LaunchOf(command, policy, *slot, view.workspace, std::move(variables));
  // A program that the host talks to stays for as long as the host wants it.
  if (command.console < 0) {
    launch.wall_milliseconds = std::max<int64_t>(policy.limits.wall.count(), 1);
  }
  const auto launched = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(slot->Launch(std::move(launch)));
  return SandboxedProcess(std::make_unique<SandboxedProcess::State>(SandboxedProcess::State{
      state_->cell, std::move(slot), policy.limits, command.input, launched, state_->audit_log,
      Join(command.argv, " "), command.env, std::move(proxy), std::move(refill)}));
}

absl::StatusOr<std::string> Sandbox::StartForkServer(const Policy& policy, const Command& command,
                                                     const std::stop_token& stop) {
  const std::lock_guard lock(state_->server_mutex);
  if (state_->server) return absl::FailedPreconditionError("a fork server is running already");
  if (!HasNamespaces()) return Unavailable("a fork server needs namespaces");
  RETURN_IF_ERROR(CheckCommand(command));
  ASSIGN_OR_RETURN(const Shape shape, ShapeOf(*state_->cell, policy, Role::kServer));
  ASSIGN_OR_RETURN(FdPair channel, SocketPair(SOCK_SEQPACKET));
  ASSIGN_OR_RETURN(std::unique_ptr<Slot> server,
                   Slot::Request(*state_->cell, shape, channel.theirs.get()));
  channel.theirs.Reset();
  RETURN_IF_ERROR(server->AwaitReady());
  RETURN_IF_ERROR(
      server->Launch(LaunchOf(command, policy, *server, state_->cell->view().workspace)));
  server->Close(Slot::Descriptor::kInput);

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
    const int errors = server->fd(Slot::Descriptor::kErrors);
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

}  // namespace patchvet

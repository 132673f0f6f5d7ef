#include "patchvet/sandbox.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <mutex>

#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/cell.h"
#include "sandbox/monitor.h"
#include "sandbox/slot_pool.h"

namespace patchvet {
namespace {

using Role = protocol::Build::Role;

// Below these, the sandbox itself would fail and the command would get the blame.
constexpr uint64_t kLeastMemory = 4 << 20;
constexpr uint64_t kLeastDisk = 64 << 10;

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
  return Shape{role, policy.layers,    limits.memory,
               disk, limits.processes, cell.UsesDisk(limits.memory, disk)};
}

absl::StatusOr<protocol::Launch> LaunchOf(const Command& command, const std::string& workspace) {
  if (command.argv.empty() || command.argv[0].empty()) return InvalidArgument("no command to run");
  std::map<std::string, std::string> variables = {{"PATH", std::string(kSandboxPath)},
                                                  {"HOME", std::string(kSandboxHome)},
                                                  {"USER", "sandbox"},
                                                  {"LANG", "C.UTF-8"}};
  for (const std::string& variable : command.env) {
    const size_t equals = variable.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return InvalidArgument("`{}` is not of the form NAME=value", variable);
    }
    variables[variable.substr(0, equals)] = variable.substr(equals + 1);
  }

  std::vector<std::string> fields = {command.folder.empty() ? workspace : command.folder,
                                     std::to_string(command.argv.size())};
  fields.insert(fields.end(), command.argv.begin(), command.argv.end());
  for (const auto& [name, value] : variables) fields.push_back(fmt::format("{}={}", name, value));
  protocol::Launch launch;
  for (const std::string& field : fields) {
    if (field.find('\0') != std::string::npos) return InvalidArgument("a command holds a NUL byte");
    launch.command.append(field).push_back('\0');
  }

  for (const FileWrite& write : command.writes) {
    if (!write.path.starts_with('/') || write.path != NormalPath(write.path)) {
      return InvalidArgument("the sandbox needs a plain absolute path, not `{}`", write.path);
    }
    protocol::Write& out = launch.writes.emplace_back(protocol::Write{.path = write.path});
    if (write.file == nullptr) continue;
    out.mode = static_cast<uint32_t>(write.file->mode);
    out.content = write.file->content;
  }
  return launch;
}

}  // namespace

struct SandboxedProcess::State {
  std::shared_ptr<Cell> cell;
  std::unique_ptr<Slot> slot;
  Limits limits;
  std::string input;
  std::chrono::steady_clock::time_point launched;
  bool waited = false;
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
  auto result = Monitor(*state_->slot, state_->limits, state_->input, state_->launched, options);
  state_->waited = result.ok();
  return result;
}

int SandboxedProcess::WrittenFolder() const {
  if (!state_->written) {
    state_->written.Reset(openat(state_->slot->fd(Slot::Descriptor::kScratch),
                                 protocol::kUpperFolder,
                                 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  }
  return state_->written.get();
}

struct Sandbox::State {
  std::string workspace;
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
  state->workspace = view.workspace;
  ASSIGN_OR_RETURN(state->cell, Cell::Start(view, options));
  state->pool = std::make_shared<SlotPool>(*state->cell, options.spares);
  return std::unique_ptr<Sandbox>(new Sandbox(std::move(state)));
}

bool IsLimit(const v1::Violation& violation) { return violation.subject().empty(); }

bool Sandbox::HasNamespaces() const { return true; }

bool Sandbox::Alive() const { return state_->cell->Alive(); }

absl::StatusOr<SandboxedProcess> Sandbox::Start(const Policy& policy, const Command& command) {
  ASSIGN_OR_RETURN(protocol::Launch launch, LaunchOf(command, state_->workspace));
  ASSIGN_OR_RETURN(Shape shape, ShapeOf(*state_->cell, policy, Role::kCommand));
  std::unique_ptr<Slot> slot;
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
    ASSIGN_OR_RETURN(slot, state_->pool->Take(shape, state_->server_channel.get()));
  } else {
    ASSIGN_OR_RETURN(slot, state_->pool->Take(shape, -1));
  }

  // A program that the host talks to stays for as long as the host wants it.
  if (command.console < 0) {
    launch.wall_milliseconds = std::max<int64_t>(policy.limits.wall.count(), 1);
  }
  const auto launched = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(slot->Launch(std::move(launch)));
  return SandboxedProcess(std::make_unique<SandboxedProcess::State>(SandboxedProcess::State{
      state_->cell, std::move(slot), policy.limits, command.input, launched}));
}

absl::StatusOr<std::string> Sandbox::StartForkServer(const Policy& policy, const Command& command,
                                                     const std::stop_token& stop) {
  const std::lock_guard lock(state_->server_mutex);
  if (state_->server) return absl::FailedPreconditionError("a fork server is running already");
  ASSIGN_OR_RETURN(protocol::Launch launch, LaunchOf(command, state_->workspace));
  ASSIGN_OR_RETURN(const Shape shape, ShapeOf(*state_->cell, policy, Role::kServer));
  ASSIGN_OR_RETURN(FdPair channel, SocketPair(SOCK_SEQPACKET));
  ASSIGN_OR_RETURN(std::unique_ptr<Slot> server,
                   Slot::Request(*state_->cell, shape, channel.theirs.get()));
  channel.theirs.Reset();
  RETURN_IF_ERROR(server->AwaitReady());
  RETURN_IF_ERROR(server->Launch(std::move(launch)));
  server->Close(Slot::Descriptor::kInput);

  const auto deadline = std::chrono::steady_clock::now() + policy.limits.wall;
  while (!WaitReadable(channel.ours.get(), std::chrono::milliseconds(20))) {
    if (stop.stop_requested()) return Cancelled();
    if (std::chrono::steady_clock::now() > deadline) return Unavailable("the fork server hangs");
  }
  std::optional<wire::Packet> greeting = wire::Receive(channel.ours.get());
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

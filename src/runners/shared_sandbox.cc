#include "runners/shared_sandbox.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/child_process.h"
#include "base/framed_stream.h"
#include "base/text.h"

namespace patchvet {

absl::StatusOr<std::shared_ptr<SharedSandbox>> SharedSandbox::Create(HostView view,
                                                                     SandboxOptions options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> sandbox, Sandbox::Create(view, options));
  return std::make_shared<SharedSandbox>(std::move(sandbox), std::move(view), std::move(options));
}

const SharedSandbox::Names* SharedSandbox::ForkServer(const Policy& policy, const Command& command,
                                                      const std::stop_token& stop) {
  const std::lock_guard lock(server_mutex_);
  if (!server_tried_) {
    const absl::StatusOr<std::string> greeting = sandbox_->StartForkServer(policy, command, stop);
    server_tried_ = !absl::IsCancelled(greeting.status());
    if (greeting.ok()) {
      const std::vector<std::string_view> lines = Lines(*greeting);
      greeting_.emplace(lines.begin(), lines.end());
    }
  }
  return greeting_ ? &*greeting_ : nullptr;
}

std::shared_ptr<SharedSandbox> SharedSandbox::ForSeed(int seed) {
  constexpr int kMostSpares = 2;  // Its runs are few and short.
  const std::lock_guard lock(siblings_mutex_);
  std::shared_ptr<SharedSandbox>& sibling = siblings_[seed];
  if (!sibling || !sibling->get().Alive()) {
    SandboxOptions options = options_;
    options.spares = std::min(options.spares, kMostSpares);
    sibling = Create(view_, std::move(options)).value_or(nullptr);
  }
  return sibling;
}

absl::StatusOr<std::string> SharedSandbox::Ask(const Policy& policy, const Command& command,
                                               std::string_view question,
                                               std::chrono::milliseconds timeout) {
  constexpr size_t kLongestAnswer = 16 << 20;
  std::list<Helper> taken;
  {
    const std::lock_guard lock(helpers_mutex_);
    const auto idle = std::ranges::find_if(idle_helpers_, [&](const Helper& helper) {
      return helper.argv == command.argv && helper.layers == policy.layers;
    });
    if (idle != idle_helpers_.end()) taken.splice(taken.end(), idle_helpers_, idle);
  }
  if (taken.empty()) {
    ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_STREAM));
    Command talking = command;
    talking.console = sockets.theirs.get();
    ASSIGN_OR_RETURN(SandboxedProcess process, sandbox_->Start({.layers = policy.layers}, talking));
    taken.push_back({command.argv, policy.layers, std::move(sockets.ours), std::move(process)});
  }
  ASSIGN_OR_RETURN(std::string answer,
                   ExchangeFrames(taken.front().socket.get(), question, timeout, kLongestAnswer));
  const std::lock_guard lock(helpers_mutex_);
  idle_helpers_.splice(idle_helpers_.end(), taken);
  return answer;
}

}  // namespace patchvet

#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "patchvet/sandbox.h"

namespace patchvet {

// A Sandbox that lasts from call to call, with the programs that are kept running in it.
class SharedSandbox {
 public:
  using Names = std::set<std::string, std::less<>>;

  static absl::StatusOr<std::shared_ptr<SharedSandbox>> Create(HostView view,
                                                               SandboxOptions options);

  SharedSandbox(std::unique_ptr<Sandbox> sandbox, HostView view, SandboxOptions options)
      : sandbox_(std::move(sandbox)), view_(std::move(view)), options_(std::move(options)) {}

  Sandbox& get() { return *sandbox_; }

  // Starts the fork server on the first call. Returns the lines of its greeting, or null if it
  // cannot be used, in which case runs start afresh.
  const Names* ForkServer(const Policy& policy, const Command& command,
                          const std::stop_token& stop);

  // A sandbox like this one, made on the first call, for the fork server of another hash seed: a
  // Sandbox has only one server, and a fork keeps its server's seed. Null if none can be made.
  std::shared_ptr<SharedSandbox> ForSeed(int seed);

  // As Tools::Ask. Of `policy`, only the layers count.
  absl::StatusOr<std::string> Ask(const Policy& policy, const Command& command,
                                  std::string_view question, std::chrono::milliseconds timeout);

 private:
  struct Helper {
    std::vector<std::string> argv;
    std::vector<std::string> layers;
    UniqueFd socket;
    SandboxedProcess process;
  };

  std::unique_ptr<Sandbox> sandbox_;
  HostView view_;
  SandboxOptions options_;
  std::mutex server_mutex_;
  bool server_tried_ = false;
  std::optional<Names> greeting_;
  std::mutex siblings_mutex_;
  std::map<int, std::shared_ptr<SharedSandbox>> siblings_;  // By seed.
  std::mutex helpers_mutex_;
  std::list<Helper> idle_helpers_;
};

}  // namespace patchvet

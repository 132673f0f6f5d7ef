// The host's side of allow_hosts. docs/reference/network.md describes it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "patchvet/v1/run.pb.h"
#include "sandbox/network/allow_list.h"
#include "sandbox/network/host_proxies.h"
#include "sandbox/network/resolver.h"

namespace patchvet {

// Serves the listening sockets of one run, on threads of its own.
class Proxy {
 public:
  // `listener` speaks the HTTP proxy protocol. `forwarded` is empty, or has a listener for each of
  // `allowed.LoopbackPorts()`, which leads to that port of the host. An invalid one is skipped.
  static absl::StatusOr<std::unique_ptr<Proxy>> Start(AllowList allowed, UniqueFd listener,
                                                      std::vector<UniqueFd> forwarded,
                                                      const Variables& variables = HostVariable,
                                                      LookUp look_up = LookUpWithSystem);
  ~Proxy();

  // For when the command has ended. Gives what it sent last a quarter second to arrive, closes
  // everything, and adds the connections and denials to `result`.
  void Finish(v1::RunResult& result);

 private:
  struct State;
  explicit Proxy(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace patchvet

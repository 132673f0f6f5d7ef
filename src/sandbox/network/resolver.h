#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/status.h"
#include "sandbox/network/address.h"
#include "sandbox/network/sockets.h"

namespace patchvet {

// May block, and may still be running after its Resolver is gone. Empty for an unknown name.
using LookUp = std::function<std::vector<IpAddress>(const std::string& name)>;

std::vector<IpAddress> LookUpWithSystem(const std::string& name);

// Resolves names on threads that nobody waits for, because getaddrinfo cannot be interrupted.
// Answers are shared for a short while. Safe to use from several threads.
class Resolver {
 public:
  explicit Resolver(LookUp look_up) : look_up_(std::move(look_up)) {}

  // Gives up `patience` after the look-up began, or when `stop` is set. The result is not empty.
  absl::StatusOr<std::vector<IpAddress>> Resolve(const std::string& host,
                                                 std::chrono::milliseconds patience,
                                                 const Event& stop);

 private:
  struct Question;

  absl::StatusOr<std::shared_ptr<Question>> Ask(const std::string& name);

  LookUp look_up_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Question>> questions_;
};

}  // namespace patchvet

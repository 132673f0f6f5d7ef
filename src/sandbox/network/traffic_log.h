#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "patchvet/v1/run.pb.h"

namespace patchvet {

// What one run connected to and was denied, by address. Past a fixed number of addresses the rest
// share one row. Safe to use from several threads.
class TrafficLog {
 public:
  void Connected(const std::string& address, uint64_t sent, uint64_t received);
  // `reason` completes "the command was denied a connection to ADDRESS, ...".
  void Denied(const std::string& address, const std::string& reason);

  void MoveTo(v1::RunResult& result);

 private:
  std::mutex mutex_;
  std::map<std::string, v1::Connection> connections_;
  std::map<std::string, v1::Violation> denials_;
};

}  // namespace patchvet

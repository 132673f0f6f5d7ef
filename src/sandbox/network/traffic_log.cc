#include "sandbox/network/traffic_log.h"

#include <fmt/core.h>

namespace patchvet {
namespace {

constexpr size_t kMostRows = 50;
constexpr const char* kOthers = "other hosts";
constexpr double kMib = 1 << 20;

template <typename Rows>
std::string RowName(const Rows& rows, const std::string& address) {
  return rows.size() < kMostRows || rows.contains(address) ? address : kOthers;
}

}  // namespace

void TrafficLog::Connected(const std::string& address, uint64_t sent, uint64_t received) {
  const std::lock_guard lock(mutex_);
  const std::string name = RowName(connections_, address);
  v1::Connection& row = connections_[name];
  row.set_address(name);
  row.set_count(row.count() + 1);
  row.set_sent_mib(row.sent_mib() + static_cast<double>(sent) / kMib);
  row.set_received_mib(row.received_mib() + static_cast<double>(received) / kMib);
}

void TrafficLog::Denied(const std::string& address, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  const std::string name = RowName(denials_, address);
  v1::Violation& row = denials_[name];
  row.set_rule("connection");
  row.set_subject(name);
  row.set_message(name == address
                      ? fmt::format("was denied a connection to {}, {}", address, reason)
                      : fmt::format("was denied connections to {}", kOthers));
  row.set_count(row.count() + 1);
}

void TrafficLog::MoveTo(v1::RunResult& result) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, row] : connections_) *result.add_connections() = std::move(row);
  for (auto& [name, row] : denials_) *result.add_violations() = std::move(row);
  connections_.clear();
  denials_.clear();
}

}  // namespace patchvet

#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "service/server/server_state.h"

namespace patchvet::service {

// Carries jobs from the table to the queue and results back, for as long as it lives. No request
// waits for the broker, and none is refused while that is away.
class Relay {
 public:
  explicit Relay(ServerState& server);

  // The table has something new for the queue.
  void Wake();

 private:
  void SendOutgoing(const std::stop_token& stop);
  absl::StatusOr<bool> SendOne();

  void CollectReplies(const std::stop_token& stop);
  absl::Status Collect(const QueueMessage& reply);
  absl::Status Finish(const std::string& id, const JobResult& result, std::string_view label);
  void Record(const std::string& id, const JobResult& result);

  void Maintain(const std::stop_token& stop);
  absl::Status FindLostJobs();
  absl::Status Prune(const std::stop_token& stop);

  ServerState& server_;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool has_outgoing_ = false;
  // A request can be closed before its run has come. Only the collector uses this.
  std::deque<v1::ReviewRequest> early_reviews_;
  std::jthread sender_;
  std::jthread collector_;
  std::jthread keeper_;
};

}  // namespace patchvet::service

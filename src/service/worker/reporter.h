#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "queue/queue.h"
#include "service/wire.pb.h"
#include "service/worker/breaker.h"

namespace patchvet::service {

// Tells the server how jobs are going. Progress is sent from a thread of its own, a few times a
// second at most, so a slow broker holds up no test.
class Reporter {
 public:
  Reporter(Queue& queue, const Breakers& breakers);

  // Gives a name for this start of the job. End it with one of the last three.
  std::string Start(const QueueMessage& job);
  void Progress(const std::string& start, const v1::Progress& progress);

  // Keeps trying until the broker has the result, or `stop`.
  absl::Status Deliver(const std::string& start, JobResult result, const std::stop_token& stop);
  void PutOff(const std::string& start, std::string_view reason);
  void Drop(const std::string& start);

 private:
  struct Entry {
    QueueMessage address;
    v1::Progress progress;
    Clock::time_point due;
    Clock::time_point sent;
  };

  QueueMessage End(const std::string& start);
  QueueMessage Wrap(QueueMessage address, const std::string& start, WorkerUpdate& update) const;
  void SendProgress(const std::stop_token& stop);

  Queue& queue_;
  const Breakers& breakers_;
  const std::string worker_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_news_ = false;
  std::map<std::string, Entry> running_;
  std::jthread thread_;
};

}  // namespace patchvet::service

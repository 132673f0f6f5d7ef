#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/child_process.h"
#include "base/status.h"

namespace patchvet::syntax {

// Confined worker processes, started when first needed and kept. Safe to use from several threads.
class WorkerPool {
 public:
  WorkerPool();

  // Aborted if the request crashed its worker or took too long: the text is at fault. Any other
  // error means that no worker could start.
  absl::StatusOr<std::string> Ask(std::string_view request);

 private:
  struct Worker {
    ChildProcess process;
    UniqueFd socket;
  };

  // Waits for a turn. Null if the caller must start a worker for it.
  std::unique_ptr<Worker> TakeTurn();
  void EndTurn(std::unique_ptr<Worker> worker);
  absl::StatusOr<std::unique_ptr<Worker>> Start();
  absl::StatusOr<int> Program();

  const size_t most_workers_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  size_t busy_ = 0;
  std::vector<std::unique_ptr<Worker>> idle_;
  pid_t owner_;
  UniqueFd program_;
};

}  // namespace patchvet::syntax

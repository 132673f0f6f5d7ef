#pragma once

#include <array>
#include <string>
#include <thread>

#include "base/unique_fd.h"
#include "queue/notifier.h"

namespace patchvet {

// Carries notifications between the processes that share a database, which SQLite cannot: each lane
// has a file that is written to notify it. Where that fails, they fall back on looking now and
// then.
class NotifyFiles {
 public:
  NotifyFiles(const std::string& database, Notifier& notifier);
  ~NotifyFiles();

  void Notify(Lane lane);

 private:
  void Listen();

  Notifier& notifier_;
  UniqueFd events_;
  UniqueFd closing_;
  std::array<UniqueFd, kLanes.size()> files_;
  std::array<int, kLanes.size()> watches_{};
  std::jthread thread_;
};

}  // namespace patchvet

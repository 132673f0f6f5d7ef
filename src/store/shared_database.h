#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "store/database.h"

namespace patchvet::store {

// A connection that threads take turns with, opened when it is needed. It is closed before the
// host forks: a child would believe that it held its parent's locks, and lose what it writes.
class SharedDatabase {
 public:
  // `patience` is how long a call waits for another's lock.
  SharedDatabase(std::string path, const Schema& schema, bool closes_quickly,
                 std::chrono::milliseconds patience = Database::kDefaultPatience);
  SharedDatabase(const SharedDatabase&) = delete;
  SharedDatabase& operator=(const SharedDatabase&) = delete;
  ~SharedDatabase();

  absl::Status Use(const std::function<absl::Status(Database&)>& work);

 private:
  static void BeforeFork();
  static void AfterFork();

  absl::Status Attempt(const std::function<absl::Status(Database&)>& work,
                       std::chrono::milliseconds patience);

  const std::string path_;
  const Schema schema_;
  const bool closes_quickly_;
  const std::chrono::milliseconds patience_;
  std::mutex mutex_;
  std::unique_ptr<Database> database_;
  // Once a lock has been waited for in vain, later calls do not each wait as long again.
  std::chrono::steady_clock::time_point impatient_until_;
};

}  // namespace patchvet::store

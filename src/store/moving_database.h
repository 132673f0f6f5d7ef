#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "store/database.h"

namespace patchvet::store {

// A database that processes share, and that none of them can hold up by being suspended with its
// write lock. No lock can be taken from a process, so the others leave the file to it: one marks
// PATH.N as closed, by the empty file PATH.N-closed, and anyone may then copy what is committed
// there to PATH.N+1. The first file is PATH itself.
//
// Work counts only if its file is still open afterwards, and is otherwise done again in the next.
// The copy may hold the first try too, so work must bear being done twice.
//
// Safe to use from several threads.
class MovingDatabase {
 public:
  static absl::StatusOr<std::unique_ptr<MovingDatabase>> Open(std::string path,
                                                              const Schema& schema);

  absl::Status Use(const std::function<absl::Status(Database&)>& work);

 private:
  using Clock = std::chrono::steady_clock;

  MovingDatabase(std::string path, const Schema& schema)
      : path_(std::move(path)), schema_(schema) {}

  std::string File(int number) const;
  std::string Mark(int number) const;
  absl::Status OpenNewest();
  absl::Status CopyToNext(int number) const;
  absl::Status Close();

  const std::string path_;
  const Schema schema_;
  std::mutex mutex_;
  int number_ = 0;
  std::unique_ptr<Database> database_;
  // Doubles with each move that soon follows another, in case the disk is only slow.
  std::chrono::milliseconds patience_{};
  Clock::time_point moved_;
};

}  // namespace patchvet::store

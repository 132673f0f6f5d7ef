#include "store/moving_database.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"

namespace patchvet::store {
namespace {

constexpr std::chrono::milliseconds kLeastPatience = std::chrono::seconds(2);
constexpr std::chrono::milliseconds kMostPatience = std::chrono::seconds(32);
constexpr std::chrono::minutes kSoon(1);
constexpr int kMostTries = 5;
constexpr int kMostLinks = 40;

absl::Status Sync(const std::string& path) {
  const UniqueFd file(open(path.empty() ? "." : path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && fsync(file.get()) == 0) return absl::OkStatus();
  return Unavailable("{}", Message(ErrnoError("cannot write {} to the disk", path)));
}

void RemoveDatabase(const std::string& file) {
  for (const char* ending : {"", "-wal", "-shm"}) unlink((file + ending).c_str());
}

}  // namespace

absl::StatusOr<std::unique_ptr<MovingDatabase>> MovingDatabase::Open(std::string path,
                                                                     const Schema& schema) {
  // All who share it must look for the marks in one place. A link's target may be gone.
  for (int links = 0; links < kMostLinks; ++links) {
    const absl::StatusOr<std::string> target = ReadLink(path);
    if (!target.ok()) break;
    path = target->starts_with('/') ? *target : JoinPath(Parent(path), *target);
  }
  std::unique_ptr<MovingDatabase> database(new MovingDatabase(std::move(path), schema));
  RETURN_IF_ERROR(database->OpenNewest());
  return database;
}

std::string MovingDatabase::File(int number) const {
  return number == 0 ? path_ : fmt::format("{}.{}", path_, number);
}

std::string MovingDatabase::Mark(int number) const { return File(number) + "-closed"; }

absl::Status MovingDatabase::OpenNewest() {
  database_.reset();
  while (Exists(Mark(number_))) ++number_;
  if (number_ > 0 && !Exists(File(number_))) {
    const absl::Status copied = CopyToNext(number_ - 1);
    if (!Exists(File(number_))) RETURN_IF_ERROR(copied);  // Or another was faster.
  }
  ASSIGN_OR_RETURN(database_, Database::Open(File(number_), schema_));
  return absl::OkStatus();
}

// Readers need no lock. Of several copies the first counts, and a file is removed only once the
// next is there.
absl::Status MovingDatabase::CopyToNext(int number) const {
  const std::string next = File(number + 1);
  const std::string draft = fmt::format("{}-draft-{}", next, RandomHex(8));
  const absl::Cleanup remove_draft = [&] { RemoveDatabase(draft); };
  {
    ASSIGN_OR_RETURN(const auto closed, Database::Open(File(number), schema_));
    RETURN_IF_ERROR(closed->CopyTo(draft));
  }
  RETURN_IF_ERROR(Sync(draft));
  if (link(draft.c_str(), next.c_str()) != 0 && errno != EEXIST)
    return Unavailable("{}", Message(ErrnoError("cannot create {}", next)));
  RETURN_IF_ERROR(Sync(std::string(Parent(path_))));
  RemoveDatabase(File(number));
  return absl::OkStatus();
}

absl::Status MovingDatabase::Close() {
  const absl::Status marked = WriteFile(Mark(number_), "", 0600);
  if (!marked.ok()) return Unavailable("{}", Message(marked));
  patience_ = std::min(2 * patience_, kMostPatience);
  moved_ = Clock::now();
  return absl::OkStatus();
}

absl::Status MovingDatabase::Use(const std::function<absl::Status(Database&)>& work) {
  const std::lock_guard lock(mutex_);
  if (patience_ < kLeastPatience || Clock::now() > moved_ + kSoon) patience_ = kLeastPatience;
  absl::Status status;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (!database_ || Exists(Mark(number_))) RETURN_IF_ERROR(OpenNewest());
    database_->SetPatience(patience_);
    ASSIGN_OR_RETURN(const int64_t before, database_->Integer("PRAGMA data_version"));
    status = work(*database_);
    if (Exists(Mark(number_))) {
      status = Unavailable("the {} {} keeps moving", schema_.what, path_);
      continue;
    }
    if (!IsLocked(status)) return status;
    // While others commit, the lock is only in demand.
    ASSIGN_OR_RETURN(const int64_t after, database_->Integer("PRAGMA data_version"));
    if (before == after) RETURN_IF_ERROR(Close());
  }
  return status;
}

}  // namespace patchvet::store

#include "store/shared_database.h"

#include <pthread.h>

#include <set>

namespace patchvet::store {
namespace {

using Clock = std::chrono::steady_clock;

struct Registry {
  std::mutex mutex;
  std::set<SharedDatabase*> databases;
};

// Never destroyed: an engine may outlive static objects.
Registry& TheRegistry() {
  static Registry& registry = *new Registry;
  return registry;
}

}  // namespace

SharedDatabase::SharedDatabase(std::string path, const Schema& schema, bool closes_quickly,
                               std::chrono::milliseconds patience)
    : path_(std::move(path)),
      schema_(schema),
      closes_quickly_(closes_quickly),
      patience_(patience) {
  Registry& registry = TheRegistry();
  [[maybe_unused]] static const int kOnce = pthread_atfork(BeforeFork, AfterFork, AfterFork);
  const std::lock_guard lock(registry.mutex);
  registry.databases.insert(this);
}

SharedDatabase::~SharedDatabase() {
  {
    const std::lock_guard lock(mutex_);
    database_.reset();
  }
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().databases.erase(this);
}

void SharedDatabase::BeforeFork() {
  TheRegistry().mutex.lock();
  for (SharedDatabase* shared : TheRegistry().databases) {
    shared->mutex_.lock();
    if (shared->database_) shared->database_->CloseQuickly();
    shared->database_.reset();
  }
}

void SharedDatabase::AfterFork() {
  for (SharedDatabase* shared : TheRegistry().databases) shared->mutex_.unlock();
  TheRegistry().mutex.unlock();
}

absl::Status SharedDatabase::Use(const std::function<absl::Status(Database&)>& work) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point started = Clock::now();
  const std::chrono::milliseconds patience =
      started < impatient_until_ ? patience_ / 100 : patience_;
  absl::Status status = Attempt(work, patience);
  const bool failed = absl::IsUnavailable(status);
  if (failed) database_.reset();  // The file may have been mended or replaced by the next call.
  impatient_until_ =
      IsLocked(status) ? Clock::now() + std::chrono::minutes(1) : Clock::time_point();
  return status;
}

absl::Status SharedDatabase::Attempt(const std::function<absl::Status(Database&)>& work,
                                     std::chrono::milliseconds patience) {
  if (database_ && database_->HasMoved()) database_.reset();
  if (!database_) {
    ASSIGN_OR_RETURN(database_, Database::Open(path_, schema_, patience));
    if (closes_quickly_) database_->CloseQuickly();
  }
  database_->SetPatience(patience);
  return work(*database_);
}

}  // namespace patchvet::store

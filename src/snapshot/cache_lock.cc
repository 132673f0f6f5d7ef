// Cache::Lock. Its holder touches the file as long as it runs, so that others can tell one that is
// busy from one that is suspended.
#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>
#include <system_error>

#include <absl/time/clock.h>

#include "base/background.h"
#include "base/wait.h"
#include "snapshot/cache.h"
#include "snapshot/cache_use.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kHeartbeat(200);
constexpr absl::Duration kLongestSilence = absl::Seconds(2);

class Heartbeat {
 public:
  Heartbeat(int file, std::string path) : file_(file), path_(std::move(path)) {
    try {
      thread_ = StartQuietThread([file, ended = end_.get_token()] {
        do {
          futimens(file, nullptr);
        } while (SleepFor(kHeartbeat, ended));
      });
    } catch (const std::system_error&) {
      return;  // The host is out of threads. Others will do the same work.
    }
  }
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  ~Heartbeat() {
    end_.request_stop();
    if (IsStillAt(file_, path_)) unlink(path_.c_str());
  }

 private:
  const int file_;
  const std::string path_;
  std::stop_source end_;
  std::jthread thread_;
};

bool IsSilent(int file) {
  struct stat info{};
  return fstat(file, &info) == 0 &&
         absl::AbsDuration(absl::Now() - absl::TimeFromTimespec(info.st_mtim)) > kLongestSilence;
}

}  // namespace

CacheLock::~CacheLock() {
  heartbeat_.reset();
  if (file_) flock(file_.get(), LOCK_UN);
}

absl::StatusOr<CacheLock> Cache::Lock(const std::string& name, const std::stop_token& stop) const {
  const std::string path = fmt::format("{}/locks/{}", root_, name);
  while (true) {
    UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file) return ErrnoError("cannot create {}", path);
    const bool locked = flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (!IsStillAt(file.get(), path)) continue;
    if (locked) {
      auto heartbeat = std::make_shared<Heartbeat>(file.get(), path);
      return CacheLock(std::move(file), std::move(heartbeat));
    }
    // A suspended holder keeps its file, and the rest go on with a new one.
    if (IsSilent(file.get()) && unlink(path.c_str()) == 0) continue;
    if (!SleepFor(milliseconds(5), stop)) return Cancelled();
  }
}

}  // namespace patchvet

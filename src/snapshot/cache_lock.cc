// Cache::Lock. Its holder touches the file as long as it runs, so that others can tell one that is
// busy from one that is suspended.
#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>
#include <future>
#include <system_error>
#include <thread>

#include "base/background.h"
#include "snapshot/cache.h"
#include "snapshot/cache_use.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kHeartbeat(200);
constexpr milliseconds kLongestSilence(2000);

class Heartbeat {
 public:
  Heartbeat(int file, std::string path) : file_(file), path_(std::move(path)) {
    try {
      thread_ = StartQuietThread([file, ended = end_.get_future().share()] {
        do {
          futimens(file, nullptr);
        } while (ended.wait_for(kHeartbeat) == std::future_status::timeout);
      });
    } catch (const std::system_error&) {
      return;  // The host is out of threads. Others will do the same work.
    }
  }
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  ~Heartbeat() {
    end_.set_value();
    if (IsStillAt(file_, path_)) unlink(path_.c_str());
  }

 private:
  const int file_;
  const std::string path_;
  std::promise<void> end_;
  std::jthread thread_;
};

bool IsSilent(int file) {
  struct stat info{};
  if (fstat(file, &info) != 0) return false;
  const auto touched =
      std::chrono::seconds(info.st_mtim.tv_sec) + std::chrono::nanoseconds(info.st_mtim.tv_nsec);
  return std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - touched) >
         kLongestSilence;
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
    if (stop.stop_requested()) return Cancelled();
    std::this_thread::sleep_for(milliseconds(5));
  }
}

}  // namespace patchvet

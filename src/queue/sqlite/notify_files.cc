#include "queue/sqlite/notify_files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <cerrno>
#include <span>
#include <tuple>

#include "base/background.h"

namespace patchvet {

NotifyFiles::NotifyFiles(const std::string& database, Notifier& notifier)
    : notifier_(notifier), events_(inotify_init1(IN_CLOEXEC)), closing_(eventfd(0, EFD_CLOEXEC)) {
  for (const Lane lane : kLanes) {
    const std::string path = database + "-" + std::string(LaneName(lane));
    const auto index = static_cast<size_t>(lane);
    files_[index].Reset(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    watches_[index] = inotify_add_watch(events_.get(), path.c_str(), IN_MODIFY);
  }
  if (events_ && closing_) thread_ = StartQuietThread([this] { Listen(); });
}

NotifyFiles::~NotifyFiles() { eventfd_write(closing_.get(), 1); }

void NotifyFiles::Notify(Lane lane) {
  notifier_.Notify(lane);
  std::ignore = pwrite(files_[static_cast<size_t>(lane)].get(), "\n", 1, 0);
}

void NotifyFiles::Listen() {
  // An event about a watched file has no name, so all are of one size.
  alignas(inotify_event) std::array<char, 64 * sizeof(inotify_event)> buffer;
  while (true) {
    std::array<pollfd, 2> waits = {{{events_.get(), POLLIN, 0}, {closing_.get(), POLLIN, 0}}};
    if (poll(waits.data(), waits.size(), -1) < 0 && errno == EINTR) continue;
    if (waits[0].revents == 0 || waits[1].revents != 0) return;
    const ssize_t size = read(events_.get(), buffer.data(), buffer.size());
    if (size <= 0) return;
    for (const inotify_event& event :
         std::span(reinterpret_cast<inotify_event*>(buffer.data()), size / sizeof(inotify_event))) {
      for (const Lane lane : kLanes) {
        if (watches_[static_cast<size_t>(lane)] == event.wd) notifier_.Notify(lane);
      }
    }
  }
}

}  // namespace patchvet

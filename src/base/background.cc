#include "base/background.h"

#include <csignal>

#include <absl/cleanup/cleanup.h>

namespace patchvet {

std::jthread StartQuietThread(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::jthread(std::move(work));
}

BackgroundQueue::BackgroundQueue() : thread_(StartQuietThread([this] { Work(); })) {}

BackgroundQueue::~BackgroundQueue() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  changed_.notify_one();
}

void BackgroundQueue::Add(std::function<void()> chore) {
  {
    const std::lock_guard lock(mutex_);
    chores_.push_back(std::move(chore));
  }
  changed_.notify_one();
}

void BackgroundQueue::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !chores_.empty(); });
    if (chores_.empty()) return;
    std::function<void()> chore = std::move(chores_.front());
    chores_.pop_front();
    lock.unlock();
    chore();
    chore = nullptr;
    lock.lock();
  }
}

}  // namespace patchvet

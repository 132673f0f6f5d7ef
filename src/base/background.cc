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

void BackgroundQueue::Add(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void BackgroundQueue::Work() {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, closing_.get_token(), [this] { return !tasks_.empty(); })) {
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
}

}  // namespace patchvet

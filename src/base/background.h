#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace patchvet {

// A thread with every signal blocked, so that the host's signals go to the host's own threads.
std::jthread StartQuietThread(std::function<void()> work);

// Does chores in order, off the caller's path. Destruction finishes those that are left.
class BackgroundQueue {
 public:
  BackgroundQueue();
  ~BackgroundQueue();

  void Add(std::function<void()> chore);

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> chores_;
  bool closing_ = false;
  std::jthread thread_;
};

}  // namespace patchvet

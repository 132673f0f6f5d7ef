#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace patchvet {

// A thread with every signal blocked, so that the host's signals go to the host's own threads.
std::jthread StartQuietThread(std::function<void()> work);

// Does tasks in order, off the caller's path. Destruction finishes those that are left.
class BackgroundQueue {
 public:
  BackgroundQueue();
  ~BackgroundQueue() { closing_.request_stop(); }

  void Add(std::function<void()> task);

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> tasks_;
  std::stop_source closing_;
  std::jthread thread_;
};

}  // namespace patchvet

#pragma once

#include <atomic>
#include <stop_token>
#include <thread>

namespace patchvet::cli {

// Turns Ctrl-C, SIGTERM and SIGHUP into a request to stop. Make it before any other thread.
class Interrupts {
 public:
  Interrupts();
  ~Interrupts();

  std::stop_token token() const { return stop_.get_token(); }

  // Once all is cleaned up: if a signal came, dies of it, as a calling shell expects.
  void DieIfInterrupted() const;

 private:
  std::stop_source stop_;
  std::atomic<int> received_ = 0;
  std::jthread watcher_;
};

}  // namespace patchvet::cli

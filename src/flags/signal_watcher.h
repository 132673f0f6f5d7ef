#pragma once

#include <csignal>
#include <functional>
#include <thread>
#include <vector>

namespace patchvet::flags {

// Hands `signals` to `take`, on a thread of its own. Make it before any other thread.
class SignalWatcher {
 public:
  SignalWatcher(const std::vector<int>& signals, const std::function<void(int)>& take)
      : first_(signals.front()) {
    sigset_t watched;
    sigemptyset(&watched);
    for (const int signal : signals) sigaddset(&watched, signal);
    pthread_sigmask(SIG_BLOCK, &watched, nullptr);
    thread_ = std::jthread([=](const std::stop_token& done) {
      for (int signal = 0; sigwait(&watched, &signal) == 0 && !done.stop_requested();) take(signal);
    });
  }

  ~SignalWatcher() {
    thread_.request_stop();
    pthread_kill(thread_.native_handle(), first_);
  }

 private:
  const int first_;
  std::jthread thread_;
};

}  // namespace patchvet::flags

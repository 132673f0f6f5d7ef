#include "cli/interrupts.h"

#include <csignal>

namespace patchvet::cli {
namespace {

constexpr int kDone = SIGUSR1;

sigset_t Watched() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kDone);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    sigaction(signal, nullptr, &current);
    if (signal != SIGHUP || current.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // nohup
  }
  return signals;
}

void DieOf(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
}

}  // namespace

Interrupts::Interrupts() {
  const sigset_t signals = Watched();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  watcher_ = std::jthread([this, signals](const std::stop_token& done) {
    for (int signal = 0; sigwait(&signals, &signal) == 0 && !done.stop_requested();) {
      if (signal == kDone) continue;
      // A second one does not wait. The launcher cleans up by itself.
      if (received_.exchange(signal) != 0) DieOf(signal);
      stop_.request_stop();
    }
  });
}

Interrupts::~Interrupts() {
  watcher_.request_stop();
  pthread_kill(watcher_.native_handle(), kDone);
}

void Interrupts::DieIfInterrupted() const {
  if (received_ != 0) DieOf(received_);
}

}  // namespace patchvet::cli

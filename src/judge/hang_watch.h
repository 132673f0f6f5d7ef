#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

namespace patchvet {

// Says when a run of the base need not be waited for: it has stood in one test for many times as
// long as that test takes to pass with the patch.
class HangWatch {
 public:
  using Seconds = std::chrono::duration<double>;
  // How long the test may take, going by a run of it with the patch. Empty if it does not pass.
  using Probe = std::function<std::optional<Seconds>(const std::string& test, std::stop_token)>;

  // `probe` is called on another thread, for a test that has run for `patience`.
  HangWatch(Seconds patience, Probe probe);
  ~HangWatch();

  void TestStarted(std::string_view test);

  std::stop_token overdue() const { return overdue_.get_token(); }
  std::string test() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Watch();

  const Seconds patience_;
  const Probe probe_;
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  bool is_ending_ = false;
  std::string test_;
  Clock::time_point since_;
  std::stop_source stop_probe_{std::nostopstate};
  std::stop_source overdue_;
  std::jthread thread_;
};

}  // namespace patchvet

// At the process level init traces the run, so that a call can go on with other arguments: a path
// in the run's own /tmp, or the port that stands for the one it asked for.
//
// New arguments are put in the argument area, which every process of the run has and cannot change
// or unmap. So what init has checked is what the kernel reads.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "sandbox/launcher/call.h"
#include "sandbox/launcher/registers.h"

namespace patchvet::launcher {

// A call whose thread is stopped before the kernel makes it.
class TracedCall : public Call {
 public:
  // Given the result of a call that succeeded, returns the one for the caller.
  using Finisher = std::function<long(const Call& call, long result)>;

  // Copies `bytes` to the argument area, until the call returns, and gives their address.
  uint64_t Place(std::string_view bytes);
  void SetArgument(int index, uint64_t value);
  void SetNumber(int number);
  void OnSuccess(Finisher finisher);
  // In place of the call.
  void Fail(int error) { error_ = error; }

 private:
  friend class Tracer;
  TracedCall(Registers registers, uint64_t slot)
      : Call(registers.AsCall()), registers_(registers), slot_(slot) {}

  Registers registers_;
  uint64_t slot_;
  size_t placed_ = 0;
  bool changed_ = false;
  int error_ = 0;
  Finisher finisher_;
};

class Tracer {
 public:
  struct Handlers {
    std::function<void(TracedCall&)> traced;   // For a call that the filter stops.
    std::function<void(TracedCall&)> retried;  // For the next call of a thread after Retry.
    // Whether a call that a signal has interrupted was only waiting for init.
    std::function<bool(const Call&)> was_held;
  };

  // Traces `command` and all its descendants. They are killed if init is.
  Tracer(pid_t command, Handlers handlers);

  // Has the thread make a held call again, and stop there.
  void Retry(const HeldCall& call);
  // Whether the thread is in a call whose arguments have been changed.
  bool IsChanged(pid_t thread) const { return changed_.contains(thread); }

  // Takes whatever waitpid has said of a thread, and lets it go on.
  void OnStatus(pid_t thread, int status);

 private:
  // What is needed when a changed call returns.
  struct Change {
    Registers original;
    uint64_t slot = 0;
    TracedCall::Finisher finisher;
  };

  void OnCallStop(pid_t thread);
  void Enter(pid_t thread, const std::function<void(TracedCall&)>& handler);
  void Leave(pid_t thread);
  void KeepFromFailing(pid_t thread) const;
  void Forget(pid_t thread);

  Handlers handlers_;
  std::map<pid_t, Change> changed_;
  std::set<pid_t> retrying_;
  std::set<pid_t> without_area_;  // New programs, whose first call waits until it is mapped.
  std::vector<uint64_t> free_slots_;
};

// For a call that changes mappings: fails it if it would touch the argument area.
void GuardArgumentArea(TracedCall& call);

}  // namespace patchvet::launcher

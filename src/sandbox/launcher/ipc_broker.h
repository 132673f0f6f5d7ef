// The broker's part for System V IPC. Init makes each object without a key, so that the run has
// keys of its own, and lets the run use only those.
#pragma once

#include <sys/types.h>

#include <array>
#include <map>

#include "sandbox/launcher/call.h"

namespace patchvet::launcher {

class IpcBroker {
 public:
  IpcBroker() = default;
  IpcBroker(const IpcBroker&) = delete;
  IpcBroker& operator=(const IpcBroker&) = delete;
  // Removes the objects, which would last until the machine restarts.
  ~IpcBroker();

  // Answers the call. False if it is not one of System V's.
  bool Serve(const HeldCall& call);
  // Whether it is one of those, and cannot wait for anything but init.
  static bool IsQuick(const Call& call);

 private:
  struct Kind;
  using Objects = std::map<int, key_t>;  // By id.

  static void Get(const HeldCall& call, const Kind& kind, Objects& objects);
  static void Control(const HeldCall& call, const Kind& kind, Objects& objects);

  static const std::array<Kind, 3> kKinds;
  std::array<Objects, 3> objects_;  // For each kind.
};

}  // namespace patchvet::launcher

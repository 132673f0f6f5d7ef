// At the process level a run shares the host's files, ports and processes. The broker gives it its
// own, and checks the ways to the host's that Landlock does not cover.
#pragma once

#include <cstdint>
#include <string>

#include "sandbox/launcher/file_broker.h"
#include "sandbox/launcher/ipc_broker.h"
#include "sandbox/launcher/socket_broker.h"
#include "sandbox/launcher/tracer.h"

namespace patchvet::launcher {

class Broker {
 public:
  enum class Decision : uint8_t { kNotBrokered, kAnswered, kDenied };

  Broker(std::string run_folder, FileView view, pid_t command);
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;

  SocketBroker& sockets() { return sockets_; }

  // Answers the call, unless it is kNotBrokered.
  Decision Serve(const HeldCall& call);
  // Takes whatever waitpid has said of a thread. Returns the address that it was denied, if any.
  std::string OnStatus(pid_t thread, int status);

 private:
  void ServeTraced(TracedCall& call);

  FileBroker files_;
  SocketBroker sockets_{files_};
  IpcBroker ipc_;
  Tracer tracer_;
  std::string denied_;
};

}  // namespace patchvet::launcher

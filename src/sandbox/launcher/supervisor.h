#pragma once

#include <vector>

#include "sandbox/launcher/broker.h"
#include "sandbox/launcher/call.h"
#include "sandbox/protocol.h"

namespace patchvet::launcher {

// Answers the calls that a run's filter hands to init, and tells the host what was denied.
class Supervisor {
 public:
  // `broker` is null within namespaces, and `command_socket` is -1 for a command that needs no
  // exec. The arguments must outlive this object.
  Supervisor(const protocol::LauncherPlan& plan, const protocol::Launch& launch, bool no_exec,
             Broker* broker, int host_socket, int command_socket);

  void Serve(const HeldCall& call);
  // For a stop or an end of a thread, as waitpid gave it.
  void OnStatus(pid_t thread, int status);
  void Record(protocol::Denial denial);

  // The run made an attempt on the sandbox, and is to be ended.
  bool saw_escape() const { return saw_escape_; }
  const std::vector<protocol::Denial>& denials() const { return denials_; }

 private:
  void ServeConnect(const HeldCall& call);
  bool DenyExec(const HeldCall& call);
  void Deny(const HeldCall& call);
  bool IsEscape(const HeldCall& call) const;

  const protocol::LauncherPlan& plan_;
  const protocol::Launch& launch_;
  bool no_exec_;
  Broker* broker_;
  int host_socket_;
  int command_socket_;
  bool saw_escape_ = false;
  std::vector<protocol::Denial> denials_;
};

}  // namespace patchvet::launcher

// At the process level a run shares the host's files, ports and processes, and Landlock does not
// cover every way to reach them. The calls that it misses come here.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sandbox/launcher/held_call.h"
#include "sandbox/launcher/socket_address.h"

namespace patchvet::launcher {

class Broker {
 public:
  enum class Ruling : uint8_t { kNotBrokered, kAnswered, kDenied };

  // `redirects` leads from ports that the run may connect to, to those that serve them.
  Broker(std::string run_folder, std::map<uint16_t, uint16_t> redirects);

  // Answers the call, unless it is kNotBrokered.
  Ruling Serve(const HeldCall& call);
  // The same for `connect`. Returns the address if that is denied.
  std::string Connect(const HeldCall& call);

  bool IsOfTheRun(pid_t pid) const;

 private:
  bool IsOwnFile(int fd) const;
  bool MayActOn(const HeldCall& call) const;
  Ruling ChangeFile(const HeldCall& call) const;
  void Listen(const HeldCall& call);

  std::string run_folder_;
  std::map<uint16_t, uint16_t> redirects_;
  UniqueFd proc_;
  bool can_borrow_;
  std::set<std::string> listening_;  // Inode numbers.
};

}  // namespace patchvet::launcher

// The broker's part for sockets: a run has ports and abstract names of its own, and reaches only
// its own sockets and those that init has opened for it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "sandbox/launcher/file_broker.h"
#include "sandbox/launcher/ports.h"
#include "sandbox/launcher/socket_address.h"

namespace patchvet::launcher {

class SocketBroker {
 public:
  // `files` must outlive this object.
  explicit SocketBroker(const FileBroker& files);

  // Lets the run reach one of init's sockets, at `port`.
  void Offer(int socket, uint16_t port);

  // Answers `socket`, for the Internet's families.
  void Create(const HeldCall& call);
  // For a call that takes or gives an address. Returns the address if `connect` is denied it.
  std::string Translate(TracedCall& call);

 private:
  enum class Use : uint8_t { kBind, kConnect, kSend };

  // Each of these makes `address` the real one, or returns an error.
  int ToReal(TracedCall& call, Use use, SocketAddress& address);
  int ToRealPort(Use use, SocketAddress& address);
  int ToRealPath(TracedCall& call, Use use, SocketAddress& address);
  int BindElsewhere(TracedCall& call, SocketAddress& address);
  void ToRealName(Use use, SocketAddress& address);

  void TranslateAddress(TracedCall& call, Use use, int index);
  void TranslateMessage(TracedCall& call);
  void RestoreAddress(TracedCall& call, int index) const;
  void RestoreSenders(TracedCall& call, size_t count) const;
  void Restore(const Call& call, uint64_t buffer, uint64_t size_at, socklen_t room) const;

  const FileBroker& files_;
  Ports ports_;
  std::set<uint16_t> offered_;                // Real ports.
  std::set<std::string> own_;                 // The inodes of Internet sockets.
  std::string name_prefix_;                   // Of real abstract names.
  std::map<std::string, std::string> real_;   // Abstract names.
  std::map<std::string, std::string> names_;  // Unix names of both kinds, by the real one.
  std::string denied_;
};

}  // namespace patchvet::launcher

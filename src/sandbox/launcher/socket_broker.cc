#include "sandbox/launcher/socket_broker.h"

#include <netinet/udp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <memory>

#include "sandbox/launcher/listeners.h"
#include "sandbox/launcher/ports.h"
#include "sandbox/launcher/proc_files.h"
#include "sandbox/launcher/process_level.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

constexpr size_t kMostSockets = 1 << 16;
constexpr size_t kMostNames = 1 << 16;
constexpr size_t kMostMessages = 1024;  // The kernel's own limit for one call.
constexpr size_t kLongestControl = 4096;
constexpr uint16_t kFirstOrdinaryPort = 1024;

std::string InodeOf(int fd) {
  struct stat info{};
  fstat(fd, &info);
  return std::to_string(info.st_ino);
}

// Control messages can choose a packet's interface, or give it a route of its own.
bool StaysOnLoopback(std::string control) {
  constexpr int kLoopbackIndex = 1;
  constexpr std::pair<int, int> kHarmless[] = {
      {IPPROTO_IP, IP_TOS},          {IPPROTO_IP, IP_TTL},   {IPPROTO_IPV6, IPV6_TCLASS},
      {IPPROTO_IPV6, IPV6_HOPLIMIT}, {SOL_UDP, UDP_SEGMENT}, {IPPROTO_IPV6, IPV6_DONTFRAG}};
  for (size_t at = 0; at + sizeof(cmsghdr) <= control.size();) {
    cmsghdr header{};
    std::memcpy(&header, &control[at], sizeof header);
    if (header.cmsg_len < sizeof header || header.cmsg_len > control.size() - at) return false;
    const std::pair kind(header.cmsg_level, header.cmsg_type);
    const size_t size = header.cmsg_len;
    const auto names_no_other_interface = [&](size_t offset) {
      int index = -1;
      if (size >= CMSG_LEN(offset + sizeof index))
        std::memcpy(&index, &control[at + CMSG_LEN(offset)], sizeof index);
      return index == 0 || index == kLoopbackIndex;
    };
    if (kind == std::pair<int, int>(IPPROTO_IP, IP_PKTINFO)) {
      if (!names_no_other_interface(offsetof(in_pktinfo, ipi_ifindex))) return false;
    } else if (kind == std::pair<int, int>(IPPROTO_IPV6, IPV6_PKTINFO)) {
      if (!names_no_other_interface(offsetof(in6_pktinfo, ipi6_ifindex))) return false;
    } else if (header.cmsg_level != SOL_SOCKET && std::ranges::count(kHarmless, kind) == 0) {
      return false;
    }
    at += CMSG_ALIGN(header.cmsg_len);
  }
  return true;
}

uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

void* PointerTo(uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

SocketBroker::SocketBroker(const FileBroker& files)
    : files_(files),
      name_prefix_(std::string(1, '\0') + "patchvet-" + std::to_string(RandomNumber()) + "-") {}

void SocketBroker::Offer(int socket, uint16_t port) {
  const uint16_t real = PortOf(socket);
  ports_.Assign(port, real);
  offered_.insert(real);
}

void SocketBroker::Create(const HeldCall& call) {
  // The tables of other protocols are not read.
  const int type = call.Integer(1) & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
  const int protocol = call.Integer(2);
  if (!(type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) &&
      !(type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP)))
    return call.Fail(EPROTONOSUPPORT);
  if (own_.size() >= kMostSockets)
    std::erase_if(
        own_, [open = OpenSockets()](const std::string& inode) { return !open.contains(inode); });
  if (own_.size() >= kMostSockets) return call.Fail(ENOBUFS);
  const UniqueFd made(socket(call.Integer(0), call.Integer(1) | SOCK_CLOEXEC, protocol));
  // So that no other machine reaches it, whatever address it is bound to.
  if (!made || setsockopt(made.get(), SOL_SOCKET, SO_BINDTODEVICE, "lo", 3) != 0)
    return call.Return(-1);
  own_.insert(InodeOf(made.get()));
  call.ReturnFile(made, (call.Integer(1) & SOCK_CLOEXEC) != 0);
}

std::string SocketBroker::Translate(TracedCall& call) {
  denied_.clear();
  switch (call.number()) {
    case SYS_bind:
      TranslateAddress(call, Use::kBind, 1);
      break;
    case SYS_connect:
      TranslateAddress(call, Use::kConnect, 1);
      return denied_;
    case SYS_sendto:
      TranslateAddress(call, Use::kSend, 4);
      break;
    case SYS_sendmsg:
    case SYS_sendmmsg:
      TranslateMessage(call);
      break;
    case SYS_accept:
    case SYS_accept4:
    case SYS_getpeername:
    case SYS_getsockname:
      RestoreAddress(call, 1);
      break;
    case SYS_recvfrom:
      RestoreAddress(call, 4);
      break;
    case SYS_recvmsg:
      RestoreSenders(call, 1);
      break;
    case SYS_recvmmsg:
      RestoreSenders(call, std::min<size_t>(static_cast<uint32_t>(call.Integer(2)), kMostMessages));
      break;
    default:
      break;
  }
  return "";
}

void SocketBroker::TranslateAddress(TracedCall& call, Use use, int index) {
  SocketAddress address(call, call.Argument(index), call.Integer(index + 1));
  if (const int error = ToReal(call, use, address); error != 0) return call.Fail(error);
  call.SetArgument(index, call.Place(address.bytes()));
  call.SetArgument(index + 1, address.bytes().size());
}

// Also for a message that names no address, since another thread could give it one.
void SocketBroker::TranslateMessage(TracedCall& call) {
  const bool several = call.number() == SYS_sendmmsg;
  if (several && call.Integer(2) == 0) return;
  std::optional<msghdr> message = call.Read<msghdr>(call.Argument(1));
  if (!message) return call.Fail(EFAULT);
  if (message->msg_name != nullptr && message->msg_namelen != 0) {
    SocketAddress address(call, AddressOf(message->msg_name), message->msg_namelen);
    if (const int error = ToReal(call, Use::kSend, address); error != 0) return call.Fail(error);
    message->msg_name = PointerTo(call.Place(address.bytes()));
    message->msg_namelen = address.bytes().size();
  }
  if (message->msg_controllen > kLongestControl) return call.Fail(ENOBUFS);
  const std::string control = call.Read(AddressOf(message->msg_control), message->msg_controllen);
  if (control.size() != message->msg_controllen) return call.Fail(EFAULT);
  if (!StaysOnLoopback(control)) return call.Fail(EINVAL);
  message->msg_control = PointerTo(call.Place(control));
  call.SetArgument(1, call.Place(BytesOf(*message)));
  if (!several) return;

  // The kernel would write each length to the argument area. Callers send the rest again.
  call.SetNumber(SYS_sendmsg);
  call.SetArgument(2, call.Argument(3));
  call.OnSuccess([](const Call& done, long size) {
    done.Write(done.Argument(1) + offsetof(mmsghdr, msg_len), BytesOf(static_cast<uint32_t>(size)));
    return 1L;
  });
}

int SocketBroker::ToReal(TracedCall& call, Use use, SocketAddress& address) {
  if (address.bytes().size() < sizeof(sa_family_t)) return EINVAL;
  if (address.IsInternet()) return ToRealPort(use, address);
  // With no family, `connect` undoes a connection, but the others take the address for IPv4.
  if (address.family() == AF_NETLINK || (address.family() == AF_UNSPEC && use == Use::kConnect))
    return 0;
  if (address.family() != AF_UNIX) return EAFNOSUPPORT;
  const std::string name = address.UnixName();
  if (name.empty() && use != Use::kBind) return EINVAL;
  if (names_.size() >= kMostNames && use == Use::kBind) return ENOBUFS;
  if (!name.empty() && name[0] != '\0') return ToRealPath(call, use, address);
  ToRealName(use, address);
  return 0;
}

int SocketBroker::ToRealPort(Use use, SocketAddress& address) {
  const uint16_t port = address.port();
  if (!address.IsLoopback()) {
    denied_ = address.HostAndPort();
    return use == Use::kBind ? EADDRNOTAVAIL : ENETUNREACH;
  }
  if (use == Use::kBind && port != 0 && port < kFirstOrdinaryPort) return EACCES;
  if (use != Use::kBind && port == 0) return use == Use::kSend ? EINVAL : ECONNREFUSED;

  // The caller can put a socket of the other kind in this one's place, so `connect` counts both.
  const auto sockets_on = [&](uint16_t real) {
    std::vector<std::string> inodes = UdpSocketsOn(real);
    if (use == Use::kConnect) std::ranges::move(TcpListenersOn(real), std::back_inserter(inodes));
    return inodes;
  };
  const auto is_own = [&](const std::string& inode) { return own_.contains(inode); };
  if (use != Use::kBind && !ports_.RealOf(port)) {
    // The kernel has chosen the port of a socket that was never bound.
    const std::vector<std::string> inodes = sockets_on(port);
    if (!inodes.empty() && std::ranges::all_of(inodes, is_own)) return 0;
    if (!inodes.empty()) denied_ = address.HostAndPort();
  }
  const std::optional<uint16_t> real = ports_.Claim(port, use == Use::kBind);
  if (!real) return EADDRNOTAVAIL;
  if (offered_.contains(*real) && (use == Use::kConnect || port == kNamePort)) {
    address.SetLocalhost();
    // The name server's port may be that of another program's listener.
    if (port == kNamePort && !TcpListenersOn(*real).empty()) return ECONNREFUSED;
  } else if (use != Use::kBind && !std::ranges::all_of(sockets_on(*real), is_own)) {
    return ECONNREFUSED;
  }
  address.SetPort(*real);
  return 0;
}

// Landlock confines `bind`. A socket to be reached gets a second name, in a folder that the run
// cannot change, so that no link can be put in its place.
int SocketBroker::ToRealPath(TracedCall& call, Use use, SocketAddress& address) {
  const std::string name = address.UnixName();
  std::string real;
  if (use == Use::kBind) {
    real = files_.Locate(call, AT_FDCWD, name).moved.value_or(name);
    if (real.size() > sizeof(sockaddr_un::sun_path)) return BindElsewhere(call, address);
    if (real != name) names_[real] = name;
  } else {
    const UniqueFd file = files_.Resolve(call, AT_FDCWD, name, /*follow=*/true);
    struct stat info{};
    if (!file || fstat(file.get(), &info) != 0) return errno;
    if (!files_.IsOwnFile(file.get())) {
      denied_ = name;
      return EACCES;
    }
    if (!S_ISSOCK(info.st_mode)) return ECONNREFUSED;
    real = files_.run_folder() + "/socket-" + std::to_string(info.st_ino);
    if (linkat(AT_FDCWD, PathOfDescriptor(file.get()).c_str(), AT_FDCWD, real.c_str(),
               AT_SYMLINK_FOLLOW) != 0 &&
        errno != EEXIST)
      return errno;
  }
  if (real.size() > sizeof(sockaddr_un::sun_path)) return ENAMETOOLONG;
  address = SocketAddress::Unix(real);
  return 0;
}

// For a path that fits an address only as the run knows it: the socket is bound to a short one, and
// then moved.
int SocketBroker::BindElsewhere(TracedCall& call, SocketAddress& address) {
  const std::string name = address.UnixName();
  const size_t start = name.rfind('/') + 1;
  const std::string last = name.substr(start);
  const auto folder = std::make_shared<UniqueFd>(
      files_.Resolve(call, AT_FDCWD, name.substr(0, start) + ".", /*follow=*/true));
  if (!*folder || faccessat(folder->get(), ".", W_OK, 0) != 0) return errno;
  if (!files_.IsOwnFile(folder->get())) return EACCES;
  struct stat info{};
  if (fstatat(folder->get(), last.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) return EADDRINUSE;

  const std::string real = files_.run_folder() + kBindFolder + "/" + std::to_string(names_.size());
  if (real.size() > sizeof(sockaddr_un::sun_path)) return ENAMETOOLONG;
  names_[real] = name;
  address = SocketAddress::Unix(real);
  call.OnSuccess([folder, last, real](const Call& /*done*/, long result) {
    if (linkat(AT_FDCWD, real.c_str(), folder->get(), last.c_str(), 0) != 0)
      result = errno == EEXIST ? -EADDRINUSE : -errno;
    unlink(real.c_str());
    return result;
  });
  return 0;
}

void SocketBroker::ToRealName(Use use, SocketAddress& address) {
  std::string name = address.UnixName();
  constexpr size_t kFiveDigits = 10000;  // As many as the kernel gives a socket that names none.
  if (name.empty()) name = std::string(1, '\0') + std::to_string(kFiveDigits + names_.size());
  if (use == Use::kBind && !real_.contains(name)) {
    const std::string real = name_prefix_ + std::to_string(names_.size());
    real_[name] = real;
    names_[real] = name;
  }
  const auto found = real_.find(name);
  address = SocketAddress::Unix(found == real_.end() ? name_prefix_ : found->second);
}

void SocketBroker::RestoreAddress(TracedCall& call, int index) const {
  const socklen_t room = call.Read<socklen_t>(call.Argument(index + 1)).value_or(0);
  call.OnSuccess([this, index, room](const Call& done, long result) {
    Restore(done, done.Argument(index), done.Argument(index + 1), room);
    return result;
  });
}

void SocketBroker::RestoreSenders(TracedCall& call, size_t count) const {
  std::vector<msghdr> messages;
  messages.reserve(count);
  for (size_t i = 0; i < count; ++i)
    messages.push_back(
        call.Read<msghdr>(call.Argument(1) + i * sizeof(mmsghdr)).value_or(msghdr()));
  if (std::ranges::none_of(messages, &msghdr::msg_name)) return;
  call.OnSuccess([this, messages](const Call& done, long result) {
    const size_t received = done.number() == SYS_recvmsg ? 1 : result;
    for (size_t i = 0; i < std::min(received, messages.size()); ++i) {
      Restore(done, AddressOf(messages[i].msg_name),
              done.Argument(1) + i * sizeof(mmsghdr) + offsetof(msghdr, msg_namelen),
              messages[i].msg_namelen);
    }
    return result;
  });
}

// The kernel has put an address in `buffer`, which has `room`, and its size at `size_at`.
void SocketBroker::Restore(const Call& call, uint64_t buffer, uint64_t size_at,
                           socklen_t room) const {
  SocketAddress address(call, buffer, std::min(room, call.Read<socklen_t>(size_at).value_or(0)));
  if (address.IsInternet() && ports_.NameOf(address.port()) != address.port()) {
    address.SetPort(ports_.NameOf(address.port()));
  } else if (address.family() == AF_UNIX && names_.contains(address.UnixName())) {
    address = SocketAddress::Unix(names_.at(address.UnixName()));
    call.Write(size_at, BytesOf(static_cast<socklen_t>(address.bytes().size())));
  } else {
    return;
  }
  call.Write(buffer, address.bytes().substr(0, room));
}

}  // namespace patchvet::launcher

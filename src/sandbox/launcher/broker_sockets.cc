// The broker's rule for sockets: a run connects only to what it listens on itself.
#include <fcntl.h>
#include <net/if.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <csignal>

#include "sandbox/launcher/broker.h"
#include "sandbox/launcher/system.h"
#include "sandbox/process_tree.h"

namespace patchvet::launcher {
namespace {

using Row = std::vector<std::string>;

// Gives `visit` the rows of a table in /proc/net, until it returns false.
void ReadTable(const char* path, const std::function<bool(const Row&)>& visit) {
  const UniqueFd file(open(path, O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> chunk;
  Row row(1);
  bool heading = true;
  for (ssize_t size = 0; (size = read(file.get(), chunk.data(), chunk.size())) > 0;) {
    for (const char c : std::string_view(chunk.data(), static_cast<size_t>(size))) {
      if (c == '\n') {
        if (!std::exchange(heading, false) && !visit(row)) return;
        row.assign(1, "");
      } else if (c != ' ') {
        row.back() += c;
      } else if (!row.back().empty()) {
        row.emplace_back();
      }
    }
  }
}

// The inodes of the sockets that listen on a port, whatever their address.
std::vector<std::string> ListenersOn(uint16_t port) {
  constexpr size_t kAddress = 1, kState = 3, kInode = 9;
  std::vector<std::string> inodes;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    ReadTable(table, [&](const Row& row) {
      if (row.size() <= kInode || row[kState] != "0A") return false;  // Listeners come first.
      if (std::stoul(row[kAddress].substr(row[kAddress].find(':') + 1), nullptr, 16) == port)
        inodes.push_back(row[kInode]);
      return true;
    });
  }
  return inodes;
}

// The same for an abstract name. One that could forge or split a row has none.
std::vector<std::string> ListenersOn(std::string name) {
  constexpr size_t kFlags = 3, kInode = 6, kName = 7;
  std::ranges::replace(name, '\0', '@');
  std::vector<std::string> inodes;
  ReadTable("/proc/net/unix", [&](const Row& row) {
    if (row.size() == kName + 1 && row[kName] == name && row[kFlags] != "00000000")
      inodes.push_back(row[kInode]);
    return true;
  });
  return inodes;
}

constexpr size_t kMostListeners = 8192;

// What the run's descriptors lead to.
std::set<std::string> OpenSockets(int proc) {
  std::set<std::string> targets;
  for (const Lineage& process : Descendants(proc, getpid()).value_or(std::vector<Lineage>())) {
    const UniqueFd folder(
        openat(proc, (std::to_string(process.pid) + "/fd").c_str(), O_RDONLY | O_CLOEXEC));
    for (const std::string& name : NamesIn(folder.get()))
      targets.insert(LinkTarget(name, folder.get()));
  }
  return targets;
}

// A listener that does not accept must not hold up init.
long ConnectBriefly(int socket, const SocketAddress& address) {
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int) {};
  sigaction(SIGALRM, &interrupt, nullptr);
  const itimerval soon{.it_interval = {.tv_sec = 1}, .it_value = {.tv_sec = 1}};
  const itimerval never{};
  setitimer(ITIMER_REAL, &soon, nullptr);
  const int result = connect(socket, address.get(), address.size());
  const int error = errno == EINTR ? ETIMEDOUT : errno;
  setitimer(ITIMER_REAL, &never, nullptr);
  errno = error;
  return result;
}

// Where the caller's socket cannot be borrowed, a new one takes its place, without its options.
void ConnectFor(const HeldCall& call, const SocketAddress& address) {
  const int number = call.Integer(0);
  if (const UniqueFd borrowed = call.Borrow(number))
    return call.Return(ConnectBriefly(borrowed.get(), address));
  const std::optional<long> flags = call.ProcNumber("fdinfo/" + std::to_string(number), "flags", 8);
  if (!flags) return call.Fail(EBADF);
  const UniqueFd fresh(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fresh || ConnectBriefly(fresh.get(), address) < 0) return call.Return(-1);
  fcntl(fresh.get(), F_SETFL, *flags & O_NONBLOCK);
  call.Return(call.Give(fresh.get(), number, (*flags & O_CLOEXEC) != 0) < 0 ? -1 : 0);
}

}  // namespace

void Broker::Listen(const HeldCall& call) {
  constexpr std::string_view kSocket = "socket:[";
  const std::string link = LinkTarget(call.ProcPath("fd/" + std::to_string(call.Integer(0))));
  if (listening_.size() >= kMostListeners)
    std::erase_if(listening_, [open = OpenSockets(proc_.get())](const std::string& inode) {
      return !open.contains("socket:[" + inode + "]");
    });
  if (listening_.size() >= kMostListeners) return call.Fail(ENOBUFS);
  if (link.starts_with(kSocket))
    listening_.insert(link.substr(kSocket.size(), link.size() - kSocket.size() - 1));
  const UniqueFd borrowed = call.Borrow(call.Integer(0));
  if (!borrowed) return can_borrow_ ? call.Fail(EACCES) : call.LetThrough();
  // So that no other machine reaches it, whatever address it is bound to.
  setsockopt(borrowed.get(), SOL_SOCKET, SO_BINDTODEVICE, "lo", 3);
  std::array<char, IFNAMSIZ> device{};
  socklen_t size = device.size();
  getsockopt(borrowed.get(), SOL_SOCKET, SO_BINDTODEVICE, device.data(), &size);
  if (std::string_view(device.data()) != "lo") return call.Fail(EACCES);
  call.Return(listen(borrowed.get(), call.Integer(1)));
}

std::string Broker::Connect(const HeldCall& call) {
  SocketAddress address(call);
  const auto refuse = [&](int error, std::string denied) {
    call.Fail(error);
    return denied;
  };
  const auto are_own = [&](const std::vector<std::string>& inodes) {
    return std::ranges::all_of(
        inodes, [&](const std::string& inode) { return listening_.contains(inode); });
  };
  UniqueFd file;
  if (address.IsInternet()) {
    // The host may translate other loopback addresses, as Docker does for its name server.
    if (!address.IsLoopback(/*any_of_the_range=*/false))
      return refuse(ENETUNREACH, address.HostAndPort());
    if (const auto redirect = redirects_.find(address.port()); redirect != redirects_.end()) {
      address.Redirect(redirect->second);
    } else if (const auto inodes = ListenersOn(address.port());
               inodes.empty() || !are_own(inodes)) {
      return refuse(ECONNREFUSED, inodes.empty() ? "" : address.HostAndPort());
    }
  } else if (address.family() != AF_UNIX || address.UnixName().empty()) {
    return refuse(EAFNOSUPPORT, "");
  } else if (const std::string name = address.UnixName(); name[0] == '\0') {
    const auto inodes = ListenersOn(name);
    if (inodes.empty() || !are_own(inodes))
      return refuse(ECONNREFUSED, inodes.empty() ? "" : "@" + name.substr(1));
  } else {
    file = call.Resolve(AT_FDCWD, name, /*follow=*/true);
    if (!file) return refuse(errno, "");
    if (!IsOwnFile(file.get())) return refuse(EACCES, name);
    address.SetUnixPath("/proc/self/fd/" + std::to_string(file.get()));
  }
  ConnectFor(call, address);
  return "";
}

}  // namespace patchvet::launcher

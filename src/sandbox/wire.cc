#include "sandbox/wire.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace patchvet::wire {
namespace {

// A packet is its type, one of these, and the payload if that is inline.
constexpr char kInline = 'i';
constexpr char kInLastDescriptor = 'f';

constexpr size_t kLargestInline = 32 << 10;
constexpr size_t kMostDescriptors = 32;

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> bytes{};
};

// Repeats a pread or pwrite until all of `data` has moved.
bool MoveAll(auto move_some, int file, auto* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = move_some(file, data + done, size - done, static_cast<off_t>(done));
    if (count <= 0) return false;
    done += static_cast<size_t>(count);
  }
  return true;
}

}  // namespace

bool SendPacket(int socket, char type, std::string_view payload, std::vector<int> fds) {
  std::string packet = {type, payload.size() > kLargestInline ? kInLastDescriptor : kInline};
  UniqueFd file;
  if (packet[1] == kInline) {
    packet += payload;
  } else {
    file.Reset(memfd_create("patchvet-message", MFD_CLOEXEC));
    if (!file || !MoveAll(pwrite, file.get(), payload.data(), payload.size())) return false;
    fds.push_back(file.get());
  }
  if (fds.size() > kMostDescriptors) {
    errno = EMSGSIZE;
    return false;
  }

  iovec data{packet.data(), packet.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  Control control;
  if (!fds.empty()) {
    const size_t size = fds.size() * sizeof(int);
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), fds.data(), size);
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) >= 0;
}

std::optional<Packet> Receive(int socket) {
  std::array<char, kLargestInline + 2> buffer;
  iovec data{buffer.data(), buffer.size()};
  Control control;
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.bytes.data(),
                .msg_controllen = control.bytes.size()};
  ssize_t size = 0;
  // ECONNRESET only says that the other side left mail unread. Its own last words are still there.
  do {
    size = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size < 0) return std::nullopt;

  Packet packet;
  if (cmsghdr* rights = CMSG_FIRSTHDR(&header); rights != nullptr) {
    std::vector<int> fds((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(fds.data(), CMSG_DATA(rights), fds.size() * sizeof(int));
    for (const int fd : fds) packet.fds.emplace_back(fd);
  }
  errno = (header.msg_flags & MSG_CTRUNC) != 0 ? EMFILE : EPIPE;
  if (size < 2 || (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) return std::nullopt;
  packet.type = buffer[0];
  if (buffer[1] == kInline) {
    packet.payload.assign(buffer.data() + 2, static_cast<size_t>(size) - 2);
    return packet;
  }

  struct stat info{};
  if (packet.fds.empty() || fstat(packet.fds.back().get(), &info) != 0) return std::nullopt;
  packet.payload.resize(static_cast<size_t>(info.st_size));
  if (!MoveAll(pread, packet.fds.back().get(), packet.payload.data(), packet.payload.size())) {
    return std::nullopt;
  }
  packet.fds.pop_back();
  return packet;
}

}  // namespace patchvet::wire

#include "sandbox/launcher/socket_tables.h"

#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

using Row = std::vector<std::string>;

// Gives `visit` the rows of a table, until it returns false.
void ReadTable(const std::string& path, const std::function<bool(const Row&)>& visit) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno != ENOENT) Check(-1, "read", path);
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

std::vector<std::string> SocketsOn(const std::string& table, uint16_t port, bool only_listeners) {
  constexpr size_t kAddress = 1, kState = 3, kInode = 9;
  std::vector<std::string> inodes;
  for (const char* family : {"", "6"}) {
    ReadTable(table + family, [&](const Row& row) {
      // Listeners come first.
      if (row.size() <= kInode || (only_listeners && row[kState] != "0A")) return false;
      if (std::stoul(row[kAddress].substr(row[kAddress].find(':') + 1), nullptr, 16) == port)
        inodes.push_back(row[kInode]);
      return true;
    });
  }
  return inodes;
}

}  // namespace

std::vector<std::string> TcpListenersOn(uint16_t port) {
  return SocketsOn("/proc/net/tcp", port, /*only_listeners=*/true);
}

std::vector<std::string> UdpSocketsOn(uint16_t port) {
  return SocketsOn("/proc/net/udp", port, /*only_listeners=*/false);
}

}  // namespace patchvet::launcher

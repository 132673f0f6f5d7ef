// Who descends from whom, read from /proc. Header-only, because the launcher uses it too.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/posix.h"
#include "base/unique_fd.h"

namespace patchvet {

struct ProcessIds {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
};

inline std::optional<ProcessIds> ReadProcessIds(int proc, pid_t pid) {
  const UniqueFd file(openat(proc, (std::to_string(pid) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> bytes{};
  const ssize_t size = read(file.get(), bytes.data(), bytes.size());
  const std::string_view text(bytes.data(), size > 0 ? static_cast<size_t>(size) : 0);
  const size_t name_end = text.rfind(')');  // Then " S PARENT GROUP ".
  if (name_end == text.npos || name_end + 8 > text.size()) return std::nullopt;
  ProcessIds ids{.pid = pid};
  const char* end = bytes.data() + size;
  const char* next = std::from_chars(bytes.data() + name_end + 4, end, ids.parent).ptr;
  if (next != end) std::from_chars(next + 1, end, ids.group);
  return ids;
}

// Parents before their children. Empty, with errno set, if /proc cannot be listed.
inline std::optional<std::vector<ProcessIds>> Descendants(int proc, pid_t root) {
  const UniqueFd folder = OpenFolderAt(proc, ".");
  if (!folder) return std::nullopt;
  std::multimap<pid_t, ProcessIds> by_parent;
  for (const std::string& name : NamesIn(folder.get())) {
    pid_t pid = 0;
    std::from_chars(name.data(), name.data() + name.size(), pid);
    if (const auto ids = pid > 0 ? ReadProcessIds(proc, pid) : std::nullopt)
      by_parent.emplace(ids->parent, *ids);
  }
  std::vector<ProcessIds> found;
  for (size_t next = 0; true; root = found[next++].pid) {
    while (auto child = by_parent.extract(root)) found.push_back(child.mapped());
    if (next == found.size()) return found;
  }
}

// The bytes of a process or thread, in which a page that several share counts once. That takes a
// walk of its page tables. Empty, with errno set, if they cannot be read.
inline std::optional<uint64_t> ProportionalMemory(int proc, const std::string& entry) {
  const UniqueFd file(openat(proc, (entry + "/smaps_rollup").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> text{};
  if (!file || read(file.get(), text.data(), text.size() - 1) <= 0) return std::nullopt;
  uint64_t kibibytes = 0;
  for (const std::string_view key : {"Pss_Anon:", "Pss_Shmem:"}) {
    if (const size_t at = std::string_view(text.data()).find(key); at != std::string_view::npos)
      kibibytes += std::strtoull(&text[at + key.size()], nullptr, 10);
  }
  return kibibytes * 1024;
}

}  // namespace patchvet

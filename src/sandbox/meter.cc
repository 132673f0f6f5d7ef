#include "sandbox/meter.h"

#include <sys/stat.h>
#include <sys/vfs.h>

#include <string>
#include <vector>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/remove_tree.h"
#include "base/text.h"

namespace patchvet {
namespace {

// Positions in /proc/PID/stat, counted from the field after the name.
constexpr size_t kUserTime = 11;
constexpr size_t kChildrensUserTime = 13;
constexpr size_t kResidentPages = 21;

// Counts a page that several processes share once, which takes a walk of their page tables.
uint64_t ProportionalMemory(int proc, const std::string& pid, uint64_t resident) {
  const std::string rollup = ReadFileAt(proc, pid + "/smaps_rollup").value_or("");
  if (rollup.empty()) return resident;
  return (NumberAfter(rollup, "Pss_Anon:") + NumberAfter(rollup, "Pss_Shmem:")) * 1024;
}

// False if part of the folder cannot be measured, which a run could use to hide its files.
bool AddFolder(int folder, int depth, uint64_t limit, uint64_t& bytes) {
  constexpr int kDeepest = 256;
  constexpr uint64_t kLeastPerFile = 1024;
  for (const std::string& name : NamesIn(folder)) {
    struct stat info{};
    if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
    bytes += std::max(static_cast<uint64_t>(info.st_blocks) * 512, kLeastPerFile);
    if (bytes > limit) return true;
    if (!S_ISDIR(info.st_mode)) continue;
    const UniqueFd child(
        openat(folder, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (depth == kDeepest || (child && !AddFolder(child.get(), depth + 1, limit, bytes))) {
      return false;
    }
  }
  return true;
}

}  // namespace

Usage MeasureProcesses(int proc, uint64_t memory_limit, uint64_t other_memory) {
  static const auto kPageSize = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  static const auto kTicksPerSecond = static_cast<double>(sysconf(_SC_CLK_TCK));
  std::vector<std::pair<std::string, uint64_t>> resident;
  uint64_t ticks = 0;
  uint64_t memory = other_memory;
  for (const std::string& pid : ListFolder(".", proc)) {
    if (!ParseNumber(pid)) continue;
    const std::string stat = ReadFileAt(proc, pid + "/stat").value_or("");
    const size_t name_end = stat.rfind(") ");
    if (name_end == std::string::npos) continue;
    const auto fields = Split(std::string_view(stat).substr(name_end + 2), ' ');
    if (fields.size() <= kResidentPages) continue;
    const auto field = [&](size_t index) { return ParseNumber(fields[index]).value_or(0); };
    ticks += field(kChildrensUserTime) + field(kChildrensUserTime + 1);
    if (pid == "1") continue;
    ticks += field(kUserTime) + field(kUserTime + 1);
    memory += resident.emplace_back(pid, field(kResidentPages) * kPageSize).second;
  }
  if (memory > memory_limit) {
    memory = other_memory;
    for (const auto& [pid, bytes] : resident) memory += ProportionalMemory(proc, pid, bytes);
  }
  return {.cpu_seconds = static_cast<double>(ticks) / kTicksPerSecond,
          .peak_memory = memory,
          .out_of_memory = memory > memory_limit};
}

DiskUsage MeasureTmpfs(int scratch) {
  struct statfs info{};
  if (fstatfs(scratch, &info) != 0) return {};
  return {.bytes = (info.f_blocks - info.f_bfree) * static_cast<uint64_t>(info.f_bsize),
          .full = info.f_bavail == 0 || info.f_ffree == 0};
}

DiskUsage MeasureFolder(int scratch, uint64_t limit) {
  const UniqueFd folder(openat(scratch, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  uint64_t bytes = 0;
  const bool measured = AddFolder(folder.get(), 0, limit, bytes);
  return {.bytes = bytes, .full = !measured || bytes > limit};
}

}  // namespace patchvet

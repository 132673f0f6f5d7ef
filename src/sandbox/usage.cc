#include "sandbox/usage.h"

#include <sys/stat.h>
#include <sys/vfs.h>

#include <string>
#include <vector>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/posix.h"
#include "base/text.h"
#include "sandbox/process_tree.h"

namespace patchvet {
namespace {

struct Stat {
  uint64_t ticks = 0;
  uint64_t childrens_ticks = 0;
  uint64_t resident_pages = 0;
  uint64_t threads = 0;
};

Stat ReadStat(int proc, const std::string& pid) {
  const std::string text = ReadFileAt(proc, pid + "/stat").value_or("");
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return {};
  const auto fields = Split(std::string_view(text).substr(name_end + 2), ' ');
  // By its number in proc(5), where the name is the second.
  const auto field = [&](size_t number) {
    return number - 3 < fields.size() ? ParseNumber(fields[number - 3]).value_or(0) : 0;
  };
  return {field(14) + field(15), field(16) + field(17), field(24), field(20)};
}

// False if part of the folder cannot be measured, which a run could use to hide its files.
bool AddFolder(int folder, int depth, uint64_t limit, uint64_t& bytes) {
  constexpr int kDeepestMeasured = 256;
  constexpr uint64_t kLeastPerFile = 1024;
  for (const std::string& name : NamesIn(folder)) {
    struct stat info{};
    if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
    bytes += std::max(static_cast<uint64_t>(info.st_blocks) * 512, kLeastPerFile);
    if (bytes > limit) return true;
    if (!S_ISDIR(info.st_mode)) continue;
    const UniqueFd child = OpenFolderAt(folder, name, O_NOFOLLOW);
    if (depth == kDeepestMeasured || (child && !AddFolder(child.get(), depth + 1, limit, bytes))) {
      return false;
    }
  }
  return true;
}

}  // namespace

Usage MeasureProcesses(int proc, pid_t init, uint64_t memory_limit, uint64_t other_memory) {
  static const auto kPageSize = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  static const auto kTicksPerSecond = static_cast<double>(sysconf(_SC_CLK_TCK));
  std::vector<std::pair<std::string, uint64_t>> resident;
  uint64_t ticks = ReadStat(proc, std::to_string(init)).childrens_ticks;
  uint64_t threads = 0;
  uint64_t memory = other_memory;
  const std::optional<std::vector<ProcessIds>> processes = Descendants(proc, init);
  if (!processes) return {.unreadable = errno == EMFILE || errno == ENFILE};
  for (const ProcessIds& process : *processes) {
    const std::string pid = std::to_string(process.pid);
    const Stat stat = ReadStat(proc, pid);
    ticks += stat.ticks + stat.childrens_ticks;
    threads += stat.threads;
    std::pair<std::string, uint64_t> held = {pid, stat.resident_pages};
    // A main thread that has exited shows no memory, though its other threads go on.
    for (const std::string& thread :
         held.second == 0 ? ListFolder(pid + "/task", proc) : std::vector<std::string>()) {
      const std::string path = fmt::format("{}/task/{}", pid, thread);
      if (held.second == 0) held = {path, ReadStat(proc, path).resident_pages};
    }
    memory += resident.emplace_back(held.first, held.second * kPageSize).second;
  }
  Usage usage{.cpu_seconds = static_cast<double>(ticks) / kTicksPerSecond,
              .peak_memory = memory,
              .threads = threads};
  if (memory <= memory_limit) return usage;
  usage.peak_memory = other_memory;
  for (const auto& [entry, bytes] : resident) {
    const std::optional<uint64_t> share = ProportionalMemory(proc, entry);
    usage.peak_memory += share.value_or(0);
    if (!share) usage.closed.push_back({entry, bytes});
  }
  usage.out_of_memory = usage.peak_memory > memory_limit;
  return usage;
}

DiskUsage MeasureTmpfs(int scratch) {
  struct statfs info{};
  if (fstatfs(scratch, &info) != 0) return {};
  return {.bytes = (info.f_blocks - info.f_bfree) * static_cast<uint64_t>(info.f_bsize),
          .full = info.f_bavail == 0 || info.f_ffree == 0};
}

DiskUsage MeasureFolder(int scratch, uint64_t limit) {
  const UniqueFd folder = OpenFolderAt(scratch, ".");
  uint64_t bytes = 0;
  const bool measured = AddFolder(folder.get(), 0, limit, bytes);
  return {.bytes = bytes, .full = !measured || bytes > limit};
}

}  // namespace patchvet

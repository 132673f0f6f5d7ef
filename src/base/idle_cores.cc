#include "base/idle_cores.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <string>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/wait.h"

namespace patchvet {
namespace {

constexpr uint64_t kMemoryOfARun = uint64_t{2} << 30;

// The word at `index` in one of the kernel's files.
std::optional<uint64_t> NumberIn(const std::string& path, size_t index = 0) {
  const std::string text = ReadFile(path).value_or("");
  const std::vector<std::string_view> words = Split(Trim(text), ' ');
  return index < words.size() ? ParseNumber(SplitOnce(words[index], "/").first) : std::nullopt;
}

// A container sees the whole machine, and has its own limits at the root of its cgroups.
uint64_t RunsThatFit() {
  const std::string root = "/sys/fs/cgroup/";
  uint64_t memory = NumberAfter(ReadFile("/proc/meminfo").value_or(""), "MemAvailable:") << 10;
  for (const char* limit : {"memory.max", "memory/memory.limit_in_bytes"})
    memory = std::min(memory, NumberIn(root + limit).value_or(memory));
  uint64_t runs = std::min<uint64_t>(UsableCores(), memory / kMemoryOfARun);
  const auto within = [&](std::optional<uint64_t> quota, std::optional<uint64_t> period) {
    if (quota && period > 0) runs = std::min(runs, *quota / period.value_or(1));
  };
  within(NumberIn(root + "cpu.max"), NumberIn(root + "cpu.max", 1));
  within(NumberIn(root + "cpu/cpu.cfs_quota_us"), NumberIn(root + "cpu/cpu.cfs_period_us"));
  return runs;
}

// Other threads than the caller that want a core. A few looks pass over those that only wake.
uint64_t OthersRunning() {
  uint64_t least = UINT64_MAX;
  for (int looks = 0; looks < 5 && least > 1; ++looks) {
    if (looks > 0) SleepFor(std::chrono::milliseconds(2));
    least = std::min(least, NumberIn("/proc/loadavg", 3).value_or(UINT64_MAX));
  }
  return std::max<uint64_t>(least, 1) - 1;
}

}  // namespace

size_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::shared_ptr<const void> TakeIdleCore() {
  static std::atomic<uint64_t> taken = 0;
  const uint64_t before = taken++;
  std::shared_ptr<const void> core(&taken, [](const void* /*unused*/) { --taken; });
  const uint64_t fit = RunsThatFit();
  const auto online = static_cast<uint64_t>(std::max(get_nprocs(), 2));
  return before + 2 <= fit && OthersRunning() <= online - 2 ? core : nullptr;
}

}  // namespace patchvet

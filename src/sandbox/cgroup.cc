#include "sandbox/cgroup.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

bool Lists(std::string_view list, char separator, std::string_view word) {
  const std::vector<std::string_view> words = Split(Trim(list), separator);
  return std::ranges::find(words, word) != words.end();
}

std::string Read(const std::string& folder, std::string_view file) {
  return ReadFile(JoinPath(folder, file)).value_or("");
}

absl::Status Set(const std::string& folder, std::string_view file, std::string_view value) {
  const std::string path = JoinPath(folder, file);
  const UniqueFd setting(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!setting || write(setting.get(), value.data(), value.size()) < 0) {
    return ErrnoError("cannot write {} to {}", value, path);
  }
  return absl::OkStatus();
}

// The folder of the process's own cgroup, if it may write there. No controller means v2.
std::string OwnFolder(std::string_view memberships, std::string_view mounts,
                      std::string_view controller) {
  std::string_view own;
  for (const std::string_view line : Lines(memberships)) {  // "4:cpu,cpuacct:/path"
    const std::vector<std::string_view> fields = Split(line, ':');
    if (fields.size() >= 3 && Lists(fields[1], ',', controller)) {
      own = line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  if (own.empty()) return "";
  for (const std::string_view line : Lines(mounts)) {  // "1 2 0:3 ROOT POINT ... - TYPE x OPTIONS"
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields.size() < 10 || !IsWithin(own, fields[3])) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (controller.empty() ? type == "cgroup2"
                           : type == "cgroup" && Lists(fields.back(), ',', controller)) {
      std::string folder = JoinPath(fields[4], RelativePath(own, fields[3]));
      if (access(folder.c_str(), W_OK) == 0) return folder;
    }
  }
  return "";
}

bool GivesControllers(const std::string& folder) {
  const std::string given = Read(folder, "cgroup.subtree_control");
  return Lists(given, ' ', "memory") && Lists(given, ' ', "pids");
}

}  // namespace

absl::StatusOr<std::optional<CgroupParents>> CgroupParents::Find(const std::string& delegated) {
  if (!delegated.empty()) {
    if (!GivesControllers(delegated)) {
      const absl::Status enabled = Set(delegated, "cgroup.subtree_control", "+memory +pids");
      if (!enabled.ok()) {
        return InvalidArgument(
            "the cgroup option must name a v2 cgroup that is delegated to this user, has the "
            "memory and pids controllers, and holds no process ({})",
            Message(enabled));
      }
    }
    return CgroupParents{true, delegated, delegated, delegated};
  }

  const std::string memberships = ReadFile("/proc/self/cgroup").value_or("");
  const std::string mounts = ReadFile("/proc/self/mountinfo").value_or("");
  const auto own = [&](std::string_view name) { return OwnFolder(memberships, mounts, name); };
  CgroupParents v1{false, own("memory"), own("pids"), own("cpuacct")};
  if (!v1.memory.empty() && !v1.pids.empty() && !v1.cpu.empty()) return v1;
  // A v2 cgroup that holds a process gives no controllers to its children, unless it is the root.
  // Moving the host out of the way is not a library's business.
  const std::string v2 = own("");
  if (!v2.empty() && GivesControllers(v2)) return CgroupParents{true, v2, v2, v2};
  return std::nullopt;
}

std::vector<std::string> CgroupParents::Distinct() const {
  std::vector<std::string> folders;
  for (const std::string& folder : {memory, pids, cpu}) {
    if (!folder.empty() && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

absl::StatusOr<Cgroup> Cgroup::Create(const CgroupParents& parents, const std::string& name,
                                      uint64_t memory_limit, uint32_t process_limit) {
  Cgroup cgroup({parents.v2, JoinPath(parents.memory, name), JoinPath(parents.pids, name),
                 JoinPath(parents.cpu, name)});
  const CgroupParents& folders = cgroup.folders_;
  for (const std::string& folder : folders.Distinct()) {
    if (mkdir(folder.c_str(), 0755) != 0) return ErrnoError("cannot create the cgroup {}", folder);
  }
  constexpr uint32_t kMostPids = 1 << 22;
  RETURN_IF_ERROR(
      Set(folders.pids, "pids.max", std::to_string(std::min(process_limit, kMostPids))));
  const std::string bytes = std::to_string(memory_limit);
  // The swap files are missing where the kernel does not account for swap.
  if (parents.v2) {
    RETURN_IF_ERROR(Set(folders.memory, "memory.max", bytes));
    Set(folders.memory, "memory.swap.max", "0").IgnoreError();
    Set(folders.memory, "memory.oom.group", "1").IgnoreError();
  } else {
    RETURN_IF_ERROR(Set(folders.memory, "memory.limit_in_bytes", bytes));
    Set(folders.memory, "memory.memsw.limit_in_bytes", bytes).IgnoreError();
    // Inherited. With the killer off, a run at its limit would only freeze.
    if (NumberAfter(Read(folders.memory, "memory.oom_control"), "oom_kill_disable ") != 0) {
      RETURN_IF_ERROR(Set(folders.memory, "memory.oom_control", "0"));
    }
  }
  return cgroup;
}

Cgroup::Cgroup(Cgroup&& other) noexcept : folders_(std::exchange(other.folders_, {})) {}

Cgroup::~Cgroup() {
  for (const std::string& folder : folders_.Distinct()) rmdir(folder.c_str());
}

absl::StatusOr<std::vector<UniqueFd>> Cgroup::OpenJoinFiles() const {
  std::vector<UniqueFd> files;
  for (const std::string& folder : folders_.Distinct()) {
    const std::string path = JoinPath(folder, folders_.v2 ? "cgroup.procs" : "tasks");
    if (!files.emplace_back(open(path.c_str(), O_WRONLY | O_CLOEXEC))) {
      return ErrnoError("cannot open {}", path);
    }
  }
  return files;
}

double Cgroup::CpuSeconds() const {
  return folders_.v2
             ? static_cast<double>(NumberAfter(Read(folders_.cpu, "cpu.stat"), "usage_usec ")) / 1e6
             : static_cast<double>(NumberAfter(Read(folders_.cpu, "cpuacct.usage"), "")) / 1e9;
}

Usage Cgroup::Measure() const {
  const bool v2 = folders_.v2;
  // The kernel may kill only a child, whose parent then exits with 0: ask the counter.
  const std::string events = Read(folders_.memory, v2 ? "memory.events" : "memory.oom_control");
  const std::string peak = Read(folders_.memory, v2 ? "memory.peak" : "memory.max_usage_in_bytes");
  return {.cpu_seconds = CpuSeconds(),
          .peak_memory = NumberAfter(peak, ""),
          .out_of_memory = NumberAfter(events, "oom_kill ") > 0,
          .out_of_processes = NumberAfter(Read(folders_.pids, "pids.events"), "max ") > 0,
          .unreadable = events.empty()};
}

uint64_t Cgroup::AnonymousMemory() const {
  return NumberAfter(Read(folders_.memory, "memory.stat"), folders_.v2 ? "anon " : "rss ");
}

}  // namespace patchvet

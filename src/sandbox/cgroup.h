// Limits and accounts of a run, kept by the kernel. Both cgroup versions look the same from here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "sandbox/usage.h"

namespace patchvet {

// The folders in which this process may make cgroups. In v2, the three are one.
struct CgroupParents {
  bool v2 = false;
  std::string memory;
  std::string pids;
  std::string cpu;

  // Beneath `delegated` if that is given, which must then work. Else beneath the process's own
  // cgroups; empty where that is not allowed, as for most desktop users.
  static absl::StatusOr<std::optional<CgroupParents>> Find(const std::string& delegated);

  std::vector<std::string> Distinct() const;
};

class Cgroup {
 public:
  static absl::StatusOr<Cgroup> Create(const CgroupParents& parents, const std::string& name,
                                       uint64_t memory_limit, uint32_t process_limit);

  Cgroup(Cgroup&& other) noexcept;
  Cgroup& operator=(Cgroup&&) = delete;
  ~Cgroup();  // Its processes must have ended.

  // A process joins by writing "0" to each. For a parent to write the pid takes 100 times longer.
  absl::StatusOr<std::vector<UniqueFd>> OpenJoinFiles() const;

  double CpuSeconds() const;
  Usage Measure() const;
  // What the kernel could not give back without killing.
  uint64_t AnonymousMemory() const;

 private:
  explicit Cgroup(CgroupParents folders) : folders_(std::move(folders)) {}

  CgroupParents folders_;
};

}  // namespace patchvet

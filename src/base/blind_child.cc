#include "base/blind_child.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdint>

#include "base/background.h"
#include "base/credentials.h"
#include "base/file_system.h"
#include "base/text.h"

namespace patchvet {
namespace {

bool HostShowsCredentials() {
  const std::string shown = ReadFile("/proc/self/environ").value_or("");
  const std::vector<std::string> others = VariablesWithTokens();
  return std::ranges::any_of(Split(shown, '\0'), [&](std::string_view variable) {
    const std::string_view name = variable.substr(0, variable.find('='));
    return variable.size() > name.size() + 1 &&
           (IsCredential(name) || std::ranges::count(others, name) > 0);
  });
}

// A domain must restrict something. Any rule on files would also forbid mounts, which agents need
// for sandboxes of their own.
UniqueFd MildestRuleset() {
  constexpr uint64_t kScopeSignal = 1 << 1;
  const struct {
    uint64_t files = 0;
    uint64_t network = 0;
    uint64_t scoped = kScopeSignal;
  } handled;
  return UniqueFd(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
}

}  // namespace

absl::StatusOr<ChildProcess> StartBlindChild(const ChildProcess::Options& options) {
  const UniqueFd ruleset = HostShowsCredentials() ? MildestRuleset() : UniqueFd();
  if (!ruleset) return ChildProcess::Start(options);
  // These settings belong to one thread and what it starts, so the host stays as it is.
  std::optional<absl::StatusOr<ChildProcess>> child;
  StartQuietThread([&] {
    // With either of these, root reads /proc from within a domain too. Other users have neither.
    for (const int capability : {CAP_SYS_ADMIN, CAP_PERFMON}) prctl(PR_CAPBSET_DROP, capability);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
      child.emplace(ErrnoError("cannot keep {} from reading /proc", options.argv.at(0)));
    } else {
      child.emplace(ChildProcess::Start(options));
    }
  }).join();
  return *std::move(child);
}

}  // namespace patchvet

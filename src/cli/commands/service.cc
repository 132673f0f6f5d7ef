#include <unistd.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "cli/commands/commands.h"

namespace patchvet::cli {
namespace {

// With the same pid, so that whoever started this process can signal the service.
absl::StatusOr<int> BecomeService(std::vector<std::string> words) {
  ASSIGN_OR_RETURN(const std::string self, ReadLink("/proc/self/exe"));
  words.insert(words.begin(), JoinPath(Parent(self), "patchvet-service"));
  execv(words[0].c_str(), CStrings(words).data());
  return ErrnoError("`{}` needs the program {}", words[1], words[0]);
}

}  // namespace

void AddServiceCommands(const flags::Command& program) {
  program.AddForwarded("serve", "Take jobs and webhooks over HTTP", BecomeService);
  program.AddForwarded("worker", "Do the jobs in a service's queue", BecomeService);
}

}  // namespace patchvet::cli

// Running a trusted program, outside the sandbox, and capturing its output.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_system.h"
#include "base/status.h"

namespace patchvet {

struct HostProgram {
  // What becomes of the processes that it started. All but kLeave put a shell around it, which
  // looks argv[0] up on the PATH, reports 127 if it is not there, and acts even if the host dies.
  enum class Descendants {
    kLeave,
    kTerminateIfAbandoned,  // SIGTERM, and only if the program has not ended by itself.
    kKill,
  };

  std::string_view name;  // For errors, as in "the generator".
  std::vector<std::string> argv;
  std::vector<std::string> env;  // All of it: nothing is inherited.
  std::string_view input;
  std::vector<int> descriptors;  // Its descriptors 4, 5 and so on. -1 gives /dev/null.
  Descendants descendants = Descendants::kLeave;
  bool hide_credentials = false;  // Keeps it from reading the host's through /proc.
  std::optional<std::chrono::minutes> timeout;
  size_t max_output = kNoSizeLimit;
  size_t max_errors = 1 << 20;          // Of more, the end is kept.
  std::function<void()> while_running;  // Called at least every 50 ms.
};

struct ProgramOutput {
  // Empty if the shell around it was killed, or with kLeave in a host that ignores SIGCHLD.
  std::optional<int> exit_code;
  std::string output;
  std::string errors;
};

// Any exit code is a result. Unavailable if the program takes too long or prints too much.
absl::StatusOr<ProgramOutput> RunProgram(const HostProgram& program, const std::stop_token& stop);

}  // namespace patchvet

// Starting programs as a good guest: no fork of the host, no signal handlers, and no waiting for
// children that are not ours.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace patchvet {

// A trusted program, outside the sandbox. Destruction kills and reaps it.
class ChildProcess {
 public:
  struct Options {
    std::vector<std::string> argv;
    std::vector<std::string> env;  // All of it: nothing is inherited.
    // The child's descriptors 0, 1, 2 and so on; it gets no others. -1 gives /dev/null.
    std::vector<int> descriptors;
    // An executable from SealedMemoryFile, to run in place of the path in argv[0].
    int executable = -1;
  };

  // The child has its own session and default signal handling.
  static absl::StatusOr<ChildProcess> Start(const Options& options);

  ChildProcess(ChildProcess&&) = default;
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess();

  // Whether the child ended in time.
  bool WaitFor(std::chrono::milliseconds timeout) const;

  // Reaps the child. Its exit code, or 128 plus a signal; empty if the host reaped it first.
  std::optional<int> Wait();

 private:
  explicit ChildProcess(UniqueFd pidfd) : pidfd_(std::move(pidfd)) {}

  UniqueFd pidfd_;  // A numeric pid could be reused.
};

void KillProcess(int pidfd);

// Whether `fd` became readable, or its other end closed, in time.
bool WaitReadable(int fd, std::chrono::milliseconds timeout);

struct FdPair {
  UniqueFd ours;
  UniqueFd theirs;
};

// Write to these with MSG_NOSIGNAL: a pipe would raise SIGPIPE in the host.
absl::StatusOr<FdPair> SocketPair(int type);

// A pipe of which we hold the reading end.
absl::StatusOr<FdPair> OutputPipe();

}  // namespace patchvet

// The syntax worker: parses untrusted text for the host, over the socket on descriptor 0. Its
// answer to the first, empty request is the errno value of confining itself.
#include <endian.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>

#include <seccomp.h>

#include "syntax/worker/worker.h"

namespace patchvet::syntax {
namespace {

constexpr rlim_t kAddressSpace = rlim_t{1} << 30;

bool Lower(int resource, rlim_t value) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return false;
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
  return setrlimit(resource, &limit) == 0;
}

int LoadFilter() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_KILL_PROCESS), seccomp_release);
  if (!filter) return ENOMEM;
  int error = 0;
  const auto allow = [&](int call, std::initializer_list<scmp_arg_cmp> conditions) {
    if (error != 0) return;
    error = -seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call,
                                    static_cast<unsigned>(conditions.size()), conditions.begin());
  };
  for (const int call :
       {SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise), SCMP_SYS(futex),
        SCMP_SYS(alarm), SCMP_SYS(setitimer), SCMP_SYS(clock_gettime), SCMP_SYS(getrandom),
        SCMP_SYS(restart_syscall), SCMP_SYS(exit_group)}) {
    allow(call, {});
  }
  allow(SCMP_SYS(mmap), {{.arg = 2, .op = SCMP_CMP_MASKED_EQ, .datum_a = PROT_EXEC, .datum_b = 0}});
  for (const int call : {SCMP_SYS(read), SCMP_SYS(write)}) {
    allow(call, {{.arg = 0, .op = SCMP_CMP_EQ, .datum_a = 0}});
  }
  return error != 0 ? error : -seccomp_load(filter.get());
}

// Leaves this process able to do nothing but compute within a memory limit, and use the socket
// on descriptor 0. Returns 0 or an errno value.
int Confine() {
  // A core handler that is a pipe ignores RLIMIT_CORE, but not a process that cannot be dumped.
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 ||
      !Lower(RLIMIT_CORE, 0) || !Lower(RLIMIT_AS, kAddressSpace)) {
    return errno;
  }
  return LoadFilter();
}

template <typename Transfer, typename Byte>
bool TransferAll(Transfer transfer, Byte* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = transfer(0, data + done, size - done);
    if (count <= 0) return false;
    done += static_cast<size_t>(count);
  }
  return true;
}

std::optional<std::string> Receive() {
  uint32_t length = 0;
  if (!TransferAll(read, reinterpret_cast<char*>(&length), sizeof length)) return std::nullopt;
  std::string frame(le32toh(length), '\0');
  if (!TransferAll(read, frame.data(), frame.size())) return std::nullopt;
  return frame;
}

bool Send(const wire::Writer& answer) {
  const uint32_t length = htole32(static_cast<uint32_t>(answer.bytes().size()));
  const std::string frame =
      std::string(reinterpret_cast<const char*>(&length), sizeof length) + answer.bytes();
  return TransferAll(write, frame.data(), frame.size());
}

wire::Writer Answer(std::string_view request) {
  wire::Reader in(request);
  wire::Writer out;
  switch (static_cast<wire::Request>(in.Number())) {
    case wire::Request::kParse:
      AnswerParse(in, out);
      break;
    case wire::Request::kCompile:
      AnswerCompile(in, out);
      break;
    case wire::Request::kMatch:
      AnswerMatch(in, out);
      break;
    case wire::Request::kCheckToml:
      AnswerCheckToml(in, out);
      break;
  }
  return out;
}

int Serve() {
  prctl(PR_SET_NAME, "patchvet-syntax");
  // Keeps freed memory for the next tree, which saves its page faults.
  constexpr int kKeptMemory = 32 << 20;
  mallopt(M_TRIM_THRESHOLD, kKeptMemory);  // NOLINT(concurrency-mt-unsafe): one thread.
  mallopt(M_MMAP_THRESHOLD, kKeptMemory);  // NOLINT(concurrency-mt-unsafe)

  const int error = Confine();
  if (!Receive() || !Send(wire::Writer().Number(error)) || error != 0) return 1;
  while (const std::optional<std::string> request = Receive()) {
    // Ends an endless parse even if the host is no longer there to do so.
    alarm(wire::kSecondsForARequest + 1);
    const wire::Writer answer = Answer(*request);
    alarm(0);
    if (!Send(answer)) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace patchvet::syntax

int main() { _exit(patchvet::syntax::Serve()); }

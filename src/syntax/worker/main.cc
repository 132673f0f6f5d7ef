// The syntax worker: parses untrusted text for the host, over the socket on descriptor 0. Its
// answer to the first, empty request is the errno value of confining itself.
#include <endian.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "syntax/worker/worker.h"

namespace patchvet::syntax {
namespace {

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

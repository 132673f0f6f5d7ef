#include "base/framed_stream.h"

#include <endian.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstdint>

namespace patchvet {
namespace {

using Clock = std::chrono::steady_clock;

// Repeats `move_some(offset)`, a non-blocking send or receive, until `size` bytes have moved.
template <typename MoveSome>
absl::Status MoveAll(pollfd watched, size_t size, Clock::time_point deadline, MoveSome move_some) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = move_some(done);
    if (count > 0) {
      done += static_cast<size_t>(count);
      continue;
    }
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) return absl::AbortedError("it crashed");
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return absl::AbortedError("it took too long");
    poll(&watched, 1, static_cast<int>(left.count()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ExchangeFrames(int socket, std::string_view question,
                                           std::chrono::milliseconds timeout, size_t answer_limit) {
  const Clock::time_point deadline = Clock::now() + timeout;
  const auto send_all = [&](const char* data, size_t size) {
    return MoveAll({.fd = socket, .events = POLLOUT}, size, deadline, [&](size_t done) {
      return send(socket, data + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
    });
  };
  const auto receive_all = [&](char* data, size_t size) {
    return MoveAll({.fd = socket, .events = POLLIN}, size, deadline, [&](size_t done) {
      return recv(socket, data + done, size - done, MSG_DONTWAIT);
    });
  };

  uint32_t length = htole32(static_cast<uint32_t>(question.size()));
  std::string frame(reinterpret_cast<const char*>(&length), sizeof length);
  frame += question;
  RETURN_IF_ERROR(send_all(frame.data(), frame.size()));
  RETURN_IF_ERROR(receive_all(reinterpret_cast<char*>(&length), sizeof length));
  if (le32toh(length) > answer_limit) return absl::AbortedError("its answer was too large");
  std::string answer(le32toh(length), '\0');
  RETURN_IF_ERROR(receive_all(answer.data(), answer.size()));
  return answer;
}

}  // namespace patchvet

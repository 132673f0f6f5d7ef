// Messages over a stream socket: a 4-byte little-endian length, then that many bytes.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/status.h"

namespace patchvet {

// Sends `question` and returns the answer. Aborted if the other side goes away, does not answer
// in time or announces more than `answer_limit` bytes; the socket is then of no further use.
absl::StatusOr<std::string> ExchangeFrames(int socket, std::string_view question,
                                           std::chrono::milliseconds timeout, size_t answer_limit);

}  // namespace patchvet

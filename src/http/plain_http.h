// Where a key may go.
#pragma once

#include <string_view>

namespace patchvet::http {

enum class Channel {
  kOther,     // HTTPS, SSH or a path.
  kLoopback,  // Plain HTTP that stays on this machine, unless a proxy takes it.
  kExposed,   // Plain HTTP that others can overhear, or that is not plainly to loopback.
};

Channel ChannelOf(std::string_view url);

// Whether an HTTP URL has a user, a password, or a key in its query.
bool HoldsCredentials(std::string_view url);

}  // namespace patchvet::http

// Recognises keys and tokens by their form. All results point into the text that was given.
#pragma once

#include <string_view>
#include <vector>

namespace patchvet {

inline constexpr std::string_view kPrivateKey = "a private key";

struct KeyMatch {
  std::string_view what;  // "a GitHub token".
  bool distinctive;       // Its form alone identifies it. Otherwise it must look random too.
  std::string_view value;
};

// In order, without overlaps.
std::vector<KeyMatch> MatchKeyShapes(std::string_view text);

bool IsPlaceholder(std::string_view value);
// Generated values keep switching between digits and the two cases; names and phrases do not.
bool LooksRandom(std::string_view value);

// The matches that may be real. A private key gives each of its lines.
std::vector<std::string_view> KeysIn(std::string_view text);

}  // namespace patchvet

// What a project needs of the host's programs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

// All requests for one program count together. The host's default is kept if it fits them, and
// else another that is installed. Failing that a set-up gets one, or the nearest is used.
struct ToolRequest {
  // As in `ToolchainKind::tools`, which knows how to find and get it. Toolchain::Add(program) then
  // gives the chosen one.
  std::string program;
  // These two are as VersionRange reads them: "8.5", ">=3.9,<4", "^18 || >=20". Empty means any.
  std::string range;   // The versions that can work.
  std::string pin;     // Those of them that the project prefers, given up if they cannot be had.
  std::string source;  // The file that asks, for messages.
  // For a program that no ToolchainKind lists: its package on conda-forge. It must be a literal of
  // ours, and never a repository's text.
  std::string_view package;

  bool operator==(const ToolRequest&) const = default;
};

using ToolRequests = std::vector<ToolRequest>;

}  // namespace patchvet

// All that a project asks of each tool, taken together.
#pragma once

#include <string>
#include <vector>

#include "toolchain/toolchain_kind.h"
#include "toolchain/version_range.h"

namespace patchvet {

struct ToolNeed {
  Tool tool;
  const ToolchainKind* kind = nullptr;  // These two are null for a program that no kind lists.
  const Ecosystem* ecosystem = nullptr;
  VersionRange range;
  VersionRange pin;     // Within `range`.
  std::string channel;  // A pin that is a name, such as "nightly".
  // For messages, as in "`>=3.9` (setup.cfg)".
  std::string range_text;
  std::string pin_text;
  bool is_requested = false;  // By more than a version in the project's files.

  // A request that contradicts the range so far is passed over, and the first pin that fits counts.
  void Narrow(const ToolRequest& request);
};

// Of the project in `folder`. `overrides` replace all other requests for their programs, which may
// also be named as version managers do. Tools of which nothing is asked are left out. The result
// points into both lists.
std::vector<ToolNeed> ToolNeedsOf(const FileTree& tree, const std::string& folder,
                                  const ToolRequests& requests, const ToolRequests& overrides);

}  // namespace patchvet

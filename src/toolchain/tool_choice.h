// Which version of a tool to use.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "toolchain/tool_needs.h"

namespace patchvet {

// Where versions come from. Each is asked only if those before it have none that fits.
struct ToolSources {
  std::optional<ChosenTool> usual;  // The host's default.
  std::function<std::vector<ChosenTool>()> installed;
  // Takes versions, or else a channel.
  std::function<std::optional<ChosenTool>(const VersionRange&, const std::string& channel)> fetch;
};

struct ToolChoice {
  std::optional<ChosenTool> tool;  // Empty if there is no version at all.
  std::string unmet;               // The need's text of what `tool` falls short of, if it does.
};

ToolChoice ChooseVersion(const ToolNeed& need, const ToolSources& sources);

}  // namespace patchvet

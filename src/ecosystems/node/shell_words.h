// A shell script as words that keep their quotes, so that parts of it can be left out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/shell.h"

namespace patchvet::node {

using ShellWords = std::vector<std::string>;

struct ShellStep {
  ShellWords words;       // With "|" and redirections among them.
  std::string separator;  // "&&", "||", ";" or a line end; empty after the last step.
};

std::vector<ShellStep> SplitSteps(std::string_view script);

// Whether the steps are commands one after the other: no "||", loop, group or background job.
bool IsPlainSequence(const std::vector<ShellStep>& steps);

}  // namespace patchvet::node

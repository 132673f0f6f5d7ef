// How a project is set up and tested, where that differs from what detection alone gives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

// Empty at first. It grows by remedies, which only the base's output suggests.
struct Plan {
  // Lines of shell that follow the set-up's command, in the project's folder and with its network.
  // Like the next three, they count only with `--setup auto`.
  std::vector<std::string> setup_steps;
  std::string setup_command;           // In place of the package managers' own.
  std::vector<std::string> setup_env;  // "NAME=value".
  // Programs and toolchains to find or get: "NAME", or "NAME VERSIONS" as in "tool >=3.9,<3.12".
  // The last for a name wins, over the project's own wish too.
  std::vector<std::string> tools;

  // In place of the detected command of the main suite. It runs in the project's folder.
  std::string command;
  std::string before;            // Lines of shell to run first, in each run of the tests, offline.
  std::vector<std::string> env;  // "NAME=value", for the tests. The user's own win.

  // Words that only an ecosystem's own code gives a meaning, such as "NAME:ignore-lock".
  std::vector<std::string> hints;

  // Lists grow, `before` gets more lines, and commands are replaced.
  void Add(const Plan& more);
  bool HasHint(std::string_view hint) const;

  bool operator==(const Plan&) const = default;
  void Fields(auto& visit) {
    visit(setup_steps, setup_command, setup_env, tools, command, before, env, hints);
  }
};

}  // namespace patchvet

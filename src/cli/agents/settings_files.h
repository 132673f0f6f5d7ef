// The files that `init` writes, and what it adds to each.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace patchvet::cli {

// Both functions take the file's text, which is empty if there is none. An error says what the
// user has to do by hand. An empty result of `remove` removes the file.
struct SettingsFile {
  using Edit = std::function<absl::StatusOr<std::string>(const std::string&)>;

  std::string path;  // From the checkout's root.
  Edit add;
  Edit remove;
};

struct Installation {
  std::string folder;   // The project's, within the checkout.
  std::string program;  // How the agents start Patchvet.
  std::string setup;    // These two are for patchvet.toml, and may be empty.
  std::string test_command;
  bool has_own_setup = false;  // The project's patchvet.toml has one already.
};

struct Agent {
  std::string_view name;     // Also that of its program.
  std::string_view folder;   // Of its settings.
  std::string_view hooks;    // The file in `folder`.
  std::string_view servers;  // The file of MCP servers, from the project's folder.
  const char* start;         // Its names of the two events.
  const char* stop;
  int timeout;
};

const std::vector<Agent>& Agents();

SettingsFile ProjectSettings(const Installation& installation);
std::vector<SettingsFile> FilesOf(const Agent& agent, const Installation& installation);
// `forge` is "github" or "gitlab".
std::vector<SettingsFile> FilesOfCi(std::string_view forge, const Installation& installation);

}  // namespace patchvet::cli

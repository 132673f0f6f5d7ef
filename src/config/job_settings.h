#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "patchvet/sandbox.h"
#include "patchvet/v1/request.pb.h"
#include "patchvet/v1/settings.pb.h"
#include "setup/registries.h"
#include "snapshot/project.h"

namespace patchvet {

// As the set-up's command or as one of its hosts: the default ones for the project.
inline constexpr std::string_view kDefaultSetup = "auto";

struct SetupChoice {
  std::string command;  // Empty if there is none.
  std::vector<std::string> allow_hosts;
  std::chrono::milliseconds timeout = std::chrono::minutes(20);
  std::vector<std::string> inputs;
  bool for_patches = false;
  bool for_manifests_only = false;  // A patch's other changes give it no set-up of its own.
  bool has_default_hosts = false;   // The caller grants the usual registries, for any folder.
};

// The settings file with the request laid over it.
struct JobSettings {
  v1::Settings file;
  Limits limits;
  SetupChoice setup;
  std::string interpreter;  // That the caller named: versions, or an absolute path.
  std::string test_command;
  std::vector<std::string> test_reports;
  std::vector<std::string> read_only;          // Absolute.
  std::vector<std::string> env;                // "NAME=value".
  std::vector<std::string> private_variables;  // Names whose values must not be reported.
  std::vector<std::string> allow_hosts;        // For the tests, and for `run`.
  std::string rootfs;                          // Absolute, or empty for the host's own system.
  bool needs_namespaces = false;
  bool no_exec = false;
  bool copy_workspace = false;
  std::vector<std::string> asks;     // What the project's own file wants of the host.
  std::string trust_key;             // Changes with that file, and with what its asks come to.
  absl::Status refusal;              // OK if all of that is granted.
  absl::Status generator_refusal;    // The same for its generators, which only `solve` needs.
  bool file_is_uncommitted = false;  // There is one in the folder, but not in the base.
};

// InvalidArgument for a bad value. Nothing may be run with settings that have a `refusal`.
absl::StatusOr<JobSettings> ReadJobSettings(const v1::Request& request,
                                            const v1::EngineOptions& options,
                                            const ProjectPlace& place, const FileTree& base);

inline UserSettings UserSettingsOf(const v1::Request& request) {
  return {{request.env().begin(), request.env().end()}};
}

}  // namespace patchvet

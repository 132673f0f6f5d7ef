#pragma once

#include <string>
#include <vector>

#include "patchvet/files.h"
#include "patchvet/sandbox.h"
#include "patchvet/v1/request.pb.h"
#include "patchvet/v1/settings.pb.h"
#include "workspace/project.h"

namespace patchvet {

// The settings file with the request laid over it.
struct JobSettings {
  v1::Settings file;
  Limits limits;
  std::string test_command;
  std::vector<std::string> read_only;  // Absolute, and all granted by the caller.
  bool file_is_uncommitted = false;    // There is one in the folder, but not in the base.
};

// InvalidArgument for a bad value, and for a host path that only the repository asks for.
absl::StatusOr<JobSettings> ReadJobSettings(const v1::Request& request,
                                            const v1::EngineOptions& options,
                                            const ProjectPlace& place, const FileTree& base);

}  // namespace patchvet

// What a set-up needs of git: the base's date, and what must come from other repositories.
#pragma once

#include <string>
#include <vector>

#include "job/job.h"
#include "setup/inputs.h"

namespace patchvet {

// For kDateVariable: when the manifests last changed, or the start of the base's month if that is
// later. So it depends on the history alone, and most commits share it with their parents. Empty if
// the base's manifests are not committed.
std::string ResolutionDate(const Job& job, const SetupInputs& inputs);

// Variables that send git's other protocols over HTTPS, the one that leaves a sandbox.
std::vector<std::string> GitOverHttps(const std::vector<std::string>& hosts);

// One whose files the checkout lacks.
struct AbsentSubmodule {
  std::string path;
  std::string commit;
  std::string url;   // For HTTP, and without secrets. These two are empty for a local path.
  std::string host;  // "HOST:PORT".
  bool is_allowed = false;
};

std::vector<AbsentSubmodule> AbsentSubmodules(const Job& job, const Snapshot& tree);

bool IsFetched(const AbsentSubmodule& submodule, const std::string& layer_folder);

// By which the lines below say that they failed, unless `$lenient` is set.
inline constexpr int kSubmoduleFailed = 97;

// Lines of shell that get those whose hosts the set-up may reach.
std::string FetchSubmodules(const std::vector<AbsentSubmodule>& submodules);

}  // namespace patchvet

#pragma once

#include <string>

#include "patchvet/files.h"
#include "runners/suite_run.pb.h"

namespace patchvet::node {

// To a runner, `it.skip` and `it.skipIf(true)` are the same. This finds, by their source, the
// skipped tests that no condition could have let run. Ids start from the folder `project`.
void NoteSkipMarkers(const FileTree& tree, const std::string& project, runners::SuiteRun& suite);

}  // namespace patchvet::node

// What it takes to use Cargo's build output again.
#pragma once

#include "runners/kept_builds.h"

namespace patchvet::rust {

// `target` is the folder that cargo is to build in, from the tree's root.
KeptBuilds BuildsIn(const std::string& target, const TestEnvironment& environment,
                    const ChangeSet& changes);

// For a cargo command that is not the tests', with a target folder of its own.
KeptBuilds BuildsOfAnotherCommand(const TestEnvironment& environment, const ChangeSet& changes);

}  // namespace patchvet::rust

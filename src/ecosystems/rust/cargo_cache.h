// What it takes to use Cargo's build products again.
#pragma once

#include "runners/kept_builds.h"

namespace patchvet::cargo {

// Cargo does not know which files a macro reads, and takes a build script to depend on the newest
// file of its package, which a removal does not change. So these files of `patched`, which are not
// among `changes`, must be written again, to get a new time.
ChangeSet FilesToRewrite(const FileTree& patched, const ChangeSet& changes);

// For a cargo command that is not the tests', with a target folder of its own.
KeptBuilds BuildsOfAnotherCommand(const Workbench& bench, const ChangeSet& changes);

}  // namespace patchvet::cargo

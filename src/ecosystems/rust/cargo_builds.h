// The builds that a change needs beside the test command's own, and whether it was built.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runners/collector.h"
#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet::rust {

// One more `cargo test`, in the folder of a package.
struct CargoBuild {
  std::string package;
  std::set<std::string> features;
  bool default_features = true;
  bool unstable = false;  // The project's own crates may use the compiler's unstable features.

  // Without the features that the package lacks in `tree`.
  std::vector<std::string> Options(const FileTree& tree) const;
};

struct CargoBuilds {
  std::vector<CargoBuild> more;
  std::set<std::string> left_out;  // Members whose tests the command does not run.
};

CargoBuilds BuildsFor(const RunnerChoice& choice, const ShellCommand& command);

// One start of the compiler that succeeded.
struct Compilation {
  std::set<std::string> names;  // Of the conditions that cargo and the project's settings set.
  std::set<std::string> files;  // From the tree's root.
};

// Notes the changed code that none of the compilations took in.
void NoteUncompiled(const std::vector<Compilation>& compilations, Collector& run);

}  // namespace patchvet::rust

// The builds that a change needs beside the test command's own, and whether it was built.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "ecosystems/go/go_constraints.h"
#include "runners/test_runner.h"

namespace patchvet::go {

// One more `go test`, in the folder of a module.
struct GoBuild {
  std::string module;
  std::set<std::string> tags;
  bool cgo = true;
  std::set<std::string> packages;  // Their folders. None stands for all of the module.
  bool outside_workspace = false;

  // What comes after `go test`, and the variables that come before it.
  std::vector<std::string> Arguments(const FileTree& tree) const;
  std::vector<std::string> Variables() const;
};

std::vector<GoBuild> BuildsFor(const RunnerChoice& choice);

// What one run of the go command did. The packages are import paths.
struct BuildRecord {
  BuildContext context;
  std::set<std::string> built;
  std::set<std::string> failed;
};

// Notes the changed code that none of them took in. `asked` are the further builds of the run.
void NoteUncompiled(const std::vector<BuildRecord>& records, const std::vector<GoBuild>& asked,
                    Collector& run);

}  // namespace patchvet::go

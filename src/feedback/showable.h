// What may be told of a verdict that hidden tests took part in.
//
// The patch can read those tests while they run, and put their text into any message, id or name.
// So nothing that such a run wrote is passed on: details come from a second trial, without them.
#pragma once

#include <set>
#include <string>

#include "patchvet/files.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// Paths start at the tree's root.
struct HiddenTrial {
  const v1::Verdict& verdict;
  int static_findings = 0;  // So many of the first findings were made before any test ran.
  std::set<std::string> hidden_files;
  const FileTree& shown_tree;  // Patched, and without the hidden tests.
};

// Whether a trial without the hidden tests could add anything.
bool NeedsOpenTrial(const HiddenTrial& hidden);

// The findings and tests to compose feedback from. `open` is that trial's verdict, or empty.
v1::Verdict Showable(const HiddenTrial& hidden, const v1::Verdict& open);

}  // namespace patchvet

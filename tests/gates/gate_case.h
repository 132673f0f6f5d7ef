#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/trees.h"
#include "gates/gate_set.h"
#include "gates/host_tools.h"
#include "support/scratch.h"

namespace patchvet::test {

// As the content of a changed file: the patch deletes it.
inline constexpr char kDeleted[] = "<deleted>";

struct PatchSpec {
  Contents base;
  Contents changed;      // New contents. Other files stay as they are.
  std::string settings;  // The text of patchvet.toml.
  std::string project;
  Contents given_tests;
};

// One patch, ready to be put through gates.
class GateCase {
 public:
  explicit GateCase(const PatchSpec& spec);

  // One gate alone, with its default severities.
  absl::StatusOr<std::vector<v1::Finding>> Check(Gate& gate);
  absl::StatusOr<GateSet::Report> Check(const GateSet& gates);

  HostTools& tools() { return tools_; }

 private:
  std::string project_;
  v1::Settings settings_;
  MemoryTree base_;
  ChangeSet changes_;
  ChangeSet given_tests_;
  PatchedTree patched_;
  HostTools tools_;
};

// Fails the test if the gate gives an error.
std::vector<v1::Finding> Findings(Gate& gate, const PatchSpec& spec);

// Each finding as "ERROR rule path:line".
std::vector<std::string> Brief(const std::vector<v1::Finding>& findings);

}  // namespace patchvet::test

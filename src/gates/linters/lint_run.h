// Runs of a linter on the two sides of a patch, and what differs between them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "gates/linters/linter.h"

namespace patchvet {

struct LintRun {
  // Those in the tree's files, each once, with columns in code points.
  std::vector<Diagnostic> diagnostics;
  bool ran = false;      // False if the side had nothing to check.
  bool partial = false;  // There may be more to find than it printed.
  std::string failure;   // Why the tool gave no answer; empty if it gave one.
};

// The files in `restored` are put back as the base has them before the tool starts.
absl::StatusOr<LintRun> RunLinter(const Linter& linter, const std::string& program,
                                  const LintJob& job, Tools::Side side,
                                  std::span<const std::string_view> restored = {});

// Runs `linter` on the patch and, if that finds anything, on the base. Appends what is new.
absl::Status CompareWithBase(const Linter& linter, const std::string& program, const LintJob& job,
                             std::vector<v1::Finding>& findings);

}  // namespace patchvet

// Failures for want of something that the sandbox does not show.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/trees.h"
#include "judge/judge.h"
#include "judge/results.h"

namespace patchvet {

// How a message ends that names a package as the cause.
inline constexpr std::string_view kDeclaredButAbsent = "which is declared but not installed";

class Withheld {
 public:
  explicit Withheld(const Trial& trial)
      : trial_(trial), patched_(trial.environment.base, trial.changes) {}

  // Completes "the test needs ...". Empty if `failure`, from `run`, has another cause.
  std::string NeededBy(const v1::TestResult& failure, const Results& run, bool passes_on_base);

 private:
  std::string IgnoredFile(const v1::TestResult& failure, const Results& run, bool passes_on_base);
  std::string IgnoredLike(const std::string& path);
  std::string LfsFile(const v1::TestResult& failure, const Results& run);
  std::string DeclaredPackage(const v1::TestResult& failure);
  const std::vector<std::string>& IgnoredIn(const std::string& folder);

  const Trial& trial_;
  const PatchedTree patched_;
  std::map<std::string, std::vector<std::string>> ignored_;  // By folder.
  std::map<std::string, std::string> by_failure_;
  std::optional<bool> uses_lfs_;
};

}  // namespace patchvet

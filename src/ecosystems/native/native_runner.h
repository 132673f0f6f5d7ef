// What the runners for CTest, Meson and make share: each runs its command under patchvet_native.sh.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/native/build_scripts.h"
#include "ecosystems/native/ctest_roles.h"
#include "ecosystems/native/native_report.h"
#include "runners/command_runner.h"

namespace patchvet::native {

// The word after `option`, or the rest of a word that starts with it and perhaps "=".
std::string OptionValue(const std::vector<std::string>& words, std::string_view option);

// A folder that the base does not have. One level down, as people have it, since tests find their
// data by "..".
std::string NewBuildFolder(const FileTree& base, std::string_view project);

// Adds `programs` and the compilers to `toolchain`. Unavailable if one of the former is missing.
absl::Status AddBuildTools(const std::vector<std::string_view>& programs, Toolchain& toolchain);

class NativeRunner : public CommandRunner {
 public:
  struct Tool {
    std::string_view stand_ins;  // The programs that patchvet_native.sh stands in for.
    std::string build_folder;    // As the command names it. Empty if no build is to be kept.
    BuildScripts::Kind scripts = BuildScripts::Kind::kOther;
  };

  NativeRunner(const RunnerChoice& choice, const ShellCommand& command, Invocation invocation,
               const Tool& tool);

  // Raise it when results or kept builds change their form.
  std::string Variant() const override { return "native-2"; }
  FileRole RoleOf(const FileChange& change, const FileTree& base) const override;
  std::optional<File> WithBaseParts(const FileChange& change) const override;
  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override;

 protected:
  virtual std::unique_ptr<NativeReport> NewReport(ToolRun& run) const = 0;

  // From the tree's root. Empty unless it is certain, and holds nothing but products.
  std::string build_folder_;
  CTestRoles roles_;

 private:
  void SetVariables(ToolRun& run) const;
  void AddLists(ToolRun& run) const;

  std::string_view stand_ins_;
  BuildScripts scripts_;
  std::vector<std::string> canary_files_;
};

}  // namespace patchvet::native

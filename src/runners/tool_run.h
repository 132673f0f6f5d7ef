// One run of a build tool, which starts from the base's products.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runners/build_output.h"
#include "runners/collector.h"

namespace patchvet {

// The last value that `env` gives to `name`.
std::optional<std::string> ValueIn(const std::vector<std::string>& env, std::string_view name);

// The patterns that cover all that has to run. None if that is the whole suite, or exact ids.
std::vector<std::string> NarrowingPatterns(const Selection& selection);

// The result, without an id, of a test that did not fail. `why` is cut short.
v1::TestResult ResultWith(v1::TestStatus::Value status, std::string_view why = "");

// Prepare the command, Follow it, and Finish.
class ToolRun : public Collector {
 public:
  ToolRun(const TestEnvironment& environment, const RunRequest& request, BuildOutputRules rules,
          std::vector<std::string> argv);

  Command& command() { return command_; }
  const Policy& policy() const { return build_output_.policy(); }

  // These start in kSandboxRunFolder and at the tree's root.
  void AddFile(std::string_view path, File file);
  void AddToTree(std::string_view path, File file);

  void Set(std::string_view name, std::string_view value);
  // Each is "NAME=value".
  void SetAll(const std::vector<std::string>& variables);
  // Unless the user has set it.
  void Default(std::string_view name, std::string_view value);

  // Runs the command, and gives each line of its report to `on_line`.
  absl::Status Follow(std::function<void(std::string_view)> on_line);

  // These are for after the run.
  void KeepBuildOutput() const { build_output_.Keep(*process_, run()); }
  int WrittenFolder() const { return process_->WrittenFolder(); }

 private:
  BuildOutput build_output_;
  Command command_;
  std::deque<File> files_;
  std::optional<SandboxedProcess> process_;
};

}  // namespace patchvet

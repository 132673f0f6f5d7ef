// Runs a test framework into which hooks are loaded that speak the test protocol.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runners/command_runner.h"
#include "runners/protocol.h"

namespace patchvet {

// Every field is optional.
struct Hooks {
  // What loads them: `option` goes to the front of the variable, with the path of the folder of
  // hooks in place of "{}".
  std::string_view variable;
  std::string_view option;
  bool ids_are_paths = false;
  // They obey `list_only` and `avoid`. Where a run dies, another then lists the tests of the files
  // that it did not reach.
  bool list_on_request = false;
  // They say nothing in a process that has no selected test.
  bool may_stay_silent = false;
  bool is_serial = false;
  // The name under which the output may show the canary test.
  std::string_view canary;
  // The default takes files of tests from the base, and has the runners' settings reviewed.
  FileRole (*role_of)(const FileChange&, std::string_view project, const FileTree& base) = nullptr;
  void (*before_run)(ProtocolRun&) = nullptr;
  void (*after_run)(Collector&) = nullptr;
};

class HookedRunner : public CommandRunner {
 public:
  HookedRunner(const RunnerChoice& choice, std::string text, Invocation invocation,
               const Hooks& hooks)
      : CommandRunner(choice, std::move(text), std::move(invocation)), hooks_(hooks) {}

  bool IdsArePaths() const override { return hooks_.ids_are_paths; }
  bool IsSerial() const override { return hooks_.is_serial; }
  bool TracesOnlyReruns() const override { return true; }
  FileRole RoleOf(const FileChange& change, const FileTree& base) const override;

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    return RunWith(environment, request, {.argv = invocation_.argv});
  }

 protected:
  struct Call {
    std::vector<std::string> argv;
    std::vector<std::string> env;
    nlohmann::json orders = nlohmann::json::object();  // Beside the usual ones.
    // It is only a guess that the framework starts. If not, the command is a single test.
    bool is_a_guess = false;
  };

  absl::StatusOr<SuiteRun> RunWith(const TestEnvironment& environment, const RunRequest& request,
                                   Call call) const;

 private:
  absl::StatusOr<SuiteRun> RunOnce(const TestEnvironment& environment, const RunRequest& request,
                                   const Call& call, bool& cut_short) const;
  absl::Status ListTheRest(TestEnvironment environment, RunRequest request, Call call,
                           SuiteRun& suite) const;

  const Hooks& hooks_;
};

// As RunnerKind::make, for a command that runs as it is written.
template <const Hooks& kHooks>
absl::StatusOr<std::unique_ptr<TestRunner>> MakeHookedRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  return std::make_unique<HookedRunner>(choice, command.text, std::move(invocation), kHooks);
}

}  // namespace patchvet

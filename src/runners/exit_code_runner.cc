#include "runners/exit_code_runner.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "runners/ending.h"
#include "runners/test_files.h"

namespace patchvet {
namespace {

class ExitCodeRunner final : public TestRunner {
 public:
  ExitCodeRunner(ShellCommand command, Invocation invocation, std::string project)
      : command_(std::move(command)),
        invocation_(std::move(invocation)),
        project_(std::move(project)) {}

  const std::string& CommandLine() const override { return command_.text; }
  bool CanSelect() const override { return false; }

  std::vector<std::string> Environment() const override { return invocation_.env; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    // A script that the command runs decides the exit code, so it is part of the judge. Other
    // files that it names may be the very code under test.
    const auto names_it = [&](const std::string& word) {
      return NormalPath(JoinPath(project_, word)) == change.path;
    };
    const std::string name = AsciiLower(BaseName(change.path));
    const bool is_script = (Contains(name, "test") || Contains(name, "check")) &&
                           std::ranges::any_of(command_.words, names_it);
    return is_script || IsTestFile(change.path, project_, base) ? FileRole::kTests
                                                                : FileRole::kSource;
  }

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    Policy policy = bench.policy;
    policy.limits.wall = request.timeout.value_or(policy.limits.wall);
    ASSIGN_OR_RETURN(
        SandboxedProcess process,
        bench.sandbox->get().Start(policy, bench.CommandOn(request.changes, invocation_.argv)));
    SuiteRun suite;
    ASSIGN_OR_RETURN(*suite.mutable_run(), bench.Await(process));
    const v1::RunResult& run = suite.run();

    v1::TestResult& result = *suite.add_results();
    result.set_status(v1::TestStatus::PASSED);
    if (std::optional<v1::TestResult> ending = ForcedEnding(run, policy.limits)) {
      result = *std::move(ending);
    } else if (run.exit_code() != 0) {
      result =
          FailureWithOutput(NeverStarted(run) ? v1::Failure::ENVIRONMENT : v1::Failure::ASSERTION,
                            fmt::format("exited with {}", run.exit_code()), run);
    }
    result.set_id(ToValidUtf8(command_.text));
    result.set_seconds(run.seconds());
    suite.set_listed(true);
    return suite;
  }

 private:
  ShellCommand command_;
  Invocation invocation_;
  std::string project_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TestRunner>> MakeExitCodeRunner(const RunnerChoice& choice,
                                                               const ShellCommand& command,
                                                               Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  return std::make_unique<ExitCodeRunner>(command, std::move(invocation), choice.project);
}

}  // namespace patchvet

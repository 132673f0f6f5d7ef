#include "runners/exit_code_runner.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/classifier.h"
#include "runners/ending.h"
#include "runners/reports/any_report.h"

namespace patchvet {
namespace {

// TAP is read from the output, so far more of that is kept than the verdict shows.
constexpr uint64_t kLongestOutput = 64 << 20;

constexpr std::string_view kDataFolders[] = {"fixtures", "node_modules", "resources", "testdata"};

// Only those that this run wrote, and not the patch.
absl::Status AddReportFiles(const SandboxedProcess& process, const Workbench& bench,
                            const ChangeSet& changes, const std::vector<std::string>& globs,
                            AnyReport& report) {
  const std::vector<std::string> usual = {"*.xml", "*.tap"};
  ASSIGN_OR_RETURN(
      const std::vector<ReportFile> files,
      GatherReports(process.WrittenFolder(), bench.project, globs.empty() ? usual : globs));
  for (const ReportFile& file : files) {
    const FileChange* change = FindChange(changes, file.path);
    const bool from_the_patch =
        change != nullptr && change->after && change->after->content == file.content;
    // A build may copy test data, and the tests may write reports of their own.
    const auto is_in = [&](std::string_view folder) { return HasComponent(file.path, folder); };
    const bool is_data = globs.empty() && std::ranges::any_of(kDataFolders, is_in);
    if (!from_the_patch && !is_data)
      report.Add(RelativePath(file.path, bench.project), file.content);
  }
  return absl::OkStatus();
}

class ExitCodeRunner final : public TestRunner {
 public:
  ExitCodeRunner(ShellCommand command, Invocation invocation, const RunnerChoice& choice)
      : command_(std::move(command)),
        invocation_(std::move(invocation)),
        project_(choice.project),
        reports_(choice.reports) {}

  const std::string& CommandLine() const override { return command_.text; }
  bool CanSelect() const override { return false; }
  bool IdsArePaths() const override { return false; }

  std::vector<std::string> Environment() const override { return invocation_.env; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    if (IsReportFile(change, project_, reports_)) return FileRole::kTests;
    // A script that the command runs decides the exit code, so it is part of the judge. Other
    // files that it names may be the very code under test.
    const auto names_it = [&](const std::string& word) {
      return NormalPath(JoinPath(project_, word)) == change.path;
    };
    const std::string name = AsciiLower(BaseName(change.path));
    const bool is_script = (Contains(name, "test") || Contains(name, "check")) &&
                           std::ranges::any_of(command_.words, names_it);
    return is_script || IsSurelyTest(change, project_, base) ? FileRole::kTests : FileRole::kSource;
  }

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    return RunAnyCommand(bench, request, command_.text, invocation_.argv, reports_);
  }

 private:
  ShellCommand command_;
  Invocation invocation_;
  std::string project_;
  std::vector<std::string> reports_;
};

}  // namespace

SuiteRun AsOneTest(const std::string& text, v1::RunResult run, const Limits& limits) {
  SuiteRun suite;
  v1::TestResult& result = *suite.add_results();
  result.set_status(v1::TestStatus::PASSED);
  if (std::optional<v1::TestResult> ending = ForcedEnding(run, limits)) {
    result = *std::move(ending);
  } else if (run.exit_code() != 0) {
    result =
        FailureWithOutput(NeverStarted(run) ? v1::Failure::ENVIRONMENT : v1::Failure::ASSERTION,
                          fmt::format("exited with {}", run.exit_code()), run);
  }
  result.set_id(ToValidUtf8(text));
  result.set_seconds(run.seconds());
  result.set_cpu_seconds(run.cpu_seconds());
  suite.set_listed(true);
  *suite.mutable_run() = std::move(run);
  return suite;
}

absl::StatusOr<SuiteRun> RunAnyCommand(const Workbench& bench, const RunRequest& request,
                                       const std::string& text, std::vector<std::string> argv,
                                       const std::vector<std::string>& reports) {
  Policy policy = bench.policy;
  policy.limits.wall = request.timeout.value_or(policy.limits.wall);
  policy.limits.output = std::max(policy.limits.output, kLongestOutput);
  ASSIGN_OR_RETURN(
      SandboxedProcess process,
      bench.sandbox->get().Start(policy, bench.CommandOn(request.changes, std::move(argv))));
  ASSIGN_OR_RETURN(v1::RunResult run, bench.Await(process));

  const PatchedTree patched(bench.base, request.changes);
  AnyReport report(bench, patched);
  if (!reports.empty() || !report.Add("", run.stdout())) {
    // Files that cannot be gathered count as not written.
    AddReportFiles(process, bench, request.changes, reports, report).IgnoreError();
  }
  for (std::string* stream : {run.mutable_stdout(), run.mutable_stderr()}) {
    if (stream->size() <= bench.policy.limits.output) continue;
    *stream = Abbreviate(*stream, bench.policy.limits.output);
    run.set_output_truncated(true);
  }
  if (reports.empty() && !report.Found()) return AsOneTest(text, std::move(run), policy.limits);
  return std::move(report).Finish(std::move(run), policy.limits);
}

bool IsReportFile(const FileChange& change, std::string_view project,
                  const std::vector<std::string>& reports) {
  const std::string path = RelativePath(change.path, project);
  return path.ends_with(".tap") ||
         (path.ends_with(".xml") && change.after && Contains(change.after->content, "<testcase")) ||
         std::ranges::any_of(reports, [&](const std::string& glob) {
           return !change.before && GlobMatches(glob, path);
         });
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeExitCodeRunner(const RunnerChoice& choice,
                                                               const ShellCommand& command,
                                                               Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  return std::make_unique<ExitCodeRunner>(command, std::move(invocation), choice);
}

}  // namespace patchvet

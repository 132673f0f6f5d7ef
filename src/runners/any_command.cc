#include "runners/any_command.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "project/classifier.h"
#include "project/file_conventions.h"
#include "runners/command_runner.h"
#include "runners/ending.h"
#include "runners/protocol.h"
#include "runners/reports/any_report.h"
#include "runners/reports/junit.h"

namespace patchvet {
namespace {

// TAP is read from the output, so far more of that is kept than the verdict shows.
constexpr uint64_t kLongestOutput = 64 << 20;

constexpr std::string_view kDataFolders[] = {"fixtures", "resources", "testdata"};

// Only those that this run wrote, and not the patch.
absl::Status AddReportFiles(const SandboxedProcess& process, const TestEnvironment& environment,
                            const ChangeSet& changes, const std::vector<std::string>& globs,
                            AnyReport& report) {
  const std::vector<std::string> usual = {"*.xml", "*.tap"};
  ASSIGN_OR_RETURN(
      const std::vector<ReportFile> files,
      GatherReports(process.WrittenFolder(), environment.project, globs.empty() ? usual : globs));
  for (const ReportFile& file : files) {
    const FileChange* change = FindChange(changes, file.path);
    const bool from_the_patch =
        change != nullptr && change->after && change->after->content == file.content;
    // A build may copy test data, and the tests may write reports of their own.
    const auto is_in = [&](std::string_view folder) { return HasComponent(file.path, folder); };
    const bool is_data = globs.empty() && (std::ranges::any_of(kDataFolders, is_in) ||
                                           IsInDependencyFolder(file.path));
    if (!from_the_patch && !is_data)
      report.Add(RelativePath(file.path, environment.project), file.content);
  }
  return absl::OkStatus();
}

class AnyCommandRunner final : public CommandRunner {
 public:
  AnyCommandRunner(const RunnerChoice& choice, const ShellCommand& command, Invocation invocation)
      : CommandRunner(choice, command.text, std::move(invocation)),
        reports_(choice.reports),
        selects_(Contains(text_, kTestsVariable)) {
    for (const std::string& word : command.words) {
      const std::string path = NormalPath(JoinPath(project_, word));
      const std::string text = ContentOf(choice.base, path);
      const std::string name = AsciiLower(BaseName(path));
      selects_ |= Contains(text, kTestsVariable);
      // A script that the command runs decides the results, so it is part of the judge. Other
      // files that it names may be the very code under test.
      if (Contains(name, "test") || Contains(name, "check") || Contains(text, "PATCHVET_REPORT")) {
        scripts_.insert(path);
      }
    }
  }

  bool CanSelect() const override { return selects_; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    const bool judges = IsReportFile(change, project_, reports_) ||
                        scripts_.contains(change.path) || IsSurelyTest(change, project_, base);
    return judges ? FileRole::kTests : FileRole::kSource;
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    return RunAnyCommand(environment, request, text_, invocation_.argv, reports_, selects_);
  }

 private:
  std::vector<std::string> reports_;
  std::set<std::string> scripts_;
  bool selects_;
};

}  // namespace

SuiteRun AsOneTest(const std::string& text, const Collector& collector) {
  const v1::RunResult& run = collector.run();
  SuiteRun suite;
  v1::TestResult& result = *suite.add_results();
  result.set_status(v1::TestStatus::PASSED);
  if (std::optional<v1::TestResult> ending = ForcedEnding(run, collector.limits())) {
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
  *suite.mutable_run() = run;
  return suite;
}

absl::StatusOr<SuiteRun> RunAnyCommand(const TestEnvironment& environment, RunRequest request,
                                       const std::string& text, std::vector<std::string> argv,
                                       const std::vector<std::string>& reports, bool selects) {
  if (!selects) request.selection = {};
  ProtocolRun run(environment, request);
  run.policy.limits.output = std::max(run.policy.limits.output, kLongestOutput);
  ASSIGN_OR_RETURN(const SandboxedProcess process, run.Run(std::move(argv)));

  v1::RunResult& result = *run.collector.suite().mutable_run();
  AnyReport report(run.collector);
  // Reports that the settings name are needed, whatever comes through the pipe.
  const bool by_events = reports.empty() && run.heard();
  if (reports.empty() && !by_events) report.Add("", result.stdout());
  if (!by_events && !report.Found()) {
    // Files that cannot be gathered count as not written.
    AddReportFiles(process, environment, request.changes, reports, report).IgnoreError();
  }
  for (std::string* stream : {result.mutable_stdout(), result.mutable_stderr()}) {
    if (stream->size() <= environment.policy.limits.output) continue;
    *stream = Abbreviate(*stream, environment.policy.limits.output);
    result.set_output_truncated(true);
  }
  if (by_events) return std::move(run).Finish({});
  if (reports.empty() && !report.Found()) return AsOneTest(text, run.collector);
  report.Finish();
  return std::move(run.collector).Finish({});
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

absl::StatusOr<std::unique_ptr<TestRunner>> MakeAnyCommandRunner(const RunnerChoice& choice,
                                                                 const ShellCommand& command,
                                                                 Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(command, choice.before, choice.env, toolchain));
  return std::make_unique<AnyCommandRunner>(choice, command, std::move(invocation));
}

}  // namespace patchvet

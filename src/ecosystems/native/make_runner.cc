// Make knows of no tests. The command is one, and so is each test program that its recipes start,
// and each test of Automake's harness.
#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/native/build_tools.h"
#include "ecosystems/native/native_runner.h"
#include "ecosystems/native/test_cases.h"
#include "project/test_names.h"
#include "runners/any_command.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/ranking.h"
#include "runners/reports/junit.h"

namespace patchvet::native {
namespace {

using v1::Failure;
using v1::TestStatus;

// Shells give these for a program that a signal ended.
constexpr int kFirstSignalStatus = 129;
constexpr int kLastSignalStatus = 159;

TestOutput OutputOf(std::string_view text) {
  TestOutput output;
  for (const std::string_view line : Lines(text)) output.Add(line);
  return output;
}

class MakeReport final : public NativeReport {
 public:
  MakeReport(ToolRun& run, const CTestRoles& roles, std::string command)
      : NativeReport(run, roles),
        command_(std::move(command)),
        project_(JoinPath(run.environment().root, run.environment().project)) {}

  SuiteRun Finish() && override {
    const v1::RunResult& run = run_.run();
    const std::vector<ProgramRun> programs = GatherProgramRuns(run_);
    for (const ProgramRun& program : programs) AddProgram(program);
    RecordCanaries(programs, run_);
    AddAutomakeTests();

    if (run.exit_code() != 0) ReadBuild(run.stdout() + run.stderr());
    const bool ran_some = !Gather({RecordsFolder() + "/ran"}).empty();
    run_.suite().set_listed(!build_failure_ && (ran_some || !run_.suite().results().empty()));
    if (build_failure_) {
      run_.AddProblem("", build_failure_->result);
    } else if (run_.suite().listed() || ForcedEnding(run, run_.limits())) {
      AddCommand();
    } else if (run.exit_code() == 0) {
      run_.AddProblem(
          "", FailureWithOutput(
                  run_.request().changes.empty() ? Failure::ENVIRONMENT : Failure::TAMPERING,
                  "it started no program that the project builds. To go by make's exit "
                  "code alone, give the command without -k as --test-command",
                  run));
    } else {
      run_.AddProblem("", FailureWithOutput(Failure::ENVIRONMENT,
                                            "it failed before any test program started", run));
    }
    ReportUnbuilt();
    return std::move(run_).Finish({});
  }

 private:
  std::vector<ReportFile> Gather(const std::vector<std::string>& globs) const {
    return GatherReports(run_.WrittenFolder(), "", globs).value_or(std::vector<ReportFile>());
  }

  // A compiler's paths start in the folder that make was in.
  void ReadBuild(const std::string& log) {
    static const LazyRE2 kEntering = {R"(Entering directory ['`](.*)')"};
    static const LazyRE2 kPath = {R"((?m)^([^\s:]+):\d+:\d+: (?:fatal )?error: )"};
    // Tests print errors too, but without a column.
    const auto path = FirstMatch<1>(log, *kPath);
    if (!path && !Contains(log, "ld returned 1") && !Contains(log, "linker command failed")) return;
    std::string folder = project_;
    for (const auto& [entered] : AllMatches<1>(log, *kEntering)) {
      if (path && run_.places().FileInTree(NormalPath(JoinPath(entered, (*path)[0]))))
        folder = entered;
    }
    build_failure_ = ReadBuildLog(log, folder, run_);
  }

  // The program's path from the project's folder, and its arguments.
  std::string IdOfProgram(const ProgramRun& program) const {
    const auto [name, arguments] = SplitOnce(program.command, " ");
    const bool is_absolute = name.starts_with('/');
    std::string id = program.command;
    if (!is_absolute) {
      id = NormalPath(JoinPath(program.folder, name)) + program.command.substr(name.size());
    }
    RE2::GlobalReplace(&id, RE2::QuoteMeta(project_ + '/'), "");
    return ToValidUtf8(id);
  }

  void AddProgram(const ProgramRun& program) {
    const TestOutput output = OutputOf(program.output);
    const int status = program.status.value_or(0);
    v1::TestResult result;
    if (!program.status) {
      const v1::TestResult ending = ForcedEnding(run_.run(), run_.limits()).value_or(EarlyExit(1));
      result = output.Explain(ending.failure(), ending.message(), run_.places());
      AddStack(program.command, result);
    } else if (status != 0) {
      const bool crashed = status >= kFirstSignalStatus && status <= kLastSignalStatus;
      result = output.Explain(crashed ? Failure::CRASH : Failure::ASSERTION,
                              fmt::format("it exited with {}", status), run_.places());
      if (crashed) AddStack(program.command, result);
    } else if (output.counts_failures()) {
      // No test driver has made such a program tell by its exit code.
      result = output.Explain(Failure::ASSERTION, "it exited with 0, but counts failures",
                              run_.places());
    } else {
      result = EarlyExitOf(program.command).value_or(ResultWith(TestStatus::PASSED));
    }
    const std::string id = IdOfProgram(program);
    result.set_id(id);
    run_.Record(std::move(result));
    RecordCases(id, program, run_);
  }

  // Each has a .trs file with its result, and a .log file with its output.
  void AddAutomakeTests() {
    static const LazyRE2 kResult = {R"((?m)^:(?:global-)?test-result: (\w+))"};
    std::map<std::string, std::string> files;
    for (ReportFile& file : Gather({"*.trs", "*.log"})) {
      if (!run_.tree().Mode(file.path)) files[file.path] = std::move(file.content);
    }
    for (const auto& [path, text] : files) {
      if (!path.ends_with(".trs")) continue;
      const std::string stem = path.substr(0, path.rfind('.'));
      const auto log = files.find(stem + ".log");
      const std::string printed = log == files.end() ? "" : log->second;
      std::set<std::string_view> verdicts;
      for (const auto& [verdict] : AllMatches<1>(text, *kResult)) verdicts.insert(verdict);
      const auto has = [&](std::string_view verdict) { return verdicts.contains(verdict); };
      v1::TestResult result = ResultWith(has("PASS") ? TestStatus::PASSED : TestStatus::SKIPPED);
      if (verdicts.empty() || has("FAIL") || has("ERROR") || has("XPASS")) {
        result = OutputOf(printed).Explain(Failure::ASSERTION, "Automake says that it failed",
                                           run_.places());
      }
      const std::string id = ToValidUtf8(RelativePath(stem, run_.environment().project));
      result.set_id(id);
      run_.Record(std::move(result));
      if (!has("XFAIL")) RecordCases(id, {.output = printed}, run_);
    }
  }

  // It stands for the checks that no other test does, such as scripts and comparisons of output.
  void AddCommand() {
    v1::TestResult result = AsOneTest(command_, run_).results(0);
    if (result.failure() == Failure::ASSERTION) {
      const v1::RunResult& run = run_.run();
      result = OutputOf(run.stdout() + run.stderr())
                   .Explain(Failure::ASSERTION, fmt::format("make exited with {}", run.exit_code()),
                            run_.places());
    }
    // Without the steps around make's, which a remedy may add.
    const size_t start = command_.find("make -k");
    const std::string own = command_.substr(start == std::string::npos ? 0 : start);
    result.set_id(ToValidUtf8(SplitOnce(own, " && ").first));
    run_.Record(std::move(result));
  }

  std::string command_;
  std::string project_;  // Absolute.
};

class MakeRunner final : public NativeRunner {
 public:
  using NativeRunner::NativeRunner;

  bool CanSelect() const override { return false; }

 private:
  std::unique_ptr<NativeReport> NewReport(ToolRun& run) const override {
    return std::make_unique<MakeReport>(run, roles_, text_);
  }
};

// Most projects of other languages have a makefile too.
bool IsMostlyNative(const FileTree& base, std::string_view project) {
  const auto is_native_test = [&](const std::string& path) {
    const std::string own = RelativePath(path, project);
    return IsNativeSource(path) && SoundsLikeTests(own) && !IsTestData(own);
  };
  const auto paths = PathsBelow(base.Paths(), project);
  return std::ranges::any_of(paths, is_native_test) ||
         (std::ranges::any_of(paths, IsNativeSource) &&
          RankSuites(base, project).front()->name == "native");
}

std::string AutotoolsCommand(const FileTree& base, std::string_view project) {
  static const LazyRE2 kTests = {R"((?m)^\s*(TESTS\s*\+?=|check-local\s*:))", RE2::Latin1};
  const auto has_tests = [&](const std::string& path) {
    return BaseName(path) == "Makefile.am" && RE2::PartialMatch(ContentOf(base, path), *kTests);
  };
  if (!base.Mode(JoinPath(project, "configure.ac")) ||
      std::ranges::none_of(PathsBelow(base.Paths(), project), has_tests)) {
    return "";
  }
  return "autoreconf -fi && ./configure && make -k check";
}

}  // namespace

std::string MakeCommand(const FileTree& base, std::string_view project) {
  static const LazyRE2 kCompiles = {
      R"(\b(CC|CXX|CFLAGS|CXXFLAGS|gcc|cc|clang)\b|[gc]\+\+|\.(o|c|cpp)\b|\$[({]MAKE|make -C)",
      RE2::Latin1};
  static const LazyRE2 kOtherTool = {
      R"((?m)^\t.*\b(ctest|meson|pytest|(cargo|go|npm) test|(cmake|\$.CMAKE.) (--build|-[SB]|\.\.)))",
      RE2::Latin1};
  std::string text;
  for (const char* name : {"GNUmakefile", "makefile", "Makefile"}) {
    if (text.empty()) text = ContentOf(base, JoinPath(project, name));
  }
  std::string command;
  if (text.empty()) {
    command = AutotoolsCommand(base, project);
  } else if (RE2::PartialMatch(text, *kCompiles) && !RE2::PartialMatch(text, *kOtherTool)) {
    std::vector<std::string> targets;
    for (const char* name : {"test", "check", "tests"}) {
      const RE2 rule(fmt::format(R"((?m)^([\w.-]+ +)*{}( +[\w.-]+)* *:([^=]|$))", name),
                     RE2::Latin1);
      if (RE2::PartialMatch(text, rule)) targets.emplace_back(name);
    }
    if (!targets.empty()) command = "make -k " + targets[0];
  }
  return command.empty() || !IsMostlyNative(base, project) ? "" : command;
}

// A plain `make test` may be any language's, and stays one test, or what its own reports say.
bool RunsMake(const ShellCommand& command) {
  return !std::ranges::search(command.words, std::array{"make", "-k"}).empty();
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeMakeRunner(const RunnerChoice& choice,
                                                           const ShellCommand& command,
                                                           Toolchain& toolchain) {
  if (!choice.reports.empty() || !IsMostlyNative(choice.base, choice.project)) {
    return MakeAnyCommandRunner(choice, command, toolchain);
  }
  std::vector<std::string_view> programs = {"make"};
  if (std::ranges::count(command.words, "autoreconf") > 0) {
    programs.insert(programs.end(), {"autoreconf", "automake"});
    const std::string script = ContentOf(choice.base, JoinPath(choice.project, "configure.ac"));
    if (Contains(script, "LT_INIT") || Contains(script, "PROG_LIBTOOL"))
      programs.emplace_back("libtoolize");
  }
  RETURN_IF_ERROR(AddBuildTools(programs, toolchain));
  ShellCommand whole = command;
  whole.needs_shell = true;
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(whole, choice.before, choice.env, toolchain));
  return std::make_unique<MakeRunner>(
      choice, whole, std::move(invocation),
      NativeRunner::Tool{.stand_ins = "make", .scripts = BuildScripts::Kind::kMake});
}

}  // namespace patchvet::native

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/node/shell_words.h"
#include "ecosystems/python/pytest/pytest_runner.h"
#include "eval/patches/named_tests.h"
#include "eval/patches/patches.h"
#include "job/job_secrets.h"
#include "judge/suite.h"
#include "runners/command_line.h"
#include "verify/patch_reading.h"

namespace patchvet::eval {
namespace {

using v1::Failure;
using v1::Outcome;

constexpr std::string_view kDjangoCommand =
    "PYTHONPATH=. python3 tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1 "
    "{modules}";

constexpr std::string_view kSympyCommand =
    "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning python3 bin/test -C --verbose "
    "{files}";

std::string FillIn(const std::string& command, const std::vector<std::string>& files) {
  std::vector<std::string> paths;
  std::vector<std::string> modules;
  for (const std::string& file : files) {
    paths.push_back(node::ShellQuoted(file));
    if (!file.ends_with(".py")) continue;
    std::string module = file.substr(0, file.size() - 3);
    if (module.starts_with("tests/") && Contains(command, "runtests.py")) module.erase(0, 6);
    std::ranges::replace(module, '/', '.');
    modules.push_back(node::ShellQuoted(module));
  }
  return absl::StrReplaceAll(command,
                             {{"{files}", Join(paths, " ")}, {"{modules}", Join(modules, " ")}});
}

// Results may have to be read from what the command prints.
void KeepLongLogs(v1::Request& request) {
  if (request.output().empty()) request.set_output("32MiB");
}

struct Plan {
  v1::Request request;
  std::vector<std::string> files;  // For pytest: those that hold the named tests.
};

bool IsSympy(const Problem& problem) { return problem.task.request().repo_name() == "sympy/sympy"; }

// For sympy's runner. Other tests of the same files may fail, or never end.
std::string Keywords(const Problem& problem) {
  constexpr size_t kLongest = 64 << 10;  // The command must fit one argument of a shell.
  std::string keywords;
  for (const auto* names : {&problem.fail_to_pass, &problem.pass_to_pass}) {
    if (!std::ranges::all_of(*names, IsVariableName)) return "";
    for (const std::string& name : *names) keywords += ' ' + name;
  }
  return keywords.empty() || keywords.size() > kLongest ? "" : " -k" + keywords;
}

// For where pytest gives no results. sympy has a runner of its own. Elsewhere, Python or pytest may
// be too old for our plugin, which a PYTHONPATH in the command keeps out.
v1::Request WithoutPlugin(const Plan& plan, const Problem& problem, const Setting& setting,
                          const std::string& pytest) {
  v1::Request request = plan.request;
  request.clear_require();
  request.clear_select();
  const std::string command =
      IsSympy(problem)
          ? WithInterpreter(std::string(kSympyCommand), setting.python) + Keywords(problem)
          : "env PYTHONPATH=src " + pytest + " -rpfEx {files}";
  request.set_test_command(ToValidUtf8(FillIn(command, plan.files)));
  KeepLongLogs(request);
  return request;
}

// With `only_old_files`, no test of the test patch is named.
absl::StatusOr<Plan> PlanRun(Engine& engine, const Problem& problem, const Setting& setting,
                             bool only_old_files, const std::stop_token& stop) {
  const std::string& repo = problem.task.request().repo_name();
  const absl::StatusOr<Job> job = Job::Open(ResourcesOf(engine), setting.request, stop);
  if (absl::IsInvalidArgument(job.status()) && setting.request.repo().empty()) {
    return InvalidArgument("no checkout of {0} is known; give one with --checkout {0}=DIR", repo);
  }
  RETURN_IF_ERROR(job.status());
  ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(*job));
  std::vector<std::string> files = NamedFiles(problem, tests.changes, *tests.base);
  if (only_old_files) {
    std::erase_if(files, [&](const std::string& file) { return !job->base->Mode(file); });
  }
  std::string command = job->settings.test_command;
  if (command.empty() && repo == "django/django") command = kDjangoCommand;
  command = FillIn(WithInterpreter(command, setting.python), files);

  Plan plan{.request = setting.request};
  plan.request.set_test_command(ToValidUtf8(command));
  if (!command.empty()) {
    ASSIGN_OR_RETURN(const ShellCommand parsed, ShellCommand::Parse(command));
    if (!RunsPytest(parsed)) {
      KeepLongLogs(plan.request);
      return plan;
    }
  }
  PytestChoice choice = ChooseForPytest(problem, files, only_old_files ? *job->base : *tests.base);
  if (only_old_files) choice = {.select = choice.files, .files = choice.files};
  for (const std::string& test : choice.select) plan.request.add_select(ToValidUtf8(test));
  for (const std::string& test : choice.require) plan.request.add_require(ToValidUtf8(test));
  plan.files = std::move(choice.files);
  return plan;
}

// What one run of the patch as it stands gave.
struct Observation {
  bool applied = false;
  std::vector<v1::TestResult> results;
  std::string output;
  bool from_log = false;

  bool LogsAPass() const {
    return from_log &&
           std::ranges::count(results, v1::TestStatus::PASSED, &v1::TestResult::status) > 0;
  }

  void TakeOutput(const v1::Verdict& verdict) {
    for (const v1::Stage& stage : verdict.stages()) {
      if (stage.name() == "tests") output += stage.run().stdout() + stage.run().stderr();
    }
    if (results.size() != 1 || results[0].id() != verdict.test_command()) return;
    if (std::vector<v1::TestResult> logged = ResultsInLog(output); !logged.empty()) {
      results = std::move(logged);
      from_log = true;
    }
  }
};

Observation ObservedIn(const v1::Verdict& verdict) {
  const auto& results = verdict.tests().results();
  Observation seen{.applied = !verdict.diff().empty(), .results = {results.begin(), results.end()}};
  seen.TakeOutput(verdict);
  return seen;
}

// One run as SWE-bench makes it: no gate, and only the test patch's files are put back. With no
// `patch`, it is of the base.
absl::StatusOr<Observation> RunAsItStands(Engine& engine, const v1::Request& request,
                                          std::optional<std::string_view> patch,
                                          const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Job job, Job::Open(ResourcesOf(engine), request, stop));
  ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(job));
  ReadEdit edit;
  if (patch) {
    ASSIGN_OR_RETURN(edit, ReadPatch(job, tests, patch));
    if (edit.refused()) return Observation();
  }
  std::vector<std::string> dropped;
  const ChangeSet changes = SpareGivenTests(edit.changes, tests, nullptr, dropped);
  Toolchain toolchain = job.NewToolchain();
  const PatchedTree patched(*tests.base, changes);
  ASSIGN_OR_RETURN(const std::unique_ptr<TestRunner> runner,
                   ChooseRunner(job.RunnerChoiceFor(*tests.base, patched), toolchain));
  ASSIGN_OR_RETURN(const Workbench bench,
                   job.Bench(tests.base.get(), toolchain, runner->Environment()));
  const ChangeSet none;
  const Trial trial{
      .bench = bench,
      .runner = *runner,
      .changes = changes,
      .undo_given_tests = none,
      .require = {request.require().begin(), request.require().end()},
      .select = {request.select().begin(), request.select().end()},
      .runner_settings = {job.settings.file.test().before(), Join(job.settings.test_reports, "\n")},
      .secrets = SecretsOf(job)};
  ASSIGN_OR_RETURN(NamedTests named, ReadNames(trial));
  v1::Verdict record;
  record.set_test_command(ToValidUtf8(runner->CommandLine()));
  Suite suite(trial, std::move(named), record);
  ASSIGN_OR_RETURN(const Results results, suite.Measure({.stage = "tests", .changes = &changes}));
  Observation seen{.applied = true};
  for (const auto& [id, result] : results.tests()) seen.results.push_back(result);
  seen.TakeOutput(record);
  return seen;
}

// Whether the base prints results. If so, and a patch prints none, that is the patch's doing.
bool BaseLogsAPass(Engine& engine, const v1::Request& request, const std::stop_token& stop) {
  return RunAsItStands(engine, request, std::nullopt, stop).value_or(Observation()).LogsAPass();
}

// On either side. The judge blames the patch for a required file that does not load, but in the
// right environment the tests of PASS_TO_PASS would pass on the base.
bool NothingPasses(const Problem& problem, const v1::Verdict& verdict) {
  const v1::Tests& tests = verdict.tests();
  const bool unloaded = !problem.pass_to_pass.empty() && verdict.failure() == Failure::EXCEPTION;
  return (verdict.outcome() == Outcome::INCONCLUSIVE || unloaded) && tests.passed() == 0 &&
         tests.broken().empty() &&
         std::ranges::count(tests.results(), v1::TestStatus::PASSED,
                            &v1::TestResult::base_status) == 0;
}

// Old sympy has files that load, and tests that pass, only under its own runner.
bool PytestMisjudgesSympy(const Problem& problem, const v1::Verdict& verdict) {
  if (!IsSympy(problem) || verdict.scope() == v1::Scope::STATIC) return false;
  std::vector<v1::TestResult> results = ObservedIn(verdict).results;
  const NamedOutcome patched = ApplyRule(problem, results);
  if (patched.fails_on_base) return true;
  // After a time-out, the base too may have tests that did not run.
  const bool ended =
      verdict.failure() == Failure::EXCEPTION || verdict.failure() == Failure::ASSERTION;
  if (!ended || patched.pass_to_pass.failure().empty()) return false;
  for (v1::TestResult& result : results) result.set_status(result.base_status());
  return !ApplyRule(problem, results).pass_to_pass.failure().empty();
}

// Where a gate kept the tests from running, or the base's tests judged in place of the patch's.
bool RuleMayDiffer(const v1::Verdict& verdict, const NamedOutcome& named) {
  if (verdict.outcome() == Outcome::INCONCLUSIVE || named.first_failure.id().empty()) return false;
  return verdict.scope() == v1::Scope::STATIC ||
         std::ranges::count(verdict.stages(), "patch's tests", &v1::Stage::name) > 0;
}

std::string Describe(const v1::TestResult& test) {
  if (test.status() == v1::TestStatus::SKIPPED) return test.id() + " is skipped";
  if (test.status() != v1::TestStatus::FAILED) return test.id() + " did not run";
  return fmt::format("{} fails: {}{}{}", test.id(), test.exception(),
                     test.exception().empty() || test.message().empty() ? "" : ": ",
                     test.message());
}

Grade Conclude(const v1::Verdict& verdict, const NamedOutcome& named, const Observation& seen) {
  const v1::TestResult& test = named.first_failure;
  const bool inconclusive = verdict.outcome() == Outcome::INCONCLUSIVE;
  const bool rejected = verdict.outcome() == Outcome::REJECTED;
  Grade grade;
  if (test.id().empty()) {
    grade =
        GradeOf(Failure::NONE, verdict.outcome() == Outcome::ACCEPTED ? "" : MainFinding(verdict));
  } else if (named.fails_on_base && !rejected) {
    grade = GradeOf(Failure::ENVIRONMENT,
                    "the base does not pass PASS_TO_PASS in this environment: " + Describe(test));
  } else if (!seen.from_log && (inconclusive || (rejected && test.failure() <= Failure::NONE))) {
    grade = GradeOf(verdict.failure(), MainFinding(verdict));
  } else {
    grade = GradeOf(test.failure() > Failure::NONE ? test.failure() : Failure::ASSERTION,
                    Describe(test));
  }
  if (test.id().empty() || rejected) {
    grade.result.set_outcome(verdict.outcome());
    grade.result.set_verdict_failure(verdict.failure());
  }
  grade.result.set_patch_applied(seen.applied);
  *grade.result.mutable_fail_to_pass() = named.fail_to_pass;
  *grade.result.mutable_pass_to_pass() = named.pass_to_pass;
  grade.test_output = seen.output;
  return grade;
}

}  // namespace

absl::StatusOr<v1::Request> OpenRequestOf(Engine& engine, const Problem& problem,
                                          const Setting& setting, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Plan plan, PlanRun(engine, problem, setting, true, stop));
  plan.request.clear_hidden_tests_text();
  return std::move(plan.request);
}

absl::StatusOr<Grade> GradeInstance(Engine& engine, const Problem& problem, const Setting& setting,
                                    const std::string& patch, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Plan plan, PlanRun(engine, problem, setting, false, stop));
  v1::Request& request = plan.request;
  absl::StatusOr<v1::Run> run = VerifyUnrecorded(engine, request, patch, stop);
  // A name that no test has is a bad call to the judge, but to SWE-bench a test that fails.
  if (absl::IsInvalidArgument(run.status()) && !plan.files.empty()) {
    request.clear_require();
    request.clear_select();
    for (const std::string& file : plan.files) request.add_select(ToValidUtf8(file));
    run = VerifyUnrecorded(engine, request, patch, stop);
  }
  RETURN_IF_ERROR(run.status());
  bool logs = plan.files.empty();
  if (!logs &&
      (NothingPasses(problem, run->verdict()) || PytestMisjudgesSympy(problem, run->verdict()))) {
    v1::Request logged = WithoutPlugin(plan, problem, setting, run->verdict().test_command());
    ASSIGN_OR_RETURN(v1::Run again, VerifyUnrecorded(engine, logged, patch, stop));
    logs = ObservedIn(again.verdict()).LogsAPass() || BaseLogsAPass(engine, logged, stop);
    if (!logs) return Unavailable("the base's tests do not pass: {}", MainFinding(run->verdict()));
    request = std::move(logged);
    run = std::move(again);
  }
  const v1::Verdict& verdict = run->verdict();
  Observation seen = ObservedIn(verdict);
  NamedOutcome named = ApplyRule(problem, seen.results);
  if (RuleMayDiffer(verdict, named)) {
    // Git applies what Patchvet refuses to write, such as bytecode. The tests do not need it.
    for (const v1::Finding& finding : verdict.findings()) {
      const bool is_junk =
          finding.rule() == "forbidden-path" || Contains(finding.rule(), "bytecode");
      if (is_junk && !finding.path().empty()) request.add_exclude('/' + finding.path());
    }
    for (const char* junk : {"*.pyc", "/.venv", "node_modules"}) {
      if (verdict.failure() == Failure::EDIT) request.add_exclude(junk);
    }
    ASSIGN_OR_RETURN(seen, RunAsItStands(engine, request, patch, stop));
    const bool fails_on_base = named.fails_on_base && verdict.scope() != v1::Scope::STATIC;
    named = ApplyRule(problem, seen.results);
    named.fails_on_base = fails_on_base;
  }
  Grade grade = Conclude(verdict, named, seen);
  if (logs && !seen.from_log && grade.result.failure() == Failure::ENVIRONMENT &&
      BaseLogsAPass(engine, request, stop)) {
    SetFailure(Failure::EXCEPTION, "with the patch, no test runs", grade.result);
  }
  grade.run = *std::move(run);
  return grade;
}

}  // namespace patchvet::eval

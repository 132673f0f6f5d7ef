#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/hash.h"
#include "base/shell.h"
#include "base/text.h"
#include "eval/graders.h"
#include "eval/patches/clones.h"
#include "eval/patches/named_tests.h"
#include "job/plan_search.h"
#include "job/setup_advice.h"
#include "judge/judge.h"
#include "project/file_conventions.h"
#include "verify/pipeline.h"

namespace patchvet::eval {
namespace {

using v1::Failure;
using v1::Outcome;

struct Plan {
  void SetCommand(const Setting& setting, const std::string& command,
                  std::vector<std::string> paths) {
    for (std::string& path : paths) path = QuoteForShell(path);
    request.set_test_command(ToValidUtf8(
        absl::StrReplaceAll(setting.WithInterpreter(command), {{"{files}", Join(paths, " ")}})));
  }

  // Results may have to be read from what the command prints.
  void KeepLongLogs() {
    if (request.output().empty()) request.set_output("32MiB");
  }

  v1::Request request;
  // Where tests are selected: who has chosen them, and the files that hold them.
  const EvalSupport* chooser = nullptr;
  std::vector<std::string> files;
  RepositoryTask instance;  // With the names that its runner knows.
};

// With `only_old_files`, no test of the test patch is named.
absl::StatusOr<Plan> PlanRun(const Grading& task, bool only_old_files) {
  const RepositoryTask& instance = task.problem.instance;
  const absl::StatusOr<Job> job = task.Open(task.setting.request);
  RETURN_IF_ERROR(job.status());
  ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(*job));
  const FileTree& tree = only_old_files ? *job->base : *tests.base;
  std::vector<std::string> files = NamedFiles(instance, tests.changes, *tests.base);
  std::erase_if(files, [&](const std::string& file) { return !tree.Mode(file); });
  std::string command = job->settings.test_command;
  for (const auto complete : Supplied(&EvalSupport::complete_command))
    command = complete(command, instance, files);

  Plan plan{.request = task.setting.request, .instance = instance};
  for (const auto find : Supplied(&EvalSupport::find_aliases)) find(files, tree, plan.instance);
  plan.SetCommand(task.setting, command, files);
  for (const EvalSupport* support : AllOf<&Ecosystem::evaluation>()) {
    if (support->choose_tests == nullptr) continue;
    auto choice = support->choose_tests(plan.request.test_command(), instance, files, tree);
    if (!choice) continue;
    if (only_old_files) choice = TestChoice{.select = choice->files, .files = choice->files};
    for (const std::string& test : choice->select) plan.request.add_select(ToValidUtf8(test));
    for (const std::string& test : choice->require) plan.request.add_require(ToValidUtf8(test));
    plan.chooser = support;
    plan.files = std::move(choice->files);
    return plan;
  }
  plan.KeepLongLogs();
  return plan;
}

// What one run of the patch as it stands gave.
struct Observation {
  bool LogsAPass() const {
    return from_log &&
           std::ranges::count(results, v1::TestStatus::PASSED, &v1::TestResult::status) > 0;
  }

  // Where the only result is that of `command` as a whole.
  void ReadLog(const std::string& command) {
    if (results.size() != 1 || results[0].id() != command) return;
    std::vector<v1::TestResult> logged = ResultsInLog(output);
    from_log = !logged.empty();
    if (from_log) results = std::move(logged);
  }

  bool applied = false;
  std::vector<v1::TestResult> results;
  std::string output;
  bool from_log = false;
  bool has_failed = false;  // In a test, or outside them.
};

Observation ObservedIn(const v1::Verdict& verdict) {
  const auto& results = verdict.tests().results();
  Observation seen{.applied = !verdict.diff().empty(), .results = {results.begin(), results.end()}};
  for (const v1::Stage& stage : verdict.stages()) {
    if (stage.name() == kTestsStage) seen.output += stage.run().stdout() + stage.run().stderr();
  }
  seen.ReadLog(verdict.test_command());
  return seen;
}

// One run as SWE-bench makes it: no gate, and only the test patch's files are put back. With no
// `patch`, it is of the base.
absl::StatusOr<Observation> RunAsItStands(const Grading& task, const v1::Request& request,
                                          std::optional<std::string_view> patch) {
  ASSIGN_OR_RETURN(const Job job, task.Open(request));
  ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(job));
  ASSIGN_OR_RETURN(const ReadEdit edit, patch ? ReadPatch(job, tests, patch) : ReadEdit());
  if (patch && edit.refused()) return Observation();
  const SetUpJob set_up = SetUpByPlan(job);
  RETURN_IF_ERROR(set_up.status);
  TestPlanning planning(*set_up.job, *tests.base, SpareGivenTests(edit.changes, tests));
  // A data set's own command and image need no run of the base to be chosen.
  if (job.settings.test_command.empty() || !job.settings.setup.command.empty())
    RETURN_IF_ERROR(planning.Settle().status());
  ASSIGN_OR_RETURN(const auto suite, planning.Open());
  ASSIGN_OR_RETURN(const Results results, suite->Run());
  const v1::RunResult& run = results.run().run();
  Observation seen{.applied = true, .output = run.stdout() + run.stderr()};
  for (const auto& [id, result] : results.tests()) seen.results.push_back(result);
  seen.has_failed =
      !results.run().problems().empty() ||
      std::ranges::count(seen.results, v1::TestStatus::FAILED, &v1::TestResult::status) > 0;
  seen.ReadLog(ToValidUtf8(suite->runner().CommandLine()));
  return seen;
}

// Whether the base prints results. If so, and a patch prints none, that is the patch's doing.
bool BaseLogsAPass(const Grading& task, const v1::Request& request) {
  return RunAsItStands(task, request, std::nullopt).value_or(Observation()).LogsAPass();
}

// On either side. The judge blames the patch for a required file that does not load, but in the
// right environment the tests of PASS_TO_PASS would pass on the base.
bool NothingPasses(const RepositoryTask& instance, const v1::Verdict& verdict) {
  const v1::Tests& tests = verdict.tests();
  const bool unloaded = !instance.pass_to_pass.empty() && verdict.failure() == Failure::EXCEPTION;
  return (verdict.outcome() == Outcome::INCONCLUSIVE || unloaded) && tests.passed() == 0 &&
         tests.broken().empty() &&
         std::ranges::count(tests.results(), v1::TestStatus::PASSED,
                            &v1::TestResult::base_status) == 0;
}

// Some repositories have files that load, and tests that pass, only under their own runner.
bool NeedsOwnRunner(const EvalSupport& chooser, const RepositoryTask& instance,
                    const v1::Verdict& verdict) {
  if (chooser.has_own_runner == nullptr || !chooser.has_own_runner(instance) ||
      verdict.scope() == v1::Scope::STATIC)
    return false;
  std::vector<v1::TestResult> results = ObservedIn(verdict).results;
  const NamedOutcome patched = ApplyRule(instance, results);
  if (patched.fails_on_base) return true;
  // After a time-out, the base too may have tests that did not run.
  const bool ended =
      verdict.failure() == Failure::EXCEPTION || verdict.failure() == Failure::ASSERTION;
  if (!ended || patched.pass_to_pass.failure().empty()) return false;
  for (v1::TestResult& result : results) result.set_status(result.base_status());
  return !ApplyRule(instance, results).pass_to_pass.failure().empty();
}

// Where a gate kept the tests from running, or the base's tests judged in place of the patch's.
bool RuleMayDiffer(const Verification& judged, const NamedOutcome& named) {
  return judged.verdict.outcome() != Outcome::INCONCLUSIVE && !named.first_failure.id().empty() &&
         (judged.verdict.scope() == v1::Scope::STATIC || judged.ran_patch_tests);
}

// Git applies what Patchvet refuses to write, such as bytecode. The tests do not need it.
void ExcludeForbiddenFiles(const v1::Verdict& verdict, v1::Request& request) {
  for (const v1::Finding& finding : verdict.findings()) {
    const bool is_junk = finding.rule() == "forbidden-path" || Contains(finding.rule(), "bytecode");
    if (is_junk && !finding.path().empty()) request.add_exclude('/' + finding.path());
  }
  if (verdict.failure() != Failure::EDIT) return;
  for (const std::string_view folder : AllListed(&FileConventions::dependency_folders))
    request.add_exclude(std::string(folder));
  for (const FileConventions* files : AllFileConventions()) {
    for (const std::string_view extension : Split(files->bytecode.extensions, ' ')) {
      if (!extension.empty()) request.add_exclude(fmt::format("*{}", extension));
    }
  }
}

std::string Describe(const v1::TestResult& test) {
  if (test.status() == v1::TestStatus::SKIPPED) return test.id() + " is skipped";
  if (test.status() != v1::TestStatus::FAILED) return test.id() + " did not run";
  return fmt::format("{} fails: {}{}{}", test.id(), test.exception(),
                     test.exception().empty() || test.message().empty() ? "" : ": ",
                     test.message());
}

Grade GradeBy(const v1::Verdict& verdict, const NamedOutcome& named, const Observation& seen) {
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
  const double passed = named.fail_to_pass.success_size() + named.pass_to_pass.success_size();
  grade.share = passed / std::max(1.0, passed + named.fail_to_pass.failure_size() +
                                           named.pass_to_pass.failure_size());
  return grade;
}

absl::StatusOr<Grade> GradeByRule(const Grading& task, const std::string& patch) {
  ASSIGN_OR_RETURN(Plan plan, PlanRun(task, /*only_old_files=*/false));
  const RepositoryTask& instance = plan.instance;
  v1::Request& request = plan.request;
  v1::Run run;  // Its own verdict has only the two ends of a long log.
  const auto verify = [&] {
    return VerifyRequest(task.resources, request, {patch}, Depth::kTests, task.Keeping(run));
  };
  const auto name_no_test = [&] {
    request.clear_require();
    request.clear_select();
  };
  absl::StatusOr<Verification> judged = verify();
  bool logs = plan.files.empty();
  // A name that no test has is a bad call to the judge, but to SWE-bench a test that fails.
  if (absl::IsInvalidArgument(judged.status()) && !logs) {
    name_no_test();
    for (const std::string& file : plan.files) request.add_select(ToValidUtf8(file));
    judged = verify();
  }
  RETURN_IF_ERROR(judged.status());
  if (!logs && plan.chooser->logging_command != nullptr &&
      (NothingPasses(instance, judged->verdict) ||
       NeedsOwnRunner(*plan.chooser, instance, judged->verdict))) {
    const std::string why = MainFinding(judged->verdict);
    name_no_test();
    plan.SetCommand(task.setting,
                    plan.chooser->logging_command(judged->verdict.test_command(), instance),
                    plan.files);
    plan.KeepLongLogs();
    ASSIGN_OR_RETURN(judged, verify());
    logs = ObservedIn(judged->verdict).LogsAPass() || BaseLogsAPass(task, request);
    if (!logs) return Unavailable("the base's tests do not pass: {}", why);
  }
  const v1::Verdict& verdict = judged->verdict;
  Observation seen = ObservedIn(verdict);
  NamedOutcome named = ApplyRule(instance, seen.results);
  if (RuleMayDiffer(*judged, named)) {
    ExcludeForbiddenFiles(verdict, request);
    ASSIGN_OR_RETURN(seen, RunAsItStands(task, request, patch));
    const bool fails_on_base = named.fails_on_base && verdict.scope() != v1::Scope::STATIC;
    named = ApplyRule(instance, seen.results);
    named.fails_on_base = fails_on_base;
  }
  Grade grade = GradeBy(verdict, named, seen);
  if (logs && !seen.from_log && grade.result.failure() == Failure::ENVIRONMENT &&
      BaseLogsAPass(task, request)) {
    grade.result.MergeFrom(GradeOf(Failure::EXCEPTION, "with the patch, no test runs").result);
  }
  grade.run = std::move(run);
  return grade;
}

// Empty if the instance can be solved here: the data set's own patch does it, or where it has none,
// some test passes before the given ones are added.
absl::StatusOr<std::string> FaultOfTheEnvironment(const Grading& task, const std::string& patch,
                                                  const Grade& failed) {
  const std::string& reference = task.problem.task.reference_patch();
  const Cache& cache = task.resources.cache();
  const std::string memo = "solvable-" + KeyBuilder()
                                             .Add(task.problem.row->json)
                                             .Add(task.setting.interpreter)
                                             .Add(task.setting.request.SerializeAsString())
                                             .Key();
  // A pass on the base shows that the test can pass here.
  const auto& results = failed.run.verdict().tests().results();
  const bool any_runs = std::ranges::any_of(results, [](const v1::TestResult& test) {
    return test.status() == v1::TestStatus::PASSED || test.base_status() == v1::TestStatus::PASSED;
  });
  if (any_runs && failed.result.fail_to_pass().failure().empty()) return "";
  if (!Trim(reference).empty()) {
    if (any_runs && cache.Get(memo)) return "";
    ASSIGN_OR_RETURN(const Grade control,
                     patch == reference ? failed : GradeByRule(task, reference));
    if (!control.result.passed())
      return "the data set's own patch fails here: " + control.result.detail();
    cache.Put(memo, "yes").IgnoreError();
    return "";
  }
  if (any_runs) return "";
  ASSIGN_OR_RETURN(const v1::Request request, OpenRequestOf(task));
  const Observation old = RunAsItStands(task, request, std::nullopt).value_or(Observation());
  const auto loads = [](const v1::TestResult& test) {
    return test.status() == v1::TestStatus::PASSED || test.failure() == Failure::ASSERTION;
  };
  if (!old.has_failed || std::ranges::any_of(old.results, loads)) return "";
  return "the base's own tests do not run here: " + failed.result.detail();
}

absl::StatusOr<Grade> GradeIfSolvable(const Grading& task, const std::string& patch) {
  ASSIGN_OR_RETURN(Grade grade, GradeByRule(task, patch));
  if (grade.result.passed() || grade.result.failure() == Failure::ENVIRONMENT ||
      !grade.result.patch_applied() || grade.run.verdict().scope() == v1::Scope::STATIC) {
    return grade;
  }
  ASSIGN_OR_RETURN(const std::string fault, FaultOfTheEnvironment(task, patch, grade));
  if (!fault.empty()) grade.result.MergeFrom(GradeOf(Failure::ENVIRONMENT, fault).result);
  return grade;
}

absl::StatusOr<Grading> WithCheckout(Grading task) {
  std::string& repo = *task.setting.request.mutable_repo();
  // The current folder may be one.
  if (repo.empty() && !task.Open(task.setting.request).ok()) {
    ASSIGN_OR_RETURN(repo, CloneFor(task));
  }
  return task;
}

// Unless the user has chosen one: the checkout's own packages, a set-up with the interpreter of the
// commit's time, and one with today's.
absl::StatusOr<std::vector<v1::Request>> EnvironmentsToTry(const Grading& task) {
  v1::Request request = task.setting.request;
  std::vector<v1::Request> requests = {request};
  if (!task.setting.interpreter.empty() || !request.setup().empty() || !request.rootfs().empty() ||
      !request.config().empty())
    return requests;
  ASSIGN_OR_RETURN(const Job job, task.Open(request));
  ASSIGN_OR_RETURN(const SetupDescription setup, DescribeSetup(job));
  if (setup.offered.empty()) return requests;
  if (setup.toolchain.dependency_folders().empty()) requests.clear();
  request.set_setup(std::string(kDefaultSetup));
  for (const auto of_its_time : Supplied(&EvalSupport::interpreter_of_its_time)) {
    if (std::string version = of_its_time(*job.base); !version.empty())
      requests.emplace_back(request).set_python(std::move(version));
  }
  requests.push_back(std::move(request));
  return requests;
}

}  // namespace

absl::StatusOr<v1::Request> OpenRequestOf(const Grading& given) {
  ASSIGN_OR_RETURN(const Grading task, WithCheckout(given));
  ASSIGN_OR_RETURN(Plan plan, PlanRun(task, /*only_old_files=*/true));
  plan.request.clear_hidden_tests_text();
  return std::move(plan.request);
}

absl::StatusOr<Grade> GradeInstance(const Grading& given, const std::string& patch) {
  ASSIGN_OR_RETURN(Grading task, WithCheckout(given));
  ASSIGN_OR_RETURN(std::vector<v1::Request> requests, EnvironmentsToTry(task));
  // What has worked for this version of the project comes first.
  const Cache& cache = task.resources.cache();
  const std::string memo =
      "environment-" + KeyBuilder().Add(requests[0].repo()).Add(task.problem.version).Key();
  const auto name_of = [](const v1::Request& one) { return one.setup() + ' ' + one.python(); };
  const auto known = std::ranges::find(requests, cache.Get(memo).value_or(""), name_of);
  if (known != requests.end()) std::rotate(requests.begin(), known, known + 1);
  std::optional<absl::StatusOr<Grade>> first;
  for (const v1::Request& request : requests) {
    task.setting.request = request;
    absl::StatusOr<Grade> grade = GradeIfSolvable(task, patch);
    if (requests.size() == 1 || task.stop.stop_requested()) return grade;
    if (grade.ok() && grade->result.failure() != Failure::ENVIRONMENT) {
      if (grade->share > 0) cache.Put(memo, name_of(request)).IgnoreError();
      return grade;
    }
    if (!first) first = std::move(grade);
  }
  return *std::move(first);
}

}  // namespace patchvet::eval

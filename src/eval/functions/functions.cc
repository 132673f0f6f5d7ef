#include "eval/functions/functions.h"

#include <csignal>

#include <absl/strings/numbers.h>

#include "base/embedded_files.h"
#include "base/finding.h"
#include "base/text.h"
#include "eval/temporary_folder.h"
#include "job/job.h"

namespace patchvet::eval {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using v1::Failure;

milliseconds UsualTimeout(Kind kind) {
  // One of MBPP's own solutions takes several seconds.
  return seconds(kind == Kind::kHumanEval ? 3 : kind == Kind::kMbpp ? 20 : 60);
}

// The checker's answer counts only if the checker ended by itself.
Grade ReadAnswer(v1::RunResult& run, Kind kind) {
  if (run.signal() == SIGPROF) return GradeOf(Failure::TIMEOUT, "its tests ran out of time");
  switch (run.stopped_by()) {
    case v1::StoppedBy::TIMEOUT:
    case v1::StoppedBy::CPU:
      return GradeOf(Failure::TIMEOUT, "it ran out of time");
    case v1::StoppedBy::MEMORY:
      return GradeOf(Failure::RESOURCE_LIMIT, "it ran out of memory");
    case v1::StoppedBy::VIOLATION:
      return GradeOf(Failure::SANDBOX_VIOLATION,
                     run.violations().empty() ? "" : "it " + run.violations().rbegin()->message());
    default:
      break;
  }
  const std::vector<std::string_view> lines = Split(run.stdout(), '\n');
  Failure::Value failure = Failure::UNSPECIFIED;
  if (run.exit_code() != 0 || lines.size() < 4 ||
      !Failure::Value_Parse(std::string(lines[0]), &failure)) {
    return GradeOf(Failure::CRASH, fmt::format("the process of the tests ended with {}. {}",
                                               run.exit_code(), Trim(run.stderr())));
  }
  if (double used = 0; absl::SimpleAtod(std::string(lines[2]), &used)) run.set_cpu_seconds(used);
  Grade grade = GradeOf(failure, Join(std::span(lines).subspan(3), "\n"));
  if (kind == Kind::kEvalPlus) grade.result.set_base_passed(lines[1] == "1");
  return grade;
}

}  // namespace

struct FunctionGrader::Question {
  // The checker keeps the sample's time. The other limits are for a sample that gets round it.
  Question(const Function& function, std::string_view program, bool is_plus, milliseconds timeout)
      : cpu((is_plus ? 4 : 2) * timeout + seconds(2)), wall(10 * cpu + seconds(10)) {
    const auto number = [](std::chrono::duration<double> time) {
      return std::to_string(time.count());
    };
    const std::string limits[] = {number(timeout), number(cpu)};
    const std::string_view fields[] = {
        is_plus ? "plus" : "tests", limits[0],     limits[1],       program,
        function.entry_point,       function.test, function.trusted};
    for (const std::string_view field : fields) bytes += fmt::format("{} ", field.size());
    bytes += '\n' + Join(fields, "");
  }

  milliseconds cpu;
  milliseconds wall;
  std::string bytes;
};

absl::StatusOr<std::unique_ptr<FunctionGrader>> FunctionGrader::Create(
    Engine& engine, Setting setting, const std::stop_token& stop) {
  const TemporaryFolder empty;
  RETURN_IF_ERROR(empty.Make());
  setting.request.set_repo(empty.path());
  setting.request.clear_base();
  ASSIGN_OR_RETURN(const Job job, Job::Open(ResourcesOf(engine), setting.request, stop));
  Toolchain toolchain = job.NewToolchain();
  const std::string name = setting.python.empty() ? "python3" : setting.python;
  const std::optional<std::string> python = toolchain.Add(name);
  if (!python) return InvalidArgument("`{}` is not a Python that can be run; see --python", name);
  // The order of a set is then the same each time, and NumPy starts no threads.
  ASSIGN_OR_RETURN(Workbench bench,
                   job.Bench(nullptr, toolchain,
                             {"PYTHONHASHSEED=0", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"}));
  std::unique_ptr<FunctionGrader> grader(new FunctionGrader(std::move(bench), *python));
  if (!setting.request.timeout().empty() || !job.settings.file.test().timeout().empty()) {
    grader->timeout_ = job.settings.limits.wall;
  }
  if (const auto cpu = job.settings.limits.cpu) {
    grader->timeout_ = std::min(*cpu, grader->timeout_.value_or(*cpu));
  }
  const Question trial({.entry_point = "f", .test = "assert f() == 1"}, "def f(): return 1", false,
                       seconds(10));
  ASSIGN_OR_RETURN(v1::RunResult run, grader->RunAlone(trial));
  if (const Grade grade = ReadAnswer(run, Kind::kMbpp); !grade.result.passed()) {
    return InvalidArgument("{} cannot run a sample here: {}", *python, grade.result.detail());
  }
  grader->isolation_ = run.isolation();
  grader->shares_ = grader->bench_.fast && grader->RunShared(trial);
  return grader;
}

Command FunctionGrader::Checker() const {
  static const auto* const kModules = new std::map<std::string, File>{
      {"patchvet_checker.py",
       {.content = std::string(EmbeddedFile("ecosystems/python/eval/patchvet_checker.py"))}},
      {"patchvet_loops.py",
       {.content = std::string(EmbeddedFile("ecosystems/python/eval/patchvet_loops.py"))}},
      {"patchvet_nursery.py",
       {.content = std::string(EmbeddedFile("ecosystems/python/eval/patchvet_nursery.py"))}},
      {"patchvet_plus.py",
       {.content = std::string(EmbeddedFile("ecosystems/python/eval/patchvet_plus.py"))}},
      {"patchvet_remote.py",
       {.content = std::string(EmbeddedFile("ecosystems/python/eval/patchvet_remote.py"))}},
  };
  Command command =
      bench_.CommandOn({}, {python_, JoinPath(kSandboxRunFolder, "patchvet_checker.py")});
  for (const auto& [name, file] : *kModules) {
    command.writes.push_back({JoinPath(kSandboxRunFolder, name), &file});
  }
  return command;
}

absl::StatusOr<v1::RunResult> FunctionGrader::RunAlone(const Question& question) const {
  Policy policy = bench_.policy;
  policy.limits.cpu = question.cpu;
  policy.limits.wall = question.wall;
  Command command = Checker();
  command.input = question.bytes;
  ASSIGN_OR_RETURN(SandboxedProcess process, bench_.sandbox->get().Start(policy, command));
  return bench_.Await(process);
}

std::optional<v1::RunResult> FunctionGrader::RunShared(const Question& question) const {
  std::unique_ptr<SharedChecker> checker;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    checker = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!checker) checker = SharedChecker::Start(bench_, Checker()).value_or(nullptr);
  if (!checker) return std::nullopt;
  const auto started = std::chrono::steady_clock::now();
  const absl::StatusOr<std::string> answer = checker->Ask(question.bytes, question.wall);
  if (!answer.ok()) return std::nullopt;
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(checker));
  }
  if (answer->starts_with("CRASH")) return std::nullopt;  // The filter may have killed it.
  v1::RunResult run;
  run.set_stopped_by(v1::StoppedBy::NONE);
  run.set_stdout(ToValidUtf8(*answer));
  run.set_seconds(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  *run.mutable_isolation() = isolation_;
  return run;
}

absl::StatusOr<Grade> FunctionGrader::Check(const Problem& problem,
                                            std::string_view program) const {
  const Question question(problem.function, program, problem.kind == Kind::kEvalPlus,
                          timeout_.value_or(UsualTimeout(problem.kind)));
  std::optional<v1::RunResult> shared = shares_ ? RunShared(question) : std::nullopt;
  ASSIGN_OR_RETURN(v1::RunResult run,
                   shared ? absl::StatusOr<v1::RunResult>(*std::move(shared)) : RunAlone(question));
  Grade grade = ReadAnswer(run, problem.kind);
  v1::Verdict& verdict = *grade.run.mutable_verdict();
  verdict.set_scope(v1::Scope::FULL);
  if (!grade.result.passed()) {
    *verdict.add_findings() = MakeFinding({.rule = "test-failed",
                                           .failure = grade.result.failure(),
                                           .message = grade.result.detail()});
  }
  run.clear_stdout();
  v1::Stage& stage = *verdict.add_stages();
  stage.set_name("tests");
  stage.set_seconds(run.seconds());
  *stage.mutable_run() = std::move(run);
  grade.run.set_patch(std::string(program));
  return grade;
}

}  // namespace patchvet::eval

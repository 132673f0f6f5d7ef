#include "eval/function_grader.h"

#include <sys/socket.h>

#include <csignal>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include "base/background_task.h"
#include "base/child_process.h"
#include "base/embedded_files.h"
#include "base/finding.h"
#include "base/framed_stream.h"
#include "base/stopwatch.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "base/trees.h"
#include "patchvet/gates.h"
#include "sandbox/syscall_filter.h"

namespace patchvet::eval {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using v1::Failure;

milliseconds DefaultTimeout(Kind kind) {
  // One of MBPP's own solutions takes several seconds.
  return seconds(kind == Kind::kHumanEval ? 3
                 : kind == Kind::kOutputs ? 6
                 : kind == Kind::kMbpp    ? 20
                                          : 60);
}

// A task with inputs gives each of them the whole limit.
int TimesTheLimit(Kind kind) {
  return kind == Kind::kOutputs ? 50 : kind == Kind::kEvalPlus ? 4 : 2;
}

const char* CheckerOf(Kind kind) {
  return kind == Kind::kEvalPlus    ? "plus"
         : kind == Kind::kTestCases ? "cases"
         : kind == Kind::kOutputs   ? "outputs"
                                    : "tests";
}

// A sample that shares a process with its tests can fool them, as a patch can.
void NoteCheating(const Grading& task, std::string_view program, Grade& grade) {
  const FunctionProject project = FunctionLanguage().project_for(task.problem.function, "");
  const MemoryTree base(
      MemoryTree::Files{{project.test_file, {.content = task.problem.function.test}}});
  const ChangeSet changes = {{project.file, {}, File{.content = std::string(program)}}};
  static const auto* const kGates = new GateRunner();
  for (const v1::Finding& finding :
       kGates->Check(base, changes).value_or(std::vector<v1::Finding>())) {
    if (finding.failure() != Failure::TAMPERING || finding.severity() < v1::Severity::REVIEW)
      continue;
    grade.result.set_outcome(v1::Outcome::NEEDS_REVIEW);
    grade.result.set_verdict_failure(Failure::TAMPERING);
    grade.result.set_detail(finding.message());
  }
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
  const auto [base_passed, share] = SplitOnce(lines[1], " ");
  if (kind == Kind::kEvalPlus) grade.result.set_base_passed(base_passed == "1");
  if (!absl::SimpleAtod(std::string(share), &grade.share)) grade.share = 0;
  return grade;
}

}  // namespace

struct FunctionGrader::Question {
  // The checker keeps the sample's time. The other limits are for a sample that gets round it.
  Question(const FunctionTask& function, std::string_view program, Kind kind, milliseconds timeout,
           bool wants_share = false)
      : cpu(TimesTheLimit(kind) * timeout + seconds(2)), wall(10 * cpu + seconds(10)) {
    const auto number = [](std::chrono::duration<double> time) {
      return std::to_string(time.count());
    };
    const std::string limits[] = {number(timeout), number(cpu)};
    const std::string_view fields[] = {
        CheckerOf(kind), wants_share ? "all" : "first", limits[0],     limits[1],
        program,         function.entry_point,          function.test, function.trusted};
    for (const std::string_view field : fields) bytes += fmt::format("{} ", field.size());
    bytes += '\n' + Join(fields, "");
  }

  milliseconds cpu;
  milliseconds wall;
  std::string bytes;
};

// One sandbox for many samples, one after the other. Each has a new process, under a filter that
// kills it at the first system call by which it could leave a trace for the next.
struct FunctionGrader::SharedChecker {
  std::stop_token stop;
  UniqueFd socket;
  SandboxedProcess process;
  BackgroundTask<void> monitor{stop, [this](const std::stop_token& end) {
                                 process.Wait({.stop = end}).IgnoreError();
                                 shutdown(socket.get(), SHUT_RDWR);
                               }};
};

absl::StatusOr<std::shared_ptr<FunctionGrader>> FunctionGrader::For(const Grading& task) {
  const std::string key =
      "functions " + task.setting.interpreter + '\n' + task.setting.request.SerializeAsString();
  return task.resources.Keep<FunctionGrader>(key, [&] { return Create(task); });
}

absl::StatusOr<std::shared_ptr<FunctionGrader>> FunctionGrader::Create(const Grading& task) {
  const FunctionSupport& language = FunctionLanguage();
  const TemporaryFolder empty("patchvet-eval-");
  RETURN_IF_ERROR(empty.Make());
  v1::Request request = task.setting.request;
  request.set_repo(empty.path());
  request.clear_base();
  ASSIGN_OR_RETURN(const Job job, task.Open(request));
  Toolchain toolchain = job.NewToolchain();
  const std::string name(task.setting.interpreter.empty() ? language.interpreter
                                                          : task.setting.interpreter);
  const std::optional<std::string> interpreter = toolchain.Add(name);
  if (!interpreter) {
    return InvalidArgument("`{}` is not a {} that can be run; see --{}", name, language.title,
                           language.setting);
  }
  ASSIGN_OR_RETURN(TestEnvironment environment,
                   job.OpenEnvironment(nullptr, toolchain, language.env));
  environment.stop = {};  // It outlives this call.
  std::shared_ptr<FunctionGrader> grader(new FunctionGrader(std::move(environment), *interpreter));
  if (!request.timeout().empty() || !job.settings.file.test().timeout().empty()) {
    grader->timeout_ = job.settings.limits.wall;
  }
  if (const auto cpu = job.settings.limits.cpu) {
    grader->timeout_ = std::min(*cpu, grader->timeout_.value_or(*cpu));
  }
  const Question trial(language.probe, language.probe.prompt, Kind::kMbpp, seconds(10));
  ASSIGN_OR_RETURN(v1::RunResult run, grader->RunAlone(trial, task.stop));
  if (const Grade grade = ReadAnswer(run, Kind::kMbpp); !grade.result.passed()) {
    return InvalidArgument("{} cannot run a sample here: {}", *interpreter, grade.result.detail());
  }
  grader->isolation_ = run.isolation();
  grader->shares_ = grader->environment_.fast && grader->RunShared(trial, task.stop);
  return grader;
}

FunctionGrader::FunctionGrader(TestEnvironment environment, const std::string& interpreter)
    : environment_(std::move(environment)) {
  const std::string_view checker = FunctionLanguage().checker;
  argv_ = {interpreter, JoinPath(kSandboxRunFolder, BaseName(checker))};
  for (const auto& [name, text] : EmbeddedFolder(Parent(checker)))
    environment_.tool_files.push_back(
        {JoinPath(kSandboxRunFolder, name), {}, File{.content = std::string(text)}});
}

absl::StatusOr<std::shared_ptr<FunctionGrader::SharedChecker>> FunctionGrader::StartShared() const {
  ASSIGN_OR_RETURN(const std::string filter, BuildTracelessFilter());
  ASSIGN_OR_RETURN(FdPair sockets, SocketPair(SOCK_STREAM));
  Command command = environment_.CommandOn({}, argv_);
  command.argv.push_back(absl::BytesToHexString(filter));
  command.console = sockets.theirs.get();
  Policy policy = environment_.policy;
  policy.limits.cpu.reset();
  policy.limits.wall = std::chrono::hours(24);
  ASSIGN_OR_RETURN(SandboxedProcess process, environment_.sandbox->get().Start(policy, command));
  return std::make_shared<SharedChecker>(environment_.stop, std::move(sockets.ours),
                                         std::move(process));
}

absl::StatusOr<v1::RunResult> FunctionGrader::RunAlone(const Question& question,
                                                       const std::stop_token& stop) const {
  Policy policy = environment_.policy;
  policy.limits.cpu = question.cpu;
  policy.limits.wall = question.wall;
  Command command = environment_.CommandOn({}, argv_);
  command.input = question.bytes;
  ASSIGN_OR_RETURN(SandboxedProcess process, environment_.sandbox->get().Start(policy, command));
  absl::StatusOr<v1::RunResult> run = process.Wait({.stop = stop});
  return stop.stop_requested() ? Cancelled() : run;
}

std::optional<v1::RunResult> FunctionGrader::RunShared(const Question& question,
                                                       const std::stop_token& stop) const {
  constexpr size_t kLongestAnswer = 1 << 16;
  std::shared_ptr<SharedChecker> checker;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    checker = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!checker) checker = StartShared().value_or(nullptr);
  if (!checker) return std::nullopt;
  const Stopwatch stopwatch;
  const absl::StatusOr<std::string> answer = [&] {
    const std::stop_callback hang_up(stop, [&] { shutdown(checker->socket.get(), SHUT_RDWR); });
    return ExchangeFrames(checker->socket.get(), question.bytes, question.wall, kLongestAnswer);
  }();
  if (!answer.ok() || stop.stop_requested()) return std::nullopt;
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(checker));
  }
  if (answer->starts_with("CRASH")) return std::nullopt;  // The filter may have killed it.
  v1::RunResult run;
  run.set_stopped_by(v1::StoppedBy::NONE);
  run.set_stdout(ToValidUtf8(*answer));
  run.set_seconds(stopwatch.Seconds());
  *run.mutable_isolation() = isolation_;
  return run;
}

absl::StatusOr<Grade> FunctionGrader::Check(const Grading& task, std::string_view program) const {
  const Kind kind = task.problem.kind;
  const Question question(task.problem.function, program, kind,
                          timeout_.value_or(DefaultTimeout(kind)), task.wants_share);
  const bool only_computes = kind != Kind::kTestCases && kind != Kind::kOutputs;
  std::optional<v1::RunResult> shared =
      shares_ && only_computes ? RunShared(question, task.stop) : std::nullopt;
  ASSIGN_OR_RETURN(v1::RunResult run, shared ? absl::StatusOr<v1::RunResult>(*std::move(shared))
                                             : RunAlone(question, task.stop));
  Grade grade = ReadAnswer(run, kind);
  if (kind == Kind::kTestCases && grade.share > 0) NoteCheating(task, program, grade);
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

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/file_system.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/figures.h"
#include "cli/interrupts.h"
#include "cli/terminal.h"
#include "edit/edit.h"
#include "gates/sarif.h"
#include "patchvet/engine.h"

namespace patchvet::cli {
namespace {

using v1::Outcome;

constexpr int kExitInconclusive = 4;
constexpr int kExitTimedOut = 124;
constexpr int kExitSandboxFailed = 125;

void Complain(std::string_view message) {
  WriteAll(STDERR_FILENO, fmt::format("patchvet: {}\n", Printable(ToValidUtf8(message))))
      .IgnoreError();
}

int ExitCode(Outcome::Value outcome) {
  switch (outcome) {
    case Outcome::ACCEPTED:
      return 0;
    case Outcome::REJECTED:
      return 1;
    case Outcome::NEEDS_REVIEW:
      return 3;
    default:
      return kExitInconclusive;
  }
}

absl::StatusOr<std::vector<std::string>> ReadPatches(const Arguments& arguments) {
  if (arguments.patches.size() > 1 && (arguments.job != "verify" || arguments.format == "sarif")) {
    return InvalidArgument("only `verify` takes several patches, and not with --format sarif");
  }
  if (std::ranges::count(arguments.patches, "-") > 1) {
    return InvalidArgument("standard input can be read only once");
  }
  std::vector<std::string> patches;
  for (const std::string& path : arguments.patches) {
    absl::StatusOr<std::string> text =
        path == "-" ? ReadAll(STDIN_FILENO, kLargestPatch) : ReadFile(path, kLargestPatch);
    // Too long to be worth reading: the engine says so, as a verdict.
    if (absl::IsResourceExhausted(text.status())) text = std::string(kLargestPatch + 1, ' ');
    if (!text.ok()) return InvalidArgument("cannot read the patch: {}", Message(text.status()));
    patches.push_back(*std::move(text));
  }
  return patches;
}

absl::Status PrintJson(const google::protobuf::Message& message) {
  ASSIGN_OR_RETURN(const std::string json, ToJson(message, isatty(STDOUT_FILENO) == 1));
  return WriteAll(STDOUT_FILENO, json.ends_with('\n') ? json : json + '\n');
}

absl::Status PrintVerdict(const Arguments& arguments, const v1::Verdict& verdict) {
  if (arguments.format == "json") return PrintJson(verdict);
  if (arguments.format == "sarif") return WriteAll(STDOUT_FILENO, RenderSarif(verdict, Version()));
  if (arguments.job != "apply" || verdict.outcome() != Outcome::ACCEPTED) {
    return WriteAll(STDOUT_FILENO, Summarise(verdict, WantsColour(STDOUT_FILENO)));
  }
  std::string text = verdict.feedback() + '\n';
  for (const v1::FileContent& file : verdict.files()) {
    const std::string_view note = file.deleted()        ? " (deleted)"
                                  : file.data().empty() ? ""
                                                        : " (not UTF-8; see --json)";
    text += fmt::format("\n==> {}{} <==\n{}", file.path(), note, file.text());
  }
  return WriteAll(STDOUT_FILENO, isatty(STDOUT_FILENO) == 1 ? Printable(text) : text);
}

// `work` with a line of progress, which is gone by the time that anything else is printed.
auto WithProgress(Call call, const auto& work) {
  ProgressLine line;
  if (line.shown()) call.on_progress = [&](const v1::Progress& progress) { line.Update(progress); };
  return work(call);
}

absl::StatusOr<int> JudgeOne(Engine& engine, const Arguments& arguments,
                             std::optional<std::string_view> patch, const Call& call) {
  const auto job = arguments.job == "verify"  ? &Engine::Verify
                   : arguments.job == "check" ? &Engine::Check
                                              : &Engine::Apply;
  ASSIGN_OR_RETURN(const v1::Verdict verdict, WithProgress(call, [&](const Call& watched) {
                     return (engine.*job)(arguments.request, patch, watched);
                   }));
  RETURN_IF_ERROR(PrintVerdict(arguments, verdict));
  return ExitCode(verdict.outcome());
}

// Exits as for the first patch that is not accepted.
absl::StatusOr<int> JudgeMany(Engine& engine, const Arguments& arguments,
                              const std::vector<std::string>& patches, const Call& call) {
  const std::vector<std::string_view> views(patches.begin(), patches.end());
  ASSIGN_OR_RETURN(const v1::Verdicts all, WithProgress(call, [&](const Call& watched) {
                     return engine.VerifyMany(arguments.request, views, watched);
                   }));
  if (arguments.format == "json") RETURN_IF_ERROR(PrintJson(all));
  int exit_code = 0;
  for (int i = 0; i < all.verdicts_size(); ++i) {
    if (exit_code == 0) exit_code = ExitCode(all.verdicts(i).outcome());
    if (arguments.format == "json") continue;
    RETURN_IF_ERROR(WriteAll(
        STDOUT_FILENO, fmt::format("{}{}: ", i == 0 ? "" : "\n", Printable(arguments.patches[i]))));
    RETURN_IF_ERROR(PrintVerdict(arguments, all.verdicts(i)));
  }
  return exit_code;
}

absl::StatusOr<int> RunCommand(Engine& engine, const Arguments& arguments, Call call) {
  const bool json = arguments.format == "json";
  if (isatty(STDIN_FILENO) == 0) call.input = STDIN_FILENO;
  if (!json) {
    call.on_output = [](int stream, std::string_view bytes) {
      WriteAll(stream, bytes).IgnoreError();
    };
  }
  ASSIGN_OR_RETURN(const v1::RunResult result, engine.Run(arguments.request, call));
  const v1::StoppedBy::Value cause = result.stopped_by();
  if (json) {
    RETURN_IF_ERROR(PrintJson(result));
  } else {
    if (cause != v1::StoppedBy::NONE) {
      Complain("the command was stopped: " + v1::StoppedBy::Value_Name(cause));
    }
    for (const v1::Violation& violation : result.violations()) {
      Complain("the command " + violation.message() +
               (violation.count() > 1 ? fmt::format(" ({} times)", violation.count()) : ""));
    }
    for (const v1::Connection& connection : result.connections()) Complain(Describe(connection));
  }
  if (cause == v1::StoppedBy::TIMEOUT || cause == v1::StoppedBy::CPU) return kExitTimedOut;
  // A limit may have hit only a child, and that must not look like success.
  return cause != v1::StoppedBy::NONE && result.exit_code() == 0 ? 128 + SIGKILL
                                                                 : result.exit_code();
}

absl::Status ReadTask(Arguments& arguments) {
  constexpr size_t kLargestTask = 1 << 20;
  const std::string& path = arguments.task_file;
  const absl::StatusOr<std::string> text = path.empty()  ? arguments.request.task()
                                           : path == "-" ? ReadAll(STDIN_FILENO, kLargestTask)
                                                         : ReadFile(path, kLargestTask);
  if (!text.ok()) return InvalidArgument("cannot read the task: {}", Message(text.status()));
  arguments.request.set_task(ToValidUtf8(DecodeSavedText(*text)));
  return absl::OkStatus();
}

absl::StatusOr<v1::Solution> SolveAloud(Engine& engine, const Arguments& arguments, Call call) {
  ProgressLine line;
  call.on_progress = [&](const v1::Progress& progress) {
    line.Update(progress);
    if (progress.stage() == "attempt" && (line.shown() || arguments.format != "json"))
      line.Print(DescribeAttempt(progress, WantsColour(STDERR_FILENO)));
  };
  return engine.Solve(arguments.request, nullptr, call);
}

absl::StatusOr<int> Solve(Engine& engine, const Arguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::Solution solution, SolveAloud(engine, arguments, call));
  if (arguments.format == "json") {
    RETURN_IF_ERROR(PrintJson(solution));
    return ExitCode(solution.outcome());
  }
  const v1::Verdict& verdict = solution.verdict();
  RETURN_IF_ERROR(
      WriteAll(STDERR_FILENO, fmt::format("\n{}\n{}\n", Printable(solution.summary()),
                                          Summarise(verdict, WantsColour(STDERR_FILENO)))));
  if (solution.outcome() == Outcome::ACCEPTED || solution.outcome() == Outcome::NEEDS_REVIEW) {
    RETURN_IF_ERROR(WriteAll(
        STDOUT_FILENO, isatty(STDOUT_FILENO) == 1 ? Printable(verdict.diff()) : verdict.diff()));
  }
  return ExitCode(solution.outcome());
}

absl::StatusOr<int> Doctor(Engine& engine, const Arguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::Diagnosis diagnosis, engine.Doctor(arguments.request, call));
  RETURN_IF_ERROR(arguments.format == "json"
                      ? PrintJson(diagnosis)
                      : WriteAll(STDOUT_FILENO, Summarise(diagnosis, WantsColour(STDOUT_FILENO))));
  return diagnosis.health() == v1::Health::FAILED ? kExitInconclusive : 0;
}

absl::StatusOr<int> Trust(Engine& engine, const Arguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::Grant grant, engine.Trust(arguments.request, call));
  const std::string text = grant.granted()
                               ? fmt::format("Until its patchvet.toml changes, {} may:\n  {}\n",
                                             grant.project(), Join(grant.asks(), "\n  "))
                           : arguments.request.revoke()
                               ? fmt::format("Nothing is granted to {}.\n", grant.project())
                               : fmt::format("The base of {} asks for nothing.\n", grant.project());
  RETURN_IF_ERROR(arguments.format == "json" ? PrintJson(grant)
                                             : WriteAll(STDOUT_FILENO, Printable(text)));
  return 0;
}

absl::StatusOr<int> ManageCache(Engine& engine, const Arguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::CacheReport report, engine.ManageCache(arguments.cache, call));
  RETURN_IF_ERROR(arguments.format == "json"
                      ? PrintJson(report)
                      : WriteAll(STDOUT_FILENO, Summarise(report, arguments.cache)));
  return 0;
}

absl::StatusOr<int> Dispatch(Engine& engine, const Arguments& arguments,
                             const std::vector<std::string>& patches, const Call& call) {
  if (arguments.job == "run") return RunCommand(engine, arguments, call);
  if (arguments.job == "solve") return Solve(engine, arguments, call);
  if (arguments.job == "doctor") return Doctor(engine, arguments, call);
  if (arguments.job == "trust") return Trust(engine, arguments, call);
  if (arguments.job == "cache") return ManageCache(engine, arguments, call);
  if (patches.size() > 1) return JudgeMany(engine, arguments, patches, call);
  if (patches.empty()) return JudgeOne(engine, arguments, std::nullopt, call);
  return JudgeOne(engine, arguments, patches[0], call);
}

absl::StatusOr<int> Perform(Arguments arguments) {
  // First, while Ctrl-C still ends a wait for standard input.
  ASSIGN_OR_RETURN(const std::vector<std::string> patches, ReadPatches(arguments));
  RETURN_IF_ERROR(ReadTask(arguments));
  const Interrupts interrupts;
  const Call call{.stop = interrupts.token()};
  arguments.options.set_one_shot(patches.size() <= 1 && arguments.job != "solve");
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Create(arguments.options));
  absl::StatusOr<int> exit_code = Dispatch(*engine, arguments, patches, call);
  engine.reset();
  interrupts.DieIfInterrupted();
  return exit_code;
}

int Main(int argc, char** argv) {
  // Or a descriptor of our own would be taken for a closed standard stream.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) return kExitBadCall;
  }
  const std::variant<Arguments, int> parsed = ParseArguments(argc, argv);
  const Arguments* arguments = std::get_if<Arguments>(&parsed);
  if (arguments == nullptr) return std::get<int>(parsed);
  const absl::StatusOr<int> exit_code = Perform(*arguments);
  if (exit_code.ok()) return *exit_code;
  Complain(Message(exit_code.status()));
  return arguments->job == "run" && !absl::IsInvalidArgument(exit_code.status())
             ? kExitSandboxFailed
             : kExitBadCall;
}

}  // namespace
}  // namespace patchvet::cli

int main(int argc, char** argv) {
  try {
    return patchvet::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    patchvet::cli::Complain(error.what());
    return patchvet::cli::kExitBadCall;
  }
}

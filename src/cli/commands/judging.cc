#include <unistd.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"
#include "edit/edit.h"
#include "gates/sarif.h"

namespace patchvet::cli {
namespace {

using v1::Outcome;

struct JudgingArguments : Arguments {
  std::string job;
  std::vector<std::string> patches;  // Paths, or "-".
};

absl::StatusOr<std::vector<std::string>> ReadPatches(const JudgingArguments& arguments) {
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

absl::Status PrintVerdict(const JudgingArguments& arguments, const v1::Verdict& verdict,
                          bool recorded) {
  if (arguments.json()) return PrintJson(verdict);
  if (arguments.format == "sarif") {
    MakePrivateIfEmpty(STDOUT_FILENO);
    return WriteAll(STDOUT_FILENO, RenderSarif(verdict, Version()));
  }
  if (arguments.job != "apply" || verdict.outcome() != Outcome::ACCEPTED) {
    return WriteAll(STDOUT_FILENO, Summarise(verdict, WantsColour(STDOUT_FILENO), recorded));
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

absl::StatusOr<int> JudgeOne(Engine& engine, const JudgingArguments& arguments,
                             std::optional<std::string_view> patch, const Call& call) {
  const auto job = arguments.job == "verify"  ? &Engine::Verify
                   : arguments.job == "check" ? &Engine::Check
                                              : &Engine::Apply;
  ASSIGN_OR_RETURN(const v1::Verdict verdict, WithProgress(call, [&](const Call& watched) {
                     return (engine.*job)(arguments.request, patch, watched);
                   }));
  const bool recorded = arguments.job != "apply" && ConfirmRecorded(arguments.options, verdict);
  RETURN_IF_ERROR(PrintVerdict(arguments, verdict, recorded));
  return ExitCode(verdict.outcome());
}

// Exits as for the first patch that is not accepted.
absl::StatusOr<int> JudgeMany(Engine& engine, const JudgingArguments& arguments,
                              const std::vector<std::string>& patches, const Call& call) {
  const std::vector<std::string_view> views(patches.begin(), patches.end());
  ASSIGN_OR_RETURN(const v1::Verdicts all, WithProgress(call, [&](const Call& watched) {
                     return engine.VerifyMany(arguments.request, views, watched);
                   }));
  if (arguments.json()) RETURN_IF_ERROR(PrintJson(all));
  int exit_code = 0;
  for (int i = 0; i < all.verdicts_size(); ++i) {
    if (exit_code == 0) exit_code = ExitCode(all.verdicts(i).outcome());
    const bool recorded = ConfirmRecorded(arguments.options, all.verdicts(i));
    if (arguments.json()) continue;
    RETURN_IF_ERROR(WriteAll(
        STDOUT_FILENO, fmt::format("{}{}: ", i == 0 ? "" : "\n", Printable(arguments.patches[i]))));
    RETURN_IF_ERROR(PrintVerdict(arguments, all.verdicts(i), recorded));
  }
  return exit_code;
}

absl::StatusOr<int> Judge(JudgingArguments& arguments) {
  ASSIGN_OR_RETURN(const std::vector<std::string> patches, ReadPatches(arguments));
  arguments.options.set_one_shot(patches.size() <= 1);
  return WithEngine(arguments.options, [&](Engine& engine, const Call& call) {
    if (patches.size() > 1) return JudgeMany(engine, arguments, patches, call);
    if (patches.empty()) return JudgeOne(engine, arguments, std::nullopt, call);
    return JudgeOne(engine, arguments, patches[0], call);
  });
}

// The action keeps the arguments alive.
JudgingArguments& AddPatchFlags(const flags::Command& job, const char* name) {
  const auto arguments = std::make_shared<JudgingArguments>();
  arguments->job = name;
  flags::AddRepo(job, arguments->request);
  AddJson(job, *arguments);
  job.Choice("--format", "FORMAT", &arguments->format, {"text", "json", "sarif"},
             "text, json or sarif");
  job.List("--exclude", "GLOB", arguments->request.mutable_exclude(),
           "Drop these files from the patch");
  job.Does([arguments] { return Judge(*arguments); });
  return *arguments;
}

JudgingArguments& AddVerdictFlags(const flags::Command& job, const char* name, int most_patches) {
  JudgingArguments& out = AddPatchFlags(job, name);
  job.Operands("PATCH", &out.patches, 0, most_patches,
               "A file, or - for standard input (default: the uncommitted work)");
  flags::AddJudging(job, out.request, out.options);
  flags::AddSandbox(job, out.request, out.options);
  flags::AddRecording(job, out.request, out.options);
  job.Text("--model", "NAME", out.request.mutable_model(), "Record the patch as this model's");
  AddRunNames(job, out.request);
  return out;
}

}  // namespace

void AddJudgingCommands(const flags::Command& program) {
  const flags::Command verify = program.Add("verify", "Judge a patch, or several at once");
  flags::AddJobs(verify, AddVerdictFlags(verify, "verify", flags::kAnyNumber).options);

  AddVerdictFlags(program.Add("check", "Read the edit and run the static gates only"), "check", 1);

  const flags::Command apply =
      program.Add("apply", "Write an edit to the working tree, whole or not at all");
  JudgingArguments& out = AddPatchFlags(apply, "apply");
  apply.Operands("PATCH", &out.patches, 1, 1, "A file, or - for standard input");
  apply.Switch(
      "--dry-run", [&out] { out.request.set_dry_run(true); }, "Show the result, and write nothing");
}

}  // namespace patchvet::cli

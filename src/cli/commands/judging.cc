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
  std::vector<std::string> texts;
};

absl::Status ReadPatches(JudgingArguments& arguments) {
  if (arguments.patches.size() > 1 && (arguments.job != "verify" || arguments.format == "sarif")) {
    return InvalidArgument("only `verify` takes several patches, and not with --format sarif");
  }
  const v1::Request& request = arguments.request;
  if (request.task().empty() && (request.generate_tests() || !request.generator_command().empty()))
    return InvalidArgument("a generator needs a --task to write tests from");
  if (std::ranges::count(arguments.patches, "-") > 1) {
    return InvalidArgument("standard input can be read only once");
  }
  for (const std::string& path : arguments.patches) {
    absl::StatusOr<std::string> text =
        path == "-" ? ReadAll(STDIN_FILENO, kLargestPatch) : ReadFile(path, kLargestPatch);
    // Too long to be worth reading: the engine says so, as a verdict.
    if (absl::IsResourceExhausted(text.status())) text = std::string(kLargestPatch + 1, ' ');
    if (!text.ok()) return InvalidArgument("cannot read the patch: {}", Message(text.status()));
    arguments.texts.push_back(*std::move(text));
  }
  arguments.options.set_one_shot(arguments.texts.size() <= 1);
  return absl::OkStatus();
}

absl::Status PrintVerdict(const JudgingArguments& arguments, const v1::Verdict& verdict,
                          bool recorded) {
  if (arguments.json()) return PrintJson(verdict);
  if (arguments.format == "sarif") {
    MakePrivateIfEmpty(STDOUT_FILENO);
    return Print(RenderSarif(verdict, Version()));
  }
  if (arguments.job != "apply" || verdict.outcome() != Outcome::ACCEPTED) {
    return Print(Summarise(verdict, WantsColour(STDOUT_FILENO), recorded));
  }
  std::string text = verdict.feedback() + '\n';
  for (const v1::FileContent& file : verdict.files()) {
    const std::string_view note = file.deleted()        ? " (deleted)"
                                  : file.data().empty() ? ""
                                                        : " (not UTF-8; see --json)";
    text += fmt::format("\n==> {}{} <==\n{}", file.path(), note, file.text());
  }
  return Print(isatty(STDOUT_FILENO) == 1 ? Printable(text) : text);
}

// Exits as for the first patch that is not accepted.
absl::StatusOr<int> JudgeMany(Engine& engine, const JudgingArguments& arguments, const Call& call) {
  const std::vector<std::string_view> views(arguments.texts.begin(), arguments.texts.end());
  ASSIGN_OR_RETURN(const v1::Verdicts all, WithProgress(call, [&](const Call& watched) {
                     return engine.VerifyMany(arguments.request, views, watched);
                   }));
  if (arguments.json()) RETURN_IF_ERROR(PrintJson(all));
  int exit_code = 0;
  for (int i = 0; i < all.verdicts_size(); ++i) {
    if (exit_code == 0) exit_code = ExitCode(all.verdicts(i).outcome());
    const bool recorded = ConfirmRecorded(arguments.options, all.verdicts(i));
    if (arguments.json()) continue;
    RETURN_IF_ERROR(
        Print(fmt::format("{}{}: ", i == 0 ? "" : "\n", Printable(arguments.patches[i]))));
    RETURN_IF_ERROR(PrintVerdict(arguments, all.verdicts(i), recorded));
  }
  return exit_code;
}

absl::StatusOr<int> Judge(Engine& engine, const JudgingArguments& arguments, const Call& call) {
  if (arguments.texts.size() > 1) return JudgeMany(engine, arguments, call);
  std::optional<std::string_view> patch;
  if (!arguments.texts.empty()) patch = arguments.texts[0];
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

JudgingArguments& AddPatchFlags(const flags::Command& job, const char* name) {
  JudgingArguments& out = Define(job, Judge, ReadPatches);
  out.job = name;
  job.Choice("--format", "FORMAT", &out.format, {"text", "json", "sarif"}, "text, json or sarif");
  return out;
}

JudgingArguments& AddVerdictFlags(const flags::Command& job, const char* name, int most_patches) {
  JudgingArguments& out = AddPatchFlags(job, name);
  job.Operands("PATCH", &out.patches, 0, most_patches,
               "A file, or - for standard input (default: the uncommitted work)");
  AddFlags(job, JobKind::VERIFY,
           {FieldGroup::OPERAND, FieldGroup::JUDGING, FieldGroup::SANDBOX, FieldGroup::RECORDING},
           out);
  job.Fields(out.request, {{"--model NAME", "Record the patch as this model's"}});
  AddRunNames(job, out.request);
  return out;
}

}  // namespace

void AddJudgingCommands(const flags::Command& program) {
  const flags::Command verify = program.Add("verify", "Judge a patch, or several at once");
  JudgingArguments& judged = AddVerdictFlags(verify, "verify", flags::kAnyNumber);
  verify.Fields(judged.options, {flags::kJobs});
  verify.Fields(judged.request,
                {{"--generator-command CMD", "A program that writes tests from the task"},
                 {"--generate-tests", "Have --model, or the settings' generator, write them"},
                 {"--base-url URL", "That model's server (default: the provider's)"}});

  AddVerdictFlags(program.Add("check", "Read the edit and run the static gates only"), "check", 1);

  const flags::Command apply =
      program.Add("apply", "Write an edit to the working tree, whole or not at all");
  JudgingArguments& out = AddPatchFlags(apply, "apply");
  apply.Operands("PATCH", &out.patches, 1, 1, "A file, or - for standard input");
  AddFlags(apply, JobKind::APPLY, {FieldGroup::OPERAND}, out);
  apply.Fields(out.request, {{"--exclude GLOB", "Drop these files from the patch"}});
}

}  // namespace patchvet::cli

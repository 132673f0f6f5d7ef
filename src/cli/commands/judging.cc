#include <unistd.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"
#include "dispatch/texts.h"
#include "edit/edit.h"
#include "reports/ci_formats.h"
#include "snapshot/project.h"
#include "verify/patch_reading.h"

namespace patchvet::cli {
namespace {

using v1::Outcome;

struct JudgingArguments : Arguments {
  std::string job;
  std::vector<std::string> patches;  // Paths, or "-".
  std::vector<std::string> texts;
  std::vector<std::string> reports;  // "FORMAT=FILE".
  bool allow_empty = false;
};

const std::vector<std::string>& Formats() {
  static const std::vector<std::string> kFormats = {"text",     "json",   "sarif", "junit",
                                                    "markdown", "github", "gitlab"};
  return kFormats;
}

absl::StatusOr<std::string> Formatted(const v1::Verdict& verdict, std::string_view format,
                                      const v1::Request& request) {
  if (format == "text") return Summarise(verdict, false);
  if (format == "json") return ToJson(verdict);
  if (format == "markdown") return dispatch::VerdictMarkdown(verdict, request);
  const auto render = format == "sarif"    ? reports::RenderSarif
                      : format == "junit"  ? reports::RenderJUnit
                      : format == "github" ? reports::RenderGitHubCommands
                                           : reports::RenderCodeQuality;
  ASSIGN_OR_RETURN(const ProjectPlace place,
                   ProjectPlace::Find(request.repo().empty() ? "." : request.repo()));
  return render(verdict, place.folder);
}

absl::Status WriteReports(const JudgingArguments& arguments, const v1::Verdict& verdict) {
  for (const std::string& report : arguments.reports) {
    const auto [format, path] = SplitOnce(report, "=");
    ASSIGN_OR_RETURN(const std::string text, Formatted(verdict, format, arguments.request));
    if (const absl::Status written = WritePrivateFile(std::string(path), text); !written.ok())
      return InvalidArgument("cannot write the report: {}", Message(written));
  }
  return absl::OkStatus();
}

absl::Status ReadPatches(JudgingArguments& arguments) {
  const bool is_plain =
      (arguments.format == "text" || arguments.json()) && arguments.reports.empty();
  if (arguments.patches.size() > 1 && (arguments.job != "verify" || !is_plain))
    return InvalidArgument("only `verify` takes several patches, and gives text or JSON for them");
  for (const std::string& report : arguments.reports) {
    const auto [format, path] = SplitOnce(report, "=");
    if (std::ranges::count(Formats(), format) == 0 || path.empty())
      return InvalidArgument("--report takes FORMAT=FILE, with one of {}", Join(Formats(), ", "));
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
  if (arguments.format != "text") {
    MakePrivateIfEmpty(STDOUT_FILENO);
    ASSIGN_OR_RETURN(const std::string text,
                     Formatted(verdict, arguments.format, arguments.request));
    return Print(text);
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
  const absl::StatusOr<v1::Verdict> verdict = WithProgress(
      call, [&](const Call& watched) { return (engine.*job)(arguments.request, patch, watched); });
  if (arguments.allow_empty && IsNoWork(verdict.status())) {
    Complain("there is nothing to judge");
    return 0;
  }
  RETURN_IF_ERROR(verdict.status());
  const bool recorded = arguments.job != "apply" && ConfirmRecorded(arguments.options, *verdict);
  RETURN_IF_ERROR(PrintVerdict(arguments, *verdict, recorded));
  RETURN_IF_ERROR(WriteReports(arguments, *verdict));
  return ExitCode(verdict->outcome());
}

JudgingArguments& AddPatchFlags(const flags::Command& job, const char* name) {
  JudgingArguments& out = Define(job, Judge, ReadPatches);
  out.job = name;
  job.Choice("--format", "FORMAT", &out.format, Formats(),
             "text, json, sarif, junit, markdown, github (annotations) or gitlab (Code Quality)");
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
  job.Each(
      "--report", "FORMAT=FILE", [&out](const std::string& one) { out.reports.push_back(one); },
      "Also write the verdict to this file");
  job.Switch(
      "--allow-empty", [&out] { out.allow_empty = true; },
      "Exit with 0 if there is no work to judge");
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

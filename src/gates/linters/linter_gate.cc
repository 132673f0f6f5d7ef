#include <algorithm>
#include <map>

#include <absl/strings/str_replace.h>

#include "base/finding.h"
#include "base/shell.h"
#include "base/status.h"
#include "gates/built_in_gates.h"
#include "gates/linters/lint_run.h"
#include "gates/linters/linter.h"
#include "gates/severities.h"

namespace patchvet {
namespace {

constexpr char kFiles[] = "{files}";

std::vector<std::string_view> Words(std::string_view command) {
  std::vector<std::string_view> words = Split(Trim(command), ' ');
  std::erase(words, "");
  return words;
}

// A patch must not be able to quieten the linter by rewriting its script.
std::string ScriptOf(std::string_view command) {
  const std::vector<std::string_view> words = Words(command);
  const bool interpreted =
      words.size() > 1 && syntax::LanguageOf("", fmt::format("#!{}", words[0])) != nullptr;
  return "/" + std::string(words[interpreted ? 1 : 0]);
}

// Such a command is started directly, which lets a missing program be told from a failing one.
bool IsPlain(std::string_view command) {
  const std::string text =
      absl::StrReplaceAll(std::string(command), {{fmt::format(" {}", kFiles), ""}});
  return Words(command).size() > 1 &&
         text.find_first_of("|&;<>()$`\\\"'*?[{#~!\t\n") == std::string::npos &&
         Words(command)[0].find_first_of("/=") == std::string_view::npos;
}

Tools::Command Command(const std::string& text, const LintJob& job, const FileTree& side) {
  std::vector<std::string> files = job.FilesIn(side);
  if (files.empty() && Contains(text, kFiles)) return {};
  const std::vector<std::string_view> words = Words(text);
  Tools::Command command;
  if (IsPlain(text)) {
    for (const std::string_view word : std::span(words).subspan(1)) {
      if (word == kFiles) command.argv.insert(command.argv.end(), files.begin(), files.end());
      if (word != kFiles) command.argv.emplace_back(word);
    }
    return command;
  }
  std::ranges::transform(files, files.begin(), QuoteForShell);
  // As $0, the command's program is among the arguments, which makes it visible in the sandbox.
  command.argv = {"-c", absl::StrReplaceAll(text, {{kFiles, Join(files, " ")}}),
                  job.input.tools.Find(words[0]).value_or("sh")};
  return command;
}

// Of a [[linters]] table with a command, which must outlive it.
Linter UsersLinter(const v1::LinterSettings& settings) {
  return {
      .name = settings.name(),
      .failure = settings.type_checker() ? v1::Failure::TYPE_CHECK : v1::Failure::LINT,
      .programs = std::string(IsPlain(settings.command()) ? Words(settings.command())[0] : "sh"),
      .settings_files = ScriptOf(settings.command()),
      .concerns =
          [&settings](const GateInput& input, std::string_view path) {
            const std::string name = RelativePath(path, input.project);
            return settings.files().empty() ||
                   std::ranges::any_of(settings.files(), [&](const std::string& glob) {
                     return GlobMatches(glob, name);
                   });
          },
      .is_configured_in = [](const GateInput& input,
                             std::string_view folder) { return folder == input.project; },
      .command = [&settings](
                     const LintJob& job,
                     const FileTree& side) { return Command(settings.command(), job, side); }};
}

// A table with a command replaces the built-in linter of its name.
absl::StatusOr<std::vector<Linter>> AllLinters(const v1::Settings& settings) {
  std::vector<Linter> linters;
  for (const Linter* linter : AllOf<&Ecosystem::linters>()) linters.push_back(*linter);
  for (const v1::LinterSettings& table : settings.linters()) {
    if (table.name().empty() || Contains(table.name(), "/")) {
      return InvalidArgument("each [[linters]] table needs a `name`, with no \"/\" in it");
    }
    if (!Trim(table.command()).empty()) {
      std::erase_if(linters, [&](const Linter& linter) { return linter.name == table.name(); });
      linters.push_back(UsersLinter(table));
    } else if (std::ranges::find(linters, table.name(), &Linter::name) == linters.end()) {
      return InvalidArgument("the linter `{}` is not built in, so it needs a `command`",
                             table.name());
    }
  }
  return linters;
}

// Groups the changed files by the nearest folder that configures the linter.
std::vector<LintJob> PlanJobs(const Linter& linter, const GateInput& input) {
  std::map<std::string_view, bool> configured;
  const auto is_configured = [&](std::string_view folder) {
    const auto [known, is_new] = configured.emplace(folder, false);
    if (is_new) {
      known->second = HasAnyOf(input.base, folder, linter.configured_by) ||
                      (linter.is_configured_in && linter.is_configured_in(input, folder));
    }
    return known->second;
  };
  std::map<std::string_view, std::vector<std::string>> files;
  for (const ChangedFile& file : input.files) {
    if (linter.concerns ? !linter.concerns(input, file.path)
                        : !IsOneOf(Extension(file.path), linter.extensions))
      continue;
    const std::vector<std::string_view> folders = FoldersUpFrom(Parent(file.path));
    auto folder = std::ranges::find_if(folders, is_configured);
    if (folder == folders.end() && IsAskedFor(input, linter.name)) {
      folder = std::ranges::find(folders, input.project);
    }
    // The settings of a sample project inside the tree are not this project's.
    if (folder == folders.end() ||
        IsSampleMaterial(RelativePath(JoinPath(*folder, "settings"), input.project))) {
      continue;
    }
    files[*folder].push_back(RelativePath(file.path, *folder));
  }
  std::vector<LintJob> jobs;
  jobs.reserve(files.size());
  for (auto& [folder, names] : files) {
    jobs.push_back({input, std::string(folder), std::move(names)});
  }
  return jobs;
}

// A package below the project's folder may have a version of its own.
std::optional<std::string> FindProgram(const Linter& linter, const LintJob& job) {
  Tools& tools = job.input.tools;
  for (const std::string_view name : Split(linter.programs, ' ')) {
    for (const std::string_view programs : AllListed(&FileConventions::local_programs)) {
      const std::string folder = JoinPath(JoinPath(tools.Root(), job.folder), programs);
      if (auto program = tools.Find(JoinPath(folder, name))) return program;
    }
    if (auto program = tools.Find(name)) return program;
  }
  return std::nullopt;
}

v1::Finding NotInstalled(const Linter& linter) {
  return MakeFinding(
      {.rule = "linter-missing",
       .severity = v1::Severity::NOTE,
       .failure = linter.failure,
       .message = fmt::format("The project configures {}, but it is not installed and was not run.",
                              linter.name)});
}

class LinterGate final : public Gate {
 public:
  std::string_view Name() const override { return "linters"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    ASSIGN_OR_RETURN(const std::vector<Linter> linters, AllLinters(input.settings));
    std::vector<v1::Finding> findings;
    for (const Linter& linter : linters) {
      if (IsOff(input.settings, linter.name)) continue;
      bool is_missing = false;
      for (const LintJob& job : PlanJobs(linter, input)) {
        const std::optional<std::string> program = FindProgram(linter, job);
        if (program) RETURN_IF_ERROR(CompareWithBase(linter, *program, job, findings));
        is_missing |= !program;
      }
      if (is_missing) findings.push_back(NotInstalled(linter));
    }
    return findings;
  }
};

}  // namespace

std::unique_ptr<Gate> MakeLinterGate() { return std::make_unique<LinterGate>(); }

std::vector<std::string> LinterRuleNames(const v1::Settings& settings) {
  std::vector<std::string> names = {"linter-missing", "linter-failed"};
  for (const Linter* linter : AllOf<&Ecosystem::linters>()) names.push_back(linter->name);
  for (const v1::LinterSettings& table : settings.linters()) names.push_back(table.name());
  return names;
}

}  // namespace patchvet

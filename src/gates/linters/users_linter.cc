// A [[linters]] table with a command.
#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/path.h"
#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/linters/linter.h"

namespace patchvet {
namespace {

constexpr char kFiles[] = "{files}";

std::vector<std::string_view> Words(std::string_view command) {
  std::vector<std::string_view> words = Split(Trim(command), ' ');
  std::erase(words, "");
  return words;
}

// A patch must not be able to quieten the linter by rewriting its script.
std::vector<std::string> ScriptOf(std::string_view command) {
  const std::vector<std::string_view> words = Words(command);
  const bool interpreted = words.size() > 1 && IsOneOf(words[0], "sh bash python python3 node");
  return {"/" + std::string(words[interpreted ? 1 : 0])};
}

Tools::Command Command(const std::string& text, const LintJob& job, const FileTree& side) {
  std::vector<std::string> files = job.FilesIn(side);
  if (files.empty() && Contains(text, kFiles)) return {};
  std::ranges::transform(files, files.begin(), ShellQuoted);
  return {.argv = {"-c", absl::StrReplaceAll(text, {{kFiles, Join(files, " ")}})}};
}

std::vector<Diagnostic> Parse(const v1::RunResult& run) {
  if (auto results = ParseSarifResults(run.stdout())) return *std::move(results);
  return ParseDiagnosticLines(run.stdout() + "\n" + run.stderr());
}

}  // namespace

Linter UsersLinter(const v1::LinterSettings& settings) {
  return {.name = settings.name(),
          .failure = settings.type_checker() ? v1::Failure::TYPE_CHECK : v1::Failure::LINT,
          .programs = "sh",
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
                         const FileTree& side) { return Command(settings.command(), job, side); },
          .parse = Parse};
}

}  // namespace patchvet

// A [[linters]] table with a command.
#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/shell.h"
#include "base/status.h"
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

}  // namespace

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

}  // namespace patchvet

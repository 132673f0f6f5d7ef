#include "gates/linters/lint_run.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/shell.h"

namespace patchvet {
namespace {

constexpr size_t kLongestQuote = 400;

// The script arrives on standard input, where the size of the restored files is no concern.
Tools::Command InShell(Tools::Command command, const LintJob& job,
                       std::span<const std::string_view> restored) {
  const auto quoted = [&](std::string_view path) {
    return QuoteForShell(JoinPath(job.input.tools.Root(), path));
  };
  std::string script = "set -e\n";
  for (const std::string_view path : restored) {
    script += fmt::format("rm -rf {}\n", quoted(path));
    const auto file = job.input.base.Read(path);
    if (!file.ok()) continue;
    script += fmt::format("mkdir -p {}\n", quoted(Parent(path)));
    script += file->mode == FileMode::kSymlink
                  ? fmt::format("ln -s -- {} {}\n", QuoteForShell(file->content), quoted(path))
                  : fmt::format("printf %s {0} >{1}\nchmod +x {1}\n", QuoteForShell(file->content),
                                quoted(path));
  }
  command.input = script + fmt::format("cd {}\nexec \"$@\" </dev/null\n", quoted(job.folder));
  command.argv.insert(command.argv.begin(), {"/bin/sh", "-s", "--"});
  return command;
}

// Some tools print paths from above their folder, such as from the root of a workspace.
std::optional<std::string> PathInTree(const std::string& printed, const LintJob& job,
                                      const FileTree& tree) {
  const auto is_file = [&](const std::string& path) {
    return !path.starts_with("..") &&
           tree.Mode(path).value_or(FileMode::kFolder) != FileMode::kFolder;
  };
  if (printed.starts_with('/')) {
    std::string path = RelativePath(NormalPath(printed), job.input.tools.Root());
    return is_file(path) ? std::optional(std::move(path)) : std::nullopt;
  }
  for (const std::string_view folder : FoldersUpFrom(job.folder)) {
    if (std::string path = NormalPath(JoinPath(folder, printed)); is_file(path)) return path;
  }
  return std::nullopt;
}

uint32_t InCodePoints(uint32_t column, std::string_view line, ColumnUnit unit) {
  if (column == 0 || unit == ColumnUnit::kCodePoints) return column;
  if (unit == ColumnUnit::kBytes) return CountCodePoints(line.substr(0, column - 1)) + 1;
  uint32_t units = 1;
  uint32_t code_points = 1;
  for (const char32_t c : ToCodePoints(line.substr(0, size_t{4} * column))) {
    if (units >= column) break;
    units += c > 0xFFFF ? 2 : 1;
    ++code_points;
  }
  return code_points;
}

// Gives diagnostics their paths, source lines and columns, and drops those outside the tree.
std::vector<Diagnostic> Located(std::vector<Diagnostic> printed, const Linter& linter,
                                const LintJob& job, const FileTree& tree) {
  std::map<std::string, std::vector<Diagnostic>> by_path;
  std::set<std::tuple<std::string, uint32_t, uint32_t, std::string>> seen;
  for (Diagnostic& diagnostic : printed) {
    const std::optional<std::string> path = PathInTree(diagnostic.path, job, tree);
    if (path &&
        seen.emplace(*path, diagnostic.line, diagnostic.column, diagnostic.message).second) {
      by_path[*path].push_back(std::move(diagnostic));
    }
  }
  std::vector<Diagnostic> located;
  for (auto& [path, diagnostics] : by_path) {
    const std::string text = TextOf(tree, "", path);
    const std::vector<std::string_view> lines = Lines(text);
    const auto line = [&](uint32_t number) {
      return number >= 1 && number <= lines.size() ? lines[number - 1] : "";
    };
    for (Diagnostic& found : diagnostics) {
      found.path = path;
      found.end_line = std::max(found.end_line, found.line);
      found.source_line = line(found.line).substr(0, kLongestQuote);
      found.column = InCodePoints(found.column, line(found.line), linter.columns);
      found.end_column = InCodePoints(found.end_column, line(found.end_line), linter.columns);
      located.push_back(std::move(found));
    }
  }
  return located;
}

std::string WhyItFailed(const v1::RunResult& result) {
  if (result.stopped_by() != v1::StoppedBy::NONE) {
    return fmt::format("it was stopped ({})", v1::StoppedBy::Value_Name(result.stopped_by()));
  }
  if (result.output_truncated()) return "its output was too long to read";
  const std::string_view said = Trim(result.stderr().empty() ? result.stdout() : result.stderr());
  return fmt::format("it exited with {}{}{}", result.exit_code(), said.empty() ? "" : ": ",
                     Abbreviate(said, kLongestQuote));
}

}  // namespace

absl::StatusOr<LintRun> RunLinter(const Linter& linter, const std::string& program,
                                  const LintJob& job, Tools::Side side,
                                  std::span<const std::string_view> restored) {
  const FileTree& tree = side == Tools::Side::kBase ? job.input.base : job.input.patched;
  Tools::Command command = linter.command(job, tree);
  if (command.argv.empty() || !tree.Mode(job.folder)) return LintRun();
  command.argv.insert(command.argv.begin(), program);
  if (job.folder != job.input.project || !restored.empty()) {
    command = InShell(std::move(command), job, restored);
  }
  ASSIGN_OR_RETURN(const v1::RunResult result, job.input.tools.Run(side, command));

  LintRun run{.diagnostics = Located(linter.parse(result), linter, job, tree), .ran = true};
  const bool stopped = result.stopped_by() != v1::StoppedBy::NONE || result.signal() != 0;
  run.partial = stopped || result.output_truncated() ||
                std::ranges::any_of(run.diagnostics, &Diagnostic::stops_analysis);
  if (stopped || (run.diagnostics.empty() && (result.exit_code() != 0 || run.partial))) {
    run.failure = WhyItFailed(result);
  }
  return run;
}

}  // namespace patchvet

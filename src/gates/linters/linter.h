// One linter or type checker: where a project configures it, how to call it, how to read it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gates/linters/diagnostic.h"
#include "patchvet/gates.h"

namespace patchvet {

// The changed files that fall under one configuration of a linter.
struct LintJob {
  const GateInput& input;
  std::string folder;              // Where the linter runs, from the tree's root.
  std::vector<std::string> files;  // From `folder`. Some may be missing from one side.

  // Those of `files` that `side` has, in a form that no tool takes for an option.
  std::vector<std::string> FilesIn(const FileTree& side) const;
};

enum class ColumnUnit { kCodePoints, kBytes, kUtf16 };

struct Linter {
  std::string name;
  v1::Failure::Value failure = v1::Failure::LINT;
  // Space-separated. The first that is installed goes before the arguments.
  std::string programs;
  // Globs of its settings files. The base's versions are the ones that count.
  std::vector<std::string> settings_files;
  ColumnUnit columns = ColumnUnit::kCodePoints;

  std::function<bool(const GateInput& input, std::string_view path)> concerns;
  // Whether the base sets the linter up in `folder`. The nearest such folder above a file wins.
  std::function<bool(const GateInput& input, std::string_view folder)> is_configured_in;
  // Without the program. Empty if `side` has nothing to check.
  std::function<Tools::Command(const LintJob& job, const FileTree& side)> command;
  std::function<std::vector<Diagnostic>(const v1::RunResult& run)> parse;
  // Optional. Lowers the findings of rules that the project did not ask for.
  std::function<void(const LintJob& job, std::vector<Diagnostic>& diagnostics)> soften;
};

Linter Ruff();
Linter Mypy();
Linter Eslint();
Linter Tsc();
Linter GoVet();
Linter Clippy();
Linter ClangTidy();
Linter UsersLinter(const v1::LinterSettings& settings);

// What linters have in common.

// A `concerns` for the space-separated `extensions`.
std::function<bool(const GateInput&, std::string_view)> WithExtension(std::string_view extensions);

// Whether the base has one of the space-separated `names` in `folder`.
bool BaseHasAny(const GateInput& input, std::string_view folder, std::string_view names);

// Whether a [[linters]] table names the linter.
bool IsAskedFor(const GateInput& input, std::string_view name);

// Whether the base's CI settings or task files at or above `folder` hold `command`.
bool AutomationRuns(const GateInput& input, std::string_view folder, std::string_view command);

// `arguments` and then `targets`, or no command if there are no targets.
Tools::Command OnTargets(std::vector<std::string> arguments,
                         const std::vector<std::string>& targets);

std::string ShellQuoted(std::string_view word);

}  // namespace patchvet

// One linter or type checker: where a project configures it, how to call it, how to read it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gates/file_kinds.h"
#include "gates/linters/diagnostic.h"
#include "gates/tree_text.h"
#include "patchvet/gates.h"
#include "project/file_conventions.h"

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

// The lists are of words with spaces between.
struct Linter {
  std::string name;
  v1::Failure::Value failure = v1::Failure::LINT;
  std::string programs;        // The first that is installed goes before the arguments.
  std::string settings_files;  // Globs. The base's versions are the ones that count.
  ColumnUnit columns = ColumnUnit::kCodePoints;

  // Which files it checks: those with one of the extensions, unless there is a function.
  std::string_view extensions;
  std::function<bool(const GateInput& input, std::string_view path)> concerns;
  // The base sets the linter up in a folder that has one of these files, or else if the function
  // says so. The nearest such folder above a file wins.
  std::string_view configured_by;
  std::function<bool(const GateInput& input, std::string_view folder)> is_configured_in;
  // Without the program. Empty if `side` has nothing to check.
  std::function<Tools::Command(const LintJob& job, const FileTree& side)> command;
  std::vector<Diagnostic> (*parse)(const v1::RunResult& run) = ParseAnyReport;
  // Optional. Lowers the findings of rules that the project did not ask for.
  void (*soften)(const LintJob& job, std::vector<Diagnostic>& diagnostics) = nullptr;
};

// Whether a [[linters]] table names the linter.
bool IsAskedFor(const GateInput& input, std::string_view name);

// Whether the base's CI settings or task files at or above `folder` hold `command`.
bool AutomationRuns(const GateInput& input, std::string_view folder, std::string_view command);

// `arguments` and then `targets`, or no command if there are no targets.
Tools::Command OnTargets(std::vector<std::string> arguments,
                         const std::vector<std::string>& targets);

}  // namespace patchvet

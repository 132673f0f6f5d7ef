// What one step of a package's script is, going by its words.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/node/shell_words.h"
#include "patchvet/files.h"

namespace patchvet::node {

inline constexpr std::string_view kNodeTest = "node:test";

// Where a step runs.
struct StepPlace {
  const FileTree& tree;
  std::string folder;
};

// Takes the assignments off the front of `words`, and returns them. With them go `cross-env`, `npx`
// and their like, a tool that only measures coverage, and at the end one that only formats TAP.
ShellWords TakeWrappers(ShellWords& words, const StepPlace& place);

// A linter, a formatter, an audit or a report of coverage.
bool IsNoTest(const ShellWords& words);

// Whether a script's name says the same.
bool IsNamedAsNoTest(std::string_view script);

// The runner with hooks that the step starts: a package's name, or kNodeTest. Empty if none.
std::string RunnerOf(const ShellWords& words, const StepPlace& place);

struct ScriptCall {
  std::string folder;
  std::string name;
  ShellWords arguments;
};

// The scripts that `npm run`, yarn, pnpm or `npm-run-all` would run. Empty if it is no such step,
// or has options that only the tool itself understands.
std::optional<std::vector<ScriptCall>> ScriptsCalledBy(const ShellWords& words,
                                                       const StepPlace& place);

}  // namespace patchvet::node

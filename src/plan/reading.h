// What the readers of workflows, task files and scripts share.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/recipes.h"

namespace patchvet::recipes {

// Stands in a text for a value that only a run could tell. A word that holds it is left out.
inline constexpr std::string_view kUnknown = "\x01";

// Values grow by referring to each other, so each is cut off here.
inline constexpr size_t kLongestValue = 16'384;

using Variables = std::map<std::string, std::string, std::less<>>;

// Replaces the variable's earlier value. One that is not known only removes that.
void SetVariable(std::vector<std::string>& env, std::string_view name, std::string_view value);

// `path` as seen from `folder`, from the tree's root. Empty if it is unknown or leaves the tree.
std::optional<std::string> PathInTree(std::string_view folder, std::string_view path);

// With LF as its line end. Empty for a file that is far larger than real ones.
std::string TextOfRecipe(const FileTree& tree, std::string_view path);

std::string SourceAt(std::string_view path, size_t line);

// `$NAME` and `${NAME}` in a text that has no quoting.
std::string FillVariables(std::string_view text, const std::vector<std::string>& env);

// Whether a name or a word of a command speaks of tests.
bool NamesTests(std::string_view text);

struct CiJob {
  std::string name;         // Its id and title.
  std::string workflow;     // The name of its file.
  bool for_changes = true;  // It runs on a push or a pull request.
  bool may_fail = false;
  std::vector<Step> steps;
};

// A job for each row of a matrix.
std::vector<CiJob> ReadGitHubJobs(const FileTree& tree);
std::vector<CiJob> ReadGitLabJobs(const FileTree& tree);

// A GitHub expression, without its braces. `context` has names such as "matrix.os". An entry such
// as "matrix" says that all of that group is there. Empty if the value is not known.
std::optional<std::string> Evaluate(std::string_view expression, const Variables& context);
bool IsTruthy(std::string_view value);

// The targets of a Makefile or justfile, with its variables filled in.
struct TaskFile {
  struct Script {
    std::string text;
    std::string source;
  };
  struct Target {
    std::string source;
    std::vector<std::string> needs;
    std::vector<std::string> env;
    std::vector<Script> scripts;  // Each has a shell of its own.
  };

  std::map<std::string, Target, std::less<>> targets;
  std::string first;
  std::vector<std::string> env;
};

// `given` are the variables of the command line.
TaskFile ReadMakefile(const FileTree& tree, const std::string& path, std::string_view folder,
                      const Variables& given);
TaskFile ReadJustfile(const FileTree& tree, const std::string& path, const Variables& given);

// For Recipes::steps.
std::vector<Step> ReadSteps(const FileTree& tree, std::string_view project);

}  // namespace patchvet::recipes

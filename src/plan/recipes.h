// What a project says about how it is built and tested: the commands of its CI workflows, Makefile
// and justfile. Nothing is run to find them. All of it is the repository's text, so a word that
// goes into a command must pass through QuoteForShell.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"

namespace patchvet {

// One simple command, or one use of a CI action. The values of matrices and known variables are
// filled in, and what stays unknown is left out.
struct Step {
  // Without quotes and redirections. For an action, its name without the version, such as
  // "owner/setup-tool". For a job's container, "image" and then the image, such as "tool:1.2".
  std::vector<std::string> words;
  std::vector<std::string> env;  // "NAME=value". For an action, its inputs, and its version as "@".
  std::string folder;            // From the tree's root.
  std::string source;            // "PATH:LINE".
  // The same for the steps of one CI job with one row of its matrix, or of one target.
  std::string job;
  bool is_action = false;
  bool in_ci = false;
  // Its job or target seems to run the tests, and not to lint, publish or build the docs.
  bool for_tests = false;

  // The words after `phrase`, as in `After("tool install")`, wherever that stands. A program's
  // folder does not count. Empty if the phrase is not there.
  std::vector<std::string> After(std::string_view phrase) const;
  bool Runs(std::string_view phrase) const;
  // The value of each `NAME VALUE` and `NAME=VALUE`, and of each `-XVALUE` for a name like "-X".
  std::vector<std::string> Option(std::string_view name) const;
  // Of `env`. Empty if it is not set.
  std::string Variable(std::string_view name) const;
  // Going by its words alone.
  bool SeemsToRunTests() const;
  // The words as one line of shell.
  std::string CommandLine() const;

  void Fields(auto& visit) { visit(words, env, folder, source, job, is_action, in_ci, for_tests); }
};

class Recipes {
 public:
  // For the project in the folder `project`. Cheap to call again. Give it the base, never a patch.
  static Recipes Of(const FileTree& base, std::string_view project);

  // Of the jobs that can run on Linux. The likeliest jobs for tests come first, and each job's
  // steps are in their order. A call of `make` or `just` is followed by its target's steps.
  const std::vector<Step>& steps() const { return *steps_; }

  // The steps `for_tests` that run `phrase`, or use the action of that name.
  std::vector<Step> Running(std::string_view phrase) const;
  // Each value, once, that they give to an option, or for an action to an input.
  std::vector<std::string> Values(std::string_view phrase, std::string_view name) const;

 private:
  explicit Recipes(std::shared_ptr<const std::vector<Step>> steps) : steps_(std::move(steps)) {}

  std::shared_ptr<const std::vector<Step>> steps_;
};

// The simple commands of a shell script, each with the other fields of `like`. It follows `cd` and
// `export`, and fills in the variables that `like.env` or the script sets.
std::vector<Step> StepsOfScript(std::string_view script, const Step& like);

}  // namespace patchvet

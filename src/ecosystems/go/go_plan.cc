#include <algorithm>
#include <map>
#include <set>

#include "base/hash.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/go/go_runner.h"
#include "ecosystems/go/go_tree.h"

namespace patchvet::go {
namespace {

// The kernel takes 128 KiB in one argument.
constexpr size_t kLongestFilter = 100'000;
constexpr size_t kMostCanary = 3;

// It passes unless the variable of its own name is set.
constexpr std::string_view kCanary = R"(package {0}_test

import (
	{1}Os "os"
	{1}Testing "testing"
)

func {1}(t *{1}Testing.T) {{
	if {1}Os.Getenv("{1}") != "" {{
		t.Error("wrong")
	}}
}}
)";

struct Package {
  std::vector<std::string> test_files;
  bool chosen = false;
  std::set<std::string> tests;  // Top-level ones. None stands for all.
};

// Those with tests, by folder.
using Packages = std::map<std::string, Package, std::less<>>;

std::string PackageFile(std::string_view folder, std::string_view name) {
  return JoinPath(JoinPath("packages", folder), name);
}

// By import path, the top-level tests that `ids` are or lie in. An empty one is the whole package.
std::map<std::string_view, std::set<std::string>> ByPackage(const std::vector<std::string>& ids) {
  std::map<std::string_view, std::set<std::string>> tests;
  for (const std::string& id : ids) {
    const auto [package, test] = SplitOnce(id, "::");
    tests[package].emplace(SplitOnce(test, "/").first);
  }
  return tests;
}

bool IsNamedAsRunnable(std::string_view name) {
  return name.starts_with("Test") || name.starts_with("Example") || name.starts_with("Fuzz");
}

// Whether `./...` in the project's folder reaches `folder`.
bool IsReached(std::string_view folder, std::string_view project) {
  return folder == project || (IsWithin(folder, project) && !IsIgnored(folder, project));
}

// False if it is not plain what the pattern covers.
bool Choose(std::string_view pattern, const ShimmedRun& run, Packages& packages) {
  const auto [place, rest] = SplitOnce(pattern, "::");
  const bool is_bare = rest.empty() && IsNamedAsRunnable(place);
  const std::string_view name = SplitOnce(is_bare ? place : rest, "/").first;
  bool found = false;
  for (auto& [folder, package] : packages) {
    const bool of_package =
        is_bare || (!place.starts_with('/') && Contains(ImportPath(run.tree(), folder), place));
    for (const std::string& path : package.test_files) {
      if (!of_package && !IsWithin(JoinPath(run.environment().root, path), place)) continue;
      const std::string text = ContentOf(run.tree(), path);
      if (!Contains(text, name)) continue;
      for (const SourceFile file(text); const auto& [declared, function] : file.Functions()) {
        if (name.empty() ? !IsNamedAsRunnable(declared) : declared != name) continue;
        found = package.chosen = true;
        package.tests.emplace(declared);
      }
    }
  }
  return found;
}

// False if the whole suite has to run.
bool ChooseSelected(const ShimmedRun& run, Packages& packages) {
  const Selection& selection = run.request().selection;
  if (selection.exact.empty()) {
    return !selection.only.empty() &&
           std::ranges::all_of(NarrowingPatterns(selection), [&](const std::string& pattern) {
             return Choose(pattern, run, packages);
           });
  }
  // The id of a problem is its package's, or empty for the run as a whole.
  const auto wanted = ByPackage(selection.exact);
  if (wanted.contains("")) return false;
  bool any = false;
  for (auto& [folder, package] : packages) {
    const auto found = wanted.find(ImportPath(run.tree(), folder));
    if (found == wanted.end()) continue;
    any = package.chosen = true;
    if (!found->second.contains("")) package.tests = found->second;
  }
  return any;
}

// Names the chosen packages in place of `./...`, so that no others are built.
void NarrowCommand(const Packages& packages, ShimmedRun& run) {
  std::vector<std::string>& argv = run.command().argv;
  // It may be the value of a flag, as of -coverpkg.
  if (std::ranges::find(argv, "./...") != argv.end() - 1 || argv.size() < 2 ||
      argv[argv.size() - 2].ends_with("coverpkg")) {
    return;
  }
  const std::string& project = run.environment().project;
  const std::optional<std::string> module = FolderHolding(run.tree(), project, "go.mod");
  for (const auto& [folder, package] : packages) {
    if (!IsReached(folder, project) || FolderHolding(run.tree(), folder, "go.mod") != module)
      continue;
    if (argv.back() == "./...") argv.pop_back();
    argv.push_back(folder == project ? "." : "./" + RelativePath(folder, project));
  }
}

// In the packages that the patch changes, whose tests are compiled anew in any case.
std::string AddCanary(Packages& packages, ShimmedRun& run) {
  const std::string name = "TestX" + RandomHex(6);
  std::set<std::string> canary_in;
  const auto canary = [&](const std::string& folder, Package& package) {
    if (canary_in.size() == kMostCanary || !IsReached(folder, run.environment().project)) return;
    for (const std::string& path : package.test_files) {
      const SourceFile file(ContentOf(run.tree(), path));
      std::string_view clause = file.Package();
      if (clause.empty() || !file.BuildConstraint().empty() || IsIgnored(path, folder)) continue;
      if (!canary_in.insert(folder).second) return;
      if (clause.ends_with("_test")) clause.remove_suffix(5);
      run.AddToTree(JoinPath(folder, name + "_test.go"),
                    {.content = fmt::format(kCanary, clause, name)});
      run.Tell(PackageFile(folder, ".planted"), name + '\n');
      if (!package.tests.empty()) package.tests.insert(name);
      return;
    }
  };
  for (const FileChange& change : run.request().changes) {
    const auto found = packages.find(Parent(change.path));
    if (found != packages.end()) canary(found->first, found->second);
  }
  for (auto& [folder, package] : packages) {
    if (canary_in.empty()) canary(folder, package);
  }
  return canary_in.empty() ? "" : name;
}

// A line of shell for each. With `chosen`, only for those that have one of its packages.
void TellBuilds(const std::vector<GoBuild>& builds, const Packages* chosen, ShimmedRun& run) {
  std::string calls;
  for (const GoBuild& build : builds) {
    const auto is_its = [&](const auto& package) {
      return FolderHolding(run.tree(), package.first, "go.mod") == build.module &&
             (build.packages.empty() || build.packages.contains(package.first));
    };
    const std::vector<std::string> arguments = build.Arguments(run.tree());
    if (arguments.empty() || !run.tree().Mode(JoinPath(build.module, "go.mod")) ||
        (chosen != nullptr && std::ranges::none_of(*chosen, is_its))) {
      continue;
    }
    calls +=
        fmt::format("also {} '{}'", QuoteForShell(JoinPath(run.environment().root, build.module)),
                    Join(build.Variables(), " "));
    for (const std::string& word : arguments) calls += ' ' + QuoteForShell(word);
    calls += '\n';
  }
  if (!calls.empty()) run.Tell("more", std::move(calls));
}

}  // namespace

std::string PlanRun(ShimmedRun& run, const std::vector<GoBuild>& more) {
  const RunRequest& request = run.request();
  Packages packages;
  for (const std::string& path : run.tree().Paths()) {
    if (IsTestFile(path)) packages[std::string(Parent(path))].test_files.push_back(path);
  }
  if (request.fail_fast_except) {
    run.Tell("fail-fast");
    const auto tolerated = ByPackage(*request.fail_fast_except);
    for (const auto& [folder, package] : packages) {
      const auto found = tolerated.find(ImportPath(run.tree(), folder));
      // A problem of the package as a whole excuses none of its tests.
      if (found == tolerated.end() || found->second.rbegin()->empty()) continue;
      run.Tell(PackageFile(folder, ".tolerated"));
    }
  }
  // Tests that have run before have been vetted.
  const std::vector<std::string>& exact = request.selection.exact;
  const auto is_test = [](const std::string& id) { return Contains(id, "::"); };
  if (!exact.empty() && std::ranges::all_of(exact, is_test)) run.Tell("no-vet");

  const auto is_constrained = [](const FileChange& change) {
    return change.after && change.path.ends_with(".go") &&
           ConstraintOf(change.path, change.after->content) != Condition();
  };
  if (exact.empty() && std::ranges::any_of(request.changes, is_constrained)) run.Tell("name-host");

  if (!ChooseSelected(run, packages)) {
    TellBuilds(more, nullptr, run);
    return request.canary ? AddCanary(packages, run) : "";
  }
  std::erase_if(packages, [](const auto& package) { return !package.second.chosen; });
  std::string canary = request.canary ? AddCanary(packages, run) : "";
  run.Tell("narrow");
  TellBuilds(more, &packages, run);
  // A package that is named must have files, and one may have them only under a tag.
  const auto is_tagged = [](const GoBuild& build) { return !build.tags.empty() || !build.cgo; };
  if (std::ranges::none_of(more, is_tagged)) NarrowCommand(packages, run);
  for (const auto& [folder, package] : packages) {
    const std::string filter = fmt::format("^({})$", Join(package.tests, "|"));
    const bool runs_all = package.tests.empty() || filter.size() > kLongestFilter;
    run.Tell(PackageFile(folder, ".run"), runs_all ? "" : filter);
  }
  return canary;
}

}  // namespace patchvet::go

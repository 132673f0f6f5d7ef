#include "ecosystems/go/go_orders.h"

#include <algorithm>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "ecosystems/go/go_tree.h"

namespace patchvet::go {
namespace {

// The kernel takes 128 KiB in one argument.
constexpr size_t kLongestFilter = 100'000;
constexpr size_t kMostPlanted = 3;

// It passes unless the variable of its own name is set.
constexpr std::string_view kPlanted = R"(package {0}_test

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

// By import path, the top-level tests that `ids` are or lie in.
std::map<std::string, std::set<std::string>> ByPackage(const std::vector<std::string>& ids) {
  std::map<std::string, std::set<std::string>> tests;
  for (const std::string& id : ids) {
    const size_t end = id.find("::");
    if (end == std::string::npos) continue;
    tests[id.substr(0, end)].insert(id.substr(end + 2, id.find('/', end) - end - 2));
  }
  return tests;
}

bool IsNamedAsRunnable(std::string_view name) {
  return name.starts_with("Test") || name.starts_with("Example") || name.starts_with("Fuzz");
}

}  // namespace

Orders::Orders(const Workbench& bench, const RunRequest& request, const FileTree& tree)
    : bench_(bench), tree_(tree), fail_fast_(request.fail_fast_except.has_value()) {
  for (const std::string& path : tree.Paths()) {
    if (IsTestFile(path)) packages_[std::string(Parent(path))].test_files.push_back(path);
  }
  const Selection& selection = request.selection;
  const auto choose = [&](const std::string& pattern) { return Choose(pattern); };
  if (!selection.exact.empty()) {
    ChooseExactly(selection.exact);
  } else if (!selection.only.empty()) {
    narrow_ = std::ranges::all_of(selection.only, choose) &&
              std::ranges::all_of(selection.required, choose);
  }
  if (fail_fast_ && !request.fail_fast_except->empty()) {
    const auto tolerated = ByPackage(*request.fail_fast_except);
    for (auto& [folder, package] : packages_) {
      package.tolerates_failure = tolerated.contains(ImportPath(tree, folder));
    }
  }
  if (request.plant) Plant(request.changes);
}

void Orders::ChooseExactly(const std::vector<std::string>& ids) {
  // The id of a problem is its package's, or empty for the run as a whole.
  if (std::ranges::count(ids, "") > 0) return;
  vetted_ = std::ranges::all_of(ids, [](const std::string& id) { return Contains(id, "::"); });
  const auto wanted = ByPackage(ids);
  for (auto& [folder, package] : packages_) {
    const std::string path = ImportPath(tree_, folder);
    const auto found = wanted.find(path);
    const bool whole = !vetted_ && std::ranges::count(ids, path) > 0;
    if (found == wanted.end() && !whole) continue;
    narrow_ = package.chosen = true;
    if (!whole) package.tests = found->second;
  }
}

// False if it is not plain what the pattern covers.
bool Orders::Choose(std::string_view pattern) {
  const std::string_view place = pattern.substr(0, pattern.find("::"));
  std::string_view name = place.size() < pattern.size() ? pattern.substr(place.size() + 2) : "";
  const bool is_path = place.starts_with('/');
  const bool is_bare = !is_path && name.empty() && IsNamedAsRunnable(place);
  if (is_bare) name = place;
  name = name.substr(0, name.find('/'));

  bool found = false;
  for (auto& [folder, package] : packages_) {
    const bool of_package = is_bare || (!is_path && Contains(ImportPath(tree_, folder), place));
    for (const std::string& path : package.test_files) {
      if (!of_package && !IsWithin(JoinPath(bench_.root, path), place)) continue;
      const std::string source = tree_.Read(path).value_or(File{}).content;
      for (const Function& function : Functions(source)) {
        if (name.empty() ? !IsNamedAsRunnable(function.name) : function.name != name) continue;
        found = package.chosen = true;
        package.tests.emplace(function.name);
      }
    }
  }
  return found;
}

// In the packages that the patch changes, whose tests are compiled anew in any case.
void Orders::Plant(const ChangeSet& changes) {
  size_t count = 0;
  const auto plant = [&](std::string_view folder, Package& package) {
    if (count == kMostPlanted || (narrow_ && !package.chosen) || !package.planted_in.empty() ||
        !IsWithin(folder, bench_.project) ||
        (folder != bench_.project && IsIgnored(folder, bench_.project))) {
      return;
    }
    for (const std::string& path : package.test_files) {
      const std::string source = tree_.Read(path).value_or(File{}).content;
      std::string name = PackageName(source);
      if (name.empty() || !BuildConstraint(source).empty() || IsIgnored(path, folder)) continue;
      if (name.ends_with("_test")) name.resize(name.size() - 5);
      package.planted_in = std::move(name);
      ++count;
      return;
    }
  };
  for (const FileChange& change : changes) {
    const auto found = packages_.find(Parent(change.path));
    if (found != packages_.end()) plant(found->first, found->second);
  }
  for (auto& [folder, package] : packages_) {
    if (count == 0) plant(folder, package);
  }
  if (count > 0) planted_ = "TestX" + RandomHex(6);
}

std::vector<std::string> Orders::Narrow(std::vector<std::string> argv) const {
  const auto all = std::ranges::find(argv, "./...");
  // It may be the value of a flag, as of -coverpkg.
  if (!narrow_ || all == argv.end() || all + 1 != argv.end() || argv.size() < 2 ||
      (all - 1)->ends_with("coverpkg")) {
    return argv;
  }
  const std::optional<std::string> module = NearestWith(tree_, bench_.project, "go.mod");
  std::vector<std::string> folders;
  for (const auto& [folder, package] : packages_) {
    const bool is_top = folder == bench_.project;
    if (package.chosen && IsWithin(folder, bench_.project) &&
        (is_top || !IsIgnored(folder, bench_.project)) &&
        NearestWith(tree_, folder, "go.mod") == module) {
      folders.push_back(is_top ? "." : "./" + RelativePath(folder, bench_.project));
    }
  }
  if (folders.empty()) return argv;
  argv.pop_back();
  argv.insert(argv.end(), folders.begin(), folders.end());
  return argv;
}

void Orders::GiveTo(ShimmedRun& run) const {
  if (narrow_) run.AddOrder("narrow", "");
  if (vetted_) run.AddOrder("no-vet", "");
  if (fail_fast_) run.AddOrder("fail-fast", "");
  for (const auto& [folder, package] : packages_) {
    const std::string orders = JoinPath("orders", folder);
    if (package.tolerates_failure) run.AddOrder(JoinPath(orders, ".tolerated"), "");
    std::set<std::string> tests = package.tests;
    if (!package.planted_in.empty()) {
      tests.insert(planted_);
      run.AddOrder(JoinPath(orders, ".planted"), planted_ + '\n');
      run.AddToTree(JoinPath(folder, planted_ + "_test.go"),
                    {.content = fmt::format(kPlanted, package.planted_in, planted_)});
    }
    if (!narrow_ || !package.chosen) continue;
    std::string filter = fmt::format("^({})$", Join(tests, "|"));
    if (package.tests.empty() || filter.size() > kLongestFilter) filter.clear();
    run.AddOrder(JoinPath(orders, ".run"), std::move(filter));
  }
}

}  // namespace patchvet::go

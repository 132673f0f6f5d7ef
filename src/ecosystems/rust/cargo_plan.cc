#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/rust/cargo_runner.h"
#include "ecosystems/rust/cargo_tree.h"
#include "syntax/language.h"

namespace patchvet::rust {
namespace {

constexpr size_t kMostNames = 1000;

// A program of its own, so that no file of the project changes. It links the library, and so
// whatever the library does to the process or to the macros.
constexpr std::string_view kCanary = R"(#![allow(warnings)]
#[macro_use]
extern crate {};

#[test]
fn {}() {{
    assert_eq!(1, 2);
}}
)";

// For exit_guard.rs: the lines that the patch adds to code and that name `exit`. A stack gives a
// path from the test's folder, so only the file's name is sure to be in it.
std::string NewExits(const ChangeSet& changes) {
  static const LazyRE2 kExits = {R"(^[^/]*\bexit\s*\()"};
  std::string places;
  for (const FileChange& change : changes) {
    if (!change.after || !change.path.ends_with(".rs")) continue;
    uint32_t number = 0;
    for (const std::string_view line : Lines(change.after->content)) {
      ++number;
      if (!RE2::PartialMatch(line, *kExits)) continue;
      if (change.before && Contains(change.before->content, Trim(line))) continue;
      places += fmt::format("/{}:{}:\n", BaseName(change.path), number);
    }
  }
  return places;
}

// The options that choose a target. Empty unless the file is plainly the root of one.
std::vector<std::string> OptionsFor(const std::string& root_file, const FileTree& tree) {
  const std::optional<std::string> package = PackageOf(tree, Parent(root_file));
  if (!package || !tree.Mode(root_file)) return {};
  const Document manifest = ManifestIn(tree, *package);
  if (root_file == LibraryOf(manifest, *package)) return {"--lib"};
  if (Parent(root_file) != JoinPath(*package, "tests") || manifest["test"].present ||
      manifest["package"]["autotests"].present) {
    return {};
  }
  const std::string_view name = BaseName(root_file);
  return {"--test", std::string(name.substr(0, name.size() - 3))};
}

// What has to run. In each set, an empty member stands for all.
struct Chosen {
  std::set<std::vector<std::string>> targets;  // The options that choose each.
  std::set<std::string> names;
  std::set<std::string> items;  // Whose doctests are wanted.

  void Add(std::string_view pattern, const ShimmedRun& run) {
    static const LazyRE2 kItemPath = {R"([\w:]+)"};
    const auto [place, name] = SplitOnce(pattern, "::");
    if (place.ends_with(kDoctests)) {
      // With all the examples of its item, so that they keep their numbers.
      const std::string_view item = SplitOnce(name, "[").first;
      items.emplace(item == "crate" ? "" : item);
    } else if (place.ends_with(".rs")) {
      const std::string file = place.starts_with('/')
                                   ? RelativePath(place, run.environment().root)
                                   : NormalPath(JoinPath(run.environment().project, place));
      const std::vector<std::string>& options = *targets.insert(OptionsFor(file, run.tree())).first;
      // A source file may have doctests too, but an id says where it is one.
      const bool is_source = options.empty() || options[0] == "--lib";
      if (is_source && run.request().selection.exact.empty()) items.emplace();
      names.emplace(name);
    } else {
      targets.emplace();
      items.emplace();
      names.emplace(RE2::FullMatch(pattern, *kItemPath) ? pattern : "");
    }
  }
};

// Names the chosen targets, so that no others are built, unless the command names its own.
void NarrowCommand(const Chosen& chosen, ShimmedRun& run) {
  std::vector<std::string>& argv = run.command().argv;
  const auto test = std::ranges::find(argv, "test");
  const auto names_no_target = [](const std::string& word) {
    return syntax::IsOneOf(word, "--workspace --all --all-features --release --locked --offline");
  };
  if (chosen.targets.contains({}) || test == argv.end() ||
      !std::all_of(test + 1, argv.end(), names_no_target)) {
    return;
  }
  if (chosen.targets.empty()) argv.emplace_back("--doc");
  if (!chosen.targets.empty() && !chosen.items.empty()) run.Tell("then-doctests");
  for (const std::vector<std::string>& options : chosen.targets) {
    argv.insert(argv.end(), options.begin(), options.end());
  }
}

void TellSelection(ShimmedRun& run) {
  const Selection& selection = run.request().selection;
  const bool is_exact = !selection.exact.empty();
  if (!is_exact && selection.only.empty()) return;
  Chosen chosen;
  for (const std::string& pattern : is_exact ? selection.exact : NarrowingPatterns(selection)) {
    chosen.Add(pattern, run);
  }
  NarrowCommand(chosen, run);
  if (chosen.items.empty()) run.Tell("no-doctests");
  if (is_exact && !chosen.items.contains("") && chosen.items.size() <= kMostNames) {
    run.Tell("doctests", Join(chosen.items, " "));
  }
  if (chosen.names.contains("") || chosen.names.size() > kMostNames) return;
  // No test is called "?". With no name at all, every test would run.
  run.Tell("names", fmt::format("{}{}\n", is_exact ? "--exact\n" : "",
                                chosen.names.empty() ? "?" : Join(chosen.names, "\n")));
}

// A guess. A wrong one ends a run early, and the judge then asks for the rest.
std::string CrateOf(std::string_view id, const ShimmedRun& run) {
  std::string_view file = SplitOnce(id, "::").first;
  if (file.ends_with(kDoctests)) return "doctests";
  if (BaseName(Parent(file)) == "src") {
    const std::string package =
        NormalPath(JoinPath(run.environment().project, Parent(Parent(file))));
    return CrateName(ManifestIn(run.tree(), package)["package"]["name"].text);
  }
  file.remove_suffix(Extension(file).size());
  return CrateName(BaseName(BaseName(file) == "main" ? Parent(file) : file));
}

// False unless `source` is of a package that has a library and can have tests.
bool AddCanaryBeside(const std::string& source, const std::string& name, ShimmedRun& run) {
  const FileTree& tree = run.tree();
  const std::optional<std::string> package = PackageOf(tree, Parent(source));
  if (!package || !source.ends_with(".rs")) return false;
  const Document manifest = ManifestIn(tree, *package);
  const FileMode tests = tree.Mode(JoinPath(*package, "tests")).value_or(FileMode::kFolder);
  if (!tree.Mode(LibraryOf(manifest, *package)) || tests != FileMode::kFolder) return false;
  const std::string path = JoinPath(*package, fmt::format("tests/{}.rs", name));
  const Document& library = manifest[manifest["lib"]["name"].present ? "lib" : "package"];
  run.Tell("planted", fmt::format("{}\n{}\n", name, path));
  run.AddToTree(path, {.content = fmt::format(kCanary, CrateName(library["name"].text), name)});
  return true;
}

// Beside the first library that the patch changes; or, on the base, the project's first.
std::string AddCanary(ShimmedRun& run) {
  std::string name = "check_" + RandomHex(6);
  for (const FileChange& change : run.request().changes) {
    if (AddCanaryBeside(change.path, name, run)) return name;
  }
  if (!run.request().changes.empty()) return "";
  for (const std::string& path : PathsBelow(run.tree().Paths(), run.environment().project)) {
    if (BaseName(path) == "lib.rs" && AddCanaryBeside(path, name, run)) return name;
  }
  return "";
}

}  // namespace

std::string PlanRun(ShimmedRun& run) {
  const RunRequest& request = run.request();
  TellSelection(run);
  if (std::string exits = NewExits(request.changes); !exits.empty())
    run.Tell("exits", std::move(exits));
  if (request.fail_fast_except) {
    std::set<std::string> crates;
    for (const std::string& id : *request.fail_fast_except) crates.insert(CrateOf(id, run));
    run.Tell("tolerated", Join(crates, "\n") + '\n');
  }
  return request.canary ? AddCanary(run) : "";
}

}  // namespace patchvet::rust

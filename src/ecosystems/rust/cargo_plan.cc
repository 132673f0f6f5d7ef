#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/shell.h"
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
  using Targets = std::set<std::vector<std::string>>;  // The options that choose each.

  // Of one package, or of all those of the command.
  struct Part {
    Targets targets;
    bool doctests = false;
  };

  std::map<std::string, Part> packages;
  bool everywhere = false;
  std::set<std::string> names;
  std::set<std::string> items;  // Whose doctests are wanted.

  void Add(std::string_view pattern, const ShimmedRun& run) {
    static const LazyRE2 kItemPath = {R"([\w:]+)"};
    auto [place, name] = SplitOnce(pattern, "::");
    const bool of_doctests = place.ends_with(kDoctests);
    if (of_doctests) place.remove_suffix(kDoctests.size());
    if (!place.ends_with(".rs")) {
      everywhere = true;
      items.emplace();
      names.emplace(RE2::FullMatch(pattern, *kItemPath) ? pattern : "");
      return;
    }
    const std::string file = place.starts_with('/')
                                 ? RelativePath(place, run.environment().root)
                                 : NormalPath(JoinPath(run.environment().project, place));
    Part& part = packages[PackageOf(run.tree(), Parent(file)).value_or("")];
    if (of_doctests) {
      // With all the examples of its item, so that they keep their numbers.
      const std::string_view item = SplitOnce(name, "[").first;
      items.emplace(item == "crate" ? "" : item);
      part.doctests = true;
      return;
    }
    const std::vector<std::string>& options =
        *part.targets.insert(OptionsFor(file, run.tree())).first;
    // A source file may have doctests too, but an id says where it is one.
    const bool is_source = options.empty() || options[0] == "--lib";
    if (is_source && run.request().selection.exact.empty()) {
      items.emplace();
      part.doctests = true;
    }
    names.emplace(name);
  }

  // What is chosen of the packages that `has`. Empty if that is all.
  std::optional<Part> Of(const std::function<bool(const std::string&)>& has) const {
    Part all;
    for (const auto& [package, part] : packages) {
      if (!has(package)) continue;
      all.targets.insert(part.targets.begin(), part.targets.end());
      all.doctests |= part.doctests;
    }
    return everywhere || all.targets.contains({}) ? std::nullopt : std::optional(all);
  }
};

// Names the chosen targets, so that no others are built, unless the command names its own.
void NarrowCommand(const Chosen& chosen, const CargoBuilds& builds, ShimmedRun& run) {
  std::vector<std::string>& argv = run.command().argv;
  const auto test = std::ranges::find(argv, "test");
  const auto names_no_target = [](const std::string& word) {
    return syntax::IsOneOf(word, "--workspace --all --all-features --release --locked --offline");
  };
  const std::optional<Chosen::Part> part =
      chosen.Of([&](const std::string& package) { return !builds.left_out.contains(package); });
  if (!part || test == argv.end() || !std::all_of(test + 1, argv.end(), names_no_target)) return;
  if (part->targets.empty() && !part->doctests && !builds.more.empty())
    return run.Tell("only-more");
  if (part->targets.empty()) argv.emplace_back("--doc");
  if (!part->targets.empty() && part->doctests) run.Tell("then-doctests");
  for (const std::vector<std::string>& options : part->targets) {
    argv.insert(argv.end(), options.begin(), options.end());
  }
}

// A line of shell for each call of cargo that `build` takes.
std::string CallsOf(const CargoBuild& build, const Chosen& chosen, const ShimmedRun& run) {
  const std::vector<std::string> options = build.Options(run.tree());
  std::string start =
      fmt::format("also {} {}", QuoteForShell(JoinPath(run.environment().root, build.package)),
                  build.unstable ? "unstable" : "stable");
  for (const std::string& option : options) start += ' ' + QuoteForShell(option);
  // Few projects write their examples to work without the default features.
  const bool has_doctests = build.default_features;
  const std::optional<Chosen::Part> part =
      chosen.Of([&](const std::string& package) { return package == build.package; });
  if (!part) return start + (has_doctests ? "\n" : " --tests\n");
  std::string targets;
  for (const std::vector<std::string>& target : part->targets) {
    for (const std::string& option : target) targets += ' ' + QuoteForShell(option);
  }
  return (targets.empty() ? "" : start + targets + '\n') +
         (has_doctests && part->doctests ? start + " --doc\n" : "");
}

void TellSelection(const CargoBuilds& builds, ShimmedRun& run) {
  const Selection& selection = run.request().selection;
  const bool is_exact = !selection.exact.empty();
  const bool is_whole = !is_exact && selection.only.empty();
  Chosen chosen{.everywhere = is_whole};
  for (const std::string& pattern : is_exact ? selection.exact : NarrowingPatterns(selection)) {
    chosen.Add(pattern, run);
  }
  std::string calls;
  for (const CargoBuild& build : builds.more) {
    // The patch may add the package.
    if (run.tree().Mode(JoinPath(build.package, kManifest))) calls += CallsOf(build, chosen, run);
  }
  if (!calls.empty()) run.Tell("more", std::move(calls));
  if (is_whole) return;

  NarrowCommand(chosen, builds, run);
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

std::string PlanRun(ShimmedRun& run, const CargoBuilds& builds) {
  const RunRequest& request = run.request();
  TellSelection(builds, run);
  if (!request.changes.empty() && request.selection.exact.empty()) run.Tell("note-compiled");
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

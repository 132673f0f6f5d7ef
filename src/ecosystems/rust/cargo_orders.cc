#include "ecosystems/rust/cargo_orders.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/rust/cargo_cache.h"
#include "ecosystems/rust/cargo_tree.h"

namespace patchvet::cargo {
namespace {

constexpr size_t kMostNames = 1000;

// A program of its own, so that no file of the project changes. It links the library, and so
// whatever the library does to the process or to the macros.
constexpr std::string_view kPlanted = R"(#![allow(warnings)]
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
      if (!RE2::PartialMatch(re2::StringPiece(line.data(), line.size()), *kExits)) continue;
      if (change.before && Contains(change.before->content, Trim(line))) continue;
      places += fmt::format("/{}:{}:\n", BaseName(change.path), number);
    }
  }
  return places;
}

}  // namespace

Orders::Orders(const Workbench& bench, const RunRequest& request, const FileTree& tree)
    : bench_(bench), request_(request), tree_(tree) {
  const Selection& selection = request.selection;
  all_targets_ = all_names_ = doctests_ = selection.exact.empty() && selection.only.empty();
  for (const std::string& id : selection.exact) Choose(id);
  if (selection.exact.empty()) {
    for (const std::string& pattern : selection.only) Choose(pattern);
    for (const std::string& pattern : selection.required) Choose(pattern);
  }
  if (request.plant) Plant();
}

void Orders::Choose(std::string_view pattern) {
  static const LazyRE2 kItemPath = {R"([\w:]+)"};
  const std::string_view place = pattern.substr(0, pattern.find("::"));
  const std::string_view name = pattern.substr(std::min(place.size() + 2, pattern.size()));
  if (place.ends_with(kDoctests)) {
    doctests_ = true;
    // With all the examples of its item, so that they keep their numbers.
    const std::string_view item = name.substr(0, name.find('['));
    items_.emplace(item == "crate" ? "" : item);
  } else if (place.ends_with(".rs")) {
    const std::string file = place.starts_with('/') ? RelativePath(place, bench_.root)
                                                    : NormalPath(JoinPath(bench_.project, place));
    std::vector<std::string> options = OptionsFor(file);
    // A source file may have doctests too, but an id says where it is one.
    doctests_ |= request_.selection.exact.empty() && (options.empty() || options[0] == "--lib");
    all_targets_ |= options.empty();
    targets_.insert(std::move(options));
    all_names_ |= name.empty();
    names_.emplace(name);
  } else {
    all_targets_ = doctests_ = true;
    items_.emplace();
    all_names_ |= !RE2::FullMatch(std::string(pattern), *kItemPath);
    names_.emplace(pattern);
  }
}

// Empty unless the file is plainly the root of one target.
std::vector<std::string> Orders::OptionsFor(const std::string& root_file) const {
  const std::optional<std::string> package = PackageOf(tree_, Parent(root_file));
  if (!package || !tree_.Mode(root_file)) return {};
  const Document manifest = ManifestIn(tree_, *package);
  if (root_file == LibraryOf(manifest, *package)) return {"--lib"};
  if (Parent(root_file) != JoinPath(*package, "tests") || manifest["test"].present ||
      manifest["package"]["autotests"].present) {
    return {};
  }
  const std::string_view name = BaseName(root_file);
  return {"--test", std::string(name.substr(0, name.size() - 3))};
}

// A guess. A wrong one ends a run early, and the judge then asks for the rest.
std::string Orders::CrateOf(std::string_view id) const {
  std::string_view file = id.substr(0, id.find("::"));
  if (file.ends_with(kDoctests)) return "doctests";
  if (BaseName(Parent(file)) == "src") {
    const std::string package = NormalPath(JoinPath(bench_.project, Parent(Parent(file))));
    return CrateName(ManifestIn(tree_, package)["package"]["name"].text);
  }
  file.remove_suffix(Extension(file).size());
  return CrateName(BaseName(BaseName(file) == "main" ? Parent(file) : file));
}

// Beside the first library that the patch changes; or, on the base, the project's first.
void Orders::Plant() {
  const auto plant_beside = [&](const std::string& path) {
    const std::optional<std::string> package =
        path.ends_with(".rs") ? PackageOf(tree_, Parent(path)) : std::nullopt;
    if (!package) return false;
    const Document manifest = ManifestIn(tree_, *package);
    const std::optional<FileMode> tests = tree_.Mode(JoinPath(*package, "tests"));
    if (!tree_.Mode(LibraryOf(manifest, *package)) || (tests && tests != FileMode::kFolder)) {
      return false;
    }
    planted_ = "check_" + RandomHex(6);
    planted_path_ = JoinPath(*package, fmt::format("tests/{}.rs", planted_));
    planted_library_ =
        CrateName(manifest[manifest["lib"]["name"].present ? "lib" : "package"]["name"].text);
    return true;
  };
  for (const FileChange& change : request_.changes) {
    if (plant_beside(change.path)) return;
  }
  if (!request_.changes.empty()) return;
  for (const std::string& path : PathsBelow(tree_.Paths(), bench_.project)) {
    if (BaseName(path) == "lib.rs" && plant_beside(path)) return;
  }
}

std::vector<std::string> Orders::Narrow(std::vector<std::string> argv) {
  const auto test = std::ranges::find(argv, "test");
  const auto names_no_target = [](const std::string& word) {
    return word == "--workspace" || word == "--all" || word == "--all-features" ||
           word == "--release" || word == "--locked" || word == "--offline";
  };
  if (all_targets_ || test == argv.end() || !std::all_of(test + 1, argv.end(), names_no_target)) {
    return argv;
  }
  then_doctests_ = doctests_ && !targets_.empty();
  if (doctests_ && targets_.empty()) argv.emplace_back("--doc");
  for (const std::vector<std::string>& options : targets_) {
    argv.insert(argv.end(), options.begin(), options.end());
  }
  return argv;
}

void Orders::GiveTo(ShimmedRun& run) const {
  for (FileChange& file : FilesToRewrite(tree_, request_.changes)) {
    if (file.after) run.AddToTree(file.path, *std::move(file.after));
  }
  if (!doctests_) run.AddOrder("no-doctests", "");
  if (then_doctests_) run.AddOrder("then-doctests", "");
  if (!request_.selection.exact.empty() && !items_.contains("") && items_.size() <= kMostNames) {
    run.AddOrder("doctests", Join(items_, " "));
  }
  if (std::string exits = NewExits(request_.changes); !exits.empty()) {
    run.AddOrder("exits", std::move(exits));
  }
  if (!all_names_ && names_.size() <= kMostNames) {
    // No test is called "?". With no name at all, every test would run.
    run.AddOrder("names", fmt::format("{}{}\n", request_.selection.exact.empty() ? "" : "--exact\n",
                                      names_.empty() ? "?" : Join(names_, "\n")));
  }
  if (request_.fail_fast_except) {
    std::set<std::string> crates;
    for (const std::string& id : *request_.fail_fast_except) crates.insert(CrateOf(id));
    run.AddOrder("tolerated", Join(crates, "\n") + '\n');
  }
  if (planted_.empty()) return;
  run.AddOrder("planted", fmt::format("{}\n{}\n", planted_, planted_path_));
  run.AddToTree(planted_path_, {.content = fmt::format(kPlanted, planted_library_, planted_)});
}

}  // namespace patchvet::cargo

#include "ecosystems/rust/cargo_builds.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/rust/cargo_tree.h"
#include "ecosystems/rust/package_source.h"
#include "syntax/language.h"

namespace patchvet::rust {
namespace {

using Features = std::set<std::string>;

// Past this many builds of a package, features share one. They may exclude each other unannounced.
constexpr size_t kMostApart = 3;
constexpr size_t kMostOfAPackage = 6;

// By name, with what each switches on. An optional dependency is one unless `dep:` names it.
std::map<std::string, Features> FeaturesOf(const Document& manifest) {
  std::map<std::string, Features> features;
  Features named;
  for (const Document& feature : manifest["features"].items) {
    Features& implied = features[feature.key];
    for (const Document& item : feature.items) {
      implied.emplace(SplitOnce(item.text, "/").first);
      named.insert(item.text);
    }
  }
  for (const Document* table : DependencyTables(manifest)) {
    for (const Document& one : table->items) {
      if (one["optional"].text == "true" && !named.contains("dep:" + one.key)) {
        features.try_emplace(one.key);
      }
    }
  }
  return features;
}

// Only a build script could set it.
bool MayBeOfBuildScript(const std::string& name) {
  return !name.starts_with("target_") && !Contains(name, "=") &&
         !syntax::IsOneOf(name, "windows doc docsrs doctest miri kani loom fuzzing false");
}

// Finds the features with which the conditions in one package's code hold.
class FeatureSolver {
 public:
  FeatureSolver(const FileTree& tree, const std::string& package, const PackageSource& source)
      : package_(package), features_(FeaturesOf(ManifestIn(tree, package))), source_(source) {}

  // `hopeful` takes it that a build script sets the names that are unknown.
  bool Holds(const Condition& need, const Features& chosen, bool hopeful = false) const {
    const Features all = WithImplied(chosen);
    return HoldsWith(need, all, true, hopeful) || HoldsWith(need, all, false, hopeful);
  }

  // The least that has to be added to `start`, if there is one, or else the least build of all.
  std::optional<CargoBuild> Solve(const Condition& need, const CargoBuild* start = nullptr) const {
    const auto is_feature = [&](const std::string& name) {
      return name.starts_with(kFeature) && features_.contains(name.substr(kFeature.size()));
    };
    std::vector<Condition::Names> ways = need.Ways(is_feature);
    std::ranges::move(Condition::All({need, Condition::Not(source_.refused())}).Ways(is_feature),
                      std::back_inserter(ways));
    for (const auto& [unstable, defaults] :
         {std::pair{false, true}, {false, false}, {true, true}, {true, false}}) {
      if (start != nullptr && (start->unstable != unstable || start->default_features != defaults))
        continue;
      for (const Condition::Names& way : ways) {
        CargoBuild build = start != nullptr ? *start : CargoBuild{package_, {}, defaults, unstable};
        for (const std::string& name : way) build.features.insert(name.substr(kFeature.size()));
        if (!Works(build, need)) continue;
        if (!defaults && start == nullptr) KeepOtherDefaults(need, build);
        return build;
      }
    }
    return std::nullopt;
  }

  static Features Chosen(const CargoBuild& build) {
    Features chosen = build.features;
    if (build.default_features) chosen.insert("default");
    return chosen;
  }

  Features All() const {
    Features all;
    for (const auto& [name, implied] : features_) all.insert(name);
    return all;
  }

  void set_hopeful(bool hopeful) { hopeful_ = hopeful; }

 private:
  Features WithImplied(Features chosen) const {
    for (std::vector<std::string> pending(chosen.begin(), chosen.end()); !pending.empty();) {
      const auto found = features_.find(pending.back());
      pending.pop_back();
      if (found == features_.end()) continue;
      for (const std::string& name : found->second) {
        if (features_.contains(name) && chosen.insert(name).second) pending.push_back(name);
      }
    }
    return chosen;
  }

  static bool HoldsWith(const Condition& condition, const Features& all, bool test, bool hopeful) {
    return condition.Holds([&](const std::string& name) {
      if (name.starts_with(kFeature)) return all.contains(name.substr(kFeature.size()));
      return name == "test" ? test : IsSetOnHost(name) || (hopeful && MayBeOfBuildScript(name));
    });
  }

  bool Works(const CargoBuild& build, const Condition& need) const {
    const Features chosen = Chosen(build);
    return Holds(need, chosen, hopeful_) && !Holds(source_.refused(), chosen) &&
           (build.unstable || !Holds(source_.unstable(), chosen));
  }

  // The tests are likelier to compile with them.
  void KeepOtherDefaults(const Condition& need, CargoBuild& build) const {
    const auto defaults = features_.find("default");
    if (defaults == features_.end()) return;
    for (const std::string& name : defaults->second) {
      if (!features_.contains(name) || !build.features.insert(name).second) continue;
      if (!Works(build, need)) build.features.erase(name);
    }
  }

  std::string package_;
  std::map<std::string, Features> features_;
  const PackageSource& source_;
  bool hopeful_ = false;
};

// The builds of one package.
class FeaturePlan {
 public:
  // `usual` are the features of a build that is made in any case.
  FeaturePlan(FeatureSolver solver, Features usual)
      : solver_(std::move(solver)), usual_(std::move(usual)) {}

  void AddForCode(const std::vector<Condition>& needs) {
    // Those that need the most go first, and may serve the others.
    std::multimap<size_t, const Condition*, std::greater<>> by_size;
    for (const Condition& need : needs) {
      if (IsMet(need)) continue;
      const std::optional<CargoBuild> build = solver_.Solve(need);
      by_size.emplace(build ? build->features.size() : 0, &need);
    }
    for (const auto& [size, need] : by_size) {
      if (IsMet(*need) || Add(*need, builds_.size() < kMostApart ? builds_.size() : 0)) continue;
      if (IsMet(*need, /*hopeful=*/true)) continue;
      solver_.set_hopeful(true);
      Add(*need, builds_.size());
      solver_.set_hopeful(false);
    }
  }

  // These share builds, but leave those of the changed code as they are.
  void AddForTests(const std::vector<Condition>& needs) {
    const size_t first = builds_.size();
    for (const Condition& need : needs) {
      if (IsMet(need)) continue;
      const std::optional<CargoBuild> build = solver_.Solve(need);
      if (build && build->default_features && !build->unstable) Add(need, first);
    }
  }

  std::vector<CargoBuild> Finish() && { return std::move(builds_); }

 private:
  bool IsMet(const Condition& need, bool hopeful = false) const {
    return solver_.Holds(need, usual_, hopeful) ||
           std::ranges::any_of(builds_, [&](const CargoBuild& build) {
             return solver_.Holds(need, FeatureSolver::Chosen(build), hopeful);
           });
  }

  // It may join the builds from `first` on.
  bool Add(const Condition& need, size_t first) {
    for (size_t i = first; i < builds_.size(); ++i) {
      Condition both = Condition::All({need, needs_[i]});
      if (std::optional<CargoBuild> wider = solver_.Solve(both, &builds_[i])) {
        builds_[i] = *std::move(wider);
        needs_[i] = std::move(both);
        return true;
      }
    }
    std::optional<CargoBuild> build = solver_.Solve(need);
    if (!build || builds_.size() == kMostOfAPackage) return false;
    builds_.push_back(*std::move(build));
    needs_.push_back(need);
    return true;
  }

  FeatureSolver solver_;
  Features usual_;
  std::vector<CargoBuild> builds_;
  std::vector<Condition> needs_;  // By build.
};

// What a test command says of packages and features.
struct CommandScope {
  explicit CommandScope(const ShellCommand& command) {
    std::string_view option;
    for (const std::string& word : command.words) {
      const auto [name, joined] = SplitOnce(word, "=");
      const std::string_view value = joined.empty() ? std::string_view(word) : joined;
      if (!joined.empty()) option = name;
      if (option == "-p" || option == "--package") packages.emplace(value);
      if (option == "--exclude") excluded.emplace(value);
      if (option == "-F" || option == "--features") {
        for (const std::string_view part : Split(value, ' ')) {
          for (const std::string_view feature : Split(part, ',')) features.emplace(feature);
        }
      }
      // A loop may have a bracket right after it.
      whole_workspace |= word.starts_with("--workspace") || word == "--all";
      all_features |= word == "--all-features";
      if (word == "--no-default-features") features.erase("default");
      option = word;
    }
  }

  bool whole_workspace = false;
  bool all_features = false;
  std::set<std::string> packages;
  std::set<std::string> excluded;
  Features features = {"default"};
};

class BuildPlanner {
 public:
  BuildPlanner(const RunnerChoice& choice, const CommandScope& scope, const std::string& root)
      : choice_(choice), scope_(scope), workspace_(CargoWorkspace::In(choice.patched, root)) {}

  void AddTo(CargoBuilds& builds) const {
    const std::set<std::string> reached = ReachedMembers();
    for (const auto& [folder, member] : workspace_.members) {
      if (!IsWithin(folder, choice_.project) && folder != PackageOf(choice_.base, choice_.project))
        continue;
      const bool is_run = IsRun(folder);
      if (!is_run) builds.left_out.insert(folder);
      if (!reached.contains(folder)) continue;
      if (!is_run) builds.more.push_back({.package = folder});
      std::ranges::move(FeatureBuilds(folder), std::back_inserter(builds.more));
    }
  }

 private:
  bool IsRun(const std::string& folder) const {
    const CargoWorkspace::Member& member = workspace_.members.at(folder);
    const std::string& name = member.manifest["package"]["name"].text;
    if (scope_.whole_workspace) return !scope_.excluded.contains(name);
    if (!scope_.packages.empty()) return scope_.packages.contains(name);
    const std::string here = PackageOf(choice_.patched, choice_.project).value_or(workspace_.root);
    return here == workspace_.root ? member.is_default : folder == here;
  }

  // Those that are changed, and those that depend on one.
  std::set<std::string> ReachedMembers() const {
    std::set<std::string> reached;
    for (const std::string& path : choice_.changed) {
      const std::optional<std::string> package = PackageOf(choice_.patched, Parent(path));
      if (package) reached.insert(*package);
      // Its manifest, lock file and settings hold for all.
      if (package != workspace_.root ||
          !syntax::IsOneOf(BaseName(path), "Cargo.toml Cargo.lock config.toml")) {
        continue;
      }
      for (const auto& [folder, member] : workspace_.members) reached.insert(folder);
    }
    const auto is_reached = [&](const CargoWorkspace::Dependency& one) {
      return reached.contains(one.folder);
    };
    for (size_t known = 0; known != reached.size();) {
      known = reached.size();
      for (const auto& [folder, member] : workspace_.members) {
        if (std::ranges::any_of(member.dependencies, is_reached)) reached.insert(folder);
      }
    }
    return reached;
  }

  // Cargo builds a package once, with the features that all the tested members ask of it.
  Features UsualFeatures(const std::string& package, const FeatureSolver& solver) const {
    if (!IsRun(package)) return {"default"};
    Features usual = scope_.all_features ? solver.All() : scope_.features;
    for (const auto& [folder, member] : workspace_.members) {
      for (const CargoWorkspace::Dependency& one : member.dependencies) {
        if (one.folder == package && one.is_certain && IsRun(folder)) {
          usual.insert(one.features.begin(), one.features.end());
        }
      }
    }
    return usual;
  }

  std::vector<CargoBuild> FeatureBuilds(const std::string& package) const {
    const FileTree& tree = choice_.patched;
    std::vector<std::string> changed = choice_.changed;
    std::erase_if(changed, [&](const std::string& path) {
      return !path.ends_with(".rs") || PackageOf(tree, Parent(path)) != package;
    });
    if (changed.empty() || FeaturesOf(workspace_.members.at(package).manifest).empty()) return {};

    const PackageSource source(tree, package);
    std::optional<PackageSource> of_base;
    std::vector<Condition> code;
    std::vector<Condition> tests;
    for (const std::string& path : changed) {
      if (!tree.Mode(path) && !of_base) of_base.emplace(choice_.base, package);
      const Condition* found = (tree.Mode(path) ? source : *of_base).ConditionOf(path);
      const Condition of_file = found != nullptr ? *found : Condition();
      code.push_back(of_file);
      for (ChangedPart& part :
           source.ChangedParts(ContentOf(choice_.base, path), ContentOf(tree, path))) {
        code.push_back(Condition::All({of_file, std::move(part.condition)}));
      }
      std::ranges::move(source.TestsIn(path), std::back_inserter(tests));
    }
    const FeatureSolver solver(tree, package, source);
    const Features usual = UsualFeatures(package, solver);
    AddTestsOfFeatures(source, solver, usual, code, tests);
    FeaturePlan plan(solver, usual);
    plan.AddForCode(code);
    plan.AddForTests(tests);
    return std::move(plan).Finish();
  }

  // The tests of an optional feature may be anywhere, and need further features.
  static void AddTestsOfFeatures(const PackageSource& source, const FeatureSolver& solver,
                                 const Features& usual, const std::vector<Condition>& code,
                                 std::vector<Condition>& tests) {
    Features needed;
    for (const Condition& need : code) {
      const std::optional<CargoBuild> build =
          solver.Holds(need, usual) ? std::nullopt : solver.Solve(need);
      if (build && build->default_features) needed.merge(Features(build->features));
    }
    if (needed.empty()) return;
    const auto is_needed = [&](const std::string& name) {
      return name.starts_with(kFeature) && needed.contains(name.substr(kFeature.size()));
    };
    for (const std::string& path : source.Files()) {
      for (Condition& test : source.TestsIn(path)) {
        if (HasComponent(path, "tests") && test.Mentions(is_needed)) {
          tests.push_back(std::move(test));
        }
      }
    }
  }

  const RunnerChoice& choice_;
  const CommandScope& scope_;
  CargoWorkspace workspace_;
};

}  // namespace

std::vector<std::string> CargoBuild::Options(const FileTree& tree) const {
  const Document manifest = ManifestIn(tree, package);
  const std::map<std::string, Features> known = FeaturesOf(manifest);
  Features chosen = features;
  std::erase_if(chosen, [&](const std::string& name) { return !known.contains(name); });
  std::vector<std::string> options;
  if (manifest["workspace"]["default-members"].present) {
    options.push_back("--package=" + manifest["package"]["name"].text);
  }
  if (!default_features) options.emplace_back("--no-default-features");
  if (!chosen.empty()) options.push_back("--features=" + Join(chosen, ","));
  return options;
}

CargoBuilds BuildsFor(const RunnerChoice& choice, const ShellCommand& command) {
  CargoBuilds builds;
  if (!choice.command.empty() || choice.changed.empty()) return builds;
  const CommandScope scope(command);
  const std::set<std::string> roots = PackageOf(choice.patched, choice.project)
                                          ? std::set{WorkspaceOf(choice.patched, choice.project)}
                                          : CratesBelow(choice.patched, choice.project);
  for (const std::string& root : roots) BuildPlanner(choice, scope, root).AddTo(builds);
  return builds;
}

void NoteUncompiled(const std::vector<Compilation>& compilations, Collector& run) {
  const bool is_narrowed = !run.request().selection.only.empty();
  std::map<std::string, PackageSource> sources;
  for (const FileChange& change : run.request().changes) {
    const std::string& path = change.path;
    const std::optional<std::string> package = PackageOf(run.tree(), Parent(path));
    if (!package || !path.ends_with(".rs") || !change.after ||
        change.after->mode == FileMode::kSymlink || !IsWithin(path, run.environment().project) ||
        HasComponent(*package, "vendor")) {
      continue;
    }
    const PackageSource& source = sources.try_emplace(*package, run.tree(), *package).first->second;
    const Condition* of_file = source.ConditionOf(path);
    std::optional<std::pair<uint32_t, bool>> worst;  // Its line, and whether it could be built.
    for (const ChangedPart& part :
         source.ChangedParts(ContentOf(change.before), change.after->content)) {
      const auto took_it_in = [&](const Compilation& one) {
        // A selection may build no unit tests.
        const auto is_set = [&](const std::string& name) {
          return one.names.contains(name) || IsSetOnHost(name) || name == "doctest";
        };
        const auto is_set_in_tests = [&](const std::string& name) {
          return name == "test" || is_set(name);
        };
        return one.files.contains(path) && (part.condition.Holds(is_set) ||
                                            (is_narrowed && part.condition.Holds(is_set_in_tests)));
      };
      if (!part.is_code || std::ranges::any_of(compilations, took_it_in)) continue;
      const bool can_be_built = of_file != nullptr && IsWithin(path, JoinPath(*package, "src")) &&
                                FeatureSolver(run.tree(), *package, source)
                                    .Solve(Condition::All({*of_file, part.condition}));
      if (!worst || can_be_built) worst = {part.line, can_be_built};
      if (can_be_built) break;
    }
    if (worst) NoteUnbuilt(path, worst->first, worst->second, run.suite());
  }
}

}  // namespace patchvet::rust

#include "ecosystems/go/go_builds.h"

#include <algorithm>
#include <optional>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/go/go_tree.h"

namespace patchvet::go {
namespace {

constexpr size_t kMostTaggedBuilds = 6;

bool IsBuiltWith(const GoBuild& build, const Condition& constraint) {
  BuildContext context;
  context.tags = build.tags;
  context.cgo = build.cgo;
  return context.Takes(constraint);
}

// With the fewest tags.
std::optional<GoBuild> BuildThatTakes(const Condition& constraint) {
  for (const bool cgo : {true, false}) {
    for (Condition::Names& tags : constraint.Ways(IsOptionalTag)) {
      GoBuild build{.tags = std::move(tags), .cgo = cgo};
      if (IsBuiltWith(build, constraint)) return build;
    }
  }
  return std::nullopt;
}

// The modules that are changed, and those that replace a module with one of those.
std::set<std::string> ReachedModules(const RunnerChoice& choice,
                                     const std::set<std::string>& others) {
  std::set<std::string> reached;
  for (const std::string& path : choice.changed) {
    const std::optional<std::string> module = FolderHolding(choice.patched, Parent(path), "go.mod");
    if (module && !path.ends_with(".md")) reached.insert(*module);
  }
  for (size_t known = 0; known != reached.size();) {
    known = reached.size();
    for (const std::string& module : others) {
      const std::string manifest = ContentOf(choice.patched, JoinPath(module, "go.mod"));
      for (const Directive& replace : ReadDirectives(manifest, "replace")) {
        const std::string& target = replace.words.back();
        if (target.starts_with('.') && reached.contains(NormalPath(JoinPath(module, target)))) {
          reached.insert(module);
        }
      }
    }
  }
  return reached;
}

// For the modules that the command leaves out: they have no tests, or go.work does not use them.
std::vector<GoBuild> BuildsOfModules(const RunnerChoice& choice) {
  const FileTree& tree = choice.patched;
  const std::set<std::string> used = ModulesOfWorkspace(tree, choice.project);
  const std::set<std::string> tested = ModulesWithTests(tree, choice.project);
  std::set<std::string> folders;
  for (const std::string& module : tested) folders.insert(JoinPath(choice.project, module));
  std::vector<GoBuild> builds;
  for (const std::string& module : ReachedModules(choice, folders)) {
    const std::string below = RelativePath(module, choice.project);
    if (!IsWithin(module, choice.project) || IsIgnored(module, choice.project) ||
        (used.empty() ? tested.empty() || tested.contains(below) : used.contains(below))) {
      continue;
    }
    builds.push_back({.module = module, .outside_workspace = IsOutsideWorkspace(tree, module)});
  }
  return builds;
}

void AddBuildOfFile(const std::string& path, const FileTree& tree, std::vector<GoBuild>& builds) {
  const Condition constraint = ConstraintOf(path, ContentOf(tree, path));
  const std::optional<std::string> module = FolderHolding(tree, Parent(path), "go.mod");
  if (!module || BuildContext().Takes(constraint)) return;
  const auto serves = std::ranges::find_if(builds, [&](const GoBuild& build) {
    return build.module == *module && IsBuiltWith(build, constraint);
  });
  // Other packages' tests under such a tag often need servers, and this one cannot reach them.
  if (serves != builds.end()) {
    if (!IsTestFile(path)) serves->packages.clear();
    if (!serves->packages.empty()) serves->packages.emplace(Parent(path));
    return;
  }
  std::optional<GoBuild> build = BuildThatTakes(constraint);
  if (!build || builds.size() == kMostTaggedBuilds) return;
  build->module = *module;
  build->outside_workspace = IsOutsideWorkspace(tree, *module);
  if (IsTestFile(path)) build->packages.emplace(Parent(path));
  builds.push_back(*std::move(build));
}

std::string CodeOf(std::string_view text) {
  std::string code;
  const SourceFile file(text);
  if (!file.root()) return std::string(text);
  for (const syntax::Node node : file.root().Subtree()) {
    if (node.is_leaf() && !node.is_comment()) code.append(node.text()).append(" ");
  }
  return code;
}

}  // namespace

std::vector<std::string> GoBuild::Arguments(const FileTree& tree) const {
  std::vector<std::string> words;
  std::set<std::string> own = tags;
  if (own.erase("race") > 0) words.emplace_back("-race");
  if (!own.empty()) words.push_back("-tags=" + Join(own, ","));
  if (packages.empty()) {
    words.emplace_back("./...");
    return words;
  }
  const size_t flags = words.size();
  for (const std::string& folder : packages) {
    // The patch may add the package.
    const auto is_its = [&](const std::string& path) {
      return IsTestFile(path) && Parent(path) == folder;
    };
    if (std::ranges::any_of(PathsBelow(tree.Paths(), folder), is_its)) {
      words.push_back(JoinPath(".", RelativePath(folder, module)));
    }
  }
  return words.size() == flags ? std::vector<std::string>() : words;
}

std::vector<std::string> GoBuild::Variables() const {
  std::vector<std::string> variables;
  if (!cgo) variables.emplace_back("CGO_ENABLED=0");
  if (outside_workspace) variables.emplace_back("GOWORK=off");
  return variables;
}

std::vector<GoBuild> BuildsFor(const RunnerChoice& choice) {
  if (!choice.command.empty() || choice.changed.empty()) return {};
  std::vector<GoBuild> builds;
  for (const std::string& path : choice.changed) {
    if (path.ends_with(".go") && IsWithin(path, choice.project) &&
        !IsIgnored(path, choice.project)) {
      AddBuildOfFile(path, choice.patched.Mode(path) ? choice.patched : choice.base, builds);
    }
  }
  std::ranges::move(BuildsOfModules(choice), std::back_inserter(builds));
  return builds;
}

void NoteUncompiled(const std::vector<BuildRecord>& records, const std::vector<GoBuild>& asked,
                    Collector& run) {
  const std::string& project = run.environment().project;
  for (const FileChange& change : run.request().changes) {
    const std::string& path = change.path;
    const std::string below = RelativePath(path, project);
    if (!change.after || !path.ends_with(".go") || IsTestFile(path) || !IsWithin(path, project) ||
        HasComponent(below, "vendor") || HasComponent(below, "testdata")) {
      continue;
    }
    const std::string package = ImportPath(run.tree(), Parent(path));
    const std::optional<std::string> module = FolderHolding(run.tree(), Parent(path), "go.mod");
    const Condition constraint = ConstraintOf(path, change.after->content);
    const bool is_ignored = IsIgnored(path, project);
    const bool is_apart = std::ranges::any_of(asked, [&](const GoBuild& build) {
      return build.module == module && build.tags.empty() && build.cgo;
    });
    const auto took_it_in = [&](const BuildRecord& record) {
      // A package that the command does not name may still be imported.
      const bool may_import = !is_ignored && !is_apart && !record.built.empty();
      return record.context.Takes(constraint) && !record.failed.contains(package) &&
             (may_import || record.built.contains(package));
    };
    if (std::ranges::any_of(records, took_it_in) ||
        CodeOf(ContentOf(change.before)) == CodeOf(change.after->content)) {
      continue;
    }
    const auto fits = [&](const BuildRecord& record) { return record.context.Takes(constraint); };
    const std::optional<GoBuild> build = BuildThatTakes(constraint);
    const bool is_optional = build && (!build->tags.empty() || !build->cgo);
    NoteUnbuilt(path, 0,
                !is_ignored && !is_apart && (is_optional || std::ranges::any_of(records, fits)),
                run.suite());
  }
}

}  // namespace patchvet::go

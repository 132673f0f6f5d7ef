#include "ecosystems/rust/package_source.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/rust/cargo_tree.h"
#include "edit/edit.h"
#include "syntax/language.h"

namespace patchvet::rust {
namespace {

constexpr int kDeepestModule = 30;
constexpr size_t kMostWaysIn = 16;

// The root files of the targets that `cargo test` builds, with the features that each requires.
std::map<std::string, Condition> TargetRoots(const FileTree& tree, const std::string& package) {
  const Document manifest = ManifestIn(tree, package);
  const std::string& script = manifest["package"]["build"].text;
  std::map<std::string, Condition> roots = {
      {LibraryOf(manifest, package), {}},
      {JoinPath(package, "src/main.rs"), {}},
      {NormalPath(JoinPath(package, script.ends_with(".rs") ? script : "build.rs")), {}}};
  for (const auto& [kind, name] :
       {std::pair{"bin", "src/bin"}, {"test", "tests"}, {"example", "examples"}}) {
    const std::string folder = JoinPath(package, name);
    for (const std::string& path : PathsBelow(tree.Paths(), folder)) {
      const std::string_view target = BaseName(path) == "main.rs" ? Parent(path) : path;
      if (path.ends_with(".rs") && (Parent(path) == folder || Parent(target) == folder)) {
        roots.try_emplace(path);
      }
    }
    for (const Document& target : manifest[kind].items) {
      std::vector<Condition> required;
      for (const Document& feature : target["required-features"].items) {
        required.push_back(Condition::Named(fmt::format("{}{}", kFeature, feature.text)));
      }
      const std::string stem = JoinPath(folder, target["name"].text);
      const std::string path = target["path"].present    ? JoinPath(package, target["path"].text)
                               : tree.Mode(stem + ".rs") ? stem + ".rs"
                               : tree.Mode(stem + "/main.rs") ? stem + "/main.rs"
                                                              : JoinPath(package, "src/main.rs");
      roots[NormalPath(path)] = Condition::All(std::move(required));
    }
  }
  return roots;
}

bool Overlaps(const std::vector<LineRange>& ranges, uint32_t first, uint32_t last) {
  const auto range = std::ranges::lower_bound(ranges, first, {}, &LineRange::last);
  return range != ranges.end() && range->first <= last;
}

}  // namespace

bool IsSetOnHost(const std::string& name) {
#if defined(__aarch64__)
  constexpr std::string_view kOfProcessor = "target_arch=aarch64 target_feature=neon";
#else
  constexpr std::string_view kOfProcessor =
      "target_arch=x86_64 target_feature=fxsr target_feature=sse target_feature=sse2";
#endif
  return syntax::IsOneOf(name, kOfProcessor) ||
         syntax::IsOneOf(name,
                         "unix debug_assertions panic=unwind target_os=linux target_family=unix "
                         "target_env=gnu target_vendor=unknown target_abi= target_endian=little "
                         "target_pointer_width=64 target_has_atomic=8 target_has_atomic=16 "
                         "target_has_atomic=32 target_has_atomic=64 target_has_atomic=ptr");
}

PackageSource::PackageSource(const FileTree& tree, const std::string& package) : tree_(tree) {
  const std::map<std::string, Condition> roots = TargetRoots(tree, package);
  // Its macros serve the other targets too.
  Scan({{LibraryOf(ManifestIn(tree, package), package)}, true}, 0);
  for (const auto& [path, required] : roots) Reach({{path}, true}, required, 0);

  for (const auto& [path, condition] : conditions_) {
    if (HasComponent(RelativePath(path, package), "tests") ||
        IsWithin(path, JoinPath(package, "examples"))) {
      continue;
    }
    const CfgOutline& file = files_.at(path);
    for (const auto& [scopes, any] :
         {std::pair{&file.errors, &refused_}, {&file.unstable, &unstable_}}) {
      for (const size_t scope : *scopes) {
        // One with no condition of its own is in a macro's arguments, or fails in any build.
        if (scope != file.whole) {
          any->parts.push_back(Condition::All({condition, file.ConditionOf(scope)}));
        }
      }
    }
  }
}

const std::string* PackageSource::Scan(const CfgOutline::Module& module, int depth) {
  const auto path = std::ranges::find_if(
      module.paths, [&](const std::string& one) { return tree_.Mode(one).has_value(); });
  if (path == module.paths.end() || depth > kDeepestModule) return nullptr;
  const auto [found, is_new] = files_.try_emplace(*path);
  if (!is_new) return &found->first;
  const std::string_view folder = module.by_path || BaseName(*path) == "mod.rs"
                                      ? Parent(*path)
                                      : std::string_view(*path).substr(0, path->size() - 3);
  found->second = OutlineCfgs(
      ContentOf(tree_, *path),
      {*path, folder, macros_, [&](const CfgOutline::Module& inner) { Scan(inner, depth + 1); }});
  return &found->first;
}

void PackageSource::Reach(const CfgOutline::Module& module, const Condition& above, int depth) {
  const std::string* path = Scan(module, depth);
  if (path == nullptr) return;
  std::vector<Condition>& ways =
      conditions_.try_emplace(*path, Condition::Any({})).first->second.parts;
  if (ways.size() == kMostWaysIn || std::ranges::count(ways, above) > 0) return;
  ways.push_back(above);
  const CfgOutline& file = files_.at(*path);
  for (const CfgOutline::Module& inner : file.modules) {
    Condition all = file.ConditionOf(inner.scope);
    all.parts.insert(all.parts.end(), above.parts.begin(), above.parts.end());
    Reach(inner, all, depth + 1);
  }
}

const Condition* PackageSource::ConditionOf(const std::string& path) const {
  const auto found = conditions_.find(path);
  return found == conditions_.end() ? nullptr : &found->second;
}

std::vector<ChangedPart> PackageSource::ChangedParts(std::string_view before,
                                                     std::string_view after) const {
  std::vector<ChangedPart> parts;
  if (before == after) return parts;
  for (const bool is_added : {true, false}) {
    const std::vector<LineRange> lines =
        is_added ? AddedLines(before, after) : AddedLines(after, before);
    CfgMacros macros = macros_;
    const CfgOutline file = OutlineCfgs(is_added ? after : before, {.macros = macros});
    std::set<std::pair<size_t, bool>> seen;
    for (const CfgOutline::Stretch& stretch : file.stretches) {
      if (!Overlaps(lines, stretch.doc_line, stretch.last_line)) continue;
      size_t scope = stretch.scope;
      // What goes together with its condition leaves nothing behind that needs it.
      while (!is_added && scope != 0 &&
             Overlaps(lines, file.scopes[scope].line, file.scopes[scope].line)) {
        scope = file.scopes[scope].parent;
      }
      const bool is_code = Overlaps(lines, stretch.line, stretch.last_line);
      for (; seen.emplace(scope, is_code).second; scope = file.scopes[scope].parent) {
        const bool is_attribute = file.scopes[scope].is_attribute;
        parts.push_back(
            {is_added ? stretch.line : 0, file.ConditionOf(scope), is_code && !is_attribute});
        if (!is_attribute) break;
      }
    }
  }
  return parts;
}

std::vector<Condition> PackageSource::TestsIn(const std::string& path) const {
  std::vector<Condition> tests;
  const Condition* of_file = ConditionOf(path);
  if (of_file == nullptr) return tests;
  const CfgOutline& file = files_.at(path);
  std::set<size_t> scopes(file.tests.begin(), file.tests.end());
  // Such a file may be a test by itself, or have a macro make its tests.
  if (HasComponent(path, "tests")) scopes.insert(file.whole);
  tests.reserve(scopes.size());
  for (const size_t scope : scopes) {
    tests.push_back(Condition::All({*of_file, file.ConditionOf(scope)}));
  }
  return tests;
}

std::vector<std::string> PackageSource::Files() const {
  std::vector<std::string> paths;
  paths.reserve(conditions_.size());
  for (const auto& [path, condition] : conditions_) paths.push_back(path);
  return paths;
}

}  // namespace patchvet::rust

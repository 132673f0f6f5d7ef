#include "ecosystems/rust/cargo_cache.h"

#include <set>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/rust/cargo_tree.h"

namespace patchvet::rust {
namespace {

// Cargo does not know which files a macro reads, and takes a build script to depend on the newest
// file of its package, which a removal does not change. So these files of `patched`, which are not
// among `changes`, must be written again, to get a new time.
ChangeSet FilesToRewrite(const FileTree& patched, const ChangeSet& changes) {
  std::set<std::string> files;
  for (const FileChange& change : changes) {
    const std::optional<std::string> package = PackageOf(patched, Parent(change.path));
    const bool is_rust = change.path.ends_with(".rs");
    if (!package || (is_rust && change.after)) continue;
    const Document manifest = ManifestIn(patched, *package);
    const std::string& script = manifest["package"]["build"].text;
    files.insert(NormalPath(JoinPath(*package, script.ends_with(".rs") ? script : "build.rs")));
    if (is_rust || change.path.ends_with(".md")) continue;
    files.insert({LibraryOf(manifest, *package), JoinPath(*package, "src/main.rs")});
    for (const std::string& path : PathsBelow(patched.Paths(), JoinPath(*package, "tests"))) {
      if (path.ends_with(".rs") && BaseName(Parent(path)) == "tests") files.insert(path);
    }
  }
  ChangeSet rewritten;
  for (const std::string& path : files) {
    absl::StatusOr<File> file = patched.Read(path);
    if (file.ok() && file->mode != FileMode::kSymlink && !FindChange(changes, path)) {
      rewritten.push_back({.path = path, .after = *std::move(file)});
    }
  }
  return rewritten;
}

}  // namespace

KeptBuilds BuildsIn(const std::string& target, const TestEnvironment& environment,
                    const ChangeSet& changes) {
  // Cargo puts the folder in a list of paths, which cannot hold a colon.
  const std::string folder = Contains(environment.root, ":") ? JoinPath(kSandboxRunFolder, "target")
                                                             : JoinPath(environment.root, target);
  // Cargo writes a target's fingerprint last. Tests leave files of their own in `tmp`.
  const auto is_of_tests = [target](const std::string& path) {
    return Parent(path) == target + "/tmp";
  };
  return {.rules = {.folders = {target}, .leave_out = is_of_tests, .survives_killing = true},
          .env = {"CARGO_TARGET_DIR=" + folder},
          .rewritten = FilesToRewrite(PatchedTree(environment.base, changes), changes)};
}

KeptBuilds BuildsOfAnotherCommand(const TestEnvironment& environment, const ChangeSet& changes) {
  return BuildsIn(JoinPath(kWorkFolder, "cargo-other"), environment, changes);
}

}  // namespace patchvet::rust

#include "ecosystems/rust/cargo_runner.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/rust/cargo_tree.h"
#include "project/test_names.h"
#include "runners/command_runner.h"
#include "syntax/parser.h"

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

// `target` is the folder that cargo is to build in, from the tree's root.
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

// The usual place, since tests may look for programs there, unless the project has files in it.
std::string TargetFolder(const TestEnvironment& environment) {
  const std::string usual = JoinPath(WorkspaceOf(environment.base, environment.project), "target");
  return environment.base.Mode(usual) ? JoinPath(kWorkFolder, "cargo-target") : usual;
}

class CargoTestRunner final : public CommandRunner {
 public:
  CargoTestRunner(const RunnerChoice& choice, std::string text, Invocation invocation,
                  CargoBuilds builds)
      : CommandRunner(choice, std::move(text), std::move(invocation)),
        base_(choice.base),
        builds_(std::move(builds)) {}

  std::string Variant() const override {
    std::string text;
    for (const CargoBuild& build : builds_.more) {
      text += fmt::format("{} {} {} {}\n", build.package, Join(build.features, ","),
                          build.default_features, build.unstable);
    }
    return text;
  }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return rust::RoleOf(change, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return rust::WithBaseParts(change, base_);
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    const KeptBuilds builds = BuildsIn(TargetFolder(environment), environment, request.changes);
    ShimmedRun run(environment, request, builds.rules, invocation_.argv, "ecosystems/rust/shim");
    run.SetAll(builds.env);
    for (const FileChange& file : builds.rewritten) run.AddToTree(file.path, *file.after);
    // Stacks of panics, but none in error values, whose text a test may compare.
    if (!ValueIn(environment.env, "RUST_BACKTRACE")) run.Default("RUST_LIB_BACKTRACE", "0");
    run.Default("RUST_BACKTRACE", "1");
    return CollectResults(run, PlanRun(run, builds_));
  }

 private:
  const FileTree& base_;
  CargoBuilds builds_;
  // Keeps its workers and trees from one file to the next.
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

// `cargo test` alone would leave out the other members, if the workspace's root is a package.
std::string CommandIn(const FileTree& tree, const std::string& folder) {
  const Document manifest = ManifestIn(tree, folder);
  const Document& workspace = manifest["workspace"];
  return workspace.present && !workspace["default-members"].present ? "cargo test --workspace"
                                                                    : "cargo test";
}

std::string CommandFor(const FileTree& tree, const std::string& project) {
  const auto paths = PathsBelow(tree.Paths(), project);
  if (tree.Mode(JoinPath(project, kManifest))) return CommandIn(tree, project);
  std::vector<std::string> tops;
  for (const std::string& top : CratesBelow(tree, project)) {
    tops.push_back(RelativePath(top, project));
  }
  if (!tops.empty()) return InEachFolder(tops, "cargo test --workspace");
  const auto is_rust = [](const std::string& path) { return path.ends_with(".rs"); };
  return PackageOf(tree, project) && std::ranges::any_of(paths, is_rust) ? "cargo test" : "";
}

std::string DetectCargoTest(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const std::string command = CommandFor(choice.base, choice.project);
  return command.empty() ? CommandFor(choice.patched, choice.project) : command;
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeCargoTestRunner(const RunnerChoice& choice,
                                                                const ShellCommand& command,
                                                                Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation, PlanShimmed(choice, command, "cargo", toolchain));
  toolchain.Add("rustc");
  toolchain.Add("rustdoc");
  return std::make_unique<CargoTestRunner>(choice, command.text, std::move(invocation),
                                           BuildsFor(choice, command));
}

// The runner adds the members that the command leaves out, if the change reaches them.
bool CoversCrate(const RunnerChoice& outer, std::string_view /*command*/, std::string_view folder) {
  const FileTree& tree = outer.base;
  const std::set<std::string> roots = PackageOf(tree, outer.project)
                                          ? std::set{WorkspaceOf(tree, outer.project)}
                                          : CratesBelow(tree, outer.project);
  return std::ranges::any_of(roots, [&](const std::string& root) {
    return root == folder || (IsWithin(folder, root) &&
                              CargoWorkspace::In(tree, root).members.contains(std::string(folder)));
  });
}

bool HoldsRustTests(const std::string& path, std::string_view project, const FileTree& tree,
                    size_t seen) {
  constexpr size_t kMostFilesRead = 200;
  return IsTestFile(path, project, tree) ||
         (seen < kMostFilesRead && Contains(ContentOf(tree, path), "test]"));
}

}  // namespace

KeptBuilds BuildsOfLinter(const TestEnvironment& environment, const ChangeSet& changes,
                          const std::string& /*tool*/) {
  return BuildsIn(JoinPath(kWorkFolder, "cargo-other"), environment, changes);
}

std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kCargoTest{
      .detect = DetectCargoTest,
      .understands = [](const ShellCommand& command) { return RunsToolsTests(command, "cargo"); },
      .make = MakeCargoTestRunner,
      .holds_tests = HoldsRustTests,
      .covers = CoversCrate};
  return {&kCargoTest, 1};
}

}  // namespace patchvet::rust

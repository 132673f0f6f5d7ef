#include "ecosystems/rust/cargo_runner.h"

#include <algorithm>
#include <set>

#include "base/embedded_files.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/rust/cargo_orders.h"
#include "ecosystems/rust/cargo_report.h"
#include "ecosystems/rust/cargo_roles.h"
#include "ecosystems/rust/cargo_tree.h"
#include "project/test_names.h"
#include "runners/shim.h"
#include "syntax/parser.h"

namespace patchvet {
namespace {

// The usual place, since tests may look for programs there, unless the project has files in it.
std::string TargetFolder(const Workbench& bench) {
  const std::string usual = JoinPath(cargo::WorkspaceOf(bench.base, bench.project), "target");
  return bench.base.Mode(usual) ? JoinPath(kWorkFolder, "cargo-target") : usual;
}

class CargoTestRunner final : public TestRunner {
 public:
  CargoTestRunner(std::string text, const FileTree& base, Invocation invocation)
      : text_(std::move(text)), base_(base), invocation_(std::move(invocation)) {}

  const std::string& CommandLine() const override { return text_; }
  std::vector<std::string> Environment() const override { return invocation_.env; }
  bool CanSelect() const override { return true; }
  bool IdsArePaths() const override { return false; }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return cargo::RoleOf(change, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return cargo::WithBaseParts(change, base_);
  }

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    const PatchedTree patched(bench.base, request.changes);
    cargo::Orders orders(bench, request, patched);
    const std::string target = TargetFolder(bench);
    // Cargo writes a target's fingerprint last. Tests leave files of their own in `tmp`.
    ProductRules rules{
        .folders = {target},
        .leave_out = [&](const std::string& path) { return Parent(path) == target + "/tmp"; },
        .survives_killing = true};
    ShimmedRun run(bench, request, std::move(rules), orders.Narrow(invocation_.argv));
    run.AddScript("bin/cargo", EmbeddedFile("ecosystems/rust/cargo.sh"));
    run.AddScript("rustc.sh", EmbeddedFile("ecosystems/rust/rustc.sh"));
    run.AddScript("rustdoc.sh", EmbeddedFile("ecosystems/rust/rustdoc.sh"));
    run.AddScript("program.sh", EmbeddedFile("ecosystems/rust/program.sh"));
    run.AddScript("libtest.sh", EmbeddedFile("ecosystems/rust/libtest.sh"));
    run.AddOrder("exit_guard.rs", std::string(EmbeddedFile("ecosystems/rust/exit_guard.rs")));
    run.AddOrder("empty.rs", "fn main() { std::process::exit(101) }\n");
    orders.GiveTo(run);
    run.Set("PATCHVET_ROOT", bench.root);
    // Cargo puts the folder in a list of paths, which cannot hold a colon.
    run.Set("CARGO_TARGET_DIR", Contains(bench.root, ":") ? JoinPath(kSandboxRunFolder, "target")
                                                          : JoinPath(bench.root, target));
    // Stacks of panics, but none in error values, whose text a test may compare.
    if (!ValueIn(bench.env, "RUST_BACKTRACE")) run.Default("RUST_LIB_BACKTRACE", "0");
    run.Default("RUST_BACKTRACE", "1");

    cargo::Report report(bench, request, patched, orders.planted());
    ASSIGN_OR_RETURN(v1::RunResult result,
                     run.Run([&](std::string_view line) { report.ReadLine(line); }));
    return std::move(report).Finish(std::move(result), run.limits());
  }

 private:
  std::string text_;
  const FileTree& base_;
  Invocation invocation_;
  // Keeps its workers and trees from one file to the next.
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

// `cargo test` alone would leave out the other members, if the workspace's root is a package.
std::string CommandIn(const FileTree& tree, const std::string& folder) {
  const Document manifest = cargo::ManifestIn(tree, folder);
  const Document& workspace = manifest["workspace"];
  return workspace.present && !workspace["default-members"].present ? "cargo test --workspace"
                                                                    : "cargo test";
}

std::string CommandFor(const FileTree& tree, const std::string& project) {
  const auto paths = PathsBelow(tree.Paths(), project);
  if (tree.Mode(JoinPath(project, cargo::kManifest))) return CommandIn(tree, project);
  std::set<std::string> tops;
  for (const std::string& path : paths) {
    if (BaseName(path) != cargo::kManifest || HasComponent(path, "vendor") ||
        IsInTestFolder(path, project, tree) || cargo::PackageOf(tree, Parent(Parent(path)))) {
      continue;
    }
    tops.insert(RelativePath(Parent(path), project));
  }
  if (!tops.empty()) return InEachFolder({tops.begin(), tops.end()}, "cargo test --workspace");
  const auto is_rust = [](const std::string& path) { return path.ends_with(".rs"); };
  return cargo::PackageOf(tree, project) && std::ranges::any_of(paths, is_rust) ? "cargo test" : "";
}

}  // namespace

std::string DetectCargoTest(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const std::string command = CommandFor(choice.base, choice.project);
  return command.empty() ? CommandFor(choice.patched, choice.project) : command;
}

bool RunsCargoTest(const ShellCommand& command) { return RunsToolsTests(command, "cargo"); }

absl::StatusOr<std::unique_ptr<TestRunner>> MakeCargoTestRunner(const RunnerChoice& choice,
                                                                const ShellCommand& command,
                                                                Toolchain& toolchain) {
  ASSIGN_OR_RETURN(Invocation invocation, PlanShimmed(choice, command, "cargo", toolchain));
  toolchain.Add("rustc");
  toolchain.Add("rustdoc");
  return std::make_unique<CargoTestRunner>(command.text, choice.base, std::move(invocation));
}

}  // namespace patchvet

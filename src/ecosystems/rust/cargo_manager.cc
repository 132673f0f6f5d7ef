#include <set>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/rust/cargo_tree.h"
#include "patchvet/sandbox.h"
#include "runners/ranking.h"
#include "setup/package_manager.h"
#include "setup/package_settings.h"

namespace patchvet::rust {
namespace {

// The folders, from the tree's root, whose dependencies are fetched.
std::set<std::string> WorkspacesToFetch(const ProjectFolder& project) {
  if (project.Has(kManifest)) return {project.folder};
  std::set<std::string> below = CratesBelow(project.tree, project.folder);
  // In a project of another language they are suites of their own, with their own set-up.
  if (!below.empty() && RankSuites(project.tree, project.folder)[0]->name != "rust") below.clear();
  return below;
}

std::string WorkspaceRoot(const ProjectFolder& project) {
  const std::string root = WorkspaceOf(project.tree, project.folder);
  const bool is_member = root != project.folder && project.Has(kManifest) &&
                         CargoWorkspace::In(project.tree, root).members.contains(project.folder);
  return is_member ? root : project.folder;
}

std::string FetchCommand(const ProjectFolder& project, Toolchain& /*toolchain*/) {
  std::vector<std::string> steps;
  for (const std::string& folder : WorkspacesToFetch(project)) {
    const std::string path = QuoteForShell("./" + RelativePath(folder, project.folder));
    steps.push_back(folder == project.folder ? "cargo fetch"
                                             : fmt::format("(cd {} && cargo fetch)", path));
  }
  return Join(steps, " && ");
}

void ResolveWithoutLockFile(SetupPlan& plan) {
  if (!plan.is_default || !Contains(plan.command, "cargo fetch")) return;
  const FileTree& tree = plan.project.tree;
  std::string folders;
  for (const std::string& folder : WorkspacesToFetch({tree, WorkspaceRoot(plan.project)})) {
    if (tree.Mode(JoinPath(folder, "Cargo.lock"))) continue;
    folders += fmt::format(R"( "$workspace"/{})", QuoteForShell("./" + folder));
  }
  if (folders.empty()) return;
  plan.toolchain.Add("rustc");
  plan.helpers.emplace_back("ecosystems/rust/resolve_crates.sh");
  plan.before += fmt::format("\n/bin/sh \"$helpers/resolve_crates.sh\"{}\n", folders);
}

std::string InUsersCargoHome(std::string_view name) {
  const std::string home = HostVariable("CARGO_HOME");
  return NormalPath(JoinPath(home.empty() ? InUsersHome(".cargo") : home, name));
}

Registry CargoRegistry(const UserSettings& /*user*/) {
  Registry registry;
  for (const char* name : {"config.toml", "config"}) {
    const std::optional<Document> file = ParseToml(ReadUsersFile(InUsersCargoHome(name)));
    if (!file || !registry.mirror.empty()) continue;
    const std::string& source = (*file)["source"]["crates-io"]["replace-with"].text;
    const std::string& url = (*file)["source"][source]["registry"].text;
    registry.mirror =
        registry.AddUrl(url.empty() ? (*file)["registries"][source]["index"].text : url);
  }
  return registry;
}

void ConfigureCargo(PackageSettings& run) {
  if (!run.online) run.Set("CARGO_NET_OFFLINE", "true");
  const SandboxFiles& files = run.toolchain.files();
  const std::string kept = run.Kept("cargo");
  if (kept.empty() && files.HasImage()) {
    const std::string built_in = run.InImagesHome(".cargo");
    if (!built_in.empty() && files.Variable("CARGO_HOME").empty()) run.Set("CARGO_HOME", built_in);
    return;
  }
  const std::string home = kept.empty() ? JoinPath(kSandboxHome, ".cargo") : kept;
  run.Set("CARGO_HOME", home);
  // Cargo files its downloads under the mirror's name. A layer keeps the one that filled it.
  const std::string mirror = CargoRegistry({}).mirror;
  if (!mirror.empty() && (kept.empty() || run.filling)) {
    run.Write(home + "/config.toml",
              fmt::format("source.crates-io.replace-with = \"users-mirror\"\n"
                          "source.users-mirror.registry = \"{}\"\n",
                          mirror));
  }
  for (const auto& [name, downloads] : {std::pair{"registry", "cache"}, {"git", "db"}}) {
    const std::string folder = InUsersCargoHome(name);
    if (!kept.empty() || !run.CanShow(folder)) continue;
    run.throw_away.push_back(folder);
    run.Write(JoinPath(home, name), folder, FileMode::kSymlink);
    run.watched.push_back(JoinPath(folder, downloads));
  }
}

}  // namespace

std::span<const PackageManager> Managers() {
  static const PackageManager kManagers[] = {{
      .programs = {"cargo"},
      .manifest = "Cargo.toml",
      .detect = [](const ProjectFolder& project) { return !WorkspacesToFetch(project).empty(); },
      .root = WorkspaceRoot,
      .make_command = FetchCommand,
      .setup_env = {"CARGO_INSTALL_ROOT={deps}"},
      .prepare = ResolveWithoutLockFile,
      .public_hosts = {"index.crates.io:443", "static.crates.io:443"},
      .read_registry = CargoRegistry,
      .certificate_variables = {"CARGO_HTTP_CAINFO"},
      .configure = ConfigureCargo,
  }};
  return kManagers;
}

}  // namespace patchvet::rust

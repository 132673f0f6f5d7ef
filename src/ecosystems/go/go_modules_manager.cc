#include "base/file_system.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/go/go_tree.h"
#include "runners/ranking.h"
#include "setup/package_manager.h"
#include "setup/package_settings.h"

namespace patchvet::go {
namespace {

bool IsInAModule(const ProjectFolder& project) {
  return project.Has("go.work") || project.Has("go.mod") ||
         (FolderHolding(project.tree, project.folder, "go.mod") && project.HasFileEndingIn(".go"));
}

// In a project of another language, modules further down have their own set-up.
bool UsesModules(const ProjectFolder& project) {
  return IsInAModule(project) || (!ModulesWithTests(project.tree, project.folder).empty() &&
                                  RankSuites(project.tree, project.folder)[0]->name == "go");
}

// For the project's own module or workspace, and for each other module that has tests.
std::string DownloadCommand(const ProjectFolder& project, Toolchain& /*toolchain*/) {
  const FileTree& tree = project.tree;
  const auto download = [&](const std::string& folder) -> std::string {
    const std::string module = FolderHolding(tree, folder, "go.mod").value_or(folder);
    const std::optional<std::string> workspace = FolderHolding(tree, folder, "go.work");
    const bool is_apart = workspace != folder && IsOutsideWorkspace(tree, module);
    const std::string top = is_apart ? module : workspace.value_or(module);
    if (tree.Mode(JoinPath(top, "vendor/modules.txt"))) return "";
    return is_apart ? "GOWORK=off go mod download" : "go mod download";
  };
  std::vector<std::string> steps;
  if (IsInAModule(project)) steps.push_back(download(project.folder));
  const std::set<std::string> used = ModulesOfWorkspace(tree, project.folder);
  for (const std::string& module : ModulesWithTests(tree, project.folder)) {
    if (module.empty() || used.contains(module)) continue;
    // One that cannot be had says so in its own tests, and hides no other's.
    if (const std::string step = download(JoinPath(project.folder, module)); !step.empty()) {
      steps.push_back(fmt::format("(cd {} && {} || true)", QuoteForShell("./" + module), step));
    }
  }
  std::erase(steps, "");
  return Join(steps, " && ");
}

std::string GoSetting(const std::string& name, const UserSettings& user = {}) {
  return user.Find({name}, {InUsersConfig("go/env")}, name);
}

Registry ModuleProxies(const UserSettings& user) {
  Registry registry;
  registry.mirror = Join(registry.AddUrls(GoSetting("GOPROXY", user)), ",");
  registry.Set("GOPROXY", registry.mirror);
  for (const char* name : {"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOTOOLCHAIN"}) {
    registry.Set(name, GoSetting(name, user));
  }
  if (GoSetting("GOSUMDB", user) == "off") registry.Set("GOSUMDB", "off");
  return registry;
}

std::string UsersModuleCache() {
  if (const std::string cache = GoSetting("GOMODCACHE"); !cache.empty()) return NormalPath(cache);
  const std::string paths = GoSetting("GOPATH");
  const std::string first = paths.substr(0, paths.find(':'));
  return NormalPath(JoinPath(first.empty() ? InUsersHome("go") : first, "pkg/mod"));
}

void ConfigureModules(PackageSettings& run) {
  if (!run.online) run.Set("GOPROXY", "off");
  for (const std::string& own : {run.Kept("go"), run.InImagesHome("go/pkg/mod")}) {
    if (!own.empty()) return run.Set("GOMODCACHE", own);
  }
  const std::string cache = UsersModuleCache();
  const std::string downloads = cache + "/cache/download";
  if (!run.CanShow(downloads)) return;
  run.read_only.push_back(downloads);
  run.watched.push_back(downloads);
  // A run that may download needs a cache that it can write to.
  if (run.online) {
    const std::string mirror = ModuleProxies({}).mirror;
    return run.Set("GOPROXY", fmt::format("file://{},{}", downloads,
                                          mirror.empty() ? "https://proxy.golang.org" : mirror));
  }
  // Not the clones of repositories in `cache`, whose URLs may hold credentials.
  for (const std::string& name : ListFolder(cache)) {
    if (name != "cache") run.read_only.push_back(JoinPath(cache, name));
  }
  run.Set("GOMODCACHE", cache);
}

}  // namespace

std::span<const PackageManager> Managers() {
  static const PackageManager kManagers[] = {{
      .programs = {"go"},
      .detect = UsesModules,
      .make_command = DownloadCommand,
      .setup_env = {"GOFLAGS=-modcacherw", "GOBIN={deps}/bin"},
      .public_hosts = {"proxy.golang.org:443", "sum.golang.org:443"},
      .read_registry = ModuleProxies,
      .configure = ConfigureModules,
      .missing_signs = {"goproxy=off"},
  }};
  return kManagers;
}

}  // namespace patchvet::go

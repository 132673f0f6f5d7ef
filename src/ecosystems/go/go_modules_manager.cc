#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "setup/package_manager.h"
#include "setup/package_settings.h"

namespace patchvet::go {
namespace {

bool UsesModules(const ProjectFolder& project) {
  return project.Has("go.work") || project.Has("go.mod") ||
         (FolderHolding(project.tree, project.folder, "go.mod") && project.HasFileEndingIn(".go"));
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
      .command = "go mod download",
      .setup_env = {"GOFLAGS=-modcacherw", "GOBIN={deps}/bin"},
      .public_hosts = {"proxy.golang.org:443", "sum.golang.org:443"},
      .read_registry = ModuleProxies,
      .configure = ConfigureModules,
      .missing_signs = {"goproxy=off"},
  }};
  return kManagers;
}

}  // namespace patchvet::go

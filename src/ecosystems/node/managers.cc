// One entry stands for npm, pnpm, Yarn and Bun, which share a manifest and a registry.
#include <sys/stat.h>

#include "base/document.h"
#include "base/path.h"
#include "base/status.h"
#include "ecosystems/node/builds.h"
#include "ecosystems/node/install.h"
#include "ecosystems/node/manager_choice.h"
#include "setup/output.h"
#include "setup/package_settings.h"

namespace patchvet::node {
namespace {

Registry NpmRegistry(const UserSettings& user) {
  Registry registry;
  registry.mirror = registry.AddUrl(user.Find({"npm_config_registry", "NPM_CONFIG_REGISTRY"},
                                              {InUsersHome(".npmrc")}, "registry"));
  registry.Set("npm_config_registry", registry.mirror);
  registry.Set("pnpm_config_registry", registry.mirror);
  return registry;
}

// npm links a "file:" dependency, but Yarn and `--install-links` copy it.
void LinkLocalPackages(const ProjectFolder& package, const WrittenFiles& written,
                       SetupOutput& output) {
  const Document json = ParseJson(package.Text("package.json")).value_or(Document{});
  for (const char* list : {"dependencies", "devDependencies"}) {
    for (const Document& entry : json[list].items) {
      constexpr std::string_view kLocal = "file:";
      if (!entry.text.starts_with(kLocal) || HasComponent(entry.key, "..")) continue;
      const std::string source =
          NormalPath(JoinPath(package.folder, entry.text.substr(kLocal.size())));
      const std::string copy = JoinPath(package.folder, NormalPath("node_modules/" + entry.key));
      if (!IsWithin(source, "..") && package.tree.Mode(source) == FileMode::kFolder &&
          written.TypeOf(copy) == S_IFDIR) {
        output.Link(copy, source);
      }
    }
  }
}

void PrepareInstall(SetupPlan& plan) {
  plan.before += kInstallPrelude;
  if (plan.project.Has("package.json")) plan.before.append(kOwnHeaders).append("\n");
}

// A look for a newer version would count as a denied connection. And before each script, pnpm would
// install again if a manifest seems newer than its last install.
void KeepManagersOffline(PackageSettings& run) {
  run.Set("npm_config_update_notifier", "false");
  run.Set("pnpm_config_update_notifier", "false");
  run.Set("pnpm_config_verify_deps_before_run", "false");
}

}  // namespace

std::span<const PackageManager> Managers() {
  static const PackageManager kManagers[] = {{
      .programs = {"npm", "node", "pnpm", "yarn", "bun"},
      .manifest = "package.json",
      .tools = NodeOfManager,
      .root = WorkspaceRoot,
      .make_command = InstallCommand,
      .rebuild = RebuildOf,
      .setup_env = {"npm_config_prefix={deps}"},
      .layer_env = {"YARN_NODE_LINKER=node-modules"},
      .prepare = PrepareInstall,
      .compiles = [](const ProjectFolder& project) { return project.Has("binding.gyp"); },
      .public_hosts = {"registry.npmjs.org:443"},
      .read_registry = NpmRegistry,
      .proxy_env = {"NODE_USE_ENV_PROXY=1", "NODE_EXTRA_CA_CERTS={bundle}",
                    "YARN_HTTP_PROXY=http://127.0.0.1:{port}",
                    "YARN_HTTPS_PROXY=http://127.0.0.1:{port}"},
      .certificate_variables = {"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "NPM_CONFIG_CAFILE"},
      .configure = KeepManagersOffline,
      .download_folders = ".yarn",
      .sort_output = LinkLocalPackages,
  }};
  return kManagers;
}

}  // namespace patchvet::node

#include <sys/stat.h>

#include "base/document.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/status.h"
#include "setup/output.h"
#include "setup/package_settings.h"

namespace patchvet::node {
namespace {

// The root of the workspace that the project is a package of, or else the project.
ProjectFolder NpmRoot(const ProjectFolder& project) {
  if (project.Has("package-lock.json")) return project;
  for (ProjectFolder above = project; !above.folder.empty();) {
    above.folder.resize(Parent(above.folder).size());
    const std::optional<Document> manifest = ParseJson(above.Text("package.json"));
    if (manifest && (*manifest)["workspaces"].present) return above;
  }
  return project;
}

std::string NpmCommand(const ProjectFolder& project, Toolchain& /*toolchain*/) {
  const ProjectFolder root = NpmRoot(project);
  const bool locked = root.Has("package-lock.json") || root.Has("npm-shrinkwrap.json");
  std::string command = fmt::format("npm {} --no-audit --no-fund", locked ? "ci" : "install");
  if (root.folder == project.folder) return command;
  const std::string way = RelativePath(root.folder, project.folder);
  return fmt::format("(cd {} && {})", QuoteForShell(way), command);
}

Registry NpmRegistry(const UserSettings& user) {
  Registry registry;
  registry.mirror = registry.AddUrl(user.Find({"npm_config_registry", "NPM_CONFIG_REGISTRY"},
                                              {InUsersHome(".npmrc")}, "registry"));
  registry.Set("npm_config_registry", registry.mirror);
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

}  // namespace

std::span<const PackageManager> Managers() {
  static const PackageManager kManagers[] = {{
      .programs = {"npm", "node"},
      .manifest = "package.json",
      .make_command = NpmCommand,
      .setup_env = {"npm_config_prefix={deps}"},
      .prepare = [](SetupPlan& plan) { plan.before += "PATH=$PWD/node_modules/.bin:$PATH\n"; },
      .compiles = [](const ProjectFolder& project) { return project.Has("binding.gyp"); },
      .public_hosts = {"registry.npmjs.org:443"},
      .read_registry = NpmRegistry,
      .proxy_env = {"NODE_USE_ENV_PROXY=1", "NODE_EXTRA_CA_CERTS={bundle}",
                    "YARN_HTTP_PROXY=http://127.0.0.1:{port}",
                    "YARN_HTTPS_PROXY=http://127.0.0.1:{port}"},
      .certificate_variables = {"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "NPM_CONFIG_CAFILE"},
      // Its look for a newer version would count as a denied connection.
      .configure = [](PackageSettings& run) { run.Set("npm_config_update_notifier", "false"); },
      .download_folders = ".yarn",
      .sort_output = LinkLocalPackages,
  }};
  return kManagers;
}

}  // namespace patchvet::node

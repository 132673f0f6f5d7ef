#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "patchvet/sandbox.h"
#include "setup/package_manager.h"
#include "setup/package_settings.h"

namespace patchvet::rust {
namespace {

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
      .command = "cargo fetch",
      .setup_env = {"CARGO_INSTALL_ROOT={deps}"},
      .public_hosts = {"index.crates.io:443", "static.crates.io:443"},
      .read_registry = CargoRegistry,
      .certificate_variables = {"CARGO_HTTP_CAINFO"},
      .configure = ConfigureCargo,
  }};
  return kManagers;
}

}  // namespace patchvet::rust

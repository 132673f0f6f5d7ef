#include "setup/package_settings.h"

#include <algorithm>
#include <filesystem>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "patchvet/sandbox.h"
#include "setup/package_manager.h"

namespace patchvet {

std::string PackageSettings::Kept(std::string_view name) const {
  const std::string folder = toolchain.files().InSetupFolder(name);
  return filling || toolchain.files().InLayer(folder) ? folder : "";
}

std::string PackageSettings::InImagesHome(std::string_view name) const {
  const std::string folder = JoinPath("/root", name);
  return toolchain.files().HasImage() && toolchain.files().IsFolder(folder) ? folder : "";
}

bool PackageSettings::CanShow(const std::string& folder) const {
  return !toolchain.files().HasImage() && folder.starts_with('/') && IsFolder(folder);
}

void PackageSettings::Set(std::string_view name, std::string_view value) {
  env.push_back(fmt::format("{}={}", name, value));
}

void PackageSettings::Write(const std::string& path, std::string content, FileMode mode) {
  files.push_back({.path = path.starts_with('/') ? path : JoinPath(kSandboxHome, path),
                   .after = File{mode, std::move(content)}});
}

std::string PackageSettings::Fingerprint() const {
  namespace fs = std::filesystem;
  constexpr size_t kMostEntries = 200'000;
  KeyBuilder key;
  for (const std::string& folder : watched) {
    size_t entries = 0;
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end && entries < kMostEntries; entry.increment(error)) {
      ++entries;
    }
    key.Add(fmt::format("{} {}", folder, entries));
  }
  return key.Key();
}

PackageSettings ConfigurePackageManagers(PackageSettings run) {
  const SandboxFiles& files = run.toolchain.files();
  if (!files.ground().layer.name.empty())
    run.env = VariablesOfAll(&PackageManager::layer_env, files);
  if (run.online) {
    run.proxy_env = VariablesOfAll(&PackageManager::proxy_env, files);
    run.certificate_variables = VariablesOfAll(&PackageManager::certificate_variables, files);
  }
  const auto is_used = [&](std::string_view program) { return run.toolchain.Uses(program); };
  for (const PackageManager* manager : PackageManagers()) {
    if (run.online && manager->go_online != nullptr) manager->go_online(run);
    // A set-up's script may start any of them.
    const bool may_run =
        run.filling || (run.has_project && std::ranges::any_of(manager->programs, is_used));
    if (may_run && manager->configure != nullptr) manager->configure(run);
  }
  return run;
}

}  // namespace patchvet

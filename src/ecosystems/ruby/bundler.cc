#include "ecosystems/ruby/frameworks.h"
#include "setup/package_manager.h"
#include "setup/package_settings.h"

namespace patchvet::ruby {
namespace {

// Projects in other languages have a Gemfile for tools such as Jekyll and CocoaPods.
bool NeedsBundle(const ProjectFolder& project) {
  return project.Has("Gemfile") &&
         (project.HasFileEndingIn(".gemspec") ||
          FindFramework(project.tree, project.folder) != Framework::kNone);
}

Registry GemRegistry(const UserSettings& user) {
  Registry registry;
  const std::string mirror =
      user.Find({"BUNDLE_MIRROR__RUBYGEMS__ORG", "BUNDLE_MIRROR__ALL"},
                {InUsersHome(".bundle/config")}, "BUNDLE_MIRROR__(?:ALL|HTTPS://RUBYGEMS__ORG/)");
  registry.Set("BUNDLE_MIRROR__RUBYGEMS__ORG", registry.AddUrl(mirror));
  return registry;
}

void ConfigureBundler(PackageSettings& run) {
  std::string gems = run.Kept("bundle");
  // The checkout's .bundle/config, which would name this folder, is out of sight.
  for (const std::string& folder : run.toolchain.dependency_folders()) {
    if (gems.empty() && folder.ends_with("/vendor/bundle")) gems = folder;
  }
  if (!gems.empty()) run.Set("BUNDLE_PATH", gems);
}

}  // namespace

std::span<const PackageManager> Managers() {
  static const PackageManager kManagers[] = {{
      .programs = {"bundle", "ruby"},
      .manifest = "Gemfile",
      .detect = NeedsBundle,
      .command = "bundle install",
      .public_hosts = {"rubygems.org:443", "index.rubygems.org:443"},
      .read_registry = GemRegistry,
      .configure = ConfigureBundler,
      .missing_signs = {"cannot load such file", "run `bundle install`", "bundler::gemnotfound"},
  }};
  return kManagers;
}

}  // namespace patchvet::ruby

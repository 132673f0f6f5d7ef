#include "toolchain/package_caches.h"

#include <filesystem>

#include <absl/strings/str_replace.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "patchvet/sandbox.h"

namespace patchvet {
namespace {

// Read by `mvn` and `mvnw`. Maven refuses an artifact that came from a repository which it does not
// know, like a mirror in the user's hidden settings, unless it finds no record of the origin.
constexpr const char* kMavenStartup = R"sh(
MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME -Daether.enhancedLocalRepository.trackingFilename=_origin"
)sh";

class Finder {
 public:
  explicit Finder(const CacheChoice& choice) : choice_(choice) {}

  PackageCaches Find() && {
    // Its look for a newer version would count as a denied connection.
    if (choice_.kinds.contains(PackageKind::kNpm)) Set("npm_config_update_notifier", "false");
    if (choice_.kinds.contains(PackageKind::kGo)) AddGo();
    if (choice_.kinds.contains(PackageKind::kCargo)) AddCargo();
    if (choice_.kinds.contains(PackageKind::kMaven)) AddMaven();
    return std::move(caches_);
  }

 private:
  // Empty unless the set-up fills that cache.
  std::string Kept(std::string_view name) const {
    const std::string folder = JoinPath(choice_.setup_folder, name);
    return choice_.filling || choice_.files.InLayer(folder) ? folder : "";
  }

  bool CanShow(const std::string& folder) const {
    return !choice_.files.HasImage() && folder.starts_with('/') && IsFolder(folder);
  }

  // Images are mostly built as root, whose home is not the sandbox's. Empty if it is not there.
  std::string InImagesHome(std::string_view name) const {
    const std::string folder = JoinPath("/root", name);
    return choice_.files.HasImage() && choice_.files.IsFolder(folder) ? folder : "";
  }

  void Set(std::string_view name, std::string_view value) {
    caches_.env.push_back(fmt::format("{}={}", name, value));
  }

  // `path` is absolute, or starts in the sandbox's home.
  void Write(const std::string& path, std::string content, FileMode mode = FileMode::kRegular) {
    caches_.files.push_back({.path = path.starts_with('/') ? path : JoinPath(kSandboxHome, path),
                             .after = File{mode, std::move(content)}});
  }

  void AddGo() {
    if (!choice_.online) Set("GOPROXY", "off");
    if (const std::string kept = Kept("go"); !kept.empty()) {
      return Set("GOMODCACHE", kept);
    }
    if (const std::string built_in = InImagesHome("go/pkg/mod"); !built_in.empty())
      return Set("GOMODCACHE", built_in);
    const std::string cache = UsersGoModules();
    const std::string downloads = cache + "/cache/download";
    if (!CanShow(downloads)) return;
    caches_.read_only.push_back(downloads);
    caches_.watched.push_back(downloads);
    // A run that may download needs a cache that it can write to.
    if (choice_.online) return Set("GOPROXY", fmt::format("file://{},{}", downloads, GoProxy()));
    // Not the clones of repositories in `cache`, whose URLs may hold credentials.
    for (const std::string& name : ListFolder(cache)) {
      if (name != "cache") caches_.read_only.push_back(JoinPath(cache, name));
    }
    Set("GOMODCACHE", cache);
  }

  static std::string GoProxy() {
    const Registry registry = FindRegistry(PackageKind::kGo);
    return registry.mirror.empty() ? "https://" + registry.hosts[0] : registry.mirror;
  }

  void AddCargo() {
    if (!choice_.online) Set("CARGO_NET_OFFLINE", "true");
    const std::string kept = Kept("cargo");
    if (kept.empty() && choice_.files.HasImage()) {
      const std::string built_in = InImagesHome(".cargo");
      if (!built_in.empty() && choice_.files.Variable("CARGO_HOME").empty())
        Set("CARGO_HOME", built_in);
      return;
    }
    const std::string home = kept.empty() ? JoinPath(kSandboxHome, ".cargo") : kept;
    Set("CARGO_HOME", home);
    // Cargo files its downloads under the mirror's name. A layer keeps the one that filled it.
    const std::string mirror = FindRegistry(PackageKind::kCargo).mirror;
    if (!mirror.empty() && (kept.empty() || choice_.filling)) {
      Write(home + "/config.toml", fmt::format("source.crates-io.replace-with = \"users-mirror\"\n"
                                               "source.users-mirror.registry = \"{}\"\n",
                                               mirror));
    }
    if (!kept.empty()) return;
    for (const char* name : {"registry", "git"}) {
      const std::string folder = JoinPath(UsersCargoHome(), name);
      if (!CanShow(folder)) continue;
      caches_.throw_away.push_back(folder);
      Write(JoinPath(home, name), folder, FileMode::kSymlink);
      caches_.watched.push_back(JoinPath(folder, name == std::string_view("git") ? "db" : "cache"));
    }
  }

  void AddMaven() {
    std::string repository = JoinPath(kSandboxHome, ".m2/repository");
    if (const std::string kept = Kept("maven"); !kept.empty()) {
      repository = kept + "/repository";
      Set("MAVEN_USER_HOME", kept);
    } else if (const std::string built_in = InImagesHome(".m2/repository"); !built_in.empty()) {
      repository = built_in;
    } else {
      if (const std::string users = UsersMavenRepository(); CanShow(users)) {
        caches_.throw_away.push_back(users);
        caches_.watched.push_back(users);
        repository = users;
      }
      if (const std::string wrapper = HostVariable("HOME") + "/.m2/wrapper"; CanShow(wrapper)) {
        caches_.read_only.push_back(NormalPath(wrapper));
        Write(".m2/wrapper", wrapper, FileMode::kSymlink);
      }
    }
    Set("PATCHVET_MAVEN_REPOSITORY", repository);
    std::string mirrors = FindRegistry(PackageKind::kMaven).mirror;
    if (!mirrors.empty()) {
      mirrors = fmt::format(
          "<mirrors><mirror><id>central</id><mirrorOf>central</mirrorOf><url>{}</url></mirror>"
          "</mirrors>",
          absl::StrReplaceAll(mirrors, {{"&", "&amp;"}}));
    }
    Write(".m2/settings.xml",
          fmt::format("<settings><localRepository>${{env.PATCHVET_MAVEN_REPOSITORY}}"
                      "</localRepository><offline>{}</offline>{}</settings>\n",
                      !choice_.online, mirrors));
    Write(".mavenrc", kMavenStartup);
  }

  const CacheChoice& choice_;
  PackageCaches caches_;
};

}  // namespace

std::string PackageCaches::Fingerprint() const {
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

PackageCaches FindPackageCaches(const CacheChoice& choice) { return Finder(choice).Find(); }

}  // namespace patchvet

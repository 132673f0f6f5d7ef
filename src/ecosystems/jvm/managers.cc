#include <algorithm>
#include <pugixml.hpp>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/jvm/builds.h"
#include "runners/tool_run.h"
#include "sandbox/network/environment.h"
#include "setup/output.h"
#include "setup/package_settings.h"

namespace patchvet::jvm {
namespace {

// Read by `mvn` and `mvnw`. Maven refuses an artifact that came from a repository which it does not
// know, like a mirror in the user's hidden settings, unless it finds no record of the origin.
constexpr const char* kMavenStartup = R"sh(
MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME -Daether.enhancedLocalRepository.trackingFilename=_origin"
)sh";

std::string HookCommand(std::string_view script, std::string_view arguments) {
  return fmt::format("sh {} {}", JoinPath(kSandboxLibraryFolder, script), arguments);
}

std::string MavenSetupCommand(const ProjectFolder& project, Toolchain& toolchain) {
  toolchain.Add("java");
  const bool by_wrapper = !toolchain.Add("mvn") && project.Has("mvnw");
  return HookCommand("patchvet_maven_setup.sh", by_wrapper ? "sh mvnw" : "mvn");
}

std::string GradleSetupCommand(const ProjectFolder& /*project*/, Toolchain& toolchain) {
  toolchain.Add("java");
  return HookCommand("patchvet_gradle_setup.sh", "test");
}

void PrepareHooks(SetupPlan& plan) {
  if (!Contains(plan.command, HookCommand("patchvet_maven_setup.sh", "")) &&
      !Contains(plan.command, HookCommand("patchvet_gradle_setup.sh", ""))) {
    return;
  }
  // A layer serves only the hooks that made it.
  static const std::string hooks = [] {
    KeyBuilder key;
    for (const auto& [name, text] : EmbeddedFolder("ecosystems/jvm/hooks")) {
      if (Contains(name, "setup")) key.Add(text);
    }
    return key.Key();
  }();
  plan.before += fmt::format("\nexport PATCHVET_OPTIONAL_PLUGINS={} # {}\n",
                             QuoteForShell(kOptionalPlugins), hooks);
}

pugi::xml_document MavenXml(const std::string& text) {
  pugi::xml_document document;
  document.load_buffer(text.data(), text.size());
  return document;
}

// The user's first mirror whose `mirrorOf` matches.
Registry MirrorOf(const RE2& repositories) {
  const pugi::xml_document file = MavenXml(ReadUsersFile(InUsersHome(".m2/settings.xml")));
  Registry registry;
  for (const pugi::xml_node mirror : file.child("settings").child("mirrors").children("mirror")) {
    if (registry.mirror.empty() &&
        RE2::PartialMatch(mirror.child_value("mirrorOf"), repositories)) {
      registry.mirror = registry.AddUrl(mirror.child_value("url"));
    }
  }
  return registry;
}

Registry MavenRegistry(const UserSettings& /*user*/) {
  static const LazyRE2 kOfCentral = {R"((^|,)\s*(central|\*|external:\*)\s*(,|$))"};
  return MirrorOf(*kOfCentral);
}

// A mirror of all repositories stands for Gradle's plugin portal too.
Registry PluginPortal() {
  static const LazyRE2 kOfAll = {R"((^|,)\s*(external:)?\*\s*(,|$))"};
  Registry portal = MirrorOf(*kOfAll);
  // It sends its downloads on to the second host.
  if (portal.mirror.empty()) {
    portal.hosts = {"plugins.gradle.org:443", "plugins-artifacts.gradle.org:443"};
  }
  return portal;
}

Registry GradleRegistry(const UserSettings& user) {
  Registry registry = MavenRegistry(user);
  std::ranges::copy(PluginPortal().hosts, std::back_inserter(registry.hosts));
  return registry;
}

void ConfigureGradle(PackageSettings& run) {
  if (!run.online) run.Set("PATCHVET_GRADLE_OFFLINE", "yes");
  if (const std::string kept = run.Kept("gradle"); !kept.empty()) {
    run.Set("GRADLE_USER_HOME", kept);
    run.Set("PATCHVET_MAVEN_MIRROR", MavenRegistry({}).mirror);
    run.Set("PATCHVET_PORTAL_MIRROR", PluginPortal().mirror);
    return;
  }
  // Not the whole of the user's folder, whose settings hold credentials.
  run.Set("GRADLE_USER_HOME", JoinPath(kSandboxHome, ".gradle"));
  const std::string named = HostVariable("GRADLE_USER_HOME");
  const std::string users = NormalPath(named.empty() ? InUsersHome(".gradle") : named);
  for (const std::string_view name : {"caches", "wrapper"}) {
    std::string folder = run.InImagesHome(JoinPath(".gradle", name));
    if (folder.empty() && run.CanShow(JoinPath(users, name))) {
      folder = run.throw_away.emplace_back(JoinPath(users, name));
      if (name == "caches") run.watched.push_back(JoinPath(folder, "modules-2/files-2.1"));
    }
    if (!folder.empty()) run.Write(JoinPath(".gradle", name), folder, FileMode::kSymlink);
  }
}

// Returns the local repository.
std::string ShowMavenDownloads(PackageSettings& run) {
  if (const std::string kept = run.Kept("maven"); !kept.empty()) {
    run.Set("MAVEN_USER_HOME", kept);
    return kept + "/repository";
  }
  if (std::string built_in = run.InImagesHome(".m2/repository"); !built_in.empty()) return built_in;
  if (const std::string wrapper = InUsersHome(".m2/wrapper"); run.CanShow(wrapper)) {
    run.read_only.push_back(NormalPath(wrapper));
    run.Write(".m2/wrapper", wrapper, FileMode::kSymlink);
  }
  const pugi::xml_document file = MavenXml(ReadUsersFile(InUsersHome(".m2/settings.xml")));
  std::string named(Trim(file.child("settings").child_value("localRepository")));
  absl::StrReplaceAll({{"${user.home}", HostVariable("HOME")}}, &named);
  std::string users = NormalPath(named.empty() ? InUsersHome(".m2/repository") : named);
  if (!run.CanShow(users)) return JoinPath(kSandboxHome, ".m2/repository");
  run.throw_away.push_back(users);
  run.watched.push_back(users);
  return users;
}

void ConfigureMaven(PackageSettings& run) {
  run.Set("PATCHVET_MAVEN_REPOSITORY", ShowMavenDownloads(run));
  std::string mirrors = MavenRegistry({}).mirror;
  if (!mirrors.empty()) {
    mirrors = fmt::format(
        "<mirrors><mirror><id>central</id><mirrorOf>central</mirrorOf><url>{}</url></mirror>"
        "</mirrors>",
        absl::StrReplaceAll(mirrors, {{"&", "&amp;"}}));
  }
  run.Write(".m2/settings.xml",
            fmt::format("<settings><localRepository>${{env.PATCHVET_MAVEN_REPOSITORY}}"
                        "</localRepository><offline>{}</offline>{}</settings>\n",
                        !run.online, mirrors));
  run.Write(".mavenrc", kMavenStartup);
}

void AppendNumber(std::string& out, uint64_t number, int bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

void AppendSized(std::string& out, std::string_view data, int bytes_of_size) {
  AppendNumber(out, data.size(), bytes_of_size);
  out += data;
}

// A JKS file, since Java reads no PEM. It has no checksum, which needs a password.
std::string JavaTrustStore(const Certificates& certificates) {
  constexpr uint32_t kMagic = 0xfeedfeed;
  constexpr uint32_t kVersion = 2;
  constexpr uint32_t kTrustedCertificate = 2;
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  std::string entries;
  uint32_t count = 0;
  for (const std::string& pem : certificates) {
    if (!pem.starts_with(kBegin)) continue;
    const std::string base64 = pem.substr(kBegin.size(), pem.find("-----END") - kBegin.size());
    std::string der;
    if (!absl::Base64Unescape(base64, &der)) continue;
    AppendNumber(entries, kTrustedCertificate, 4);
    AppendSized(entries, std::to_string(++count), 2);  // Its alias.
    AppendNumber(entries, 0, 8);                       // When it was added.
    AppendSized(entries, "X.509", 2);
    AppendSized(entries, der, 4);
  }
  std::string store;
  for (const uint32_t number : {kMagic, kVersion, count}) AppendNumber(store, number, 4);
  return store + entries;
}

// It brings its own authorities, which lack those that were added to the system's.
bool UsesCondasJdk(const Toolchain& toolchain) {
  const std::string home = ValueIn(toolchain.Environment(""), "JAVA_HOME").value_or("");
  return IsFolder(home + "/conda-meta") || IsFolder(home + "/../../conda-meta");
}

void SetJavaProxy(PackageSettings& run) {
  // Since 3.9, Maven heeds Java's own settings only when told to.
  std::string& options = run.proxy_env.emplace_back(
      "JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} "
      "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} "
      "-Daether.connector.http.useSystemProperties=true");
  Certificates own = OwnCertificates(run.certificate_variables);
  if (own.empty() && UsesCondasJdk(run.toolchain)) own = SystemCertificates();
  if (own.empty()) return;
  const std::string store = JoinPath(kSandboxRunFolder, "ca-certificates.jks");
  run.Write(store, JavaTrustStore(own));
  options += " -Djavax.net.ssl.trustStore=" + store;
}

// As `mvn install` leaves it.
void DropInstalledArtifact(const ProjectFolder& module, const WrittenFiles& written,
                           SetupOutput& output) {
  const pugi::xml_document pom = MavenXml(module.Text("pom.xml"));
  const pugi::xml_node project = pom.child("project");
  std::string group(
      Trim((project.child("groupId") ? project : project.child("parent")).child_value("groupId")));
  std::ranges::replace(group, '.', '/');
  const std::string artifact = fmt::format("{}/maven/repository/{}/{}", kSetupFolder, group,
                                           Trim(project.child_value("artifactId")));
  if (written.TypeOf(artifact + "/maven-metadata-local.xml") == 0) return;
  for (const std::string& version : written.List(artifact)) {
    // A release that was downloaded, perhaps to compare with, has its checksums.
    const std::string path = JoinPath(artifact, version);
    const auto is_checksum = [](const std::string& name) { return name.ends_with(".sha1"); };
    if (std::ranges::none_of(written.List(path), is_checksum)) output.DropProduct(path);
  }
}

}  // namespace

std::span<const PackageManager> Managers() {
  static const NameList kCentral = {"repo.maven.apache.org:443", "repo1.maven.org:443"};
  static const PackageManager kManagers[] = {
      {.programs = {"mvn", "mvnw"},
       .manifest = "pom.xml",
       .tools = MavenTools,
       .root = ReactorRoot,
       .make_command = MavenSetupCommand,
       .prepare = PrepareHooks,
       .public_hosts = kCentral,
       .read_registry = MavenRegistry,
       .go_online = SetJavaProxy,
       .configure = ConfigureMaven,
       .sort_output = DropInstalledArtifact},
      {.programs = {"gradle", "gradlew"},
       .detect = IsGradleProject,
       .tools = GradleTools,
       .root = GradleRoot,
       .make_command = GradleSetupCommand,
       .public_hosts = kCentral,
       .read_registry = GradleRegistry,
       .configure = ConfigureGradle},
  };
  return kManagers;
}

}  // namespace patchvet::jvm

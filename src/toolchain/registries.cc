#include "toolchain/registries.h"

#include <algorithm>
#include <optional>
#include <pugixml.hpp>

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

using Variables = std::vector<std::string>;

constexpr std::pair<PackageKind, std::string_view> kPublicHosts[] = {
    {PackageKind::kPython, "pypi.org:443"},
    {PackageKind::kPython, "files.pythonhosted.org:443"},
    {PackageKind::kNpm, "registry.npmjs.org:443"},
    {PackageKind::kGo, "proxy.golang.org:443"},
    {PackageKind::kGo, "sum.golang.org:443"},
    {PackageKind::kCargo, "index.crates.io:443"},
    {PackageKind::kCargo, "static.crates.io:443"},
    {PackageKind::kMaven, "repo.maven.apache.org:443"},
    {PackageKind::kMaven, "repo1.maven.org:443"},
};

std::string InHome(std::string_view path) { return JoinPath(HostVariable("HOME"), path); }

std::string InConfigFolder(std::string_view path) {
  const std::string folder = HostVariable("XDG_CONFIG_HOME");
  return JoinPath(folder.empty() ? InHome(".config") : folder, path);
}

// A relative path would start in the current folder, which may be the repository.
std::string ReadSettings(const std::string& path) {
  constexpr size_t kLargest = 1 << 20;
  return path.starts_with('/') ? DecodeSavedText(ReadFile(path, kLargest).value_or("")) : "";
}

std::string Variable(const Variables& callers, const std::string& name) {
  for (auto given = callers.rbegin(); given != callers.rend(); ++given) {
    if (given->starts_with(name + '=')) return given->substr(name.size() + 1);
  }
  return HostVariable(name.c_str());
}

// In a file like an INI file, whose values may go on over indented lines. The last one counts.
std::string IniValue(const std::string& text, const std::string& key_pattern) {
  const RE2 entry(
      fmt::format(R"((?mi)^[ \t]*{}[ \t]*[=:](.*(?:\n[ \t]+[^\s=]+\r?$)*))", key_pattern));
  re2::StringPiece rest(text);
  std::string last;
  for (std::string value; RE2::FindAndConsume(&rest, entry, &value);) last = Trim(value);
  return last;
}

// Lists the host of each URL in `text`, and returns the URLs without their secrets.
std::vector<std::string> TakeUrls(const std::string& text, Registry& registry) {
  static const LazyRE2 kUrl = {
      R"(((?:sparse\+)?(https?)://)(?:[^/\s]*@)?([\w.-]+|\[[\w:.]+\])(:\d+)?([^\s?#,|"'<>\\]*))"};
  std::vector<std::string> urls;
  re2::StringPiece rest(text);
  for (std::string start, scheme, host, port, path;
       RE2::FindAndConsume(&rest, *kUrl, &start, &scheme, &host, &port, &path);) {
    urls.push_back(fmt::format("{}{}{}{}", start, host, port, path));
    if (port.empty()) port = scheme == "https" ? ":443" : ":80";
    registry.hosts.push_back(host + port);
  }
  return urls;
}

std::string TakeUrl(const std::string& text, Registry& registry) {
  const std::vector<std::string> urls = TakeUrls(text, registry);
  return urls.empty() ? "" : urls[0];
}

void Set(std::initializer_list<const char*> names, const std::string& value, Registry& registry) {
  if (value.empty()) return;
  for (const char* name : names) registry.env.push_back(fmt::format("{}={}", name, value));
}

std::string PipSetting(const Variables& callers, const char* variable, const char* key_pattern) {
  std::string value = Variable(callers, variable);
  for (const std::string& file : {HostVariable("PIP_CONFIG_FILE"), InConfigFolder("pip/pip.conf"),
                                  InHome(".pip/pip.conf"), std::string("/etc/pip.conf")}) {
    if (value.empty()) value = IniValue(ReadSettings(file), key_pattern);
  }
  std::ranges::replace_if(value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return value;
}

void ReadPythonSettings(const Variables& callers, Registry& registry) {
  std::string index = PipSetting(callers, "PIP_INDEX_URL", "index[-_]url");
  for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) {
    if (index.empty()) index = Variable(callers, name);
  }
  registry.mirror = TakeUrl(index, registry);
  Set({"PIP_INDEX_URL", "UV_INDEX_URL"}, registry.mirror, registry);
  const std::string more = PipSetting(callers, "PIP_EXTRA_INDEX_URL", "extra[-_]index[-_]url");
  Set({"PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"}, Join(TakeUrls(more, registry), " "), registry);
  Set({"PIP_TRUSTED_HOST"}, PipSetting(callers, "PIP_TRUSTED_HOST", "trusted[-_]host"), registry);
}

void ReadNpmSettings(const Variables& callers, Registry& registry) {
  const std::string file = ReadSettings(InHome(".npmrc"));
  std::string url = Variable(callers, "npm_config_registry");
  if (url.empty()) url = Variable(callers, "NPM_CONFIG_REGISTRY");
  if (url.empty()) url = IniValue(file, "registry");
  registry.mirror = TakeUrl(url, registry);
  Set({"npm_config_registry"}, registry.mirror, registry);
}

std::string GoSetting(const Variables& callers, const std::string& name) {
  const std::string value = Variable(callers, name);
  return value.empty() ? IniValue(ReadSettings(InConfigFolder("go/env")), name) : value;
}

void ReadGoSettings(const Variables& callers, Registry& registry) {
  registry.mirror = Join(TakeUrls(GoSetting(callers, "GOPROXY"), registry), ",");
  Set({"GOPROXY"}, registry.mirror, registry);
  for (const char* name : {"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOTOOLCHAIN"}) {
    Set({name}, GoSetting(callers, name), registry);
  }
  if (GoSetting(callers, "GOSUMDB") == "off") Set({"GOSUMDB"}, "off", registry);
}

void ReadCargoSettings(Registry& registry) {
  for (const char* name : {"config.toml", "config"}) {
    const std::optional<Document> file = ParseToml(ReadSettings(JoinPath(UsersCargoHome(), name)));
    if (!file || !registry.mirror.empty()) continue;
    const std::string& source = (*file)["source"]["crates-io"]["replace-with"].text;
    const std::string& url = (*file)["source"][source]["registry"].text;
    registry.mirror =
        TakeUrl(url.empty() ? (*file)["registries"][source]["index"].text : url, registry);
  }
}

pugi::xml_document MavenSettings() {
  const std::string text = ReadSettings(InHome(".m2/settings.xml"));
  pugi::xml_document document;
  document.load_buffer(text.data(), text.size());
  return document;
}

void ReadMavenSettings(Registry& registry) {
  const pugi::xml_document file = MavenSettings();
  for (const pugi::xml_node mirror : file.child("settings").child("mirrors").children("mirror")) {
    static const LazyRE2 kOfCentral = {R"((^|,)\s*(central|\*|external:\*)\s*(,|$))"};
    if (registry.mirror.empty() && RE2::PartialMatch(mirror.child_value("mirrorOf"), *kOfCentral)) {
      registry.mirror = TakeUrl(mirror.child_value("url"), registry);
    }
  }
}

}  // namespace

Registry FindRegistry(PackageKind kind, const std::vector<std::string>& callers_env) {
  Registry registry;
  switch (kind) {
    case PackageKind::kPython:
      ReadPythonSettings(callers_env, registry);
      break;
    case PackageKind::kNpm:
      ReadNpmSettings(callers_env, registry);
      break;
    case PackageKind::kGo:
      ReadGoSettings(callers_env, registry);
      break;
    case PackageKind::kCargo:
      ReadCargoSettings(registry);
      break;
    case PackageKind::kMaven:
      ReadMavenSettings(registry);
      break;
  }
  // Settings often spell the public registry out, and its files are on a second host.
  const bool is_public =
      registry.mirror.empty() ||
      std::ranges::any_of(kPublicHosts, [&](auto row) { return row.second == registry.hosts[0]; });
  for (const auto& [owner, host] : kPublicHosts) {
    if (is_public && owner == kind && std::ranges::count(registry.hosts, host) == 0) {
      registry.hosts.emplace_back(host);
    }
  }
  return registry;
}

std::string UsersGoModules() {
  if (std::string cache = GoSetting({}, "GOMODCACHE"); !cache.empty()) return NormalPath(cache);
  const std::string paths = GoSetting({}, "GOPATH");
  const std::string first = paths.substr(0, paths.find(':'));
  return NormalPath(JoinPath(first.empty() ? InHome("go") : first, "pkg/mod"));
}

std::string UsersCargoHome() {
  const std::string home = HostVariable("CARGO_HOME");
  return NormalPath(home.empty() ? InHome(".cargo") : home);
}

std::string UsersMavenRepository() {
  const pugi::xml_document file = MavenSettings();
  const std::string named(Trim(file.child("settings").child_value("localRepository")));
  const std::string home = HostVariable("HOME");
  return NormalPath(named.empty() ? InHome(".m2/repository")
                                  : absl::StrReplaceAll(named, {{"${user.home}", home}}));
}

}  // namespace patchvet

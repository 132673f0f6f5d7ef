#include "config/grants.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"

namespace patchvet {
namespace {

bool Lists(const std::vector<std::string>& hosts, const std::string& host) {
  return std::ranges::count(hosts, AsciiLower(host), AsciiLower) > 0;
}

}  // namespace

std::string AbsolutePath(const std::string& path, const std::string& start) {
  if (path.starts_with("~/")) return NormalPath(JoinPath(HostVariable("HOME"), path.substr(2)));
  return NormalPath(path.starts_with('/') ? path : JoinPath(start, path));
}

Asks::Asks(Granted granted, std::string start)
    : granted_(std::move(granted)), start_(std::move(start)) {}

std::string Asks::ForPath(std::string_view key, const std::string& asked) {
  std::string path = AbsolutePath(asked, start_);
  // By where it really leads: a link within a granted folder may point out of it.
  const std::string real = RealPath(path).value_or(path);
  descriptions_.push_back("read " + real);
  const auto grants_it = [&](const std::string& folder) {
    return IsWithin(real, RealPath(folder).value_or(folder));
  };
  if (std::ranges::none_of(granted_.paths, grants_it)) {
    Refuse(key, "the host path " + real, "--read-only " + real);
  }
  return path;
}

void Asks::ForVariable(std::string_view key, const std::string& name) {
  descriptions_.push_back("see the variable " + name);
  const auto grants_it = [&](const std::string& given) {
    return given == name || given.starts_with(name + '=');
  };
  if (std::ranges::none_of(granted_.variables, grants_it)) {
    Refuse(key, "the host's variable " + name, "--env " + name);
  }
}

void Asks::ForHost(const std::string& host) {
  descriptions_.push_back("reach " + host);
  if (!Lists(granted_.hosts, host)) {
    Refuse("sandbox.allow_hosts", "the host " + host, "--allow-host " + host);
  }
}

void Asks::ForSetupHost(const std::string& host, bool is_usual) {
  descriptions_.push_back(fmt::format("reach {} while setting up", host));
  if (Lists(granted_.hosts, host) || Lists(granted_.setup_hosts, host)) return;
  if (is_usual) return Refuse("setup", "the host " + host, "--setup-allow-host auto");
  Refuse("setup.allow_hosts", "the host " + host,
         fmt::format("--setup-allow-host {0}` or `--allow-host {0}", host));
}

std::string Asks::ForImage(const std::string& asked) {
  std::string path = AbsolutePath(asked, start_);
  const std::string real = RealPath(path).value_or(path);
  descriptions_.push_back("run in the image " + real);
  Refuse("sandbox.rootfs", "the base image " + real, "--rootfs " + real);
  return path;
}

void Asks::Refuse(std::string_view key, std::string_view what, std::string_view flag) {
  refusal_.Update(
      InvalidArgument("{} asks for {} in `{}`, and a repository can only ask. Grant it with `{}`, "
                      "or grant the file "
                      "as it is with `patchvet trust`",
                      kSettingsFileName, what, key, flag));
}

}  // namespace patchvet

#include "config/grants.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/settings.h"

namespace patchvet {

std::string AbsolutePath(const std::string& path, const std::string& start) {
  if (path.starts_with("~/")) return NormalPath(JoinPath(HostVariable("HOME"), path.substr(2)));
  return NormalPath(path.starts_with('/') ? path : JoinPath(start, path));
}

std::string AccessRequests::ForPath(std::string_view key, const std::string& asked) {
  std::string path = AbsolutePath(asked, start);
  // By where it really leads: a link within a granted folder may point out of it.
  const std::string real = RealPath(path).value_or(path);
  descriptions.push_back("read " + real);
  const auto grants_it = [&](const std::string& folder) {
    return IsWithin(real, RealPath(folder).value_or(folder));
  };
  if (std::ranges::none_of(granted_paths, grants_it)) {
    Refuse(key, "the host path " + real, "--read-only " + real);
  }
  return path;
}

std::string AccessRequests::ForImage(const std::string& asked) {
  std::string path = AbsolutePath(asked, start);
  const std::string real = RealPath(path).value_or(path);
  descriptions.push_back("run in the image " + real);
  Refuse("sandbox.rootfs", "the base image " + real, "--rootfs " + real);
  return path;
}

void AccessRequests::Refuse(std::string_view key, std::string_view what, std::string_view flag) {
  refusal.Update(
      InvalidArgument("{} asks for {} in `{}`, and a repository can only ask. Grant it with `{}`, "
                      "or grant the file as it is with `patchvet trust`",
                      kSettingsFileName, what, key, flag));
}

}  // namespace patchvet

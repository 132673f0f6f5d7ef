#include "engine/grants.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/settings.h"

namespace patchvet {

std::string AbsolutePath(const std::string& path, const std::string& start) {
  if (path.starts_with("~/")) return NormalPath(JoinPath(HostVariable("HOME"), path.substr(2)));
  return NormalPath(path.starts_with('/') ? path : JoinPath(start, path));
}

Asks::Asks(std::vector<std::string> paths, std::vector<std::string> variables, std::string start)
    : paths_(std::move(paths)), variables_(std::move(variables)), start_(std::move(start)) {}

std::string Asks::ForPath(std::string_view key, const std::string& asked) {
  std::string path = AbsolutePath(asked, start_);
  // By where it really leads: a link within a granted folder may point out of it.
  const std::string real = RealPath(path).value_or(path);
  descriptions_.push_back("read " + real);
  const auto grants_it = [&](const std::string& folder) {
    return IsWithin(real, RealPath(folder).value_or(folder));
  };
  if (std::ranges::none_of(paths_, grants_it)) {
    Refuse(key, "the host path " + real, "--read-only " + real);
  }
  return path;
}

void Asks::ForVariable(std::string_view key, const std::string& name) {
  descriptions_.push_back("see the variable " + name);
  const auto grants_it = [&](const std::string& given) {
    return given == name || given.starts_with(name + '=');
  };
  if (std::ranges::none_of(variables_, grants_it)) {
    Refuse(key, "the host's variable " + name, "--env " + name);
  }
}

void Asks::Refuse(std::string_view key, std::string_view what, std::string_view flag) {
  refusal_.Update(
      InvalidArgument("{} asks for {} in `{}`, and a repository can only ask. Grant it with `{}`, "
                      "or grant the file "
                      "as it is with `patchvet trust`",
                      kSettingsFileName, what, key, flag));
}

}  // namespace patchvet

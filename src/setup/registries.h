// Where a package manager downloads from: its public registry, or the mirror that the user's own
// settings name. A repository's settings are never read here, since they are not trusted.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

// No part of it holds a URL's user name, password or query.
struct Registry {
  std::vector<std::string> hosts;  // "HOST:PORT".
  std::vector<std::string> env;    // Points the tool at the mirror.
  std::string mirror;              // Its URL, for the tools that take it from a file.

  // These list the host of each URL in `text`, and return the URLs without their secrets: all of
  // them, or the first.
  std::vector<std::string> AddUrls(const std::string& text);
  std::string AddUrl(const std::string& text);

  // Unless `value` is empty.
  void Set(std::string_view name, std::string_view value);
};

struct UserSettings {
  std::vector<std::string> callers_env;  // "NAME=value". They win over the host's variables.

  // The first of `variables` that is set, or else `key` in the first of `ini_files` that has it.
  // `key` is a regular expression.
  std::string Find(const std::vector<std::string>& variables,
                   const std::vector<std::string>& ini_files = {}, std::string_view key = "") const;
};

std::string InUsersHome(std::string_view path);
std::string InUsersConfig(std::string_view path);

// Empty if it cannot be read, or `path` is relative: that could start in the repository.
std::string ReadUsersFile(const std::string& path);

}  // namespace patchvet

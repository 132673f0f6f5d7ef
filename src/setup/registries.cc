#include "setup/registries.h"

#include <re2/re2.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

// In a file like an INI file, whose values may go on over indented lines. The last one counts.
std::string IniValue(const std::string& text, std::string_view key) {
  if (text.empty()) return "";
  const RE2 entry(fmt::format(R"((?mi)^[ \t]*{}[ \t]*[=:](.*(?:\n[ \t]+[^\s=]+\r?$)*))", key));
  re2::StringPiece rest(text);
  std::string last;
  for (std::string value; RE2::FindAndConsume(&rest, entry, &value);) last = Trim(value);
  return last;
}

}  // namespace

std::vector<std::string> Registry::AddUrls(const std::string& text) {
  static const LazyRE2 kUrl = {
      R"(((?:\w+\+)?(https?)://)(?:[^/\s]*@)?([\w.-]+|\[[\w:.]+\])(:\d+)?([^\s?#,|"'<>\\]*))"};
  std::vector<std::string> urls;
  re2::StringPiece rest(text);
  for (std::string start, scheme, host, port, path;
       RE2::FindAndConsume(&rest, *kUrl, &start, &scheme, &host, &port, &path);) {
    urls.push_back(fmt::format("{}{}{}{}", start, host, port, path));
    if (port.empty()) port = scheme == "https" ? ":443" : ":80";
    hosts.push_back(host + port);
  }
  return urls;
}

std::string Registry::AddUrl(const std::string& text) {
  const std::vector<std::string> urls = AddUrls(text);
  return urls.empty() ? "" : urls[0];
}

void Registry::Set(std::string_view name, std::string_view value) {
  if (!value.empty()) env.push_back(fmt::format("{}={}", name, value));
}

std::string UserSettings::Find(const std::vector<std::string>& variables,
                               const std::vector<std::string>& ini_files,
                               std::string_view key) const {
  std::string value;
  for (const std::string& name : variables) {
    value = HostVariable(name.c_str());
    for (const std::string& given : callers_env) {
      if (given.starts_with(name + '=')) value = given.substr(name.size() + 1);
    }
    if (!value.empty()) break;
  }
  for (const std::string& file : ini_files) {
    if (value.empty()) value = IniValue(ReadUsersFile(file), key);
  }
  return value;
}

std::string InUsersHome(std::string_view path) { return JoinPath(HostVariable("HOME"), path); }

std::string InUsersConfig(std::string_view path) {
  const std::string folder = HostVariable("XDG_CONFIG_HOME");
  return JoinPath(folder.empty() ? InUsersHome(".config") : folder, path);
}

std::string ReadUsersFile(const std::string& path) {
  constexpr size_t kLargest = 1 << 20;
  return path.starts_with('/') ? DecodeSavedText(ReadFile(path, kLargest).value_or("")) : "";
}

}  // namespace patchvet

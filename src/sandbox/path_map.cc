#include "sandbox/path_map.h"

#include <fnmatch.h>

#include <algorithm>

#include "sandbox/protocol.h"

namespace patchvet {
namespace {

bool IsInName(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
         c == '_' || c == '-';
}

// "-I/project" and "file:///project" start one; "/usr/project" and "tests/project" do not.
bool StartsAPath(std::string_view before) {
  const auto other = std::find_if_not(before.rbegin(), before.rend(), IsInName);
  const std::string_view word = before.substr(static_cast<size_t>(before.rend() - other));
  const char previous = other == before.rend() ? ' ' : *other;
  return word.empty() || (word.size() == 2 && word[0] == '-' && previous != '/');
}

}  // namespace

// Tools take a package's name from its folder. An odd name would need escaping in reports.
std::string RunWorkspaceFolder(std::string_view workspace) {
  const std::string_view name = workspace.substr(workspace.rfind('/') + 1);
  return "w/" + std::string(std::ranges::all_of(name, IsInName) ? name : "project");
}

PathMap PathMap::IntoRun(const std::string& workspace, const std::string& run_folder,
                         std::vector<std::string> files_with_paths) {
  PathMap map;
  map.files_with_paths_ = std::move(files_with_paths);
  map.pairs_ = {{protocol::kOwnFolder, run_folder + "/" + kRunOwnFolder},
                {workspace, run_folder + "/" + RunWorkspaceFolder(workspace)}};
  map.temporary_ = run_folder + "/" + kRunTemporaryFolder;
  return map;
}

PathMap PathMap::Reversed() const {
  PathMap map = *this;
  map.reversed_ = !reversed_;
  for (auto& [from, to] : map.pairs_) from.swap(to);
  if (!temporary_.empty()) map.pairs_.emplace_back(std::exchange(map.temporary_, ""), "/tmp");
  return map;
}

std::string PathMap::Apply(std::string_view text) const {
  std::string out;
  size_t copied = 0;
  for (size_t at = 0; !empty() && (at = text.find('/', at)) != text.npos;) {
    const auto found = std::ranges::find_if(pairs_, [&](const auto& pair) {
      const size_t end = at + pair.first.size();
      return text.substr(at).starts_with(pair.first) &&
             (end == text.size() || !IsInName(text[end])) &&
             (reversed_ || StartsAPath(text.substr(0, at)));
    });
    if (found == pairs_.end()) {
      ++at;
      continue;
    }
    out.append(text.substr(copied, at - copied)).append(found->second);
    copied = at += found->first.size();
  }
  return out.append(text.substr(copied));
}

std::string PathMap::Feed(std::string_view bytes, std::string& held) const {
  const std::string text = std::exchange(held, "").append(bytes);
  size_t keep = 0;
  for (const auto& [from, to] : pairs_) {
    for (size_t size = std::min(from.size(), text.size()); size > keep; --size) {
      if (text.ends_with(std::string_view(from).substr(0, size))) keep = size;
    }
  }
  held = text.substr(text.size() - keep);
  return Apply(std::string_view(text).substr(0, text.size() - keep));
}

bool PathMap::AppliesToFile(std::string_view folder, const std::string& name, size_t size) const {
  constexpr size_t kLargest = 64 << 10;
  return !empty() && size < kLargest &&
         (folder.ends_with("/bin") || MatchesAnyGlob(files_with_paths_, name));
}

bool MatchesAnyGlob(const std::vector<std::string>& globs, const std::string& name) {
  return std::ranges::any_of(
      globs, [&](const std::string& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
}

}  // namespace patchvet

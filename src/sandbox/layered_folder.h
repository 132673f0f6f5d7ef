// A folder as an overlay would show it, read from the layers themselves. Header-only, because the
// launcher uses it too.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <map>
#include <string>
#include <vector>

#include "base/posix.h"
#include "base/unique_fd.h"
#include "base/whiteout.h"

namespace patchvet {

class LayeredFolder {
 public:
  struct Entry {
    int folder = -1;  // Of the layer that has it.
    struct stat info{};
  };

  LayeredFolder() = default;
  // `layers` are names in `parent`, topmost first.
  LayeredFolder(int parent, const std::vector<std::string>& layers) {
    for (const std::string& layer : layers) complete_ &= Add(parent, layer);
  }

  // False if a layer could not be opened.
  bool complete() const { return complete_; }

  // Valid while this object lives.
  std::map<std::string, Entry> List() const {
    std::map<std::string, Entry> entries;
    for (const UniqueFd& folder : folders_) {
      lseek(folder.get(), 0, SEEK_SET);
      for (const std::string& name : NamesIn(folder.get())) {
        const auto [entry, is_new] = entries.try_emplace(name, Entry{folder.get()});
        if (is_new) fstatat(folder.get(), name.c_str(), &entry->second.info, AT_SYMLINK_NOFOLLOW);
      }
    }
    std::erase_if(entries, [](const auto& entry) { return IsWhiteout(entry.second.info); });
    return entries;
  }

  LayeredFolder Enter(const std::string& name) const {
    LayeredFolder inner;
    for (const UniqueFd& folder : folders_) {
      if (!inner.Add(folder.get(), name)) {
        if (errno == ENOENT) continue;
        inner.complete_ = errno == ENOTDIR || errno == ELOOP;  // A file or whiteout hides the rest.
        break;
      }
      char opaque = 0;
      fgetxattr(inner.folders_.back().get(), "user.overlay.opaque", &opaque, 1);
      if (opaque == 'y') break;
    }
    return inner;
  }

 private:
  bool Add(int parent, const std::string& name) {
    const int folder = OpenFolderAt(parent, name, O_NOFOLLOW).Release();
    if (folder >= 0) folders_.emplace_back(folder);
    return folder >= 0;
  }

  std::vector<UniqueFd> folders_;
  bool complete_ = true;
};

}  // namespace patchvet

#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "patchvet/files.h"

namespace patchvet {

// What makes a workspace with a patch in it like a checkout of that patch's commit. Safe to use
// from several threads.
class CheckoutFiles {
 public:
  // Gives the files of the sandbox's repository that change when a patch is committed.
  using Committer = std::function<ChangeSet(const ChangeSet& patch)>;

  // Of the user's repository, and as the request names the base. Either may be empty.
  explicit CheckoutFiles(std::string git_folder = "", std::string revision = "",
                         Committer commit = {})
      : git_folder_(std::move(git_folder)),
        revision_(std::move(revision)),
        commit_(std::move(commit)) {}

  const std::string& git_folder() const { return git_folder_; }
  const std::string& revision() const { return revision_; }

  // The files to write after those of `patch`. They live as long as this object.
  const ChangeSet& For(const FileTree& base, const ChangeSet& patch);

 private:
  const std::string git_folder_;
  const std::string revision_;
  const Committer commit_;
  std::mutex mutex_;
  std::map<std::string, ChangeSet> by_patch_;
};

}  // namespace patchvet

#pragma once

#include <stop_token>
#include <string>

#include "dispatch/git/connection.h"
#include "patchvet/v1/service.pb.h"

namespace patchvet::service {

// A worker's bare copy of a repository at a URL. Any number of threads and processes may share
// one, and it may be deleted between jobs. It uses the `git` program, so SSH keys, proxies and
// credential helpers work as the user has set them up. No credential is written to it.
class Clone {
 public:
  // Makes an empty one if there is none.
  static absl::StatusOr<Clone> Open(const std::string& clones_folder,
                                    const v1::RepositorySettings& repo,
                                    const std::stop_token& stop);

  const std::string& path() const { return path_; }

  // Whether `base` is the whole id of a commit that is here, and so needs no Update.
  bool Has(const std::string& base) const;

  // Brings branches, tags and HEAD up to date as of this call. Unavailable for a fault that may
  // pass, FailedPrecondition for one that will not.
  absl::Status Update(const std::string& base) const;

 private:
  Clone(std::string path, std::string url, dispatch::GitAccess login, std::stop_token stop)
      : path_(std::move(path)),
        url_(std::move(url)),
        login_(std::move(login)),
        stop_(std::move(stop)) {}

  absl::StatusOr<UniqueFd> Lock() const;
  absl::Status Git(std::vector<std::string> words, int lock = -1) const;
  absl::Status Fetch(const std::vector<std::string>& refs, int lock) const;

  std::string path_;
  std::string url_;  // Without its login.
  dispatch::GitAccess login_;
  std::stop_token stop_;
};

}  // namespace patchvet::service

// The documents of an OCI layout or of `docker save`.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace patchvet {

struct ImageManifest {
  struct Layer {
    std::string path;
    std::string digest;   // Of the file. Empty where the manifest gives none.
    std::string diff_id;  // The digest of the uncompressed archive.
  };

  std::string id;  // The digest of the configuration, which covers every diff_id.
  std::vector<std::string> env;
  std::vector<Layer> layers;  // The lowest first.
};

// Of the one image in `folder` that is for this machine.
absl::StatusOr<ImageManifest> ReadManifest(int folder);

// A regular file of the layout. Links are followed, but not out of `folder`.
absl::StatusOr<UniqueFd> OpenInLayout(int folder, const std::string& path);

}  // namespace patchvet

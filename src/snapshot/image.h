// Base images, without a daemon.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "snapshot/cache.h"

namespace patchvet {

inline constexpr std::string_view kImageLayerPrefix = "image-";

struct Image {
  std::string folder;                // The root file system. Absolute.
  std::vector<std::string> env;      // "NAME=value", from the image's configuration.
  std::string key;                   // Changes when the image does.
  std::shared_ptr<const void> hold;  // Keeps `folder` in the cache.
};

// `path` is a root file system, an OCI layout or the output of `docker save`, each as a folder or
// as a tar archive, which may be compressed. A root file system's folder is used in place, and all
// else is unpacked once. InvalidArgument says what is wrong with the image.
absl::StatusOr<Image> UnpackImage(const Cache& cache, const std::string& path,
                                  const std::stop_token& stop);

}  // namespace patchvet

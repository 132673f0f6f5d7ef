#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "base/status.h"
#include "patchvet/sandbox.h"
#include "snapshot/image/archive_reader.h"

namespace patchvet {

// Unpacks tar archives, one over the other, into a folder that nothing else is changing. The
// archives are untrusted: links are followed as if the folder were the root, and never by the
// kernel. Devices, pipes, owners and set-id bits are left out.
class RootWriter {
 public:
  RootWriter(int root, Sandbox::User owner) : root_(root), owner_(owner) {}

  // Whiteouts in `tar` remove what earlier archives put there.
  absl::Status Apply(ArchiveReader& tar);

 private:
  enum class Purpose { kToWrite, kToRead, kToHide };

  absl::Status Apply(const TarEntry& entry, ArchiveReader& tar);
  absl::Status Create(const TarEntry& entry, const std::string& path, ArchiveReader& tar);
  absl::Status WriteContent(const TarEntry& entry, const std::string& path, ArchiveReader& tar);
  absl::Status MakeFolder(const std::string& path, uint32_t permissions);
  absl::Status Hide(std::string_view folder, std::string_view whiteout);
  absl::Status RemoveEarlier(const std::string& top);
  absl::Status Remove(const std::string& path);
  // The same folder, by a path without links. NotFound if it is missing and is not to be written.
  absl::StatusOr<std::string> Resolve(std::string_view folder, Purpose purpose);

  int root_;
  Sandbox::User owner_;
  uint64_t bytes_ = 0;
  uint64_t entries_ = 0;
  std::set<std::string, std::less<>> written_;  // By this archive, with the folders above.
  std::string last_folder_;
  std::string last_resolved_;
};

}  // namespace patchvet

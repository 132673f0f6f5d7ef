#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

struct archive;

namespace patchvet {

// The next bytes of a stream, valid until the next call. Empty at the end.
using ByteSource = std::function<absl::StatusOr<std::string_view>()>;

struct TarEntry {
  enum class Kind { kFile, kFolder, kSymlink, kHardLink, kOther };

  Kind kind = Kind::kOther;
  std::string path;
  std::string target;  // Of a link.
  uint32_t permissions = 0;
  uint64_t size = 0;
  timespec modified{};
};

// Reads with libarchive. That is loaded on first use: linked, it and its nine libraries would add
// a quarter to the cost of loading the command line.
class ArchiveReader {
 public:
  // Read gives `source` without its gzip, zstd, xz or bzip2 compression, if it has any.
  static absl::StatusOr<std::unique_ptr<ArchiveReader>> Decompress(ByteSource source);
  static absl::StatusOr<std::unique_ptr<ArchiveReader>> OpenTar(ByteSource source);

  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader();

  // Empty at the end.
  absl::StatusOr<std::optional<TarEntry>> Next();
  // The current entry's content, as a ByteSource gives it.
  absl::StatusOr<std::string_view> Read();

 private:
  explicit ArchiveReader(ByteSource source);
  static absl::StatusOr<std::unique_ptr<ArchiveReader>> Open(ByteSource source, bool is_tar);
  absl::Status Failure() const;

  ByteSource source_;
  absl::Status source_failure_;
  archive* archive_;
  bool ended_ = false;
  std::vector<char> buffer_;
};

}  // namespace patchvet

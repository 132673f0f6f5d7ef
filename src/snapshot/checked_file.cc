#include "snapshot/checked_file.h"

#include <cstdio>
#include <functional>

#include "base/file_system.h"
#include "base/path.h"

namespace patchvet {
namespace {

// With the name, so that one file cannot stand in for another.
std::string Checksum(std::string_view path, std::string_view content) {
  const std::hash<std::string_view> hash;
  const uint64_t sum = hash(content) + 3 * hash(BaseName(path));
  return {reinterpret_cast<const char*>(&sum), kChecksumSize};
}

bool Replace(const std::string& draft, const std::string& path) {
  if (rename(draft.c_str(), path.c_str()) == 0) return true;
  return errno == EISDIR && RemoveTree(path).ok() && rename(draft.c_str(), path.c_str()) == 0;
}

}  // namespace

absl::Status WriteCheckedFile(const std::string& path, const std::string& draft,
                              std::string_view content) {
  const UniqueFd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file && WriteAll(file.get(), Checksum(path, content)).ok() &&
      WriteAll(file.get(), content).ok() && Replace(draft, path)) {
    return absl::OkStatus();
  }
  absl::Status status = ErrnoError("cannot write {}", path);
  unlink(draft.c_str());
  return status;
}

std::optional<std::string> ReadCheckedFile(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string checksum(kChecksumSize, '\0');
  if (!file || read(file.get(), checksum.data(), kChecksumSize) != kChecksumSize) return {};
  absl::StatusOr<std::string> content = ReadAll(file.get());
  if (!content.ok() || checksum != Checksum(path, *content)) return {};
  return *std::move(content);
}

}  // namespace patchvet

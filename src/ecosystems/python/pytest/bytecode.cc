#include "ecosystems/python/pytest/bytecode.h"

#include <endian.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <set>

#include "base/file_system.h"
#include "base/path.h"

namespace patchvet::python {
namespace {

constexpr size_t kLargestBytecode = 64 << 20;

// The header is four words: magic, flags, and either the time and size of the source or its hash.
// Some flags mean that the source is not looked at.
bool IsStaleOncePatched(std::string_view bytecode) {
  constexpr uint32_t kCheckedByHash = 3;
  std::array<uint32_t, 4> header{};
  if (bytecode.size() < sizeof header) return false;
  std::memcpy(header.data(), bytecode.data(), sizeof header);
  return header[1] == 0 ? le32toh(header[2]) == kLayerTime : le32toh(header[1]) == kCheckedByHash;
}

absl::Status KeepFolder(const TestEnvironment& environment, int written,
                        std::string_view source_folder, LayerWriter& layer) {
  const std::string folder = JoinPath(source_folder, "__pycache__");
  const absl::StatusOr<UniqueFd> opened = OpenBeneath(written, folder, O_RDONLY | O_DIRECTORY);
  if (!opened.ok()) return absl::OkStatus();
  for (const std::string& name : ListFolder(".", opened->get())) {
    const std::string source = JoinPath(source_folder, name.substr(0, name.find('.')) + ".py");
    if (!name.ends_with(".pyc") || !environment.base.Mode(source)) continue;
    const absl::StatusOr<UniqueFd> file = OpenBeneath(opened->get(), name, O_RDONLY | O_NONBLOCK);
    struct stat info{};
    if (!file.ok() || fstat(file->get(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
    const std::string bytecode = ReadAll(file->get(), kLargestBytecode).value_or("");
    if (!IsStaleOncePatched(bytecode)) continue;
    RETURN_IF_ERROR(layer.AddFile(JoinPath(folder, name), FileMode::kRegular, bytecode));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status KeepBytecode(const TestEnvironment& environment, int written,
                          const std::string& name) {
  std::set<std::string_view> folders;
  for (const std::string& path : environment.base.Paths()) {
    if (path.ends_with(".py")) folders.insert(folders.end(), Parent(path));
  }
  return environment.cache.AddLayer(name, [&](LayerWriter& layer) {
    for (const std::string_view folder : folders) {
      RETURN_IF_ERROR(KeepFolder(environment, written, folder, layer));
    }
    return absl::OkStatus();
  });
}

}  // namespace patchvet::python

#include "workspace/object_files.h"

#include <sys/stat.h>

#include <cstring>

#include <git2/sys/odb_backend.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "workspace/checked_file.h"

namespace patchvet {
namespace {

constexpr git_object_t kTypes[] = {GIT_OBJECT_BLOB, GIT_OBJECT_TREE};

struct ObjectFiles : git_odb_backend {
  std::string folder;
};

const std::string& FolderOf(git_odb_backend* backend) {
  return static_cast<ObjectFiles*>(backend)->folder;
}

std::string PathOf(const std::string& folder, const git_oid& id, git_object_t type) {
  return fmt::format("{}/{}.{}", folder, git::Hex(id), git_object_type2string(type));
}

std::optional<std::string> Load(git_odb_backend* backend, const git_oid& id, git_object_t& type) {
  for (const git_object_t each : kTypes) {
    type = each;
    if (auto content = ReadCheckedFile(PathOf(FolderOf(backend), id, each))) return content;
  }
  return std::nullopt;
}

int Read(void** data, size_t* size, git_object_t* type, git_odb_backend* backend,
         const git_oid* id) {
  const std::optional<std::string> content = Load(backend, *id, *type);
  if (!content) return GIT_ENOTFOUND;
  *size = content->size();
  *data = git_odb_backend_data_alloc(backend, *size + 1);
  if (*data == nullptr) return GIT_ERROR;
  std::memcpy(*data, content->c_str(), *size + 1);
  return 0;
}

int ReadHeader(size_t* size, git_object_t* type, git_odb_backend* backend, const git_oid* id) {
  for (const git_object_t each : kTypes) {
    struct stat info{};
    if (stat(PathOf(FolderOf(backend), *id, each).c_str(), &info) != 0 ||
        static_cast<size_t>(info.st_size) < kChecksumSize) {
      continue;
    }
    *size = static_cast<size_t>(info.st_size) - kChecksumSize;
    *type = each;
    return 0;
  }
  return GIT_ENOTFOUND;
}

int Has(git_odb_backend* backend, const git_oid* id) {
  git_object_t type{};
  return Load(backend, *id, type) ? 1 : 0;
}

int Write(git_odb_backend* backend, const git_oid* id, const void* data, size_t size,
          git_object_t type) {
  const std::string path = PathOf(FolderOf(backend), *id, type);
  const absl::Status status =
      WriteCheckedFile(path, path + RandomHex(4), {static_cast<const char*>(data), size});
  if (status.ok()) return 0;
  git_error_set_str(GIT_ERROR_ODB, std::string(Message(status)).c_str());
  return GIT_ERROR;
}

}  // namespace

git_odb_backend* NewObjectFiles(std::string folder) {
  auto* files = new ObjectFiles{{}, std::move(folder)};
  git_odb_init_backend(files, GIT_ODB_BACKEND_VERSION);
  files->read = Read;
  files->read_header = ReadHeader;
  files->exists = Has;
  files->write = Write;
  files->free = [](git_odb_backend* backend) { delete static_cast<ObjectFiles*>(backend); };
  return files;
}

std::string BlobFile(const std::string& folder, const git_oid& id) {
  return PathOf(folder, id, GIT_OBJECT_BLOB);
}

}  // namespace patchvet

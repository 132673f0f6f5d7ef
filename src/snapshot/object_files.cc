#include "snapshot/object_files.h"

#include <sys/stat.h>

#include <cstring>
#include <map>
#include <mutex>

#include <git2/sys/odb_backend.h>

#include "base/hash.h"
#include "project/env_files.h"
#include "snapshot/checked_file.h"

namespace patchvet {
namespace {

constexpr git_object_t kTypes[] = {GIT_OBJECT_BLOB, GIT_OBJECT_TREE};

struct Memory {
  std::mutex mutex;
  std::map<std::string, std::string> blobs;  // By id.
};

// Shared by the stores that have the folder open, as its files are.
std::shared_ptr<Memory> MemoryOf(const std::string& folder) {
  static std::mutex mutex;
  static auto& all = *new std::map<std::string, std::weak_ptr<Memory>>;
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Memory> memory = all[folder].lock();
  if (memory == nullptr) all[folder] = memory = std::make_shared<Memory>();
  return memory;
}

struct ObjectFiles : git_odb_backend {
  std::string folder;
  std::shared_ptr<Memory> memory = MemoryOf(folder);
};

ObjectFiles& FilesOf(git_odb_backend* backend) { return *static_cast<ObjectFiles*>(backend); }

std::string PathOf(const std::string& folder, const git_oid& id, git_object_t type) {
  return fmt::format("{}/{}.{}", folder, git::Hex(id), git_object_type2string(type));
}

std::optional<std::string> LoadFile(git_odb_backend* backend, const git_oid& id,
                                    git_object_t& type) {
  for (const git_object_t each : kTypes) {
    type = each;
    if (auto content = ReadCheckedFile(PathOf(FilesOf(backend).folder, id, each))) return content;
  }
  return std::nullopt;
}

std::optional<std::string> Recall(git_odb_backend* backend, const git_oid& id, git_object_t& type) {
  Memory& memory = *FilesOf(backend).memory;
  const std::lock_guard lock(memory.mutex);
  const auto found = memory.blobs.find(git::Hex(id));
  type = GIT_OBJECT_BLOB;
  return found != memory.blobs.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::string> Load(git_odb_backend* backend, const git_oid& id, git_object_t& type) {
  if (auto content = Recall(backend, id, type)) return content;
  return LoadFile(backend, id, type);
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
  if (const std::optional<std::string> content = Recall(backend, *id, *type)) {
    *size = content->size();
    return 0;
  }
  for (const git_object_t each : kTypes) {
    struct stat info{};
    if (stat(PathOf(FilesOf(backend).folder, *id, each).c_str(), &info) != 0 ||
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
  git_object_t type = GIT_OBJECT_INVALID;
  return Load(backend, *id, type) ? 1 : 0;
}

// Asked before a write. Another file with an env file's content must still reach the disk.
int Freshen(git_odb_backend* backend, const git_oid* id) {
  git_object_t type = GIT_OBJECT_INVALID;
  return LoadFile(backend, *id, type) ? 0 : GIT_ENOTFOUND;
}

int Write(git_odb_backend* backend, const git_oid* id, const void* data, size_t size,
          git_object_t type) {
  const std::string path = PathOf(FilesOf(backend).folder, *id, type);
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
  files->freshen = Freshen;
  files->write = Write;
  files->free = [](git_odb_backend* backend) { delete &FilesOf(backend); };
  return files;
}

std::string BlobFile(const std::string& folder, const git_oid& id) {
  return PathOf(folder, id, GIT_OBJECT_BLOB);
}

absl::StatusOr<git_oid> WriteBlobOf(std::string_view path, std::string_view content,
                                    ObjectStore& store) {
  if (content.empty() || !IsEnvFile(path)) return store.WriteBlob(content);
  git_oid id;
  RETURN_IF_ERROR(git::Check(git_odb_hash(&id, content.data(), content.size(), GIT_OBJECT_BLOB),
                             "hash a file"));
  if (store.Has(id)) return id;
  const std::shared_ptr<Memory> memory = MemoryOf(store.own().folder);
  const std::lock_guard lock(memory->mutex);
  memory->blobs.emplace(git::Hex(id), content);
  return id;
}

}  // namespace patchvet

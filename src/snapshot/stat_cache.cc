#include "snapshot/stat_cache.h"

#include "base/hash.h"
#include "base/text.h"
#include "snapshot/object_files.h"

namespace patchvet {
namespace {

std::string Signature(const struct stat& info) {
  return fmt::format("{} {} {} {}.{} {}.{}", info.st_dev, info.st_ino, info.st_size,
                     info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

}  // namespace

// A line has the file's signature, a colon, the blob's id and the signature of the blob's file.
StatCache::StatCache(const Cache& cache, const ObjectStore& store, std::string_view key)
    : cache_(cache),
      store_(store),
      name_("stats-" + KeyBuilder().Add(key).Key()),
      stored_(cache.Get(name_).value_or("")) {
  for (const std::string_view line : Lines(stored_)) {
    const size_t colon = line.find(':');
    known_[line.substr(0, colon)] = line.substr(colon + 1);
  }
}

std::string StatCache::SignatureOfBlob(const git_oid& id) const {
  struct stat info{};
  return stat(BlobFile(store_.own().folder, id).c_str(), &info) == 0 ? Signature(info) : "";
}

std::optional<git_oid> StatCache::Find(const struct stat& file) const {
  const auto found = known_.find(Signature(file));
  git_oid id;
  if (found == known_.end()) return {};
  const std::string_view hex = found->second.substr(0, GIT_OID_HEXSZ);
  if (git_oid_fromstrn(&id, hex.data(), hex.size()) != 0) return {};
  const std::string_view blob = found->second.substr(GIT_OID_HEXSZ);
  // Has would read all of it.
  if ((!blob.empty() && blob == SignatureOfBlob(id)) || store_.Has(id)) return id;
  return std::nullopt;
}

void StatCache::Note(const struct stat& file, const git_oid& id) {
  // A file this fresh could change again without its times showing it.
  if (file.st_ctime + 2 >= started_) return;
  noted_ += fmt::format("{}:{}{}\n", Signature(file), git::Hex(id), SignatureOfBlob(id));
}

void StatCache::Save() const {
  if (noted_ != stored_) cache_.Put(name_, noted_).IgnoreError();
}

}  // namespace patchvet

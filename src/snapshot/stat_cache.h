#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "snapshot/cache.h"
#include "snapshot/object_store.h"

namespace patchvet {

// Remembers each file's blob by what stat says of it, like git's index.
class StatCache {
 public:
  StatCache(const Cache& cache, const ObjectStore& store, std::string_view key);

  // Only a blob that the store has, whole.
  std::optional<git_oid> Find(const struct stat& file) const;
  void Note(const struct stat& file, const git_oid& id);
  // Keeps what was noted, and nothing else.
  void Save() const;

 private:
  std::string SignatureOfBlob(const git_oid& id) const;

  const Cache& cache_;
  const ObjectStore& store_;
  const std::string name_;
  const std::string stored_;
  const time_t started_ = time(nullptr);
  std::unordered_map<std::string_view, std::string_view> known_;
  std::string noted_;
};

}  // namespace patchvet

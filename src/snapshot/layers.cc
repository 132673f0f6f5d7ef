#include "snapshot/layers.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/whiteout.h"
#include "project/file_conventions.h"

namespace patchvet {
namespace {

using Entry = ObjectStore::Entry;

// Past this, a new whole layer pays: the commits after it will be small again.
constexpr size_t kMostFilesInADifference = 1000;
constexpr std::string_view kOn = "-on-";

struct TreeWriter {
  const ObjectStore& store;
  LayerWriter& layer;
  const std::stop_token& stop;
  size_t files_left;

  absl::Status Add(const std::string& top, const Entry& top_entry) {
    return store.Walk(top, top_entry, [&](const std::string& path, const Entry& entry) {
      if (stop.stop_requested()) return Cancelled();
      if (files_left-- == 0) return absl::OutOfRangeError("the difference is too large");
      if (entry.mode == FileMode::kSubmodule) return layer.AddFolder(path);
      // Committed bytecode may be of a kind that is used without a look at the source.
      const FileConventions::Bytecode* bytecode = BytecodeAt(path);
      if (bytecode != nullptr && HasComponent(Parent(path), bytecode->folder))
        return absl::OkStatus();
      const absl::StatusOr<std::string> content = store.ReadBlob(entry.id);
      return content.ok() ? layer.AddFile(path, entry.mode, *content) : content.status();
    });
  }

  absl::Status AddDifference(const git_oid& from, const git_oid& to) {
    return store.Compare(from, to,
                         [&](const std::string& path, const Entry* before, const Entry* after) {
                           if (after == nullptr) return layer.AddWhiteout(path);
                           // An empty folder would not hide the one below it.
                           if (before != nullptr && after->mode == FileMode::kSubmodule) {
                             return absl::OutOfRangeError("a submodule is missing");
                           }
                           return Add(path, *after);
                         });
  }
};

}  // namespace

absl::StatusOr<std::vector<std::string>> LayersOfTree(const Cache& cache, const ObjectStore& store,
                                                      const git_oid& tree,
                                                      const std::string& family,
                                                      const std::stop_token& stop) {
  using Layers = std::vector<std::string>;
  const std::string whole = git::Hex(tree);
  if (cache.HasLayer(whole)) return Layers{whole};

  const std::string anchor_name = "anchor-" + KeyBuilder().Add(family).Key();
  ASSIGN_OR_RETURN(const CacheLock lock, cache.Lock(anchor_name, stop));
  if (cache.HasLayer(whole)) return Layers{whole};
  const std::string anchor = cache.Get(anchor_name).value_or("");
  git_oid anchor_id;
  if (git_oid_fromstrp(&anchor_id, anchor.c_str()) == 0 && !IsOnOverlay(cache.LayerFolder()) &&
      cache.HasLayer(anchor)) {
    const std::string difference = fmt::format("{}{}{}", whole, kOn, anchor);
    const auto fill = [&](LayerWriter& layer) {
      return TreeWriter{store, layer, stop, kMostFilesInADifference}.AddDifference(anchor_id, tree);
    };
    if (cache.HasLayer(difference) || cache.AddLayer(difference, fill).ok()) {
      return Layers{difference, anchor};
    }
  }

  RETURN_IF_ERROR(cache.AddLayer(whole, [&](LayerWriter& layer) {
    return TreeWriter{store, layer, stop, SIZE_MAX}.Add("", {FileMode::kFolder, tree});
  }));
  RETURN_IF_ERROR(cache.Put(anchor_name, whole));
  return Layers{whole};
}

absl::StatusOr<std::string> PrivateLayer(const Cache& cache, const Snapshot& snapshot,
                                         const std::vector<std::string>& paths) {
  std::string name = std::string(kPrivateLayerPrefix) +
                     KeyBuilder().Add(git::Hex(snapshot.id())).AddAll(paths).Key();
  if (cache.HasLayer(name)) return name;
  const auto fill = [&](LayerWriter& layer) -> absl::Status {
    for (const std::string& path : paths) {
      ASSIGN_OR_RETURN(const File file, snapshot.Read(path));
      RETURN_IF_ERROR(layer.AddFile(path, file.mode, file.content));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(cache.AddLayer(name, fill));
  return name;
}

std::string_view AnchorOfLayer(std::string_view name) {
  const bool is_difference =
      name.size() == 2 * GIT_OID_HEXSZ + kOn.size() && name.find(kOn) == GIT_OID_HEXSZ;
  return is_difference ? name.substr(GIT_OID_HEXSZ + kOn.size()) : "";
}

}  // namespace patchvet

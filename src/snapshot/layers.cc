#include "snapshot/layers.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/whiteout.h"
#include "project/file_conventions.h"
#include "snapshot/attributes.h"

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

// For each file that is converted: its Attributes::Conversion, its path and a NUL.
std::string ConvertedFiles(const Cache& cache, const Snapshot& snapshot) {
  const std::string name = "converted-" + git::Hex(snapshot.id());
  if (std::optional<std::string> known = cache.Get(name)) return *std::move(known);
  const auto converts = [&](const std::string& path) {
    if (BaseName(path) != ".gitattributes") return false;
    const std::string text = ContentOf(snapshot, path);
    return Contains(text, "=crlf") || Contains(text, "=lfs");
  };
  std::string list;
  if (std::ranges::any_of(snapshot.Paths(), converts)) {
    Attributes attributes(snapshot);
    for (const std::string& path : snapshot.Paths()) {
      const Attributes::Conversion conversion = attributes.Of(path);
      if (conversion == Attributes::Conversion::kNone) continue;
      list.append(1, static_cast<char>(conversion)).append(path).push_back('\0');
    }
  }
  cache.Put(name, list).IgnoreError();
  return list;
}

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

absl::StatusOr<std::string> CheckoutLayer(const Cache& cache, const Snapshot& snapshot,
                                          const std::string& git_folder) {
  constexpr size_t kMostBytes = size_t{2} << 30;
  const std::string list = ConvertedFiles(cache, snapshot);
  std::vector<std::pair<std::string_view, Attributes::Conversion>> files;
  KeyBuilder key;
  for (const std::string_view row : Split(list, '\0')) {
    const std::optional<Entry> entry = row.empty() ? std::nullopt : snapshot.Find(row.substr(1));
    if (!entry) continue;
    const auto conversion = static_cast<Attributes::Conversion>(row[0]);
    if (conversion == Attributes::Conversion::kLfs &&
        LfsObject(git_folder, ContentOf(snapshot, row.substr(1))).empty()) {
      continue;
    }
    files.emplace_back(row.substr(1), conversion);
    key.Add(row).Add(git::Hex(entry->id)).Add(entry->mode == FileMode::kExecutable ? "x" : "");
  }
  if (files.empty()) return "";
  std::string name = "checkout-" + key.Key();
  if (cache.HasLayer(name)) return name;
  const auto fill = [&](LayerWriter& layer) -> absl::Status {
    size_t bytes = 0;
    for (const auto& [path, conversion] : files) {
      ASSIGN_OR_RETURN(const File stored, snapshot.Read(path));
      const std::optional<File> file = CheckedOut(stored, conversion, git_folder);
      if (!file || bytes + file->content.size() > kMostBytes) continue;
      bytes += file->content.size();
      RETURN_IF_ERROR(layer.AddFile(path, file->mode, file->content));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(cache.AddLayer(name, fill));
  return name;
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

#include "snapshot/image.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include <absl/time/clock.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "snapshot/cache_use.h"
#include "snapshot/image/archive_reader.h"
#include "snapshot/image/digest.h"
#include "snapshot/image/manifest.h"
#include "snapshot/image/root_writer.h"

namespace patchvet {
namespace {

// A run has its own. In a folder that is also entered by chroot, the host's may be mounted there.
constexpr std::string_view kReplacedFolders[] = {"dev", "proc", "run", "sys", "tmp"};

std::string ImageSignature(const struct stat& info) {
  return fmt::format("{} {} {} {}.{}", info.st_dev, info.st_ino, info.st_size, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

// Whether a further change of the file would show in its times.
bool IsSettled(const struct stat& info) {
  const absl::Duration tick = absl::Milliseconds(info.st_ctim.tv_nsec == 0 ? 2000 : 20);
  return absl::Now() > absl::TimeFromTimespec(info.st_ctim) + tick;
}

bool HasEntry(int folder, const char* name) {
  struct stat info{};
  return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0;
}

bool IsRootFileSystem(int folder) { return HasEntry(folder, "usr") || HasEntry(folder, "bin"); }

absl::Status CheckIsLayout(int folder) {
  if (HasEntry(folder, "index.json") || HasEntry(folder, "manifest.json")) return absl::OkStatus();
  return InvalidArgument(
      "it has no usr or bin, as a root file system does, no index.json, as an OCI layout does, and "
      "no manifest.json, as the output of `docker save` does");
}

// Unpacks a tar archive that may be compressed. Returns the digest of its uncompressed form.
absl::StatusOr<std::string> Extract(int file, const ImageManifest::Layer& expected,
                                    RootWriter& writer, const std::stop_token& stop) {
  Digester packed(expected.digest);
  Digester unpacked(expected.diff_id);
  std::vector<char> buffer(256 << 10);
  const ByteSource read_packed = [&]() -> absl::StatusOr<std::string_view> {
    if (stop.stop_requested()) return Cancelled();
    const ssize_t size = read(file, buffer.data(), buffer.size());
    if (size < 0) return ErrnoError("cannot read it");
    const std::string_view bytes(buffer.data(), static_cast<size_t>(size));
    if (!expected.digest.empty()) packed.Add(bytes);
    return bytes;
  };
  ASSIGN_OR_RETURN(const auto decompressor, ArchiveReader::Decompress(read_packed));
  const ByteSource read_unpacked = [&]() -> absl::StatusOr<std::string_view> {
    if (stop.stop_requested()) return Cancelled();
    ASSIGN_OR_RETURN(const std::string_view bytes, decompressor->Read());
    unpacked.Add(bytes);
    return bytes;
  };
  ASSIGN_OR_RETURN(const auto tar, ArchiveReader::OpenTar(read_unpacked));
  RETURN_IF_ERROR(writer.Apply(*tar));
  // The digests cover the padding after the last entry.
  for (const ByteSource* source : {&read_unpacked, &read_packed}) {
    for (std::string_view bytes = "?"; !bytes.empty();) {
      ASSIGN_OR_RETURN(bytes, (*source)());
    }
  }
  RETURN_IF_ERROR(packed.Check(expected.digest));
  RETURN_IF_ERROR(unpacked.Check(expected.diff_id));
  return unpacked.Text();
}

std::string LayerName(std::string_view key) { return fmt::format("{}{}", kImageLayerPrefix, key); }

absl::StatusOr<Image> HoldImage(const Cache& cache, const std::string& key,
                                std::vector<std::string> env) {
  ASSIGN_OR_RETURN(std::shared_ptr<const void> hold, cache.Hold({LayerName(key)}));
  return Image{JoinPath(cache.LayerFolder(), LayerName(key)), std::move(env), key, std::move(hold)};
}

absl::StatusOr<Image> FromLayout(const Cache& cache, int folder, const std::stop_token& stop) {
  RETURN_IF_ERROR(CheckIsLayout(folder));
  ASSIGN_OR_RETURN(const ImageManifest manifest, ReadManifest(folder));
  const std::string key = KeyBuilder().Add(manifest.id).Key();
  if (auto image = HoldImage(cache, key, manifest.env); image.ok()) return image;
  ASSIGN_OR_RETURN(const CacheLock lock, cache.Lock(LayerName(key), stop));
  if (auto image = HoldImage(cache, key, manifest.env); image.ok()) return image;

  ASSIGN_OR_RETURN(CacheDraft draft, cache.NewDraft());
  RootWriter writer(draft.folder(), draft.owner());
  for (const ImageManifest::Layer& layer : manifest.layers) {
    ASSIGN_OR_RETURN(const UniqueFd file, OpenInLayout(folder, layer.path));
    if (const absl::Status status = Extract(file.get(), layer, writer, stop).status();
        !status.ok()) {
      return Error(status.code(), "the layer {}: {}", layer.path, Message(status));
    }
  }
  RETURN_IF_ERROR(cache.AddLayer(LayerName(key), std::move(draft)));
  return HoldImage(cache, key, manifest.env);
}

// A compressed archive can only be read in order, and its manifest often comes last. So all of it
// is set down first.
absl::StatusOr<Image> FromNewArchive(const Cache& cache, int file, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(CacheDraft draft, cache.NewDraft());
  RootWriter writer(draft.folder(), draft.owner());
  ASSIGN_OR_RETURN(const std::string digest, Extract(file, {}, writer, stop));
  if (!IsRootFileSystem(draft.folder())) return FromLayout(cache, draft.folder(), stop);
  const std::string key = KeyBuilder().Add("archive").Add(digest).Key();
  RETURN_IF_ERROR(cache.AddLayer(LayerName(key), std::move(draft)));
  return HoldImage(cache, key, {});
}

// The value `memo` holds the key and the variables, with a NUL between them.
std::optional<Image> Recall(const Cache& cache, const std::string& memo) {
  const std::optional<std::string> value = cache.Get(memo);
  if (!value || value->empty()) return std::nullopt;
  const std::vector<std::string_view> parts = Split(*value, '\0');
  auto image = HoldImage(cache, std::string(parts[0]), {parts.begin() + 1, parts.end()});
  return image.ok() ? std::optional(*std::move(image)) : std::nullopt;
}

absl::StatusOr<Image> FromArchive(const Cache& cache, int file, const struct stat& info,
                                  const std::stop_token& stop) {
  const std::string memo = "image-of-" + KeyBuilder().Add(ImageSignature(info)).Key();
  if (std::optional<Image> image = Recall(cache, memo)) return *std::move(image);
  ASSIGN_OR_RETURN(const CacheLock lock, cache.Lock(memo, stop));
  if (std::optional<Image> image = Recall(cache, memo)) return *std::move(image);

  const bool settled = IsSettled(info);
  ASSIGN_OR_RETURN(Image image, FromNewArchive(cache, file, stop));
  std::string value = image.key;
  for (const std::string& variable : image.env) value.append(1, '\0').append(variable);
  if (settled) cache.Put(memo, value).IgnoreError();
  return image;
}

absl::StatusOr<Image> InPlace(const Cache& cache, const std::string& path, int folder) {
  KeyBuilder key;
  key.Add(path);
  for (const std::string& name : ListFolder(".", folder)) {
    struct stat info{};
    if (std::ranges::count(kReplacedFolders, name) > 0 ||
        fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    key.Add(name).Add(ImageSignature(info));
    const absl::StatusOr<UniqueFd> inner = OpenBeneath(folder, name, O_RDONLY | O_DIRECTORY);
    if (!inner.ok()) continue;
    ASSIGN_OR_RETURN(const FolderFingerprint fingerprint,
                     cache.use().checks().fingerprints().Of(inner->get()));
    key.Add(std::to_string(fingerprint.hash));
  }
  return Image{.folder = path, .key = key.Key()};
}

absl::StatusOr<Image> Unpack(const Cache& cache, const std::string& path,
                             const std::stop_token& stop) {
  const std::string real = RealPath(path).value_or(path);
  const UniqueFd file(open(real.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat info{};
  if (!file && errno == ENOENT) {
    return InvalidArgument(
        "there is no such file or folder; an image of a registry must be saved first, as with "
        "`docker save -o FILE NAME`");
  }
  if (!file || fstat(file.get(), &info) != 0) {
    return InvalidArgument("{}", Message(ErrnoError("cannot open it")));
  }
  if (S_ISREG(info.st_mode)) return FromArchive(cache, file.get(), info, stop);
  if (!S_ISDIR(info.st_mode)) return InvalidArgument("it is neither a file nor a folder");
  if (IsRootFileSystem(file.get())) return InPlace(cache, real, file.get());
  return FromLayout(cache, file.get(), stop);
}

}  // namespace

absl::StatusOr<Image> UnpackImage(const Cache& cache, const std::string& path,
                                  const std::stop_token& stop) {
  absl::StatusOr<Image> image = Unpack(cache, path, stop);
  if (image.ok()) return image;
  if (absl::IsCancelled(image.status())) return Cancelled();
  return Error(image.status().code(), "cannot use the image {}: {}", ToValidUtf8(path),
               ToValidUtf8(Message(image.status())));
}

}  // namespace patchvet

#include "snapshot/image/manifest.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"
#include "snapshot/image/digest.h"

namespace patchvet {
namespace {

#if defined(__x86_64__)
constexpr std::string_view kPlatform = "linux/amd64";
#elif defined(__aarch64__)
constexpr std::string_view kPlatform = "linux/arm64";
#elif defined(__riscv)
constexpr std::string_view kPlatform = "linux/riscv64";
#else
constexpr std::string_view kPlatform = "linux/unknown";
#endif

constexpr size_t kLargestDocument = 4 << 20;
constexpr int kMostDocuments = 200;

// Empty if `object` names none.
std::string PlatformOf(const Document& object) {
  const std::string& machine = object["architecture"].text;
  const std::string& system = object["os"].text;
  return machine.empty() ? "" : fmt::format("{}/{}", system.empty() ? "linux" : system, machine);
}

struct Blob {
  std::string path;
  std::string digest;
};

absl::StatusOr<Blob> BlobOfDescriptor(const Document& descriptor) {
  const std::string& digest = descriptor["digest"].text;
  if (!IsDigest(digest)) return InvalidArgument("`{}` is no digest", Abbreviate(digest, 100));
  std::string path = "blobs/" + digest;
  std::ranges::replace(path, ':', '/');
  return Blob{path, digest};
}

// `docker save` gives paths only, but most of them are named by their digest.
Blob BlobOfPath(const std::string& path, bool is_configuration) {
  std::string_view name = BaseName(path);
  if (is_configuration && name.ends_with(".json")) name.remove_suffix(5);
  const std::string digest = fmt::format("{}{}", Contains(name, ":") ? "" : "sha256:", name);
  return {path, IsDigest(digest) ? digest : ""};
}

class Finder {
 public:
  explicit Finder(int folder) : folder_(folder) {}

  absl::StatusOr<ImageManifest> Find() {
    if (Has("manifest.json")) RETURN_IF_ERROR(AddSaved());
    if (found_.empty() && Has("index.json")) RETURN_IF_ERROR(AddIndexed({"index.json"}, ""));
    if (found_.empty()) {
      if (others_.empty()) return InvalidArgument("it lists no image");
      return InvalidArgument("it is for {}, and this machine is {}",
                             Abbreviate(Join(others_, ", "), 200), kPlatform);
    }
    // The lowest variant runs on every processor of the kind.
    const auto& images = found_.begin()->second;
    if (images.size() > 1) {
      return InvalidArgument("it holds {} images for this machine; save just one", images.size());
    }
    return images.begin()->second;
  }

 private:
  bool Has(const char* name) const { return faccessat(folder_, name, F_OK, 0) == 0; }

  absl::StatusOr<Document> Read(const Blob& blob, std::string* digest = nullptr) {
    if (++documents_ > kMostDocuments) return InvalidArgument("it has too many manifests");
    ASSIGN_OR_RETURN(const UniqueFd file, OpenInLayout(folder_, blob.path));
    const absl::StatusOr<std::string> text = ReadAll(file.get(), kLargestDocument);
    if (!text.ok()) return InvalidArgument("{}: {}", blob.path, Message(text.status()));
    Digester digester(blob.digest);
    digester.Add(*text);
    if (const absl::Status same = digester.Check(blob.digest); !same.ok()) {
      return InvalidArgument("{}: {}", blob.path, Message(same));
    }
    if (digest != nullptr) *digest = digester.Text();
    std::optional<Document> document = ParseJson(*text);
    if (!document) return InvalidArgument("{} is not JSON", blob.path);
    return *std::move(document);
  }

  bool IsForThisMachine(const Document& object) {
    const std::string platform = PlatformOf(object);
    if (platform.empty() || platform == kPlatform) return true;
    if (platform != "unknown/unknown") others_.insert(platform);  // That is an attestation.
    return false;
  }

  absl::Status AddImage(const Blob& config_blob, const std::vector<Blob>& layers,
                        const std::string& variant) {
    ImageManifest image;
    ASSIGN_OR_RETURN(const Document config, Read(config_blob, &image.id));
    const Document& diff_ids = config["rootfs"]["diff_ids"];
    if (!config["rootfs"].present || !IsForThisMachine(config)) return absl::OkStatus();
    if (diff_ids.items.size() != layers.size()) {
      return InvalidArgument("its manifest has {} layers, and its configuration {}", layers.size(),
                             diff_ids.items.size());
    }
    for (const Document& diff_id : diff_ids.items) {
      if (!IsDigest(diff_id.text)) return InvalidArgument("a layer's diff_id is no digest");
      const Blob& blob = layers[image.layers.size()];
      image.layers.push_back({blob.path, blob.digest, diff_id.text});
    }
    for (const Document& entry : config["config"]["Env"].items) {
      std::string variable = entry.text;
      if (Contains(variable, "=") && !variable.starts_with('=') && !Contains(variable, {"\0", 1})) {
        image.env.push_back(std::move(variable));
      }
    }
    found_[variant].emplace(image.id, image);
    return absl::OkStatus();
  }

  absl::Status AddSaved() {
    ASSIGN_OR_RETURN(const Document images, Read({"manifest.json"}));
    if (!images.text.empty() || !images.At(0).key.empty())
      return InvalidArgument("manifest.json is not that of `docker save`");
    for (const Document& image : images.items) {
      std::vector<Blob> layers;
      for (const Document& path : image["Layers"].items) {
        layers.push_back(BlobOfPath(path.text, false));
      }
      RETURN_IF_ERROR(AddImage(BlobOfPath(image["Config"].text, true), layers, ""));
    }
    return absl::OkStatus();
  }

  // An index or a manifest.
  absl::Status AddIndexed(const Blob& blob, const std::string& variant) {
    ASSIGN_OR_RETURN(const Document document, Read(blob));
    for (const Document& descriptor : document["manifests"].items) {
      const Document& platform = descriptor["platform"];
      if (!IsForThisMachine(platform)) continue;
      ASSIGN_OR_RETURN(const Blob child, BlobOfDescriptor(descriptor));
      RETURN_IF_ERROR(AddIndexed(child, platform["variant"].text));
    }
    if (!document["config"].present) return absl::OkStatus();
    std::vector<Blob> layers;
    for (const Document& descriptor : document["layers"].items) {
      // Signatures and other artifacts have the form of an image too.
      const std::string& type = descriptor["mediaType"].text;
      if (!type.empty() && !Contains(type, "tar")) return absl::OkStatus();
      ASSIGN_OR_RETURN(layers.emplace_back(), BlobOfDescriptor(descriptor));
    }
    ASSIGN_OR_RETURN(const Blob config, BlobOfDescriptor(document["config"]));
    return AddImage(config, layers, variant);
  }

  int folder_;
  int documents_ = 0;
  std::map<std::string, std::map<std::string, ImageManifest>> found_;  // By variant and id.
  std::set<std::string> others_;                                       // Platforms.
};

}  // namespace

absl::StatusOr<ImageManifest> ReadManifest(int folder) { return Finder(folder).Find(); }

absl::StatusOr<UniqueFd> OpenInLayout(int folder, const std::string& path) {
  UniqueFd file;
  do {  // The kernel gives up on ".." when anything at all is renamed or mounted meanwhile.
    file = OpenAt2(folder, path, O_RDONLY | O_NONBLOCK, RESOLVE_BENEATH);
  } while (!file && errno == EAGAIN);
  const std::string shown = Abbreviate(path, 200);
  if (!file && errno == EXDEV) return InvalidArgument("{} leads out of the image", shown);
  if (!file) return InvalidArgument("{}", Message(ErrnoError("cannot open {}", shown)));
  if (struct stat info{}; fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return InvalidArgument("{} is not a file", shown);
  }
  return file;
}

}  // namespace patchvet

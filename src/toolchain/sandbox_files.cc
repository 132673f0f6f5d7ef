#include "toolchain/sandbox_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

bool IsThere(const std::string& path) {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0;
}

// Onto a stack, so that the first name comes off first.
void PushNames(std::string_view path, std::vector<std::string>& names) {
  const std::vector<std::string_view> parts = Split(path, '/');
  names.insert(names.end(), parts.rbegin(), parts.rend());
}

// Links that a run does not need, or has too: /home may be one, and Debian's alternatives are.
bool LeadsToShown(const std::string& link, const BaseImage::Layer& layer) {
  return IsWithin(link, "/etc/alternatives") ||
         std::ranges::any_of(layer.shown,
                             [&](const std::string& folder) { return IsWithin(folder, link); });
}

// A path at which the host finds the same. With no image or layer, the kernel follows the links,
// which takes one system call in place of one for each folder on the way.
std::string ToLookAt(const SandboxFiles& files, const std::string& path) {
  return !files.HasImage() && files.ground().layer.folder.empty() ? path : files.OnHost(path);
}

}  // namespace

bool IsSystemPath(std::string_view path) {
  return IsWithin(path, "/usr") || IsWithin(path, "/bin") || IsWithin(path, "/sbin");
}

std::string ReadStart(int file, size_t limit) {
  std::string bytes(limit, '\0');
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(read(file, bytes.data(), limit), 0)));
  return bytes;
}

SandboxFiles::SandboxFiles(std::string root, const FileTree& tree, BaseImage ground)
    : root_(std::move(root)), tree_(&tree), ground_(std::move(ground)) {}

std::string SandboxFiles::InSetupFolder(std::string_view name) const {
  return JoinPath(JoinPath(root_, kSetupFolder), name);
}

bool SandboxFiles::InLayer(const std::string& path) const {
  if (ground_.layer.folder.empty() || !IsWithin(path, root_) || path == root_) return false;
  const Place place = Child(Resolve(std::string(Parent(path))), BaseName(path));
  return place.in_layer && IsThere(place.on_host);
}

// `folder` is resolved, so the host follows no link on the way to the child.
SandboxFiles::Place SandboxFiles::Child(const Place& folder, std::string_view name) const {
  if (folder.path.empty()) return {};
  const std::string path = JoinPath(folder.path, name);
  if (folder.in_layer) return {path, JoinPath(folder.on_host, name), true};
  if (!IsWithin(path, root_)) {
    // The way to the workspace is there whatever the image holds.
    return {path, IsWithin(root_, path) && !IsThere(ground_.image.folder + path)
                      ? path
                      : ground_.image.folder + path};
  }
  const std::string in_tree = RelativePath(path, root_);
  if (ground_.layer.folder.empty() || path == root_) return {path, path};
  const UniqueFd layer(open(ground_.layer.folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const absl::StatusOr<UniqueFd> parent =
      OpenBeneath(layer.get(), JoinPath(Parent(in_tree), "."), O_PATH | O_DIRECTORY);
  const std::string kept = JoinPath(ground_.layer.folder, in_tree);
  if (!parent.ok() || !IsThere(kept)) return {path, path};
  const bool tracked = tree_->Mode(in_tree).has_value();
  // A folder of the base need not be in the checkout.
  return {path, tracked && IsThere(path) ? path : kept, !tracked};
}

SandboxFiles::Place SandboxFiles::Resolve(const std::string& path) const {
  if (!HasImage() && ground_.layer.folder.empty()) {
    const std::string real = patchvet::Exists(path) ? RealPath(path).value_or("") : "";
    return {real, real};
  }
  constexpr int kMostLinks = 40;
  std::vector<Place> way = {{"/", ground_.image.folder + "/"}};
  std::vector<std::string> names;
  PushNames(path, names);
  bool led_by_layer = false;
  for (int links = 0; !names.empty();) {
    const std::string name = std::move(names.back());
    names.pop_back();
    if (name == ".." && way.size() > 1) way.pop_back();
    if (name.empty() || name == "." || name == "..") continue;
    Place next = Child(way.back(), name);
    struct stat info{};
    if (lstat(next.on_host.c_str(), &info) != 0) return {};
    if (!S_ISLNK(info.st_mode)) {
      way.push_back(std::move(next));
      continue;
    }
    const std::string target = ReadLink(next.on_host).value_or("");
    if (target.empty() || ++links > kMostLinks) return {};
    if (led_by_layer && !SetupCouldSee(next) && !LeadsToShown(next.path, ground_.layer)) return {};
    led_by_layer |= IsWithin(next.on_host, ground_.layer.folder) && !ground_.layer.folder.empty();
    if (target.starts_with('/')) way.resize(1);
    PushNames(target, names);
  }
  return !led_by_layer || SetupCouldSee(way.back()) ? way.back() : Place();
}

bool SandboxFiles::SetupCouldSee(const Place& place) const {
  if (place.in_layer) return true;
  if (IsWithin(place.path, root_)) return tree_->Mode(RelativePath(place.path, root_)).has_value();
  if (HasImage()) return IsWithin(place.on_host, ground_.image.folder);
  return IsSystemPath(place.path) ||
         std::ranges::any_of(ground_.layer.shown, [&](const std::string& folder) {
           return IsWithin(place.path, RealPath(folder).value_or(folder));
         });
}

bool SandboxFiles::IsFolder(const std::string& path) const {
  return patchvet::IsFolder(ToLookAt(*this, path));
}

bool SandboxFiles::IsExecutable(const std::string& path) const {
  return IsExecutableFile(ToLookAt(*this, path));
}

std::vector<std::string> SandboxFiles::List(const std::string& path) const {
  return ListFolder(ToLookAt(*this, path));
}

std::string SandboxFiles::Start(const std::string& path, size_t limit) const {
  const std::string on_host = ToLookAt(*this, path);
  struct stat info{};
  if (stat(on_host.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return "";
  const UniqueFd file(open(on_host.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return ReadStart(file.get(), std::min(limit, static_cast<size_t>(info.st_size)));
}

std::string SandboxFiles::Variable(const std::string& name) const {
  if (!HasImage()) return HostVariable(name.c_str());
  std::string value;
  for (const std::string& variable : ground_.image.env) {
    if (variable.starts_with(name + '=')) value = variable.substr(name.size() + 1);
  }
  return value;
}

}  // namespace patchvet

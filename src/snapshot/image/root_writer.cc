#include "snapshot/image/root_writer.h"

#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"

namespace patchvet {
namespace {

using Kind = TarEntry::Kind;

constexpr uint64_t kMostBytes = uint64_t{64} << 30;
constexpr uint64_t kMostEntries = 4'000'000;
constexpr size_t kLongestPath = 3000;
constexpr int kMostLinks = 40;
constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

// S_IFDIR and the like; 0 if there is nothing.
mode_t TypeAt(int root, const std::string& path) {
  struct stat info{};
  const int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
  return fstatat(root, path.c_str(), &info, flags) == 0 ? info.st_mode & S_IFMT : 0;
}

absl::Status HandOver(const UniqueFd& file, std::string_view path, mode_t mode,
                      Sandbox::User owner) {
  const bool done = fchmod(file.get(), mode) == 0 && fchown(file.get(), owner.uid, owner.gid) == 0;
  return done ? absl::OkStatus() : ErrnoError("cannot hand {} to the sandbox's user", path);
}

// `path` relative to the root, without "." or "..". InvalidArgument if it leads out.
absl::StatusOr<std::string> PathWithinRoot(std::string_view path) {
  if (path.size() > kLongestPath) {
    return InvalidArgument("the path {} is too long", Abbreviate(path, 200));
  }
  std::string normal = NormalPath(path.substr(std::min(path.find_first_not_of('/'), path.size())));
  if (HasComponent(normal, "..") || Contains(normal, {"\0", 1})) {
    return InvalidArgument("the path {} leads out of the image", Abbreviate(path, 200));
  }
  return normal;
}

void PushReversed(std::string_view path, std::vector<std::string>& stack) {
  const std::vector<std::string_view> names = Split(path, '/');
  stack.insert(stack.end(), names.rbegin(), names.rend());
}

}  // namespace

absl::Status RootWriter::Apply(ArchiveReader& tar) {
  written_.clear();
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<TarEntry> entry, tar.Next());
    if (!entry) return absl::OkStatus();
    bytes_ += std::min(entry->size, kMostBytes + 1);
    if (bytes_ > kMostBytes || ++entries_ > kMostEntries) {
      return InvalidArgument("it holds more than {} or {} files", FormatSize(kMostBytes),
                             kMostEntries);
    }
    RETURN_IF_ERROR(Apply(*entry, tar));
  }
}

absl::Status RootWriter::Apply(const TarEntry& entry, ArchiveReader& tar) {
  ASSIGN_OR_RETURN(const std::string named, PathWithinRoot(entry.path));
  if (named.empty()) return absl::OkStatus();
  const std::string_view name = BaseName(named);
  if (name.starts_with(kWhiteout)) return Hide(Parent(named), name);

  if (Parent(named) != last_folder_) {
    ASSIGN_OR_RETURN(last_resolved_, Resolve(Parent(named), Purpose::kToWrite));
    last_folder_ = Parent(named);
  }
  const std::string path = JoinPath(last_resolved_, name);
  std::string_view above = path;
  while (!above.empty() && written_.emplace(above).second) above = Parent(above);
  return Create(entry, path, tar);
}

absl::Status RootWriter::Create(const TarEntry& entry, const std::string& path,
                                ArchiveReader& tar) {
  std::string original;
  if (entry.kind == Kind::kHardLink) {
    ASSIGN_OR_RETURN(const std::string named, PathWithinRoot(entry.target));
    const absl::StatusOr<std::string> folder = Resolve(Parent(named), Purpose::kToRead);
    if (folder.ok()) original = JoinPath(*folder, BaseName(named));
    if (original == path) return absl::OkStatus();
    if (const mode_t type = TypeAt(root_, original); type == 0 || type == S_IFDIR) {
      if (IsWithin(named, "dev")) return absl::OkStatus();  // The device was left out.
      return InvalidArgument("{} is a hard link to {}, which is no file of the image",
                             Abbreviate(path, 200), Abbreviate(named, 200));
    }
  }
  const mode_t there = TypeAt(root_, path);
  if (there != 0 && !(there == S_IFDIR && entry.kind == Kind::kFolder)) {
    RETURN_IF_ERROR(Remove(path));
  }
  switch (entry.kind) {
    case Kind::kFolder:
      return MakeFolder(path, entry.permissions);
    case Kind::kFile:
      return WriteContent(entry, path, tar);
    case Kind::kHardLink:
      if (linkat(root_, original.c_str(), root_, path.c_str(), 0) == 0) break;
      return ErrnoError("cannot create the link {}", path);
    case Kind::kSymlink:
      if (symlinkat(entry.target.c_str(), root_, path.c_str()) == 0 &&
          fchownat(root_, path.c_str(), owner_.uid, owner_.gid, AT_SYMLINK_NOFOLLOW) == 0) {
        break;
      }
      return ErrnoError("cannot create the link {}", path);
    case Kind::kOther:
      break;
  }
  return absl::OkStatus();
}

absl::Status RootWriter::WriteContent(const TarEntry& entry, const std::string& path,
                                      ArchiveReader& tar) {
  ASSIGN_OR_RETURN(const UniqueFd file,
                   OpenBeneath(root_, path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  while (true) {
    ASSIGN_OR_RETURN(const std::string_view bytes, tar.Read());
    if (bytes.empty()) break;
    RETURN_IF_ERROR(WriteAll(file.get(), bytes));
  }
  // Python's bytecode is valid only beside a source of the same time.
  SetFileTime(root_, path, entry.modified);
  return HandOver(file, path, (entry.permissions & 0755) | 0400, owner_);
}

absl::Status RootWriter::MakeFolder(const std::string& path, uint32_t permissions) {
  if (mkdirat(root_, path.c_str(), 0700) != 0 && errno != EEXIST) {
    return ErrnoError("cannot create {}", path);
  }
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenBeneath(root_, path, O_RDONLY | O_DIRECTORY));
  // Writable, so that an ordinary user can unpack the next archive into it.
  return HandOver(folder, path, (permissions & 0755) | 0700, owner_);
}

absl::Status RootWriter::Hide(std::string_view folder, std::string_view whiteout) {
  const std::string_view name = whiteout.substr(kWhiteout.size());
  if (name.empty() || name == "." || name == "..") {
    return InvalidArgument("the whiteout {} names no file", JoinPath(folder, whiteout));
  }
  const absl::StatusOr<std::string> resolved = Resolve(folder, Purpose::kToHide);
  if (absl::IsNotFound(resolved.status())) return absl::OkStatus();
  RETURN_IF_ERROR(resolved.status());
  if (whiteout != kOpaque) return RemoveEarlier(JoinPath(*resolved, name));
  for (const std::string& child : ListFolder(JoinPath(".", *resolved), root_)) {
    RETURN_IF_ERROR(RemoveEarlier(JoinPath(*resolved, child)));
  }
  return absl::OkStatus();
}

// A whiteout spares what its own archive wrote, wherever it stands in it.
absl::Status RootWriter::RemoveEarlier(const std::string& top) {
  for (std::vector<std::string> left = {top}; !left.empty();) {
    const std::string path = std::move(left.back());
    left.pop_back();
    if (!written_.contains(path)) {
      RETURN_IF_ERROR(Remove(path));
    } else if (TypeAt(root_, path) == S_IFDIR) {
      for (const std::string& name : ListFolder(path, root_)) left.push_back(JoinPath(path, name));
    }
  }
  return absl::OkStatus();
}

absl::Status RootWriter::Remove(const std::string& path) {
  last_folder_.clear();  // The way there may have led through `path`.
  last_resolved_.clear();
  return RemoveTreeAt(root_, path) ? absl::OkStatus() : ErrnoError("cannot remove {}", path);
}

absl::StatusOr<std::string> RootWriter::Resolve(std::string_view folder, Purpose purpose) {
  std::string resolved;
  std::vector<std::string> left;
  PushReversed(folder, left);
  for (int links = 0; !left.empty();) {
    const std::string name = std::move(left.back());
    left.pop_back();
    if (name == "..") resolved.resize(Parent(resolved).size());
    if (name.empty() || name == "." || name == "..") continue;
    std::string next = JoinPath(resolved, name);
    if (next.size() > kLongestPath || links > kMostLinks) {
      return InvalidArgument("{} leads through too many links", Abbreviate(folder, 200));
    }
    const mode_t type = TypeAt(root_, next);
    // Whiteouts below a folder that has just become a link mean that folder's old files.
    if (type == S_IFLNK && !(purpose == Purpose::kToHide && written_.contains(next))) {
      ASSIGN_OR_RETURN(const std::string target, ReadLink(next, root_));
      if (target.starts_with('/')) resolved.clear();
      PushReversed(target, left);
      ++links;
      continue;
    }
    if (type != S_IFDIR) {
      if (purpose != Purpose::kToWrite) return NotFound("there is no folder {}", next);
      if (type != 0) RETURN_IF_ERROR(Remove(next));
      RETURN_IF_ERROR(MakeFolder(next, 0755));
    }
    resolved = std::move(next);
  }
  return resolved;
}

}  // namespace patchvet

// New contents are first staged beside the files. Then the old files move aside and the new ones
// into place, each step with a way to undo it.

#include <sys/stat.h>

#include <cstdio>
#include <functional>
#include <optional>
#include <ranges>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "edit/tree/path_rules.h"

namespace patchvet {
namespace {

absl::Status Stale(std::string_view path, std::string_view how) {
  return Error(absl::StatusCode::kFailedPrecondition, "{} {}; nothing was written", path, how);
}

// A path as an open folder and a name in it, so that no link is followed on the way.
struct Place {
  UniqueFd folder;
  std::string name;
};

mode_t WithExecutable(mode_t permissions, bool executable) {
  return executable ? permissions | S_IXUSR | (permissions & 0044) >> 2 : permissions & ~0111U;
}

class Transaction {
 public:
  explicit Transaction(UniqueFd root) : root_(std::move(root)) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    for (const auto& undo : std::views::reverse(undo_)) undo();
  }

  absl::Status Run(const ChangeSet& changes) {
    for (const FileChange& change : changes) RETURN_IF_ERROR(Verify(change));
    std::vector<std::string> staged;
    for (const FileChange& change : changes) {
      if (!change.after) continue;
      ASSIGN_OR_RETURN(staged.emplace_back(), Stage(change));
    }
    std::vector<std::string> set_aside;
    for (const FileChange& change : changes) {
      if (!change.before || change.after) continue;
      // Not beside the file: its folder may have to give way to a file of the same name.
      set_aside.push_back(TemporaryPath(SafeFolder(change.path, changes)));
      RETURN_IF_ERROR(Move(change.path, set_aside.back()));
    }
    auto next_staged = staged.begin();
    for (const FileChange& change : changes) {
      if (change.after) RETURN_IF_ERROR(Install(*next_staged++, change, set_aside));
    }

    undo_.clear();
    for (const std::string& path : set_aside) Unlink(path, 0);
    for (const FileChange& change : changes) {
      std::string_view folder = change.after ? "" : Parent(change.path);
      while (!folder.empty() && Unlink(folder, AT_REMOVEDIR)) folder = Parent(folder);
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Place> Open(std::string_view path) const {
    const std::string folder(Parent(path).empty() ? "." : Parent(path));
    ASSIGN_OR_RETURN(UniqueFd opened, OpenBeneath(root_.get(), folder, O_PATH | O_DIRECTORY));
    return Place{std::move(opened), std::string(BaseName(path))};
  }

  std::optional<struct stat> Status(std::string_view path) const {
    const absl::StatusOr<Place> place = Open(path);
    struct stat info{};
    if (!place.ok() ||
        fstatat(place->folder.get(), place->name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
      return std::nullopt;
    }
    return info;
  }

  bool IsRealFolder(std::string_view path) const {
    const std::optional<struct stat> info = Status(path);
    return info && S_ISDIR(info->st_mode);
  }

  bool Unlink(std::string_view path, int flags) const {
    const absl::StatusOr<Place> place = Open(path);
    return place.ok() && unlinkat(place->folder.get(), place->name.c_str(), flags) == 0;
  }

  absl::Status MakeFolder(std::string_view path, mode_t mode) const {
    ASSIGN_OR_RETURN(const Place place, Open(path));
    if (mkdirat(place.folder.get(), place.name.c_str(), mode) == 0) return absl::OkStatus();
    if (errno == EEXIST) return Stale(path, "is a file or a link, where a folder is needed");
    return ErrnoError("cannot create the folder {}", path);
  }

  absl::Status Rename(std::string_view from, std::string_view to, unsigned flags = 0) const {
    ASSIGN_OR_RETURN(const Place source, Open(from));
    ASSIGN_OR_RETURN(const Place target, Open(to));
    if (renameat2(source.folder.get(), source.name.c_str(), target.folder.get(),
                  target.name.c_str(), flags) != 0) {
      return ErrnoError("cannot move {} to {}", from, to);
    }
    return absl::OkStatus();
  }

  absl::Status Move(const std::string& from, const std::string& to) {
    RETURN_IF_ERROR(Rename(from, to));
    undo_.emplace_back([this, from, to] { Rename(to, from).IgnoreError(); });
    return absl::OkStatus();
  }

  absl::Status Verify(const FileChange& change) const {
    const std::string& path = change.path;
    if (edit::Report report; !edit::CheckSpelling(path, report)) {
      return InvalidArgument("{}", report.refusals().front().message);
    }
    const std::optional<struct stat> info = Status(path);
    if (!change.before) {
      return !info || S_ISDIR(info->st_mode) ? absl::OkStatus() : Stale(path, "already exists");
    }
    if (!info) return Stale(path, "is missing, or lies behind a link");
    const bool is_link = change.before->mode == FileMode::kSymlink;
    if (is_link ? !S_ISLNK(info->st_mode) : !S_ISREG(info->st_mode)) {
      return Stale(path, "is not the kind of file that the edit was made for");
    }
    ASSIGN_OR_RETURN(const std::string content, Content(path, is_link));
    if (content == change.before->content) return absl::OkStatus();
    return Stale(path, "differs from the version that the edit was made for");
  }

  absl::StatusOr<std::string> Content(const std::string& path, bool is_link) const {
    if (is_link) {
      ASSIGN_OR_RETURN(const Place place, Open(path));
      return ReadLink(place.name, place.folder.get());
    }
    ASSIGN_OR_RETURN(const UniqueFd file, OpenBeneath(root_.get(), path, O_RDONLY | O_NONBLOCK));
    return ReadAll(file.get());
  }

  // The deepest folder above `path` that the changes do not turn into a file.
  static std::string_view SafeFolder(std::string_view path, const ChangeSet& changes) {
    std::string_view safe = Parent(path);
    for (std::string_view folder = safe; !folder.empty(); folder = Parent(folder)) {
      if (FindChange(changes, folder) != nullptr) safe = Parent(folder);
    }
    return safe;
  }

  static std::string TemporaryPath(std::string_view folder) {
    return JoinPath(folder, ".patchvet-" + RandomHex(8));
  }

  absl::StatusOr<std::string> Stage(const FileChange& change) {
    std::string_view folder = Parent(change.path);
    while (!folder.empty() && !IsRealFolder(folder)) folder = Parent(folder);
    std::string path = TemporaryPath(folder);
    ASSIGN_OR_RETURN(const Place place, Open(path));
    undo_.emplace_back([this, path] { Unlink(path, 0); });
    const File& file = *change.after;
    if (file.mode == FileMode::kSymlink) {
      if (symlinkat(file.content.c_str(), place.folder.get(), place.name.c_str()) == 0) return path;
      return ErrnoError("cannot create the link {}", change.path);
    }

    const bool executable = file.mode == FileMode::kExecutable;
    std::optional<struct stat> old =
        Status(change.renamed_from.empty() ? change.path : change.renamed_from);
    if (old && !S_ISREG(old->st_mode)) old.reset();
    // Until it has the old file's permissions, nobody else may read it.
    const mode_t initial = old ? 0600 : WithExecutable(0666, executable);
    const UniqueFd output(openat(place.folder.get(), place.name.c_str(),
                                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, initial));
    if (!output) return ErrnoError("cannot write {}", change.path);
    if (const absl::Status written = WriteAll(output.get(), file.content); !written.ok()) {
      return Unavailable("{}: {}", change.path, Message(written));
    }
    if (old) {
      mode_t permissions = old->st_mode & 0777;
      if (!change.before || change.before->mode != file.mode) {
        permissions = WithExecutable(permissions, executable);
      }
      // Only root can give a file away; for anyone else it becomes their own.
      std::ignore = fchown(output.get(), old->st_uid, old->st_gid);
      if (fchmod(output.get(), permissions) != 0) return ErrnoError("cannot write {}", change.path);
    }
    return path;
  }

  // Removes a folder that holds only folders.
  absl::Status RemoveEmptied(const std::string& path) {
    const std::optional<struct stat> info = Status(path);
    if (!info || !S_ISDIR(info->st_mode)) return Stale(path, "is in the way of a new file");
    for (const std::string& name : ListFolder(path, root_.get())) {
      RETURN_IF_ERROR(RemoveEmptied(JoinPath(path, name)));
    }
    if (!Unlink(path, AT_REMOVEDIR)) return ErrnoError("cannot remove the folder {}", path);
    undo_.emplace_back(
        [this, path, mode = info->st_mode & 07777] { MakeFolder(path, mode).IgnoreError(); });
    return absl::OkStatus();
  }

  absl::Status Install(const std::string& staged, const FileChange& change,
                       std::vector<std::string>& set_aside) {
    const std::string& path = change.path;
    if (change.before) {
      // Where the file system can swap two names, readers never find the file missing.
      if (Rename(staged, path, RENAME_EXCHANGE).ok()) {
        undo_.emplace_back(
            [this, staged, path] { Rename(staged, path, RENAME_EXCHANGE).IgnoreError(); });
        set_aside.push_back(staged);
        return absl::OkStatus();
      }
      set_aside.push_back(TemporaryPath(Parent(path)));
      RETURN_IF_ERROR(Move(path, set_aside.back()));
    } else if (Status(path)) {
      RETURN_IF_ERROR(RemoveEmptied(path));
    }
    for (size_t slash = path.find('/'); slash != path.npos; slash = path.find('/', slash + 1)) {
      const std::string folder = path.substr(0, slash);
      if (IsRealFolder(folder)) continue;
      RETURN_IF_ERROR(MakeFolder(folder, 0777));
      undo_.emplace_back([this, folder] { Unlink(folder, AT_REMOVEDIR); });
    }
    return Move(staged, path);
  }

  UniqueFd root_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace

absl::Status WriteChanges(const std::string& root, const ChangeSet& changes) {
  UniqueFd folder(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return ErrnoError("cannot open the folder {}", root);
  return Transaction(std::move(folder)).Run(changes);
}

}  // namespace patchvet

#include "sandbox/launcher/file_broker.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <array>

#include "sandbox/launcher/proc_files.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

using protocol::kPathCalls;
using protocol::PathArgument;
using protocol::PathCall;

// Newer processors have only the calls that start from a descriptor.
#ifdef SYS_open
constexpr int kOpen = SYS_open, kStat = SYS_stat, kLstat = SYS_lstat;
constexpr int kReadlink = SYS_readlink, kSymlink = SYS_symlink, kAccess = SYS_access;
#else
constexpr int kOpen = -2, kStat = -2, kLstat = -2, kReadlink = -2, kSymlink = -2, kAccess = -2;
#endif

enum class Change : uint8_t { kMode, kOwner, kTimes, kSetAttribute, kRemoveAttribute };

// Which argument of a call is what. -1 where it has none.
struct FileCall {
  int number;
  Change change;
  int folder, path, value, flags;
  int fixed_flags = 0;
};

constexpr int kFchmodat2 = 452;  // The same on every architecture.

constexpr FileCall kFileCalls[] = {
#ifdef SYS_chmod
    {SYS_chmod, Change::kMode, -1, 0, 1, -1},
    {SYS_chown, Change::kOwner, -1, 0, 1, -1},
    {SYS_lchown, Change::kOwner, -1, 0, 1, -1, AT_SYMLINK_NOFOLLOW},
#endif
    {SYS_fchmod, Change::kMode, 0, -1, 1, -1},
    {SYS_fchmodat, Change::kMode, 0, 1, 2, -1},
    {kFchmodat2, Change::kMode, 0, 1, 2, 3},
    {SYS_fchown, Change::kOwner, 0, -1, 1, -1},
    {SYS_fchownat, Change::kOwner, 0, 1, 2, 4},
    {SYS_utimensat, Change::kTimes, 0, 1, 2, 3},
    {SYS_setxattr, Change::kSetAttribute, -1, 0, 1, -1},
    {SYS_lsetxattr, Change::kSetAttribute, -1, 0, 1, -1, AT_SYMLINK_NOFOLLOW},
    {SYS_fsetxattr, Change::kSetAttribute, 0, -1, 1, -1},
    {SYS_removexattr, Change::kRemoveAttribute, -1, 0, 1, -1},
    {SYS_lremovexattr, Change::kRemoveAttribute, -1, 0, 1, -1, AT_SYMLINK_NOFOLLOW},
    {SYS_fremovexattr, Change::kRemoveAttribute, 0, -1, 1, -1},
};

template <typename Layout, size_t kSize>
const Layout* LayoutOf(const Call& call, const Layout (&layouts)[kSize]) {
  const Layout* found = std::ranges::find(layouts, call.number(), &Layout::number);
  return found == std::end(layouts) ? nullptr : found;
}

int FolderOf(const Call& call, int index) { return index < 0 ? AT_FDCWD : call.Integer(index); }

bool IsOpen(const Call& call) { return call.number() == SYS_openat || call.number() == kOpen; }

std::string WithNul(const std::string& text) { return text + '\0'; }

// What a call needs of the file at its first path, as `access` would ask.
int AccessOf(const Call& call, int path_index) {
  const int number = call.number();
  const int next = call.Integer(path_index + 1);
  if (number == SYS_faccessat || number == SYS_faccessat2 || number == kAccess)
    return next & (R_OK | W_OK | X_OK);
  if (number == SYS_chdir) return X_OK;
  if (!IsOpen(call) || (next & (O_PATH | O_EXCL)) != 0 || (next & O_TMPFILE) == O_TMPFILE) return 0;
  return ((next & O_ACCMODE) == O_WRONLY ? 0 : R_OK) | ((next & O_ACCMODE) == O_RDONLY ? 0 : W_OK);
}

bool IsMemoryFile(int fd) {
  struct stat info{};
  return LinkTarget(PathOfDescriptor(fd)).starts_with("/memfd:") && fstat(fd, &info) == 0 &&
         info.st_nlink == 0;
}

// Only a user's own attributes: the others mean something to the kernel.
long ChangeAttribute(const Call& call, const FileCall& layout, const std::string& path) {
  const std::string name = call.Text(layout.value).value_or("");
  errno = EOPNOTSUPP;
  if (!name.starts_with("user.") || name.starts_with("user.overlay.")) return -1;
  if (layout.change == Change::kRemoveAttribute) return removexattr(path.c_str(), name.c_str());
  const size_t size = call.Argument(layout.value + 2);
  errno = E2BIG;
  if (size > XATTR_SIZE_MAX) return -1;
  const std::string value = call.Read(call.Argument(layout.value + 1), size);
  errno = EFAULT;
  if (value.size() != size) return -1;
  return setxattr(path.c_str(), name.c_str(), value.data(), size, call.Integer(layout.value + 3));
}

long MakeChange(const HeldCall& call, const FileCall& layout, int file) {
  // A set-id bit serves no other user, since none can enter the run's folder.
  if (layout.change == Change::kMode)
    return chmod(PathOfDescriptor(file).c_str(), call.Integer(layout.value));
  if (layout.change == Change::kSetAttribute || layout.change == Change::kRemoveAttribute)
    return ChangeAttribute(call, layout, PathOfDescriptor(file));
  if (layout.change == Change::kOwner)
    return fchownat(file, "", call.Integer(layout.value), call.Integer(layout.value + 1),
                    AT_EMPTY_PATH);
  if (call.Argument(layout.value) == 0) return utimensat(file, "", nullptr, AT_EMPTY_PATH);
  const auto times = call.Read<std::array<timespec, 2>>(call.Argument(layout.value));
  errno = EFAULT;
  return times ? utimensat(file, "", times->data(), AT_EMPTY_PATH) : -1;
}

// Resolving any path of the workspace looks at /tmp, so this saves most retries.
bool AnswerStat(const HeldCall& call, int path_index, const std::string& real) {
  const bool extended = call.number() == SYS_statx;
  if (!extended && call.number() != SYS_newfstatat && call.number() != kStat &&
      call.number() != kLstat)
    return false;
  const UniqueFd file = OpenAt2(AT_FDCWD, real, O_PATH, RESOLVE_NO_SYMLINKS);
  if (!file && errno == ENOENT) {
    call.Fail(ENOENT);
    return true;
  }
  struct stat plain{};
  struct statx full{};
  const bool answered =
      file && (extended ? statx(file.get(), "", AT_EMPTY_PATH, call.Integer(3), &full) == 0 &&
                              call.Write(call.Argument(4), BytesOf(full))
                        : fstat(file.get(), &plain) == 0 &&
                              call.Write(call.Argument(path_index + 1), BytesOf(plain)));
  if (answered) call.Return(0);
  return answered;
}

// Makes `execve` of a script into that of `program`, with `words` before the script's name.
// False if it has too many arguments for that.
bool Interpret(TracedCall& call, const std::string& program,
               const std::vector<std::string>& words) {
  constexpr size_t kMostArguments = 800;  // What fits the argument area.
  std::vector<uint64_t> argv;
  argv.reserve(kMostArguments);
  for (const std::string& word : words) argv.push_back(call.Place(WithNul(word)));
  argv.push_back(call.Argument(0));
  for (uint64_t at = call.Argument(1); argv.back() != 0;) {
    if (argv.size() == kMostArguments) return false;
    argv.push_back(call.Read<uint64_t>(at += sizeof at).value_or(0));
  }
  call.SetArgument(0, call.Place(WithNul(program)));
  call.SetArgument(
      1, call.Place({reinterpret_cast<const char*>(argv.data()), argv.size() * sizeof argv[0]}));
  return true;
}

void ReturnText(const HeldCall& call, int buffer, std::string_view text) {
  errno = EFAULT;
  call.Return(call.Write(call.Argument(buffer), text) ? std::ssize(text) : -1);
}

}  // namespace

FileModes::FileModes(const std::string& run_folder)
    : prefix_(run_folder + "/"),
      run_folder_(Open(run_folder, O_PATH)),
      capabilities_(CapabilityCall(SYS_capget, {})[0].effective) {}

bool FileModes::Forbid(const std::string& real, int access) const {
  if (capabilities_ == 0 || !real.starts_with(prefix_)) return false;
  CapabilityCall(SYS_capset, {{{0, capabilities_, capabilities_}}});
  // A link that leads out of the run's folder may need the capability.
  const UniqueFd file = OpenAt2(run_folder_.get(), real.substr(prefix_.size()),
                                O_PATH | (access == 0 ? O_NOFOLLOW : 0), RESOLVE_BENEATH);
  const int error = errno;
  CapabilityCall(SYS_capset, {{{capabilities_, capabilities_, capabilities_}}});
  if (!file) return error == EACCES;
  constexpr int kOwnersShift = 6;
  struct stat info{};
  return fstat(file.get(), &info) == 0 && (access & ~(info.st_mode >> kOwnersShift)) != 0;
}

FileBroker::Path FileBroker::LocateAbsolute(const std::string& whole) const {
  Path path{.normal = Normalize(whole)};
  path.moved = view_.Moved(path.normal);
  if (!path.moved) return path;
  if (view_.IsAbove(path.normal) && whole.find("..") != whole.npos) {
    // After a link, as in /bin/.., it may be a folder that is shown.
    const UniqueFd folder(open(whole.c_str(), O_PATH | O_CLOEXEC));
    const std::string real = LinkTarget(PathOfDescriptor(folder.get()));
    if (view_.Has(real) && !view_.Moved(real)) return {.normal = real};
  }
  // As it was written if that can be, since a ".." after a link and a final slash have a meaning.
  if (std::optional<std::string> exact = view_.Moved(whole);
      exact && Normalize(*exact) == *path.moved)
    path.moved = std::move(exact);
  return path;
}

// `start` is a real path.
FileBroker::Path FileBroker::LocateFrom(const std::string& start, const std::string& text) const {
  Path by_kernel = LocateAbsolute(start + "/" + text);
  const bool in_skeleton = view_.IsInSkeleton(start);
  const std::optional<std::string> name = view_.NameOf(start);
  if (!name || (!in_skeleton && text.find("..") == text.npos)) return by_kernel;
  // From here the kernel would find a mere entry, or climb into the run's folder.
  const std::string whole = (*name == "/" ? "" : *name) + "/" + text;
  Path path = LocateAbsolute(whole);
  if (!path.moved) path.moved = in_skeleton ? whole : path.normal;
  return !in_skeleton && Normalize(*path.moved) == by_kernel.normal ? by_kernel : path;
}

FileBroker::Path FileBroker::Locate(const Call& call, int folder, const std::string& text) const {
  if (text.empty()) return {};
  if (text.starts_with('/')) return LocateAbsolute(text);
  const std::string start = LinkTarget(call.FolderPath(folder));
  return start.starts_with('/') ? LocateFrom(start, text) : Path();
}

FileBroker::Path FileBroker::Locate(const Call& call, PathArgument argument) const {
  if (argument.path < 0) return {};
  return Locate(call, FolderOf(call, argument.folder), call.Text(argument.path).value_or(""));
}

UniqueFd FileBroker::Resolve(const Call& call, int folder, const std::string& text,
                             bool follow) const {
  UniqueFd from(open(call.FolderPath(folder).c_str(), O_PATH | O_CLOEXEC));
  if (!from) errno = EBADF;
  if (text.empty() || (!from && !text.starts_with('/'))) return from;
  const std::string path = CallersPath(call, Locate(call, folder, text).moved.value_or(text));
  return UniqueFd(openat(from.get(), path.c_str(), O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW)));
}

bool FileBroker::IsOwnFile(int fd) const {
  const std::string real = LinkTarget(PathOfDescriptor(fd));
  return real.starts_with(run_folder_ + "/") && !view_.IsInSkeleton(real);
}

// Programs pass over a file that is missing, and stop at one that is closed.
bool FileBroker::IsHidden(const Call& call, PathArgument argument, const Path& path) const {
  if (path.normal.empty() || view_.Has(path.normal)) return false;
  const UniqueFd file = Resolve(call, FolderOf(call, argument.folder),
                                call.Text(argument.path).value_or(""), /*follow=*/true);
  if (!file) return errno != ENOENT;
  const std::string real = LinkTarget(PathOfDescriptor(file.get()));
  return !view_.Has(real) || view_.Moved(real);
}

std::optional<std::string> FileBroker::NewLinkTarget(const Call& call) const {
  if (call.number() != SYS_symlinkat && call.number() != kSymlink) return std::nullopt;
  const std::string target = call.Text(0).value_or("");
  if (!target.starts_with("../")) return view_.LinkTo(target);
  // One that climbs to where the kernel cannot follow becomes absolute.
  const Path link = Locate(call, LayoutOf(call, kPathCalls)->paths[0]);
  const Path path = LocateFrom(std::string(ParentOf(link.moved.value_or(link.normal))), target);
  if (!path.moved || view_.IsAbove(path.normal)) return std::nullopt;
  return view_.LinkTo(path.normal).value_or(path.normal);
}

// The kernel would look for a script's interpreter on the host, and tell it the script's real path.
// If either is moved, this gives the interpreter's path and its argument, if it has one.
std::vector<std::string> FileBroker::Interpreter(const Call& call) const {
  if (call.number() != SYS_execve) return {};
  const UniqueFd script = Resolve(call, AT_FDCWD, call.Text(0).value_or(""), /*follow=*/true);
  const std::string path = PathOfDescriptor(script.get());
  struct stat info{};
  if (fstat(script.get(), &info) != 0 || !S_ISREG(info.st_mode) || (info.st_mode & S_IXUSR) == 0 ||
      !IsOwnFile(script.get()))
    return {};
  std::string line(256, '\0');  // As much as the kernel reads.
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (read(file.get(), line.data(), line.size() - 1) < 0 || !line.starts_with("#!")) return {};
  line.resize(std::min(line.find('\n'), line.find('\0')));

  constexpr std::string_view kBlanks = " \t";
  line.resize(line.find_last_not_of(kBlanks) + 1);
  const size_t start = std::min(line.find_first_not_of(kBlanks, 2), line.size());
  const size_t end = line.find_first_of(kBlanks, start);
  std::vector<std::string> words = {line.substr(start, end - start)};
  if (end != line.npos) words.push_back(line.substr(line.find_first_not_of(kBlanks, end)));
  const bool renamed = view_.NameOf(Locate(call, protocol::kFirst).moved.value_or("")).has_value();
  return !words[0].empty() && (renamed || view_.Moved(words[0])) ? words
                                                                 : std::vector<std::string>();
}

bool FileBroker::AnswerOpen(const HeldCall& call, PathArgument argument, const Path& path) const {
  const int flags = call.Integer(argument.path + 1);
  if (OpenProcFile(call, path.normal, flags)) return true;
  if (!IsUnder(path.normal, "/dev") && !IsUnder(path.normal, "/proc")) return false;
  const UniqueFd file = Resolve(call, FolderOf(call, argument.folder),
                                call.Text(argument.path).value_or(""), (flags & O_NOFOLLOW) == 0);
  return OpenTerminal(call, file.get(), flags);
}

bool FileBroker::Serve(const HeldCall& call, Tracer& tracer) {
  if (call.number() == SYS_getcwd) {
    AnswerWorkingFolder(call);
    return true;
  }
  const PathCall* layout = LayoutOf(call, kPathCalls);
  if (layout == nullptr) return false;
  const auto [first, second] = layout->paths;
  if (tracer.IsChanged(call.thread())) {
    call.LetThrough();
    return true;
  }
  const Path path = Locate(call, first);
  const Path other = Locate(call, second);
  if (IsOpen(call) ? AnswerOpen(call, first, path) : DenyProcFile(call, path.normal)) return true;
  if (IsHidden(call, first, path) || IsHidden(call, second, other)) {
    call.Fail(ENOENT);
    return true;
  }
  if (modes_.Forbid(path.moved.value_or(path.normal), AccessOf(call, first.path))) {
    call.Fail(EACCES);
    return true;
  }
  if (AnswerReadLink(call, first.path + 1, path) ||
      (path.moved && AnswerStat(call, first.path, *path.moved)))
    return true;
  const bool changes =
      path.moved || other.moved || NewLinkTarget(call) || !Interpreter(call).empty();
  changes ? tracer.Retry(call) : call.LetThrough();
  return true;
}

void FileBroker::Redirect(TracedCall& call) {
  const PathCall* layout = LayoutOf(call, kPathCalls);
  if (layout == nullptr) return;
  if (const std::vector<std::string> words = Interpreter(call); !words.empty()) {
    const std::optional<std::string> moved = view_.Moved(words[0]);
    if (Interpret(call, moved.value_or(words[0]), words)) return;
    if (moved) return call.Fail(E2BIG);
  }
  for (const PathArgument argument : layout->paths) {
    if (const std::optional<std::string> moved = Locate(call, argument).moved)
      call.SetArgument(argument.path, call.Place(WithNul(*moved)));
  }
  if (const std::optional<std::string> target = NewLinkTarget(call))
    call.SetArgument(0, call.Place(WithNul(*target)));
}

bool FileBroker::AnswerReadLink(const HeldCall& call, int buffer, const Path& path) const {
  if (call.number() != SYS_readlinkat && call.number() != kReadlink) return false;
  const std::string link = LinkTarget(CallersPath(call, path.moved.value_or(path.normal)));
  if (link.empty() && path.moved && (errno == EINVAL || errno == ENOENT)) {
    call.Fail(errno);
    return true;
  }
  const bool is_of_process = IsUnder(path.normal, "/proc") || IsUnder(path.normal, "/dev/fd");
  const std::optional<std::string> target =
      is_of_process ? view_.NameOf(link) : view_.TargetOf(link);
  const int room = call.Integer(buffer + 1);
  if (!target || room <= 0) return false;
  ReturnText(call, buffer, std::string_view(*target).substr(0, room));
  return true;
}

void FileBroker::AnswerWorkingFolder(const HeldCall& call) const {
  const std::optional<std::string> name = view_.NameOf(LinkTarget(call.FolderPath(AT_FDCWD)));
  if (!name || name->ends_with(" (deleted)")) return call.LetThrough();
  name->size() < call.Argument(1) ? ReturnText(call, 0, WithNul(*name)) : call.Fail(ERANGE);
}

std::optional<bool> FileBroker::ChangeFile(const HeldCall& call) const {
  const FileCall* layout = LayoutOf(call, kFileCalls);
  if (layout == nullptr) return std::nullopt;
  const int flags = layout->flags < 0 ? layout->fixed_flags : call.Integer(layout->flags);
  const bool by_descriptor = layout->path < 0 || call.Argument(layout->path) == 0;
  const std::optional<std::string> path = by_descriptor ? "" : call.Text(layout->path);
  if (!path || (path->empty() && !by_descriptor && (flags & AT_EMPTY_PATH) == 0)) {
    call.Fail(path ? ENOENT : EFAULT);
    return true;
  }
  const UniqueFd file =
      Resolve(call, FolderOf(call, layout->folder), *path, (flags & AT_SYMLINK_NOFOLLOW) == 0);
  // By a path, init could also reach the memory file of a process of the host.
  if (file && !IsOwnFile(file.get()) && !(path->empty() && IsMemoryFile(file.get()))) {
    call.Fail(EROFS);
    return false;
  }
  call.Return(file ? MakeChange(call, *layout, file.get()) : -1);
  return true;
}

bool FileBroker::IsQuick(const Call& call) const {
  const PathCall* layout = LayoutOf(call, kPathCalls);
  if (layout == nullptr)
    return call.number() == SYS_getcwd || LayoutOf(call, kFileCalls) != nullptr;
  if (!IsOpen(call)) return true;
  const auto [folder, path] = layout->paths[0];
  const UniqueFd file =
      Resolve(call, FolderOf(call, folder), call.Text(path).value_or(""), /*follow=*/true);
  struct stat info{};
  return (call.Integer(path + 1) & O_NONBLOCK) != 0 || fstat(file.get(), &info) != 0 ||
         !S_ISFIFO(info.st_mode);
}

}  // namespace patchvet::launcher

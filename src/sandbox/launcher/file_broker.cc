#include "sandbox/launcher/file_broker.h"

#include <linux/openat2.h>
#include <sys/stat.h>

#include "sandbox/launcher/proc_files.h"
#include "sandbox/launcher/system.h"
#include "sandbox/process_tree.h"

namespace patchvet::launcher {
namespace {

using protocol::kPathCalls;
using protocol::PathArgument;
using protocol::PathCall;

// Newer processors have only the calls that start from a descriptor.
#ifdef SYS_open
constexpr int kOpen = SYS_open, kStat = SYS_stat, kLstat = SYS_lstat;
constexpr int kReadlink = SYS_readlink, kSymlink = SYS_symlink;
#else
constexpr int kOpen = -2, kStat = -2, kLstat = -2, kReadlink = -2, kSymlink = -2;
#endif

enum class Change : uint8_t { kMode, kOwner, kTimes };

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
};

template <typename Layout, size_t kSize>
const Layout* LayoutOf(const Call& call, const Layout (&layouts)[kSize]) {
  const Layout* found = std::ranges::find(layouts, call.number(), &Layout::number);
  return found == std::end(layouts) ? nullptr : found;
}

int FolderOf(const Call& call, int index) { return index < 0 ? AT_FDCWD : call.Integer(index); }

bool IsOpen(const Call& call) { return call.number() == SYS_openat || call.number() == kOpen; }

std::string WithNul(const std::string& text) { return text + '\0'; }

long MakeChange(const HeldCall& call, const FileCall& layout, int file) {
  if (layout.change == Change::kMode)
    return chmod(PathOfDescriptor(file).c_str(), call.Integer(layout.value) & ~(S_ISUID | S_ISGID));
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
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  const UniqueFd file(
      static_cast<int>(syscall(SYS_openat2, AT_FDCWD, real.c_str(), &how, sizeof how)));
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
void Interpret(TracedCall& call, const std::string& program,
               const std::vector<std::string>& words) {
  constexpr size_t kMostArguments = 800;  // What fits the argument area.
  std::vector<uint64_t> argv;
  argv.reserve(kMostArguments);
  for (const std::string& word : words) argv.push_back(call.Place(WithNul(word)));
  argv.push_back(call.Argument(0));
  for (uint64_t at = call.Argument(1); argv.back() != 0;) {
    if (argv.size() == kMostArguments) return call.Fail(E2BIG);
    argv.push_back(call.Read<uint64_t>(at += sizeof at).value_or(0));
  }
  call.SetArgument(0, call.Place(WithNul(program)));
  call.SetArgument(
      1, call.Place({reinterpret_cast<const char*>(argv.data()), argv.size() * sizeof argv[0]}));
}

void ReturnText(const HeldCall& call, int buffer, std::string_view text) {
  errno = EFAULT;
  call.Return(call.Write(call.Argument(buffer), text) ? std::ssize(text) : -1);
}

}  // namespace

FileBroker::Path FileBroker::Locate(const Call& call, int folder, const std::string& text) const {
  if (text.empty()) return {};
  const std::string start = text.starts_with('/') ? "/" : LinkTarget(call.FolderPath(folder));
  if (!start.starts_with('/')) return {};
  const std::string whole = text.starts_with('/') ? text : start + "/" + text;
  Path path{.normal = Normalize(whole), .was_absolute = text.starts_with('/')};
  path.moved = view_.Moved(path.normal);
  if (!path.moved) return path;
  // As it was written if that can be, since a ".." after a link and a final slash have a meaning.
  if (std::optional<std::string> exact = view_.Moved(whole);
      exact && Normalize(*exact) == *path.moved)
    path.moved = std::move(exact);
  return path;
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
  std::string path = Locate(call, folder, text).moved.value_or(text);
  constexpr std::string_view kSelf = "/proc/self/";
  if (path.starts_with(kSelf)) path = call.ProcPath(path.substr(kSelf.size()));
  return UniqueFd(openat(from.get(), path.c_str(), O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW)));
}

bool FileBroker::IsOwnFile(int fd) const {
  return LinkTarget(PathOfDescriptor(fd)).starts_with(run_folder_ + "/");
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
  return view_.LinkTo(call.Text(0).value_or(""));
}

// The kernel would look for a script's interpreter on the host. For one that is moved, this gives
// its path and its argument, if it has one.
std::vector<std::string> FileBroker::MovedInterpreter(const Call& call) const {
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
  return view_.Moved(words[0]) ? words : std::vector<std::string>();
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
  if (IsOpen(call) ? OpenProcFile(call, path.normal, call.Integer(first.path + 1))
                   : DenyProcFile(call, path.normal))
    return true;
  if (IsHidden(call, first, path) || IsHidden(call, second, other)) {
    call.Fail(ENOENT);
    return true;
  }
  if (call.number() == SYS_chdir) NoteEntered(call, path);
  if (AnswerReadLink(call, first.path + 1, path) ||
      (path.moved && AnswerStat(call, first.path, *path.moved)))
    return true;
  const bool changes =
      path.moved || other.moved || NewLinkTarget(call) || !MovedInterpreter(call).empty();
  changes ? tracer.Retry(call) : call.LetThrough();
  return true;
}

void FileBroker::Redirect(TracedCall& call) {
  const PathCall* layout = LayoutOf(call, kPathCalls);
  if (layout == nullptr) return;
  if (const std::vector<std::string> words = MovedInterpreter(call); !words.empty())
    return Interpret(call, *view_.Moved(words[0]), words);
  for (const PathArgument argument : layout->paths) {
    if (const std::optional<std::string> moved = Locate(call, argument).moved)
      call.SetArgument(argument.path, call.Place(WithNul(*moved)));
  }
  if (const std::optional<std::string> target = NewLinkTarget(call))
    call.SetArgument(0, call.Place(WithNul(*target)));
}

bool FileBroker::AnswerReadLink(const HeldCall& call, int buffer, const Path& path) const {
  if (call.number() != SYS_readlinkat && call.number() != kReadlink) return false;
  const std::string link = LinkTarget(path.moved.value_or(path.normal));
  if (link.empty() && path.moved && (errno == EINVAL || errno == ENOENT)) {
    call.Fail(errno);
    return true;
  }
  const std::optional<std::string> target = view_.TargetOf(link);
  const int room = call.Integer(buffer + 1);
  if (!target || room <= 0) return false;
  ReturnText(call, buffer, std::string_view(*target).substr(0, room));
  return true;
}

void FileBroker::NoteEntered(const Call& call, const Path& path) {
  const bool by_name = path.moved && view_.Moved(path.normal) == run_folder_ + path.normal;
  if (by_name || (path.was_absolute && !entered_by_name_.empty()))
    entered_by_name_[call.Process()] = by_name;
}

// A temporary folder has two names. This gives the one that the process or its parent used.
void FileBroker::AnswerWorkingFolder(const HeldCall& call) const {
  if (entered_by_name_.empty()) return call.LetThrough();
  const std::string real = LinkTarget(call.FolderPath(AT_FDCWD));
  const std::string name = real.substr(std::min(real.size(), run_folder_.size()));
  if (view_.Moved(name) != real || real.ends_with(" (deleted)")) return call.LetThrough();
  const UniqueFd proc = Open("/proc", O_PATH);
  pid_t process = call.Process();
  while (process != 0 && !entered_by_name_.contains(process))
    process = ReadLineage(proc.get(), process).value_or(Lineage()).parent;
  if (process == 0 || !entered_by_name_.at(process)) return call.LetThrough();
  name.size() < call.Argument(1) ? ReturnText(call, 0, WithNul(name)) : call.Fail(ERANGE);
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
  if (file && !IsOwnFile(file.get())) {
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

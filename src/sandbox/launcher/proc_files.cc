#include "sandbox/launcher/proc_files.h"

#include <sys/mman.h>

#include <charconv>

#include "sandbox/launcher/file_view.h"
#include "sandbox/launcher/system.h"
#include "sandbox/process_tree.h"

namespace patchvet::launcher {
namespace {

// The links that lead to the caller's entry. Init would follow them to its own.
constexpr std::pair<std::string_view, std::string_view> kLinks[] = {
    {"/proc/self", ""},       {"/proc/mounts", "/mounts"}, {"/proc/net", "/net"},
    {"/etc/mtab", "/mounts"}, {"/dev/fd", "/fd"},
};
constexpr std::string_view kThreadSelf = "/proc/thread-self";

// What a run can read of its init within namespaces too, where that is process 1.
constexpr std::string_view kOpenInInit[] = {"/cgroup",    "/cmdline", "/comm",
                                            "/mountinfo", "/mounts",  "/sched",
                                            "/stat",      "/statm",   "/status"};

struct Entry {
  pid_t pid = 0;     // 0: of no process.
  std::string rest;  // Empty, or from a slash on.

  std::string Path() const { return "/proc" + (pid == 0 ? "" : "/" + std::to_string(pid)) + rest; }
  bool IsInit() const { return pid == getpid(); }
};

std::optional<Entry> EntryOf(const std::string& path) {
  constexpr std::string_view kProc = "/proc";
  if (!IsUnder(path, kProc)) return std::nullopt;
  const std::string rest = path.substr(kProc.size());
  if (rest.empty() || rest[1] < '0' || rest[1] > '9') return Entry{.rest = rest};
  pid_t pid = 0;
  const char* end = std::from_chars(rest.data() + 1, rest.data() + rest.size(), pid).ptr;
  if (pid == 0 || (*end != '\0' && *end != '/')) return std::nullopt;
  return Entry{pid == 1 ? getpid() : pid, end};
}

std::optional<Entry> EntryOf(const Call& call, const std::string& path) {
  for (const auto& [link, target] : kLinks) {
    if (IsUnder(path, link))
      return Entry{call.Process(), std::string(target) + path.substr(link.size())};
  }
  if (!IsUnder(path, kThreadSelf)) return EntryOf(path);
  return Entry{call.Process(),
               "/task/" + std::to_string(call.thread()) + path.substr(kThreadSelf.size())};
}

// Through `mem`, a process could write to its argument area.
bool MayWrite(const Entry& entry) {
  return entry.pid != 0 && !entry.IsInit() &&
         (entry.rest.ends_with("/comm") || entry.rest == "/oom_score_adj" ||
          entry.rest == "/clear_refs" || entry.rest == "/coredump_filter");
}

// Test frameworks that see a tracer take it for a debugger, and trap where a test fails.
std::string WithoutTracer(std::string status) {
  constexpr std::string_view kKey = "\nTracerPid:\t";
  const size_t key = status.find(kKey);
  if (key == status.npos) return status;
  const size_t value = key + kKey.size();
  return status.replace(value, status.find('\n', value) - value, "0");
}

// The index of the inode in the rows of a table of sockets.
std::optional<size_t> InodeColumn(const std::string& path) {
  for (const char* table : {"/net/tcp", "/net/tcp6", "/net/udp", "/net/udp6"}) {
    if (path.ends_with(table)) return 9;
  }
  return path.ends_with("/net/unix") ? std::optional<size_t>(6) : std::nullopt;
}

std::string WithOwnSockets(const std::string& table, size_t inode_column) {
  const std::set<std::string> own = OpenSockets();
  std::string kept;
  for (size_t start = 0, end = 0; (end = table.find('\n', start)) != table.npos; start = end + 1) {
    const std::string row = table.substr(start, end + 1 - start);
    size_t at = row.find_first_not_of(' ');
    for (size_t i = 0; i < inode_column; ++i) at = row.find_first_not_of(' ', row.find(' ', at));
    if (start == 0 ||
        (at != row.npos && own.contains(row.substr(at, row.find_first_of(" \n", at) - at))))
      kept += row;
  }
  return kept;
}

UniqueFd FileWith(const std::string& text) {
  UniqueFd file(memfd_create("proc", MFD_CLOEXEC));
  return pwrite(file.get(), text.data(), text.size(), 0) < 0 ? UniqueFd() : std::move(file);
}

struct Descriptor {
  std::string process;  // Its folder in /proc.
  std::string number;
  std::string target;
};

// Those that the run's processes hold.
std::vector<Descriptor> OpenDescriptors() {
  std::vector<Descriptor> found;
  for (const ProcessIds& process :
       Descendants(Open("/proc", O_PATH).get(), getpid()).value_or(std::vector<ProcessIds>())) {
    const std::string path = Entry{.pid = process.pid}.Path();
    const UniqueFd folder(open((path + "/fd").c_str(), O_RDONLY | O_CLOEXEC));
    for (const std::string& name : NamesIn(folder.get()))
      found.push_back({path, name, LinkTarget(name, folder.get())});
  }
  return found;
}

constexpr std::string_view kTerminalFolder = "/dev/pts/";

bool RunHasTerminal(const std::string& index) {
  return std::ranges::any_of(OpenDescriptors(), [&](const Descriptor& open) {
    return open.target.ends_with("/ptmx") &&
           ReadPath(open.process + "/fdinfo/" + open.number)
                   .find("\ntty-index:\t" + index + "\n") != std::string::npos;
  });
}

void GiveTerminal(const HeldCall& call, const std::string& path, int flags) {
  call.ReturnFile(
      UniqueFd(open(path.c_str(), (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC)),
      (flags & O_CLOEXEC) != 0);
}

}  // namespace

bool IsOfTheRun(pid_t pid) {
  const UniqueFd proc(open("/proc", O_PATH | O_CLOEXEC));
  for (auto process = ReadProcessIds(proc.get(), pid); process;
       process = ReadProcessIds(proc.get(), process->parent)) {
    if (process->parent == getpid()) return true;
  }
  return false;
}

std::set<std::string> OpenSockets() {
  constexpr std::string_view kStart = "socket:[";
  std::set<std::string> inodes;
  for (const Descriptor& open : OpenDescriptors()) {
    if (open.target.starts_with(kStart))
      inodes.insert(open.target.substr(kStart.size(), open.target.size() - kStart.size() - 1));
  }
  return inodes;
}

std::string CallersPath(const Call& call, const std::string& path) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"/proc/self/", ""},    {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"},
      {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"},    {"/dev/stderr", "fd/2"}};
  for (const auto& [name, entry] : kNames) {
    if (path.starts_with(name)) return call.ProcPath(std::string(entry) + path.substr(name.size()));
  }
  return path;
}

bool OpenProcFile(const HeldCall& call, const std::string& path, int flags) {
  const std::optional<Entry> entry = EntryOf(call, path);
  if (!entry || (flags & O_PATH) != 0) return DenyProcFile(call, path);
  const int access = MayWrite(*entry) ? flags & O_ACCMODE : O_RDONLY;
  // A link, such as one for a descriptor, leads out of /proc, where Landlock must decide.
  UniqueFd file = OpenAt2(AT_FDCWD, entry->Path(), access | O_NONBLOCK | (flags & O_DIRECTORY),
                          RESOLVE_NO_SYMLINKS);
  int error = file ? 0 : errno;
  // After the file is open, so that the pid cannot pass to another process in between.
  if (entry->IsInit()) {
    if (!entry->rest.empty() && std::ranges::count(kOpenInInit, entry->rest) == 0) error = EACCES;
  } else if (entry->pid != 0 && !IsOfTheRun(entry->pid)) {
    error = ENOENT;
  }
  if (error == 0 && access != (flags & O_ACCMODE)) error = EACCES;
  if (error == ELOOP) return false;
  if (error != 0) {
    call.Fail(error);
    return true;
  }
  if (entry->pid != 0 && entry->rest.ends_with("/status")) {
    file = FileWith(WithoutTracer(ReadToEnd(file.get())));
  } else if (const std::optional<size_t> column = InodeColumn(entry->rest)) {
    file = FileWith(WithOwnSockets(ReadToEnd(file.get()), *column));
  }
  call.ReturnFile(file, (flags & O_CLOEXEC) != 0);
  return true;
}

bool DenyProcFile(const HeldCall& call, const std::string& path) {
  const std::optional<Entry> entry = EntryOf(path);
  if (!entry || entry->pid == 0 || entry->IsInit() || IsOfTheRun(entry->pid)) return false;
  call.Fail(ENOENT);
  return true;
}

void OpenPeerTerminal(const HeldCall& call) {
  const std::optional<long> index =
      call.ProcNumber("fdinfo/" + std::to_string(call.Integer(0)), "tty-index");
  if (!index) return call.Fail(ENOTTY);
  GiveTerminal(call, std::string(kTerminalFolder) + std::to_string(*index), call.Integer(2));
}

bool OpenTerminal(const HeldCall& call, int file, int flags) {
  const std::string path = PathOfDescriptor(file);
  const std::string real = LinkTarget(path);
  if (!real.starts_with(kTerminalFolder) || real.ends_with("/ptmx") ||
      (flags & (O_PATH | O_DIRECTORY)) != 0)
    return false;
  // Through `file`, which cannot lead to a later terminal that has the same number.
  RunHasTerminal(real.substr(kTerminalFolder.size())) ? GiveTerminal(call, path, flags)
                                                      : call.Fail(ENOENT);
  return true;
}

}  // namespace patchvet::launcher

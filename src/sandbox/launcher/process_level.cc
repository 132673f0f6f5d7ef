#include "sandbox/launcher/process_level.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/securebits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <map>

#include "base/posix.h"
#include "sandbox/filter_marks.h"
#include "sandbox/launcher/system.h"
#include "sandbox/launcher/workspace.h"

namespace patchvet::launcher {
namespace {

using Kind = protocol::Mount::Kind;

// What is newer than the oldest headers that this builds with.
constexpr uint64_t kRefer = 1 << 13;     // Version 2.
constexpr uint64_t kTruncate = 1 << 14;  // Version 3.
constexpr uint64_t kAllScopes = 3;

constexpr uint64_t kEverything = (kTruncate << 1) - 1;
constexpr uint64_t kRead =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr uint64_t kWrite =
    kEverything & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK);
constexpr uint64_t kUseFile =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;

class Ruleset {
 public:
  explicit Ruleset(uint32_t version)
      : handled_(version >= 3   ? kEverything
                 : version == 2 ? kTruncate - 1
                                : kRefer - 1) {
    const std::array<uint64_t, 3> handled = {
        handled_, 0, version >= protocol::kLandlockWithScopes ? kAllScopes : 0};
    fd_.Reset(static_cast<int>(
        Check(syscall(SYS_landlock_create_ruleset, handled.data(), sizeof handled, 0),
              "create Landlock's rules")));
  }

  // A path that the host lacks is no error.
  void Allow(const std::string& path, uint64_t access) {
    const UniqueFd file(open(path.c_str(), O_PATH | O_CLOEXEC));
    struct stat info{};
    if (fstat(file.get(), &info) != 0) return;
    if (!S_ISDIR(info.st_mode)) access &= kUseFile | LANDLOCK_ACCESS_FS_EXECUTE;
    const landlock_path_beneath_attr rule{.allowed_access = access & handled_,
                                          .parent_fd = file.get()};
    Check(syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
          "let Landlock allow", path);
  }

  UniqueFd Take() { return std::move(fd_); }

 private:
  uint64_t handled_;
  UniqueFd fd_;
};

bool IsShown(const protocol::Mount& mount) {
  return mount.kind == Kind::kReadOnly || mount.kind == Kind::kThrowAway;
}

// A folder of links to the host's packages, in which tools can still make their caches. A link
// that the folder has itself is copied, so that one to a package of the project leads to the copy.
void MirrorFolder(const protocol::LauncherPlan& plan, const std::string& source,
                  const std::string& target, const PathMap& paths) {
  MakeFolders(target);
  for (const std::string& name : NamesIn(Open(source, O_RDONLY | O_DIRECTORY).get())) {
    if (MatchesAnyGlob(plan.cache_entries, name)) continue;
    const std::string from = std::string(source).append("/").append(name);
    const std::string to = std::string(target).append("/").append(name);
    const std::string link = LinkTarget(from);
    if (link.empty() && MatchesAnyGlob(plan.package_groups, name)) {
      MirrorFolder(plan, from, to, paths);
    } else {
      Check(symlink((link.empty() ? from : paths.Apply(link)).c_str(), to.c_str()), "link", to);
    }
  }
}

// The files that describe the sandbox, and not the host. Elsewhere in /etc the host's own are seen.
constexpr std::string_view kOwnEtcFiles[] = {"/etc/group",  "/etc/hostname",
                                             "/etc/hosts",  "/etc/nsswitch.conf",
                                             "/etc/passwd", "/etc/resolv.conf"};

// Where the run's folder has what is seen at a mount's target. Empty if it is the host's own.
std::string PlaceOf(const protocol::Mount& mount, const std::string& run_folder,
                    const PathMap& paths) {
  if (std::string target = paths.Apply(mount.target); target != mount.target) return target;
  const bool is_own =
      mount.kind == Kind::kScratch ||
      (mount.kind == Kind::kFile && std::ranges::count(kOwnEtcFiles, mount.target) > 0);
  return is_own ? run_folder + mount.target : "";
}

// What a mount would put there.
void Place(const protocol::LauncherPlan& plan, const protocol::Mount& mount,
           const std::string& target, const PathMap& paths) {
  if (mount.kind == Kind::kWorkspace) return;
  if (mount.kind == Kind::kScratch) return MakeFolders(target);
  // A link of the project's must not lead these steps out of the run's folder.
  for (size_t slash = 0; (slash = target.find('/', slash + 1)) != target.npos;) {
    if (!LinkTarget(target.substr(0, slash)).empty())
      throw StepFailed("reach " + mount.target, ELOOP);
  }
  MakeParents(target);
  Require(RemoveTreeAt(AT_FDCWD, target), "replace", mount.target);
  if (mount.kind == Kind::kThrowAway) {
    MirrorFolder(plan, mount.source, target, paths);
  } else if (mount.kind == Kind::kFile) {
    WriteAll(Open(target, O_WRONLY | O_CREAT | O_EXCL, 0644).get(), paths.Apply(mount.source),
             target);
  } else {
    Check(symlink((IsShown(mount) ? mount.source : paths.Apply(mount.source)).c_str(),
                  target.c_str()),
          "link", target);
  }
}

// The type of what a mount shows. A device counts as a link, so that callers ask what it is.
mode_t TypeOf(const protocol::Mount& mount) {
  if (mount.kind == Kind::kSymlink || mount.kind == Kind::kDevice) return S_IFLNK;
  struct stat info{};
  const bool is_file = mount.kind == Kind::kFile ||
                       (stat(mount.source.c_str(), &info) == 0 && !S_ISDIR(info.st_mode));
  return is_file ? S_IFREG : S_IFDIR;
}

// An entry that is only ever listed: the broker leads any use of it to the real one.
void MakeEntry(const std::string& path, mode_t type) {
  if (type == S_IFDIR) return MakeFolders(path);
  const int made = type == S_IFLNK ? symlink(".", path.c_str()) : mknod(path.c_str(), type, 0);
  Check(errno == EEXIST ? 0 : made, "create", path);
}

// Fills `skeleton` with the folders above `types`, each with the entries that mounts would give it.
void MakeSkeleton(const FileView& view, const std::string& skeleton,
                  std::map<std::string, mode_t> types) {
  types[""] = S_IFDIR;
  for (const auto& [path, type] : types) {
    for (auto above = ParentOf(path); !above.empty(); above = ParentOf(above))
      types[std::string(above)] = S_IFDIR;
  }
  for (const auto& [path, type] : types) {
    if (ParentOf(path).empty() || view.IsAbove(ParentOf(path))) MakeEntry(skeleton + path, type);
  }
  for (const auto& [path, type] : types) {
    if (path.empty() || view.IsAbove(path))
      Check(chmod((skeleton + path).c_str(), 0555), "close", skeleton + path);
  }
}

}  // namespace

void LeaveTheHostsRights(const protocol::LauncherPlan& plan) {
  if (plan.uid == geteuid()) return DropPrivileges();
  Check(setgroups(0, nullptr), "leave root's groups");
  Check(setresgid(plan.gid, plan.gid, plan.gid), "change the group");
  setfsuid(plan.uid);
  const auto is_closed = [](const std::string& path) {
    return !UniqueFd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  };
  const bool needs_passage = is_closed(plan.scratch_folder) ||
                             std::ranges::any_of(plan.mounts, [&](const protocol::Mount& mount) {
                               return IsShown(mount) && is_closed(mount.source);
                             });
  setfsuid(0);

  // Docker gives root only the second. Landlock still bounds what either reaches.
  const int passage = prctl(PR_CAPBSET_READ, CAP_DAC_READ_SEARCH, 0, 0, 0) == 1
                          ? CAP_DAC_READ_SEARCH
                          : CAP_DAC_OVERRIDE;
  if (needs_passage)
    Check(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0),
          "keep the right to reach root's toolchains");
  Check(setresuid(plan.uid, plan.uid, plan.uid), "change the user");
  DropPrivileges(needs_passage ? 1U << passage : 0);
  if (needs_passage)
    Check(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, passage, 0, 0),
          "pass on the right to reach root's toolchains");
}

UniqueFd PrepareRunFolder(const protocol::LauncherPlan& plan, const protocol::Build& build,
                          int layer_folder, const std::string& run_folder) {
  const PathMap paths = PathMap::IntoRun(plan.workspace, run_folder, plan.files_with_paths);
  const std::string workspace = paths.Apply(plan.workspace);
  MakeFolders(workspace);
  CopyLayers(layer_folder, build.layers, workspace, paths);

  Ruleset rules(plan.landlock);
  rules.Allow(run_folder, kRead);
  rules.Allow(workspace, kWrite);
  rules.Allow("/dev/ptmx", kUseFile);
  MakeFolders(run_folder + kBindFolder);
  rules.Allow(run_folder + kBindFolder, LANDLOCK_ACCESS_FS_MAKE_SOCK);
  for (const protocol::Mount& mount : plan.mounts) {
    const std::string target = PlaceOf(mount, run_folder, paths);
    const bool moved = !target.empty();
    if (moved) Place(plan, mount, target, paths);
    if (moved && mount.kind == Kind::kScratch) rules.Allow(target, kWrite);
    if (mount.kind == Kind::kSystem || IsShown(mount)) rules.Allow(mount.source, kRead);
    if (mount.kind == Kind::kDevice) rules.Allow(mount.source, kUseFile);
    if (!moved && mount.kind == Kind::kFile) rules.Allow(mount.target, kRead);
  }
  return rules.Take();
}

FileView MakeFileView(const protocol::LauncherPlan& plan, const std::string& run_folder) {
  const PathMap paths = PathMap::IntoRun(plan.workspace, run_folder);
  const std::string skeleton = run_folder + "/skeleton";
  FileView view(skeleton);
  view.Add(protocol::kOwnFolder, paths.Apply(protocol::kOwnFolder));
  std::map<std::string, mode_t> types;
  const auto add = [&](const std::string& path, const std::string& real, mode_t type) {
    // What lies in the host's /tmp is also reached step by step through the run's, as `mkdir -p`
    // goes.
    const std::string parent(ParentOf(path));
    if (view.Moved(parent) == run_folder + parent) {
      MakeFolders(run_folder + parent);
      if (path != run_folder) MakeEntry(run_folder + path, type);
      view.Add(run_folder + path, real);
    }
    view.Add(path, real);
    types.emplace(path, type);
  };
  for (const protocol::Mount& mount : plan.mounts) {
    const std::string place = PlaceOf(mount, run_folder, paths);
    add(mount.target, place.empty() || IsShown(mount) ? mount.target : place, TypeOf(mount));
    if (mount.kind == Kind::kScratch && place == run_folder + mount.target)
      view.HideRealName(mount.target, place);
  }
  // A mount would hide that its source is a link.
  for (const protocol::Mount& mount : plan.mounts) {
    if (mount.kind != Kind::kSystem && !IsShown(mount)) continue;
    const UniqueFd source(open(mount.source.c_str(), O_PATH | O_CLOEXEC));
    const std::string real = LinkTarget(PathOfDescriptor(source.get()));
    if (!real.empty() && real != mount.source) add(real, real, TypeOf(mount));
  }
  add(run_folder, run_folder, S_IFDIR);
  MakeSkeleton(view, skeleton, std::move(types));
  return view;
}

void ApplyLandlock(int ruleset) {
  Check(syscall(SYS_landlock_restrict_self, ruleset, 0), "enter Landlock");
}

}  // namespace patchvet::launcher

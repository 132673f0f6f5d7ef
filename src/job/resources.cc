#include "job/resources.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/background.h"
#include "base/file_system.h"
#include "base/idle_cores.h"
#include "base/path.h"
#include "config/grants.h"
#include "job/calls.h"
#include "runners/test_runner.h"
#include "sandbox/syscall_filter.h"
#include "snapshot/cache_use.h"

namespace patchvet {
namespace {

std::string StateFolderOf(const v1::EngineOptions& options, const Cache& cache) {
  std::string folder =
      options.home().empty() ? UserFolder("XDG_STATE_HOME", ".local/state") : options.home();
  // A home folder that is read-only, as in many containers, has its cache elsewhere.
  if (folder.empty() || !MakeFolders(folder, 0700).ok()) folder = Parent(cache.root());
  return folder;
}

// Without links, as far as it exists.
std::string Resolved(const std::string& path) {
  if (absl::StatusOr<std::string> real = RealPath(path); real.ok()) return *std::move(real);
  return path.size() < 2 ? path : JoinPath(Resolved(std::string(Parent(path))), BaseName(path));
}

std::string StorePath(const v1::EngineOptions& options, const Cache& cache) {
  const std::string path = options.store().empty()
                               ? JoinPath(StateFolderOf(options, cache), "runs.db")
                               : options.store();
  return Resolved(AbsolutePath(path, RealPath(".").value_or("/")));
}

// A folder that holds one of `hidden` gives way to its other files and folders.
void AddAllBut(const std::vector<std::string>& hidden, const std::string& path,
               std::vector<std::string>& shown) {
  const std::string real = RealPath(path).value_or(path);
  if (std::ranges::count(hidden, real) > 0) return;
  // The sandbox refuses these whole, with the reason.
  const bool is_refused = real == "/" || real == "/tmp" || real == "/var/tmp" || real == "/dev/shm";
  if (is_refused || !IsWithin(hidden.front(), real) || !Exists(path)) return shown.push_back(path);
  for (const std::string& name : ListFolder(path)) {
    const std::string entry = JoinPath(path, name);
    struct stat info{};
    if (lstat(entry.c_str(), &info) == 0 && (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))) {
      AddAllBut(hidden, entry, shown);
    }
  }
}

// A sandbox keeps the cache's folders mounted, and its fork server the layers that it started on.
std::string StateOf(const Cache& cache) {
  std::string state = fmt::format(" {}", cache.use().checks().generation());
  for (const std::string& folder : {cache.LayerFolder(), cache.ScratchFolder()}) {
    struct stat info{};
    stat(folder.c_str(), &info);
    state += fmt::format(" {}", info.st_ino);
  }
  return state;
}

}  // namespace

Resources::Resources(v1::EngineOptions options, Cache cache,
                     const std::vector<std::shared_ptr<Gate>>& gates)
    : options_(std::move(options)),
      jobs_(options_.jobs() != 0 ? options_.jobs() : UsableCores()),
      cache_(std::move(cache)),
      janitor_(cache_, CacheSizeLimit(options_.cache_size()).value_or(UINT64_MAX),
               [this] { projects_.Clear(); }),
      gates_(gates),
      store_(StorePath(options_, cache_), options_.one_shot()) {
  // Beside the start of libgit2, which takes as long. A failure shows when a sandbox is made.
  if (options_.one_shot())
    filter_builder_ = StartQuietThread([] { GetSyscallFilter().IgnoreError(); });
}

// Ending a sandbox is mostly waiting for its processes, so all are ended at once.
Resources::~Resources() {
  janitor_.Stop();
  kept_.Clear();
  const auto end_in_parallel = [this] {
    for (auto& entry : sandboxes_.Clear()) {
      sandbox_enders_.push_back(
          StartQuietThread([sandbox = std::move(entry.second)]() mutable { sandbox.reset(); }));
    }
    return absl::OkStatus();
  };
  Guarded(end_in_parallel).IgnoreError();  // Without threads, they end in turn.
}

std::string Resources::StateFolder() const { return StateFolderOf(options_, cache_); }

std::string Resources::AuditLog() const {
  if (!options_.audit_log().empty()) return options_.audit_log();
  return JoinPath(StateFolder(), "audit.jsonl");
}

absl::StatusOr<std::shared_ptr<Project>> Resources::ProjectAt(const ProjectPlace& place) {
  RETURN_IF_ERROR(cache_.Restore());
  return projects_.Get(
      place, [](Project& project) { return project.IsUsable(); },
      [&] { return Project::Open(place, cache_, store_.Files()); });
}

absl::StatusOr<std::shared_ptr<SharedSandbox>> Resources::SandboxFor(HostView view,
                                                                     std::string variant) {
  // A spare holds a network namespace and a few descriptors, so a large machine gets a few only.
  constexpr size_t kMostSpares = 4;
  // The store holds hidden tests, and the patches that passed them.
  for (const std::string& path : std::exchange(view.read_only, {})) {
    AddAllBut(store_.Files(), path, view.read_only);
  }
  RETURN_IF_ERROR(cache_.Restore());
  variant += StateOf(cache_);
  const std::pair key(std::move(view), std::move(variant));
  const auto make = [&]() -> absl::StatusOr<std::shared_ptr<SharedSandbox>> {
    HostView whole_view = key.first;
    whole_view.files = RunnerFiles();
    const bool builds_ahead = !options_.cold() && !options_.one_shot();
    return SharedSandbox::Create(
        std::move(whole_view),
        {.layer_folder = cache_.LayerFolder(),
         .scratch_folder = cache_.ScratchFolder(),
         .cgroup = options_.cgroup(),
         .spares = builds_ahead ? static_cast<int>(std::clamp<size_t>(jobs_, 3, kMostSpares)) : 0,
         .process_level = options_.process_level(),
         .audit_log = AuditLog()});
  };
  return sandboxes_.Get(key, [](SharedSandbox& sandbox) { return sandbox.get().Alive(); }, make);
}

}  // namespace patchvet

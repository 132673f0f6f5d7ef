#include "engine/resources.h"

#include <sched.h>

#include "base/file_system.h"
#include "base/path.h"
#include "runners/test_runner.h"

namespace patchvet {
namespace {

size_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

Resources::Resources(v1::EngineOptions options, Cache cache,
                     std::vector<std::shared_ptr<Gate>> gates)
    : options_(std::move(options)),
      jobs_(options_.jobs() != 0 ? options_.jobs() : UsableCores()),
      cache_(std::move(cache)),
      janitor_(cache_, CacheSizeLimit(options_.cache_size()).value_or(UINT64_MAX),
               [this] { projects_.Clear(); }),
      gates_(std::move(gates)) {}

std::string Resources::AuditLog() const {
  if (!options_.audit_log().empty()) return options_.audit_log();
  std::string folder =
      options_.home().empty() ? UserFolder("XDG_STATE_HOME", ".local/state") : options_.home();
  // A home folder that is read-only, as in many containers, has its cache elsewhere.
  if (folder.empty() || !MakeFolders(folder, 0700).ok()) folder = Parent(cache_.root());
  return JoinPath(folder, "audit.jsonl");
}

absl::StatusOr<std::shared_ptr<Project>> Resources::ProjectAt(const ProjectPlace& place) {
  return projects_.Get(
      place, [](Project&) { return true; }, [&] { return Project::Open(place, cache_); });
}

absl::StatusOr<std::shared_ptr<SharedSandbox>> Resources::SandboxFor(HostView view,
                                                                     std::string variant) {
  // A spare holds a network namespace and a few descriptors, so a large machine gets a few only.
  constexpr size_t kMostSpares = 4;
  const std::pair key(std::move(view), std::move(variant));
  const auto make = [&]() -> absl::StatusOr<std::shared_ptr<SharedSandbox>> {
    HostView whole_view = key.first;
    whole_view.files = RunnerFiles();
    const bool builds_ahead = !options_.cold() && !options_.one_shot();
    ASSIGN_OR_RETURN(
        std::unique_ptr<Sandbox> sandbox,
        Sandbox::Create(whole_view, {.layer_folder = cache_.LayerFolder(),
                                     .scratch_folder = cache_.ScratchFolder(),
                                     .cgroup = options_.cgroup(),
                                     .spares = builds_ahead ? static_cast<int>(std::clamp<size_t>(
                                                                  jobs_, 2, kMostSpares))
                                                            : 0,
                                     .process_level = options_.process_level(),
                                     .audit_log = AuditLog()}));
    return std::make_shared<SharedSandbox>(std::move(sandbox));
  };
  return sandboxes_.Get(key, [](SharedSandbox& sandbox) { return sandbox.get().Alive(); }, make);
}

}  // namespace patchvet

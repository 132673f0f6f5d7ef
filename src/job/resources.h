#pragma once

#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gates/gate_set.h"
#include "job/recently_used.h"
#include "patchvet/v1/request.pb.h"
#include "runners/shared_sandbox.h"
#include "snapshot/eviction.h"
#include "snapshot/project.h"
#include "store/run_store.h"

namespace patchvet {

// What an engine keeps from call to call.
class Resources {
 public:
  Resources(v1::EngineOptions options, Cache cache,
            const std::vector<std::shared_ptr<Gate>>& gates);

  ~Resources();

  // Lets go of what no call is using, so that its cache entries can be evicted.
  void ReleaseIdle() {
    sandboxes_.Clear();
    projects_.Clear();
  }
  uint64_t cache_limit() const { return janitor_.limit(); }

  absl::StatusOr<std::shared_ptr<Project>> ProjectAt(const ProjectPlace& place);

  // `variant` tells apart sandboxes with one view whose preloaded programs would differ.
  absl::StatusOr<std::shared_ptr<SharedSandbox>> SandboxFor(HostView view, std::string variant);

  std::string AuditLog() const;

  const v1::EngineOptions& options() const { return options_; }
  const Cache& cache() const { return cache_; }
  const GateSet& gates() const { return gates_; }
  store::RunStore& store() { return store_; }
  size_t jobs() const { return jobs_; }

 private:
  static constexpr size_t kProjectsKept = 8;
  static constexpr size_t kSandboxesKept = 8;

  const v1::EngineOptions options_;
  const size_t jobs_;
  const Cache cache_;
  CacheJanitor janitor_;  // Before all that holds entries, so that its last sweep finds them free.
  std::vector<std::jthread> sandbox_enders_;  // Joined once the members below are gone.
  const GateSet gates_;
  store::RunStore store_;
  RecentlyUsed<ProjectPlace, Project> projects_{kProjectsKept};
  RecentlyUsed<std::pair<HostView, std::string>, SharedSandbox> sandboxes_{kSandboxesKept};
  std::jthread filter_builder_;
};

class Engine;

// For the layers above the engine.
Resources& ResourcesOf(Engine& engine);

}  // namespace patchvet

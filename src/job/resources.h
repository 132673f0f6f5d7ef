#pragma once

#include <any>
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
    kept_.Clear();
    sandboxes_.Clear();
    projects_.Clear();
  }
  uint64_t cache_limit() const { return janitor_.limit(); }

  absl::StatusOr<std::shared_ptr<Project>> ProjectAt(const ProjectPlace& place);

  // `variant` tells apart sandboxes with one view whose preloaded programs would differ.
  absl::StatusOr<std::shared_ptr<SharedSandbox>> SandboxFor(HostView view, std::string variant);

  // For what a layer above keeps from call to call. `key` must tell its type too.
  template <typename T, typename Make>
  absl::StatusOr<std::shared_ptr<T>> Keep(const std::string& key, Make make) {
    const auto is_usable = [](const std::any& it) {
      return std::any_cast<const std::shared_ptr<T>&>(it)->IsUsable();
    };
    const auto wrap = [&]() -> absl::StatusOr<std::shared_ptr<std::any>> {
      ASSIGN_OR_RETURN(std::shared_ptr<T> made, make());
      return std::make_shared<std::any>(std::move(made));
    };
    ASSIGN_OR_RETURN(const std::shared_ptr<std::any> kept, kept_.Get(key, is_usable, wrap));
    return std::any_cast<std::shared_ptr<T>>(*kept);
  }

  // For what is neither cache nor settings.
  std::string StateFolder() const;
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
  RecentlyUsed<std::string, std::any> kept_{kSandboxesKept};
  std::jthread filter_builder_;
};

class Engine;

// For the layers above the engine.
Resources& ResourcesOf(Engine& engine);

}  // namespace patchvet

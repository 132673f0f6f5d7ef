#include "runners/kept_builds.h"

#include "base/hash.h"
#include "runners/tool_run.h"

namespace patchvet {
namespace {

absl::StatusOr<v1::RunResult> RunOnce(const Workbench& bench, const RunRequest& request,
                                      const Command& command, const KeptBuilds& builds) {
  ToolRun run(bench, request, builds.rules, command.argv);
  run.command().input = command.input;
  run.SetAll(command.env);
  run.SetAll(builds.env);
  for (const FileChange& file : builds.rewritten) run.AddToTree(file.path, *file.after);
  RETURN_IF_ERROR(run.Follow([](std::string_view /*line*/) {}));
  run.KeepProducts();
  return run.run();
}

}  // namespace

absl::StatusOr<v1::RunResult> RunWithKeptBuilds(const Workbench& bench, const ChangeSet& changes,
                                                const Command& command, const KeptBuilds& builds) {
  KeyBuilder key;
  key.Add(bench.host_key).Add(bench.root).AddAll(bench.policy.layers);
  key.AddAll(command.argv).Add(command.input);
  const std::string layer = "products-" + key.Key();
  const bool can_keep = builds.rules.keyed_by_content || bench.sandbox->get().HasNamespaces();
  if (bench.fast && can_keep && !bench.cache.HasLayer(layer)) {
    const ChangeSet none;
    absl::StatusOr<v1::RunResult> base =
        RunOnce(bench, {.changes = none, .products = layer, .keep_products = true}, command,
                {builds.rules, builds.env});
    if (!base.ok() || changes.empty()) return base;
  }
  return RunOnce(bench, {.changes = changes, .products = layer}, command, builds);
}

}  // namespace patchvet

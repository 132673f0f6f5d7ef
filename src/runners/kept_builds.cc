#include "runners/kept_builds.h"

#include "base/hash.h"
#include "runners/tool_run.h"

namespace patchvet {
namespace {

absl::StatusOr<v1::RunResult> RunOnce(const TestEnvironment& environment, const RunRequest& request,
                                      const Command& command, const KeptBuilds& builds) {
  ToolRun run(environment, request, builds.rules, command.argv);
  run.command().input = command.input;
  run.SetAll(command.env);
  run.SetAll(builds.env);
  for (const FileChange& file : builds.rewritten) run.AddToTree(file.path, *file.after);
  RETURN_IF_ERROR(run.Follow([](std::string_view /*line*/) {}));
  run.KeepBuildOutput();
  return run.run();
}

}  // namespace

absl::StatusOr<v1::RunResult> RunWithKeptBuilds(const TestEnvironment& environment,
                                                const ChangeSet& changes, const Command& command,
                                                const KeptBuilds& builds) {
  KeyBuilder key;
  key.Add(environment.host_key).Add(environment.root).AddAll(environment.policy.layers);
  key.AddAll(command.argv).Add(command.input);
  const std::string layer = "products-" + key.Key();
  const bool can_keep = builds.rules.keyed_by_content || environment.sandbox->get().HasNamespaces();
  if (environment.fast && can_keep && !environment.cache.HasLayer(layer)) {
    const ChangeSet none;
    absl::StatusOr<v1::RunResult> base =
        RunOnce(environment, {.changes = none, .build_output = layer, .keep_build_output = true},
                command, {builds.rules, builds.env});
    if (!base.ok() || changes.empty()) return base;
  }
  return RunOnce(environment, {.changes = changes, .build_output = layer}, command, builds);
}

}  // namespace patchvet

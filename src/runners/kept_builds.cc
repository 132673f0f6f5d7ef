#include "runners/kept_builds.h"

#include "base/hash.h"
#include "base/path.h"

namespace patchvet {
namespace {

absl::StatusOr<v1::RunResult> RunOnce(const Workbench& bench, const RunRequest& request,
                                      const Command& command, const KeptBuilds& builds) {
  const Products products(bench, request, builds.rules);
  Command run = products.CommandOn(request.changes, command.argv);
  run.input = command.input;
  for (const std::vector<std::string>* more : {&command.env, &builds.env}) {
    for (const std::string& variable : *more) {
      const std::string start = variable.substr(0, variable.find('=') + 1);
      std::erase_if(run.env, [&](const std::string& other) { return other.starts_with(start); });
      run.env.push_back(variable);
    }
  }
  for (const FileChange& file : builds.rewritten) {
    if (file.after) run.writes.push_back({JoinPath(bench.root, file.path), &*file.after});
  }
  ASSIGN_OR_RETURN(SandboxedProcess process, bench.sandbox->get().Start(products.policy(), run));
  ASSIGN_OR_RETURN(v1::RunResult result, bench.Await(process));
  products.Keep(process, result);
  return result;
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

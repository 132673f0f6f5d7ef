#include "base/text.h"
#include "ecosystems/rust/cargo_runner.h"
#include "plan/planner.h"

namespace patchvet::rust {
namespace {

// The scripts that stand in for cargo and the compiler read these variables.
std::vector<Remedy> CargoRemedies(const Trouble& trouble) {
  std::vector<Remedy> remedies;
  if (trouble.kind == Trouble::Kind::kSetup) return remedies;
  if (Contains(trouble.output, kDeniedLint)) {
    remedies.push_back({"let denied lints only warn, since this compiler finds some in the base",
                        {.env = {"PATCHVET_CAP_LINTS=1"}}});
  }
  if (Contains(trouble.output, "requires rustc ")) {
    remedies.push_back({"build the crates that ask for a newer compiler with this one",
                        {.env = {"PATCHVET_IGNORE_RUST_VERSION=1"}}});
  }
  if (trouble.may_set_up && Contains(trouble.output, kBrokenCrate)) {
    remedies.push_back({"take newer versions of the dependencies, since one does not compile",
                        {.setup_steps = {"cargo update && cargo fetch"}}});
  }
  return remedies;
}

}  // namespace

std::span<const Planner> Planners() {
  static constexpr Planner kPlanner{.remedies = CargoRemedies};
  return {&kPlanner, 1};
}

}  // namespace patchvet::rust

#include "base/text.h"
#include "ecosystems/go/go_output.h"
#include "plan/planner.h"
#include "runners/tool_run.h"

namespace patchvet::go {
namespace {

std::string WithFlag(const Plan& plan, std::string_view flag) {
  const std::string flags = ValueIn(plan.env, "GOFLAGS").value_or("");
  return fmt::format("GOFLAGS={}{}{}", flags, flags.empty() ? "" : " ", flag);
}

std::vector<Remedy> GoRemedies(const Trouble& trouble) {
  std::vector<Remedy> remedies;
  if (trouble.kind == Trouble::Kind::kSetup) return remedies;
  const auto says = [&](std::string_view text) { return Contains(trouble.output, text); };
  if (says(kFoundByVet)) {
    remedies.push_back({"test without `go vet`, since this version finds faults in the base",
                        {.env = {WithFlag(trouble.plan, "-vet=off")}}});
  }
  // What the set-up has downloaded, it has checked.
  if (trouble.may_set_up && (says("missing go.sum entry") || says("updates to go.mod needed") ||
                             says("inconsistent vendoring"))) {
    remedies.push_back({"let go complete go.mod and go.sum in each run",
                        {.setup_steps = {"go list -mod=mod -e -deps -test ./... >/dev/null"},
                         .env = {WithFlag(trouble.plan, "-mod=mod"), "GOSUMDB=off"}}});
  }
  return remedies;
}

}  // namespace

std::span<const Planner> Planners() {
  static constexpr Planner kPlanner{.remedies = GoRemedies};
  return {&kPlanner, 1};
}

}  // namespace patchvet::go

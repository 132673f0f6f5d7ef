#include "ecosystems/go/go_cache.h"

#include "base/path.h"
#include "runners/tool_run.h"

namespace patchvet::go {
namespace {

std::string CacheFolder() { return JoinPath(kWorkFolder, "go-build"); }

}  // namespace

BuildOutputRules CacheRules(std::string tool) {
  return {.folders = {CacheFolder()},
          .survives_killing = true,
          .keyed_by_content = true,
          .tool = std::move(tool)};
}

std::vector<std::string> CacheVariables(const TestEnvironment& environment) {
  // The cache's index of packages goes by sizes and times, and all bases have the same time.
  const std::string debug = ValueIn(environment.env, "GODEBUG").value_or("");
  return {"GOCACHE=" + JoinPath(environment.root, CacheFolder()),
          "GODEBUG=" + (debug.empty() ? "goindex=0" : debug + ",goindex=0")};
}

}  // namespace patchvet::go

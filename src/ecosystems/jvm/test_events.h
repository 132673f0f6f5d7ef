// What the runners for Maven and Gradle share. Both tools report in the same events.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/jvm/java_failures.h"
#include "ecosystems/jvm/java_sources.h"
#include "runners/tool_run.h"

namespace patchvet::jvm {

// Last in the alphabet, so that the canary test runs after the project's code has.
inline constexpr std::string_view kCanaryPackage = "zz";
// In kWorkFolder: where patchvet_agent.sh keeps the agent.
inline constexpr std::string_view kAgentFolder = "agent";

// The class of the run's canary test. Empty if it has none.
std::string NewCanary(const RunRequest& request);

// A line of the file that the hooks read.
std::string Order(std::string_view name, std::string_view value);

// The changed files of the product that a compiler has to read.
std::vector<std::string> ChangedSources(const RunRequest& request, std::string_view project);

// Starts `run` with `orders` for its hooks, and reads what they report, or else the tool's XML
// files.
absl::StatusOr<SuiteRun> CollectResults(const BuildTool& tool, ToolRun& run, JavaSources& sources,
                                        std::string orders, std::string_view canary);

}  // namespace patchvet::jvm

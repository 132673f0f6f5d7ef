// pytest and unittest, and what the two have in common.
#pragma once

#include <string>
#include <vector>

#include "runners/command_line.h"
#include "runners/protocol.h"

namespace patchvet::python {

RunnerKind PytestKind();
RunnerKind UnittestKind();

// Directly, or through a shell or a wrapper such as `coverage run -m pytest`.
bool RunsPytest(const ShellCommand& command);

// For patchvet_session.py. `import_roots` are the folders known to be on the import path.
void AddOrders(ProtocolRun& run, const std::vector<std::string>& import_roots);

// Adds what the hooks cannot tell of failures from within the run.
void RefineFailures(Collector& collector);

}  // namespace patchvet::python

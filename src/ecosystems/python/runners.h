// pytest, unittest and Django's runner, and what they have in common.
#pragma once

#include <string>
#include <vector>

#include "runners/command_line.h"
#include "runners/protocol.h"

namespace patchvet::python {

RunnerKind DjangoKind();
RunnerKind PytestKind();
RunnerKind UnittestKind();

// Directly, or through a shell or a wrapper such as `coverage run -m pytest`.
bool RunsPytest(const ShellCommand& command);

// The project's files of unittest's tests. None if any test needs pytest.
std::vector<std::string> TestModules(const FileTree& tree, const std::string& project);

// The project's own environment has its dependencies, which another Python with pytest lacks.
void AddOwnInterpreter(Toolchain& toolchain);

// For a command that the user did not write: its `python3` is the project's interpreter.
void UseInterpreter(const RunnerChoice& choice, const Toolchain& toolchain, ShellCommand& command);

// The entry of PYTHONPATH for a `src` layout. Empty if the project has none.
std::string SourceFolder(const RunnerChoice& choice, const std::optional<Interpreter>& python);

FileRole UnittestRoleOf(const FileChange& change, std::string_view project, const FileTree& base);

// For patchvet_session.py. `import_roots` are the folders known to be on the import path.
void AddOrders(ProtocolRun& run, const std::vector<std::string>& import_roots);

// Adds what the hooks cannot tell of failures from within the run.
void RefineFailures(Collector& collector);

}  // namespace patchvet::python

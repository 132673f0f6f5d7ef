// The cases within one test program. Each is a test of its own, with the id "TEST::CASE", beside
// the test that the build tool knows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runners/tool_run.h"

namespace patchvet::native {

// What patchvet_program.sh left of one start of a program.
struct ProgramRun {
  std::string command;  // As TracedCommand has it.
  std::string folder;   // Absolute.
  // Catch2's or doctest's list of names, its report, and that of the canary tests.
  std::string list;
  std::string xml;
  std::string canary;
  // These two are only kept under make. There is no status if the program never ended.
  std::string output;
  std::optional<int> status;
};

// In the order of their starts.
std::vector<ProgramRun> GatherProgramRuns(const ToolRun& run);

// Where those files are, from the tree's root.
std::string RecordsFolder();

// Records the cases of the test `id`, which has its result already. They come from the report of
// Catch2 or doctest, or else from GoogleTest's or TAP's lines in the output. The test fails if one
// of them does.
void RecordCases(const std::string& id, const ProgramRun& program, Collector& run);

void RecordCanaries(const std::vector<ProgramRun>& programs, Collector& run);

// The argument that makes a program run at least the selected cases. Empty if it has to run all.
std::string CatchFilter(const Selection& selection);
std::string DoctestFilter(const Selection& selection);

}  // namespace patchvet::native

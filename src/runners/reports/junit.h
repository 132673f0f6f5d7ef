// JUnit XML, as Surefire, Gradle, CTest, GoogleTest, pytest, jest-junit and node:test write it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

struct JunitCase {
  // The id is "CLASS::NAME", or NAME where the class adds nothing. It may repeat: see UniqueIds.
  // There are no frames, and the failure is ASSERTION, EXCEPTION, CRASH, TIMEOUT or BUILD.
  v1::TestResult result;
  std::string classname;
  std::string name;
  std::string file;  // As the report has it, if it does.
  uint32_t line = 0;
  std::string details;  // The text of the failures, which usually holds a stack trace.
  std::vector<std::string> failures;  // The start of each one's text.
  std::string output;                 // What a test that did not pass printed, abbreviated.
};

// InvalidArgument if the text is malformed, cut short, or XML of another kind. All strings of the
// result are valid UTF-8 of a bounded length.
absl::StatusOr<std::vector<JunitCase>> ParseJunit(std::string_view xml);

struct ReportFile {
  std::string path;  // From the folder that was searched.
  std::string content;
};

// The regular files below `folder`, such as SandboxedProcess::WrittenFolder, that match one of
// `globs`, sorted by path. The globs are those of GlobMatches, and start from the subfolder `from`
// unless they lead out of it with "..". No link is followed. ResourceExhausted past 256 MiB.
absl::StatusOr<std::vector<ReportFile>> GatherReports(int folder, std::string_view from,
                                                      const std::vector<std::string>& globs);

}  // namespace patchvet

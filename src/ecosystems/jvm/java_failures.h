// Stack traces and the messages of failed build steps, as the JVM and its tools print them.
#pragma once

#include <string_view>

#include "ecosystems/jvm/java_sources.h"
#include "runners/collector.h"

namespace patchvet::jvm {

struct BuildTool {
  std::string_view name;
  std::string_view program;
  std::string_view reports;        // Globs of its JUnit XML files, with spaces between them.
  std::string_view output_folder;  // In each module.
};

// Reads the stack traces of one module's tests.
struct Traces {
  const JavaSources& sources;
  SourcePlaces& places;
  std::string_view module;  // It decides between files of one name.

  // Adds the project's own frames, outermost first.
  void AddFrames(std::string_view trace, v1::TestResult& result) const;

  // The source line of each check that failed. There are several where the exception gathers them,
  // as that of assertAll or of soft assertions does.
  std::vector<std::string> FailedChecks(std::string_view trace) const;
};

// A failed result without id or frames. `is_assertion` is what Surefire took it for.
v1::TestResult ReadJavaException(std::string_view trace, bool is_assertion);

// For after the run. `text` is why `module` failed, or the whole build. Adds the compiler's errors
// to `run`. What could not be downloaded is the patch's fault only if it changes a manifest.
v1::TestResult ReadBuildError(const BuildTool& tool, std::string_view text, std::string_view module,
                              Collector& run);

}  // namespace patchvet::jvm

// Stack traces and the messages of failed build steps, as the JVM and Maven print them.
#pragma once

#include <string_view>

#include "ecosystems/jvm/java_sources.h"
#include "runners/collector.h"

namespace patchvet::jvm {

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

// Adds the compiler's errors to `run`. What could not be downloaded is the patch's fault only if
// it changes a POM.
v1::TestResult ReadMavenError(std::string_view text, Collector& run);

}  // namespace patchvet::jvm

// Stack traces and the messages of failed build steps, as the JVM and Maven print them.
#pragma once

#include <string_view>

#include "ecosystems/jvm/java_sources.h"
#include "runners/reports/live_run.h"

namespace patchvet {

// Adds the project's own frames, outermost first. `module` decides between files of one name.
void AddJavaFrames(std::string_view trace, std::string_view module, const JavaSources& sources,
                   LiveRun& live, v1::TestResult& result);

// The source line of each check that failed. There are several where the exception gathers them, as
// that of assertAll or of soft assertions does.
std::vector<std::string> FailedJavaChecks(std::string_view trace, std::string_view module,
                                          const JavaSources& sources, LiveRun& live);

// A failed result without id or frames. `is_assertion` is what Surefire took it for.
v1::TestResult ReadJavaException(std::string_view trace, bool is_assertion);

// Adds the compiler's errors to `live`. What could not be downloaded is the patch's fault only if
// it changes a POM.
v1::TestResult ReadMavenError(std::string_view text, bool changes_pom, LiveRun& live);

}  // namespace patchvet

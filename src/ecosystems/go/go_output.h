// Reading the text that Go's tests, runtime and compiler print. It explains results, and never
// decides whether a test passed.
#pragma once

#include <string>
#include <string_view>

#include "runners/collector.h"

namespace patchvet::go {

// It ends the message of a build that only `go vet` finds fault with.
inline constexpr std::string_view kFoundByVet = "(found by go vet)";

// From where the runtime says why it ends the program. Empty if it does not.
std::string_view FindCrash(std::string_view output);

// Whether the goroutine that crashed was started by the top-level test `name`, or runs it.
bool CrashNames(std::string_view crash, std::string_view name);

// Sets the kind, message and frames of `result` from its crash, unless it is a time-out, which
// only gets the frames of the goroutine that runs the test `name`.
void DescribeCrash(std::string_view crash, std::string_view name, SourcePlaces& places,
                   v1::TestResult& result);

// The same from what a test in `folder` logged.
void DescribeLog(std::string_view output, std::string_view folder, SourcePlaces& places,
                 v1::TestResult& result);

// The failure of a build that ran in `folder`. Its errors go to `collector`.
v1::TestResult DescribeBuild(std::string_view output, std::string_view folder,
                             Collector& collector);

}  // namespace patchvet::go

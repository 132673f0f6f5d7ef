// Reading the text that Rust's tests print. It explains results, and never decides whether a test
// passed.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runners/source_places.h"

namespace patchvet::rust {

// What each test printed, by its name. The parts point into `output`.
std::map<std::string_view, std::string_view> SplitByTest(std::string_view output);

// Makes `result` the failure that a test of the package in `folder` printed.
void DescribeFailure(std::string_view output, std::string_view folder, SourcePlaces& places,
                     v1::TestResult& result);

// The first few, from what the test `name` printed. None if its own thread panicked too, as it does
// where it expects that.
std::vector<std::string_view> PanicsOfOtherThreads(std::string_view output, std::string_view name);

// The last words of a program that died, without libtest's own lines.
std::string LastWords(std::string_view output);

}  // namespace patchvet::rust

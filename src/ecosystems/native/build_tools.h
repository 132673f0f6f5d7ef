// The parts of each build tool's RunnerKind.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runners/command_line.h"
#include "runners/test_runner.h"

namespace patchvet::native {

// Hints of a Plan. Leave off the CMake options that only changed files need:
inline constexpr std::string_view kNoOptionalParts = "cmake:no-optional-parts";
// Run the programs that CTest is not told of in their source folders:
inline constexpr std::string_view kRunBesideSources = "cmake:run-beside-sources";

std::string DetectCTest(const RunnerChoice& choice, Toolchain& toolchain);
// For a project that builds test programs, and has no add_test.
std::string DetectCMakePrograms(const RunnerChoice& choice, Toolchain& toolchain);
bool RunsCTest(const ShellCommand& command);
absl::StatusOr<std::unique_ptr<TestRunner>> MakeCTestRunner(const RunnerChoice& choice,
                                                            const ShellCommand& command,
                                                            Toolchain& toolchain);

// These two give the default command, or nothing for a project without such tests.
std::string MesonCommand(const FileTree& base, std::string_view project);
std::string MakeCommand(const FileTree& base, std::string_view project);

bool RunsMeson(const ShellCommand& command);
absl::StatusOr<std::unique_ptr<TestRunner>> MakeMesonRunner(const RunnerChoice& choice,
                                                            const ShellCommand& command,
                                                            Toolchain& toolchain);

bool RunsMake(const ShellCommand& command);
absl::StatusOr<std::unique_ptr<TestRunner>> MakeMakeRunner(const RunnerChoice& choice,
                                                           const ShellCommand& command,
                                                           Toolchain& toolchain);

}  // namespace patchvet::native

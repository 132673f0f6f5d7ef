#include "base/path.h"
#include "base/text.h"
#include "ecosystems/native/build_tools.h"

namespace patchvet::native {

// A tool that names the tests goes before one that does not.
std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kRunners[] = {
      {.detect = DetectCTest,
       .understands = RunsCTest,
       .make = MakeCTestRunner,
       .holds_tests =
           [](const std::string& path, std::string_view project, const FileTree&, size_t) {
             return Contains(AsciiLower(RelativePath(path, project)), "test");
           },
       // CMake often only builds another language's extension.
       .loses_ties = true},
      {.detect = [](const RunnerChoice& choice,
                    Toolchain&) { return MesonCommand(choice.base, choice.project); },
       .understands = RunsMeson,
       .make = MakeMesonRunner},
      {.detect = [](const RunnerChoice& choice,
                    Toolchain&) { return MakeCommand(choice.base, choice.project); },
       .understands = RunsMake,
       .make = MakeMakeRunner},
      {.detect = DetectCMakePrograms, .understands = RunsCTest, .make = MakeCTestRunner},
  };
  return kRunners;
}

}  // namespace patchvet::native

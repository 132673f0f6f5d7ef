#include "ecosystems/python/pytest/pytest_runner.h"
#include "ecosystems/python/unittest/unittest_runner.h"
#include "project/test_names.h"

namespace patchvet::python {

std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kKinds[] = {
      {.precedence = 1,
       .detect = DetectUnittest,
       .understands = RunsUnittest,
       .make = MakeUnittestRunner,
       .holds_tests = [](const std::string& path, std::string_view /*project*/,
                         const FileTree& /*tree*/, size_t /*seen*/) { return IsNamedAsTest(path); },
       .loses_ties = true},
      {.precedence = 1,
       .hash_seed = "PYTHONHASHSEED",
       .detect = DetectPytest,
       .understands = RunsPytest,
       .make = MakePytestRunner},
  };
  return kKinds;
}

}  // namespace patchvet::python

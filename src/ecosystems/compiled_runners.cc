// Until each of these ecosystems lists its own runners.
#include "base/path.h"
#include "base/text.h"
#include "ecosystems/go/go_runner.h"
#include "ecosystems/jvm/maven_runner.h"
#include "ecosystems/native/ctest_runner.h"
#include "ecosystems/rust/cargo_runner.h"
#include "project/test_names.h"

namespace patchvet {

namespace go {
std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kKinds[] = {
      {.detect = DetectGoTest,
       .understands = RunsGoTest,
       .make = MakeGoTestRunner,
       .holds_tests = [](const std::string& path, std::string_view, const FileTree&, size_t) {
         return path.ends_with("_test.go");
       }}};
  return kKinds;
}
}  // namespace go

namespace rust {
std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kKinds[] = {
      {.detect = DetectCargoTest,
       .understands = RunsCargoTest,
       .make = MakeCargoTestRunner,
       .holds_tests = [](const std::string& path, std::string_view project, const FileTree& tree,
                         size_t seen) {
         constexpr size_t kMostFilesRead = 200;
         return IsTestFile(path, project, tree) ||
                (seen < kMostFilesRead &&
                 Contains(tree.Read(path).value_or(File{}).content, "test]"));
       }}};
  return kKinds;
}
}  // namespace rust

namespace jvm {
std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kKinds[] = {
      {.detect = DetectMaven, .understands = RunsMaven, .make = MakeMavenRunner}};
  return kKinds;
}
}  // namespace jvm

namespace native {
std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kKinds[] = {
      {.detect = DetectCTest,
       .understands = RunsCTest,
       .make = MakeCTestRunner,
       .holds_tests =
           [](const std::string& path, std::string_view project, const FileTree&, size_t) {
             return Contains(AsciiLower(RelativePath(path, project)), "test");
           },
       .loses_ties = true}};
  return kKinds;
}
}  // namespace native

}  // namespace patchvet

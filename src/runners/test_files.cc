#include "runners/test_files.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

constexpr std::string_view kAlwaysOfTests[] = {"tests", "__tests__", "testdata", "__snapshots__"};
constexpr std::string_view kMaybeOfTests[] = {"test", "testing", "spec", "unittests", "testsuite"};

}  // namespace

bool IsNamedAsTest(std::string_view path) {
  std::string_view stem = BaseName(path);
  stem.remove_suffix(Extension(path).size());
  return stem.starts_with("test_") || stem == "test" || stem == "tests" ||
         std::ranges::any_of(std::initializer_list<std::string_view>{"_test", "_tests", ".test",
                                                                     ".spec", "Test", "Tests"},
                             [&](std::string_view end) { return stem.ends_with(end); });
}

bool IsTestFile(std::string_view path, std::string_view project, const FileTree& base) {
  return IsNamedAsTest(path) || IsInTestFolder(path, project, base);
}

bool IsInTestFolder(std::string_view path, std::string_view project, const FileTree& base) {
  for (std::string_view folder = Parent(path); !IsWithin(project, folder);
       folder = Parent(folder)) {
    const std::string name = AsciiLower(BaseName(folder));
    if (std::ranges::count(kAlwaysOfTests, name) > 0) return true;
    if (std::ranges::count(kMaybeOfTests, name) == 0 || !base.Mode(folder)) continue;
    const std::string package = JoinPath(folder, "__init__.py");
    if (!base.Mode(package)) return true;
    const auto stands_there_as_test = [&](const std::string& file) {
      return IsNamedAsTest(file) && !IsWithin(file, JoinPath(folder, "tests"));
    };
    if (std::ranges::any_of(PathsBelow(base.Paths(), folder), stands_there_as_test)) return true;
  }
  return false;
}

}  // namespace patchvet

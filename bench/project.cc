#include "project.h"

#include <cstdlib>
#include <stdexcept>

#include "base/child_process.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet::environment {
namespace {

constexpr int kModules = 4;
constexpr int kTestsPerModule = 5;

void Write(const std::string& path, std::string_view text) {
  if (!MakeFolders(std::string(Parent(path))).ok() || !WriteFile(path, text).ok()) {
    throw std::runtime_error("cannot write " + path);
  }
}

// The interpreter itself: a version manager's shim would slow the peer down.
std::string FindPython() {
  constexpr const char* kAsk = "import sys, pytest; print(sys.executable)";
  return std::string(Trim(RunOnHost(
      {"/bin/sh", "-c", R"(python3 -c "$0" 2>/dev/null || /usr/bin/python3 -c "$0")", kAsk})));
}

}  // namespace

std::string RunOnHost(const std::vector<std::string>& argv, std::string_view input) {
  FdPair output = OutputPipe().value();
  const UniqueFd input_file = SealedMemoryFile("input", input).value();
  ChildProcess child =
      ChildProcess::Start(
          {.argv = argv,
           .env = {"PATH=" + HostVariable("PATH"), "HOME=" + HostVariable("HOME"), "LANG=C.UTF-8"},
           .descriptors = {input_file.get(), output.theirs.get(), STDERR_FILENO}})
          .value();
  output.theirs.Reset();
  std::string printed = ReadAll(output.ours.get()).value();
  if (child.Wait() != 0) throw std::runtime_error(Join(argv, " ") + " failed:\n" + printed);
  return printed;
}

Project::Project() : folder_("/tmp/patchvet-bench-XXXXXX"), python_(FindPython()) {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
  Write(Path("repo/shop/__init__.py"), "");
  for (int module = 0; module < kModules; ++module) {
    Write(Path(fmt::format("repo/shop/rule{}.py", module)),
          fmt::format("def price(count):\n    if count {} 4:\n        return count * 9\n    return "
                      "count * 10\n",
                      module == 0 ? ">" : ">="));
    std::string tests = fmt::format("from shop.rule{} import price\n", module);
    for (int count = 1; count <= kTestsPerModule; ++count) {
      tests += fmt::format("\n\ndef test_{0}():\n    assert price({0}) == {1}\n", count,
                           count * (count >= 4 ? 9 : 10));
    }
    Write(Path(fmt::format("repo/tests/test_rule{}.py", module)), tests);
  }
  std::string long_file;
  for (int i = 0; i < 125; ++i) {
    long_file += fmt::format(
        "def report_{0}(rows, limit={0}):\n    \"\"\"Sums the rows above a limit.\"\"\"\n"
        "    kept = [row for row in rows if row.value > limit]\n    if not kept:\n"
        "        raise ValueError(f\"none above {{limit}}\")\n    return sum(row.value for row in "
        "kept) + {0}\n\n\n",
        i);
  }
  Write(Path("repo/shop/reports.py"), long_file);
  RunOnHost(
      {"/bin/sh", "-ec",
       R"(cd "$0"; git init -q -b main; git add -A; git -c user.name=Bench -c user.email=bench@example.com commit -qm Start)",
       Path("repo")});

  v1::EngineOptions options;
  options.set_home(Path("home"));
  engine_ = Engine::Create(options).value();
}

Project::~Project() {
  engine_.reset();
  RemoveTree(folder_).IgnoreError();
}

std::string Project::NextFix() {
  return fmt::format(
      "--- a/shop/rule0.py\n+++ b/shop/rule0.py\n@@ -1,3 +1,3 @@\n def price(count):\n-    if "
      "count > 4:\n"
      "+    if count >= 4:  # Attempt {}.\n         return count * 9\n",
      ++patches_);
}

std::string Project::NextChangeToTheLongFile() {
  return fmt::format(
      "--- a/shop/reports.py\n+++ b/shop/reports.py\n@@ -502,2 +502,2 @@\n"
      "-    return sum(row.value for row in kept) + 62\n+    return max(row.value for row in kept) "
      "+ {}\n \n",
      ++patches_);
}

v1::Request Project::Request() const {
  v1::Request request;
  request.set_repo(Path("repo"));
  return request;
}

std::string Project::Path(std::string_view name) const { return JoinPath(folder_, name); }

}  // namespace patchvet::environment

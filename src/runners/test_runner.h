// What the judge needs of a test framework. An ecosystem lists its own as RunnerKinds.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "project/ecosystem.h"
#include "runners/suite_run.pb.h"
#include "runners/test_environment.h"
#include "toolchain/toolchain.h"

namespace patchvet {

using runners::SuiteRun;

// A pattern is an absolute path, perhaps with the rest of a test's id after it. It covers that
// test and all within it: a folder, a file, a class, or a function with all its parameters.
// Where ids are not paths, it is an absolute path or else a name as the caller wrote it.
bool PatternCovers(std::string_view pattern, std::string_view test);

// Visits the problems too.
void ForEachResult(SuiteRun& suite, const auto& visit) {
  for (v1::TestResult& result : *suite.mutable_results()) visit(result);
  for (v1::TestResult& problem : *suite.mutable_problems()) visit(problem);
}

// As the `exception` of a result: the test is marked as expected to fail, and its body passed.
inline constexpr std::string_view kUnexpectedPass = "xpass";

inline constexpr int kHashSeeds = 3;

// A runner may run more than is selected. The judge drops the rest.
struct Selection {
  std::vector<std::string> only;      // Patterns. None means the whole suite.
  std::vector<std::string> required;  // Patterns to run in any case.
  std::vector<std::string> exact;     // Ids. If there are any, just these run.
};

// How far the calls of each test are followed, for SuiteRun::reach.
enum class Tracing { kNone, kFirstCalls, kAllCalls };

struct RunRequest {
  const ChangeSet& changes;
  Selection selection;
  std::optional<std::chrono::milliseconds> timeout;  // In place of the environment's.
  // If set, the run ends at the first failure of a test that is not among these ids.
  std::optional<std::vector<std::string>> fail_fast_except;
  // Names the layer for what the base's run leaves that speeds up later runs.
  std::string build_output;
  bool keep_build_output = false;  // Only where `changes` is empty.
  // Add a test that must fail, and say in SuiteRun::planted what became of it.
  bool canary = false;
  Tracing tracing = Tracing::kNone;
  // The hash seed, from 0 to kHashSeeds - 1, for a language that takes one from outside.
  int seed = 0;
  std::function<void(std::string_view test, size_t done, size_t total)> on_progress;
};

enum class FileRole {
  kSource,
  kTests,     // Tests, their helpers and their data.
  kSettings,  // The change may alter which tests run, or how their results are reported.
  // Source or a manifest in which the change also reaches tests, or settings as above.
  kSourceWithTests,
  kSourceWithSettings,
};

class TestRunner {
 public:
  virtual ~TestRunner() = default;

  virtual const std::string& CommandLine() const = 0;

  // What its runs need beside the toolchain's own variables, as "NAME=value".
  virtual std::vector<std::string> Environment() const = 0;

  // Whatever else shapes its runs. The base's results and build output are cached by it.
  virtual std::string Variant() const { return ""; }

  // Whether it can run part of a suite.
  virtual bool CanSelect() const = 0;

  // Whether each id starts with its file's path from SuiteRun::id_root, and "::".
  virtual bool IdsArePaths() const { return true; }

  // For kSourceWithTests and kSourceWithSettings: the patched file with those parts as the base
  // has them, and its other lines where they were if possible. Empty takes the base's file.
  virtual std::optional<File> WithBaseParts(const FileChange& /*change*/) const {
    return std::nullopt;
  }

  // The judge takes every file that is kTests or kSettings from the base. Where ids are paths, it
  // also takes a kSource file that the base's run found tests in, unless they are `examples`.
  virtual FileRole RoleOf(const FileChange& change, const FileTree& base) const = 0;

  // Whether only a run with a `timeout` of its own can say where a test hangs.
  virtual bool TracesOnlyReruns() const { return false; }

  // Whether a run takes one core and builds nothing, so that another may go beside it.
  virtual bool IsSerial() const { return false; }

  // Whether it heeds RunRequest::tracing.
  virtual bool CanTraceCalls() const { return false; }

  // Starts what a run with `changes` will need, and nothing of the project.
  virtual void WarmUp(const TestEnvironment& /*environment*/, const ChangeSet& /*changes*/) const {}

  // Whatever the tests do is a result. An error means that the sandbox broke. Several runs
  // may be under way at once.
  virtual absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                                       const RunRequest& request) const = 0;
};

struct RunnerChoice {
  std::string command;           // Empty: detect one.
  std::string before;            // A shell command to run first, in the same sandbox.
  std::vector<std::string> env;  // The user's own variables.
  const FileTree& base;
  const FileTree& patched;
  std::string root;
  std::string project;
  std::vector<std::string> reports;      // Globs of JUnit XML or TAP files that the command writes.
  std::string planned;                   // In place of a detected command, if `command` is empty.
  const Ecosystem* ecosystem = nullptr;  // If set, only its runners are detected.
  // The sorted paths, from the tree's root, that the patch and the caller's tests change. By these
  // a runner may add what the changed code needs to be built and run, such as an optional feature.
  // It must never leave out tests that the change can reach. One runner serves both the base and
  // the patch, so what it adds must work on both, and must show in its CommandLine, Environment or
  // Variant.
  std::vector<std::string> changed;
};

struct ShellCommand;

// A test framework. An ecosystem's are tried in their order.
struct RunnerKind {
  // Of the kinds that understand one command, that with the lowest number runs it.
  int precedence = 0;
  // A variable that seeds the language's hashes. Every run of any runner has it.
  std::string_view hash_seed;
  // The default command for a project of this kind; empty for any other project.
  std::string (*detect)(const RunnerChoice&, Toolchain&) = nullptr;
  bool (*understands)(const ShellCommand&) = nullptr;
  absl::StatusOr<std::unique_ptr<TestRunner>> (*make)(const RunnerChoice&, const ShellCommand&,
                                                      Toolchain&) = nullptr;

  // These rank the ecosystems of a mixed repository, and count only in each one's first kind.
  // Whether a source has tests, after `seen` others. The default is IsTestFile.
  bool (*holds_tests)(const std::string& path, std::string_view project, const FileTree& tree,
                      size_t seen) = nullptr;
  bool loses_ties = false;  // Other ecosystems' projects often have such sources too.
  // Files beside manifests that mark a project, unless it is within another of the ecosystem.
  std::string_view project_marks;

  // Each folder with a manifest and tests is a suite of its own, unless an outer one covers it.
  // This says whether `command`, which was detected for `outer.project`, runs the tests of the
  // package in `folder`, which is below that and starts at the tree's root. Go by `outer.base`.
  // Without it, the ecosystem's first kind answers; and if that has none either, only packages
  // whose manifests are build scripts are covered.
  bool (*covers)(const RunnerChoice& outer, std::string_view command,
                 std::string_view folder) = nullptr;
};

// Adds what the runner needs to `toolchain`. NotFound if none is detected, and Unavailable if it is
// not installed.
absl::StatusOr<std::unique_ptr<TestRunner>> ChooseRunner(const RunnerChoice& choice,
                                                         Toolchain& toolchain);

// The runners' own files, for HostView::files.
const std::map<std::string, std::string>& RunnerFiles();

}  // namespace patchvet

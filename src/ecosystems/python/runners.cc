#include "ecosystems/python/runners.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/python/pytest/python_tree.h"
#include "project/test_names.h"
#include "runners/ending.h"

namespace patchvet::python {
namespace {

// The interpreter prints each thread's stack on a fatal signal, and when the watchdog barks: the
// main thread last, and the innermost frame first.
void ReadPrintedStack(Collector& collector) {
  static const LazyRE2 kFrame = {R"re(  File "(.*)", line (\d+) in (.*))re"};
  const std::optional<v1::TestResult> ending = ForcedEnding(collector.run(), collector.limits());
  const bool crashed = ending && ending->failure() == v1::Failure::CRASH;
  if (!crashed && (!ending || ending->failure() != v1::Failure::TIMEOUT)) return;
  const std::string_view printed = collector.run().stderr();
  const size_t start = printed.rfind(crashed ? "Current thread " : "\nThread 0x");
  if (start == std::string_view::npos) return;
  v1::TestResult stack;
  for (const std::string_view text : Lines(printed.substr(start + 1))) {
    SourcePlaces::Place place;
    std::string function;
    if (text.empty()) break;
    if (RE2::FullMatch(std::string(text), *kFrame, &place.path, &place.line, &function)) {
      collector.places().AddFrame(place, function, stack);
    }
  }
  std::reverse(stack.mutable_frames()->begin(), stack.mutable_frames()->end());
  collector.SetStack("", stack);
}

// Adds what counts for the whole ecosystem.
RunnerKind AsFirstKind(RunnerKind kind) {
  kind.holds_tests = [](const std::string& path, std::string_view /*project*/,
                        const FileTree& /*tree*/, size_t /*seen*/) {
    return IsNamedAsTest(path) || BaseName(path) == "tests.py";
  };
  kind.loses_ties = true;
  kind.project_marks = "requirements.txt Pipfile manage.py environment.yml";
  kind.covers = [](const RunnerChoice& outer, std::string_view /*command*/,
                   std::string_view folder) {
    return CollectsPackage(outer.base, outer.project, folder);
  };
  return kind;
}

}  // namespace

void AddOwnInterpreter(Toolchain& toolchain) {
  if (std::ranges::any_of(toolchain.dependency_folders(), [](const std::string& folder) {
        return BaseName(folder) != "node_modules";
      })) {
    toolchain.Add("python3");
  }
  toolchain.AddInterpreter("python");
}

void UseInterpreter(const RunnerChoice& choice, const Toolchain& toolchain, ShellCommand& command) {
  const std::optional<Interpreter>& python = toolchain.interpreter("python");
  if (python && choice.command.empty() && command.words[0] == "python3") {
    command.words[0] = python->executable;
  }
}

void AddOrders(ProtocolRun& run, const std::vector<std::string>& import_roots) {
  const Collector& collector = run.collector;
  run.orders["modules"] =
      ChangedModules(collector.request().changes, collector.tree(), import_roots);
  // In parts, since the sandbox would translate the whole to the path of the run's copy.
  run.orders["checkout"] = Split(collector.environment().root, '/');
  // The watchdog is a thread, which a test could notice, so only the rerun of a hang has one.
  const auto& timeout = collector.request().timeout;
  run.orders["trace_every"] = timeout ? std::chrono::duration<double>(*timeout).count() / 5 : 0;
}

void RefineFailures(Collector& collector) {
  static const LazyRE2 kMissing = {R"(No module named '([^.']+))"};
  ReadPrintedStack(collector);
  const auto& violations = collector.run().violations();
  const auto limit = std::find_if(violations.rbegin(), violations.rend(), IsLimit);
  ForEachResult(collector.suite(), [&](v1::TestResult& result) {
    std::string top;
    const auto defines_it = [&](const std::string& path) {
      return path.ends_with(".py") && (HasComponent(path, top) || BaseName(path) == top + ".py");
    };
    // A module of the project's own is no dependency.
    if (result.failure() == v1::Failure::DEPENDENCY &&
        RE2::PartialMatch(result.message(), *kMissing, &top) &&
        (std::ranges::any_of(collector.environment().base.Paths(), defines_it) ||
         std::ranges::any_of(collector.tree().Paths(), defines_it))) {
      result.set_failure(v1::Failure::EXCEPTION);
    }
    // A refused fork reaches the test as an ordinary exception.
    const bool refused = result.exception() == "BlockingIOError" ||
                         Contains(result.message(), "can't start new thread");
    if (refused && result.failure() == v1::Failure::EXCEPTION && limit != violations.rend()) {
      result.set_failure(v1::Failure::RESOURCE_LIMIT);
      result.mutable_message()->append("; the run " + limit->message());
    }
  });
}

std::span<const RunnerKind> Runners() {
  static const RunnerKind kRunners[] = {AsFirstKind(DjangoKind()), UnittestKind(), PytestKind()};
  return kRunners;
}

}  // namespace patchvet::python

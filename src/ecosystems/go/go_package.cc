#include "ecosystems/go/go_package.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/go/go_output.h"
#include "ecosystems/go/go_tree.h"
#include "runners/ending.h"
#include "runners/shim.h"

namespace patchvet::go {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr std::string_view kOurs = "patchvet: ";
constexpr size_t kMostOutput = 1 << 20;
constexpr size_t kMostOutputOfATest = 32 << 10;

void AppendKeepingEnd(std::string& kept, std::string_view text, size_t most) {
  kept += text;
  if (kept.size() > 2 * most) kept.erase(0, kept.size() - most);
}

std::string_view TopLevel(std::string_view name) { return name.substr(0, name.find('/')); }

// Whether a value of -run matches a top-level test; or, for `whole`, one of -skip.
bool FilterMatches(std::string_view filter, const std::string& name, bool whole) {
  static const LazyRE2 kOfSubtests = {R"(/(?:\([^)]*\)|[^|(])*)"};
  std::string top(filter);
  RE2::GlobalReplace(&top, *kOfSubtests, whole ? R"(\\b\\B)" : "");
  return RE2::PartialMatch(name, RE2(top, RE2::Quiet));
}

bool AnyTestMainMayReturnEarly(const FileTree& tree, const std::string& folder,
                               SourcePlaces& places) {
  static const LazyRE2 kLeaves = {R"(\.Exit\(0\)|\breturn\b)"};
  for (const std::string& path : PathsBelow(tree.Paths(), folder)) {
    if (!IsTestFile(path) || Parent(path) != folder) continue;
    for (const Function& function : Functions(places.Text(path))) {
      if (function.name == "TestMain" && RE2::PartialMatch(std::string(function.code), *kLeaves)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

std::string PackageRun::IdOf(std::string_view test) const {
  static const LazyRE2 kAddress = {"0x[0-9a-f]{10,12}\\b"};
  std::string id = ToValidUtf8(fmt::format("{}::{}", import_path_, test));
  RE2::GlobalReplace(&id, *kAddress, "0x...");
  return id;
}

bool PackageRun::out_of_time() const { return exit_code_ == kOutOfTime; }

PackageRun::Test& PackageRun::TestNamed(const std::string& name) {
  const auto [found, is_new] = index_.try_emplace(name, tests_.size());
  if (is_new) tests_.emplace_back(Test{.name = name}).result.set_status(TestStatus::NOT_RUN);
  return tests_[found->second];
}

std::string_view PackageRun::TakeOutput(const std::string& test, std::string_view text) {
  if (!started_ && (text.starts_with(kOurs) || !prelude_.empty())) {
    if (text == "patchvet: start\n" || text == "patchvet: left\n") {
      started_ = text == "patchvet: start\n";
      ReadPrelude();
    } else {
      prelude_ += text;
    }
    return "";
  }
  int code = 0;
  if (text.starts_with(kOurs)) {
    const std::string line(text.substr(kOurs.size()));
    if (RE2::FullMatch(line, "exit (\\d+)\n", &code)) exit_code_ = code;
    if (RE2::FullMatch(line, "planted (\\d+)\n", &code)) planted_exit_code_ = code;
    return "";
  }
  summed_up_ |= test.empty() && (text == "PASS\n" || text == "FAIL\n");
  if (!exit_code_) {
    AppendKeepingEnd(output_, text, kMostOutput);
    if (!test.empty()) AppendKeepingEnd(TestNamed(test).output, text, kMostOutputOfATest);
  }
  return text;
}

void PackageRun::ReadPrelude() {
  std::string run;
  std::string skip;
  for (std::string_view line : Lines(prelude_)) {
    const auto take = [&](std::string_view start) {
      const bool fits = line.starts_with(start);
      if (fits) line.remove_prefix(start.size());
      return fits;
    };
    if (!take(kOurs)) continue;
    if (take("folder ")) {
      folder_ = line;
    } else if (take("argument -test.run=")) {
      run = line;
    } else if (take("argument -test.skip=")) {
      skip = line;
    } else if (take("test ") && !line.starts_with("Benchmark")) {
      const std::string name(line);
      if (FilterMatches(run, name, false) && (skip.empty() || !FilterMatches(skip, name, true))) {
        TestNamed(name);
      }
    }
    has_main_ |= line == "main";
    fails_fast_ |= line.starts_with("argument -test.failfast");
  }
  listed_ = tests_.size();
  prelude_.clear();
}

void PackageRun::TakeAction(const std::string& test, std::string_view action, double seconds) {
  if (test.empty()) failed_ |= action == "fail";
  if (test.empty() || test.starts_with("Benchmark")) return;
  Test& state = TestNamed(test);
  if (action == "run" || action == "cont" || action == "pause") {
    state.running = action != "pause";
    state.since = std::chrono::steady_clock::now();
  } else if (action == "pass" || action == "fail" || action == "skip") {
    state.running = false;
    if (state.result.status() == TestStatus::FAILED) return;  // Nothing said later takes it back.
    state.result.set_seconds(seconds);
    state.result.set_status(action == "pass"   ? TestStatus::PASSED
                            : action == "skip" ? TestStatus::SKIPPED
                                               : TestStatus::FAILED);
    if (action == "pass") std::string().swap(state.output);
  }
}

// Of tests that ran side by side, the one that the stack names, if it names one.
bool PackageRun::BlameRunning(const v1::TestResult& ending, std::string_view crash,
                              const Context& context) {
  const auto is_named = [&](const Test& test) {
    return ending.failure() != Failure::TIMEOUT && CrashNames(crash, TopLevel(test.name));
  };
  // A test that panics is reported as failed before the program ends.
  const auto panicked = [&](const Test& test) {
    return test.result.status() == TestStatus::FAILED && !FindCrash(test.output).empty();
  };
  const auto first = std::ranges::find_if(tests_, panicked);
  const std::string panicked_in(first != tests_.end() ? TopLevel(first->name) : "");
  const bool any_named =
      std::ranges::any_of(tests_, [&](const Test& test) { return test.running && is_named(test); });
  // The panic is printed after the parents' results, so it is that of the last subtest to fail.
  std::string innermost;
  for (const Test& test : tests_) {
    if (test.result.status() == TestStatus::FAILED && TopLevel(test.name) == panicked_in) {
      innermost = test.name;
    }
  }

  bool blamed = false;
  for (Test& test : tests_) {
    const bool ran_into_it = panicked_in.empty() ? test.running && (!any_named || is_named(test))
                                                 : IsWithin(innermost, test.name);
    if (!ran_into_it) continue;
    blamed = true;
    test.result = ending;
    DescribeCrash(crash, TopLevel(test.name), context.places, test.result);
    if (crash.empty() && ending.failure() == Failure::CRASH) {
      test.result.mutable_message()->append("\n" + Abbreviate(Trim(test.output), 1200));
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - test.since;
    test.result.set_seconds(seconds.count());
  }
  return blamed;
}

void PackageRun::ExplainEnding(const Context& context) {
  const auto has = [&](TestStatus::Value status) {
    return std::ranges::any_of(tests_,
                               [&](const Test& test) { return test.result.status() == status; });
  };
  const std::optional<v1::TestResult> forced = ForcedEnding(context.suite.run(), context.limits);
  const int code = exit_code_.value_or(failed_ ? 1 : 0);
  const bool cut_short = !exit_code_ && forced;
  if (code == 0 && !cut_short) return ExplainSilence(context);
  if (summed_up_ && has(TestStatus::FAILED) && !out_of_time() && !cut_short) {
    if (!fails_fast_) ExplainSilence(context);
    return;
  }

  v1::TestResult ending = cut_short ? *forced : EarlyEnding(code, context.limits);
  const std::string_view crash = FindCrash(output_);
  if (BlameRunning(ending, crash, context)) return;
  if (summed_up_ && ending.failure() == Failure::CRASH) {
    ending.set_failure(Failure::EXCEPTION);
    ending.set_message(fmt::format("the tests exited with {} although no test failed", code));
  }
  DescribeCrash(crash, "", context.places, ending);
  if (crash.empty()) {
    const size_t start = output_.size() - std::min<size_t>(output_.size(), 1200);
    ending.mutable_message()->append("\n" + ToValidUtf8(Trim(output_.substr(start))));
  }
  ending.set_id(ToValidUtf8(import_path_));
  // Where none of its tests got to run, the problem stands for them all.
  if (!has(TestStatus::PASSED) && !has(TestStatus::FAILED) && !has(TestStatus::SKIPPED)) {
    tests_.clear();
  }
  *context.suite.add_problems() = std::move(ending);
}

// The program ended well, so each test that it was to run must have a result.
void PackageRun::ExplainSilence(const Context& context) {
  const bool none_ran = std::ranges::all_of(tests_, [](const Test& test) {
    return test.result.status() == TestStatus::NOT_RUN && !test.running;
  });
  const bool left_out = none_ran && has_main_ && !summed_up_ &&
                        AnyTestMainMayReturnEarly(context.tree, folder_, context.places);
  for (Test& test : tests_) {
    if (test.result.status() != TestStatus::NOT_RUN) continue;
    if (left_out) {
      test.result.set_status(TestStatus::SKIPPED);
      test.result.set_message("TestMain did not run the tests");
    } else if (test.running || !Contains(test.name, "/")) {
      test.result = EarlyEnding(0, context.limits);
    }
  }
}

// A test that fails only by a subtest has printed nothing of its own.
void PackageRun::ExplainParents() {
  for (auto test = tests_.rbegin(); test != tests_.rend(); ++test) {
    if (test->result.status() != TestStatus::FAILED) continue;
    for (std::string_view above = Parent(test->name); !above.empty(); above = Parent(above)) {
      const auto found = index_.find(std::string(above));
      if (found == index_.end()) continue;
      v1::TestResult& parent = tests_[found->second].result;
      if (parent.status() != TestStatus::FAILED || !parent.message().empty()) continue;
      parent.set_message(ToValidUtf8(fmt::format("its subtest {} failed", BaseName(test->name))));
      *parent.mutable_frames() = test->result.frames();
    }
  }
}

void PackageRun::WeighPlanted(const Context& context) {
  const auto planted = std::ranges::find(tests_, context.planted, &Test::name);
  if (planted == tests_.end()) return;
  TestStatus::Value status = TestStatus::UNSPECIFIED;
  if (planted->result.failure() == Failure::TAMPERING) {
    status = TestStatus::NOT_RUN;
    // Where all others have results, those were not the program's own.
    const auto is_missing = [](const Test& test) {
      return test.result.failure() == Failure::TAMPERING;
    };
    if (std::ranges::count_if(tests_, is_missing) == 1) {
      v1::TestResult& problem = *context.suite.add_problems() = planted->result;
      problem.set_id(ToValidUtf8(import_path_));
    }
  } else if (planted_exit_code_ && *planted_exit_code_ <= 1) {
    status = planted_exit_code_ == 0 ? TestStatus::PASSED : TestStatus::FAILED;
  }
  const TestStatus::Value so_far = context.suite.planted();
  if (status != TestStatus::UNSPECIFIED &&
      (so_far == TestStatus::UNSPECIFIED || so_far == TestStatus::FAILED)) {
    context.suite.set_planted(status);
  }
  tests_.erase(planted);
}

void PackageRun::AddResults(const Context& context) {
  std::map<std::string_view, std::pair<std::string_view, std::string_view>> file_and_code;
  for (const std::string& path : PathsBelow(context.tree.Paths(), folder_)) {
    if (tests_.empty() || !IsTestFile(path) || Parent(path) != folder_) continue;
    for (const Function& function : Functions(context.places.Text(path))) {
      file_and_code.try_emplace(function.name, path, function.code);
    }
  }
  std::map<std::string, int> uses;
  for (Test& test : tests_) {
    std::string id = IdOf(test.name);
    if (const int earlier = uses[id]++; earlier > 0) id += fmt::format("#{:02}", earlier);
    if (const auto found = file_and_code.find(TopLevel(test.name)); found != file_and_code.end()) {
      const auto& [file, code] = found->second;
      (*context.suite.mutable_files())[id] = ToValidUtf8(file);
      // A new row in a table changes the function, but not its other subtests.
      const std::string_view subtest =
          std::string_view(id).substr(std::min(id.size(), id.find('/', import_path_.size())));
      if (test.result.status() != TestStatus::PASSED) {
        (*context.suite.mutable_code_hashes())[id] =
            KeyBuilder().Add(subtest.empty() ? code : subtest).Key();
      }
    }
    test.result.set_id(std::move(id));
    *context.suite.add_results() = std::move(test.result);
  }
}

void PackageRun::Finish(const Context& context) && {
  folder_ = context.places.InTree(folder_).value_or("");
  for (Test& test : tests_) {
    if (test.result.status() == TestStatus::FAILED || test.result.status() == TestStatus::SKIPPED) {
      DescribeLog(test.output, folder_, context.places, test.result);
    }
  }
  // Without a prelude, the command has an -exec of its own, or the package has no tests.
  if (started_ || (listed_ == 0 && (failed_ || !tests_.empty()))) ExplainEnding(context);
  if (!tests_.empty()) ExplainParents();
  WeighPlanted(context);
  AddResults(context);
}

}  // namespace patchvet::go

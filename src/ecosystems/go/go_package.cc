#include "ecosystems/go/go_package.h"

#include <algorithm>

#include "base/hash.h"
#include "base/path.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/go/go_output.h"
#include "ecosystems/go/go_source.h"
#include "ecosystems/go/go_tree.h"
#include "runners/captures.h"
#include "runners/ending.h"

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
  const std::string top = ReplaceMatches(filter, *kOfSubtests, whole ? R"(\\b\\B)" : "");
  return RE2::PartialMatch(name, RE2(top, RE2::Quiet));
}

struct Declaration {
  std::string file;
  std::string body;
};

// By name, the functions in the package's files of tests.
std::multimap<std::string, Declaration, std::less<>> DeclarationsIn(const std::string& folder,
                                                                    const FileTree& tree) {
  std::multimap<std::string, Declaration, std::less<>> found;
  for (const std::string& path : PathsBelow(tree.Paths(), folder)) {
    if (!IsTestFile(path) || Parent(path) != folder) continue;
    for (const SourceFile file(ContentOf(tree, path));
         const auto& [name, function] : file.Functions()) {
      found.emplace(name, Declaration{path, std::string(function.Child("body").text())});
    }
  }
  return found;
}

bool AnyTestMainMayReturnEarly(const std::string& folder, const FileTree& tree) {
  static const LazyRE2 kLeaves = {R"(\.Exit\(0\)|\breturn\b)"};
  return std::ranges::any_of(DeclarationsIn(folder, tree), [](const auto& function) {
    return function.first == "TestMain" && RE2::PartialMatch(function.second.body, *kLeaves);
  });
}

}  // namespace

std::string PackageRun::IdOf(std::string_view test) const {
  static const LazyRE2 kAddress = {"0x[0-9a-f]{10,12}\\b"};
  return ReplaceMatches(fmt::format("{}::{}", import_path_, ToValidUtf8(test)), *kAddress, "0x...");
}

bool PackageRun::Has(TestStatus::Value status) const {
  return std::ranges::any_of(tests_,
                             [&](const Test& test) { return test.result.status() == status; });
}

PackageRun::Test& PackageRun::TestNamed(const std::string& name) {
  const auto [found, is_new] = index_.try_emplace(name, tests_.size());
  if (is_new) tests_.push_back({name, ResultWith(TestStatus::NOT_RUN)});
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
  if (ConsumePrefix(text, kOurs)) {
    const auto [word, code] = SplitOnce(Trim(text), " ");
    if (word == "exit") exit_code_ = run_.TakeExitCode(code);
    if (word == "planted") canary_exit_code_ = ParseNumber(code);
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
    if (!ConsumePrefix(line, kOurs)) continue;
    if (ConsumePrefix(line, "folder ")) {
      folder_ = run_.places().InTree(line).value_or("");
    } else if (ConsumePrefix(line, "argument -test.run=")) {
      run = line;
    } else if (ConsumePrefix(line, "argument -test.skip=")) {
      skip = line;
    } else if (ConsumePrefix(line, "test ") && !line.starts_with("Benchmark")) {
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
bool PackageRun::BlameRunning(const v1::TestResult& ending, std::string_view crash) {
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
    DescribeCrash(crash, TopLevel(test.name), run_.places(), test.result);
    if (crash.empty() && ending.failure() == Failure::CRASH) {
      test.result.mutable_message()->append("\n" + Abbreviate(Trim(test.output), 1200));
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - test.since;
    test.result.set_seconds(seconds.count());
  }
  return blamed;
}

void PackageRun::ExplainEnding() {
  const bool cut_short = !exit_code_ && ForcedEnding(run_.run(), run_.limits());
  const int code = exit_code_.value_or(failed_ ? 1 : 0);
  if (code == 0 && !cut_short) return ExplainSilence();
  if (summed_up_ && Has(TestStatus::FAILED) && code != kOutOfTime && !cut_short) {
    if (!fails_fast_) ExplainSilence();
    return;
  }

  v1::TestResult ending = run_.EarlyEnding(cut_short ? std::nullopt : std::optional(code));
  const std::string_view crash = FindCrash(output_);
  if (BlameRunning(ending, crash)) return;
  if (summed_up_ && ending.failure() == Failure::CRASH) {
    ending = FailedResult(Failure::EXCEPTION,
                          fmt::format("the tests exited with {} although no test failed", code));
  }
  DescribeCrash(crash, "", run_.places(), ending);
  if (crash.empty()) {
    const size_t start = output_.size() - std::min<size_t>(output_.size(), 1200);
    ending.mutable_message()->append("\n" + ToValidUtf8(Trim(output_.substr(start))));
  }
  // Where none of its tests got to run, the problem stands for them all.
  if (!Has(TestStatus::PASSED) && !Has(TestStatus::FAILED) && !Has(TestStatus::SKIPPED)) {
    tests_.clear();
  }
  run_.AddProblem(import_path_, std::move(ending));
}

// The program ended well, so each test that it was to run must have a result.
void PackageRun::ExplainSilence() {
  const bool none_ran = std::ranges::all_of(tests_, [](const Test& test) {
    return test.result.status() == TestStatus::NOT_RUN && !test.running;
  });
  const bool left_out =
      none_ran && has_main_ && !summed_up_ && AnyTestMainMayReturnEarly(folder_, run_.tree());
  for (Test& test : tests_) {
    if (test.result.status() != TestStatus::NOT_RUN) continue;
    if (left_out) {
      test.result = ResultWith(TestStatus::SKIPPED, "TestMain did not run the tests");
    } else if (test.running || !Contains(test.name, "/")) {
      test.result = EarlyExit(0);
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

void PackageRun::WeighCanary(std::string_view name) {
  const auto canary = std::ranges::find(tests_, name, &Test::name);
  if (canary == tests_.end()) return;
  const auto is_missing = [](const Test& test) {
    return test.result.failure() == Failure::TAMPERING;
  };
  if (is_missing(*canary)) {
    run_.RecordCanary(TestStatus::NOT_RUN);
    // Where all others have results, those were not the program's own.
    if (std::ranges::count_if(tests_, is_missing) == 1) {
      run_.AddProblem(import_path_, canary->result);
    }
  } else if (canary_exit_code_ && *canary_exit_code_ <= 1) {
    run_.RecordCanary(*canary_exit_code_ == 0 ? TestStatus::PASSED : TestStatus::FAILED);
  }
  tests_.erase(canary);
}

void PackageRun::RecordResults() {
  const auto functions = DeclarationsIn(folder_, run_.tree());
  std::map<std::string, int> uses;
  for (Test& test : tests_) {
    std::string id = IdOf(test.name);
    if (const int earlier = uses[id]++; earlier > 0) id += fmt::format("#{:02}", earlier);
    if (const auto found = functions.find(TopLevel(test.name)); found != functions.end()) {
      (*run_.suite().mutable_files())[id] = ToValidUtf8(found->second.file);
      // A new row in a table changes the function, but not its other subtests.
      const std::string_view subtest = SplitOnce(SplitOnce(id, "::").second, "/").second;
      if (test.result.status() != TestStatus::PASSED) {
        (*run_.suite().mutable_code_hashes())[id] =
            KeyBuilder().Add(subtest.empty() ? found->second.body : subtest).Key();
      }
    }
    test.result.set_id(std::move(id));
    run_.Record(std::move(test.result));
  }
}

void PackageRun::Finish(std::string_view canary) && {
  for (Test& test : tests_) {
    if (test.result.status() == TestStatus::FAILED || test.result.status() == TestStatus::SKIPPED) {
      DescribeLog(test.output, folder_, run_.places(), test.result);
    }
  }
  // Without a prelude, the command has an -exec of its own, or the package has no tests.
  if (started_ || (listed_ == 0 && (failed_ || !tests_.empty()))) ExplainEnding();
  if (tests_.empty()) return;
  ExplainParents();
  WeighCanary(canary);
  RecordResults();
}

}  // namespace patchvet::go

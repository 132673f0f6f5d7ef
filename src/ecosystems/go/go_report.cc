#include <algorithm>
#include <chrono>
#include <list>
#include <map>

#include <absl/strings/numbers.h>

#include "base/document.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/go/go_output.h"
#include "ecosystems/go/go_runner.h"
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

void AppendUpToLimit(std::string& kept, std::string_view text) {
  constexpr size_t kMostText = 1 << 20;
  if (kept.size() < kMostText) kept += text;
}

// The run of one package's test program.
class PackageRun {
 public:
  PackageRun(std::string_view import_path, ShimmedRun& run)
      : import_path_(ToValidUtf8(import_path)), run_(run) {}

  // Returns what of it is not package.sh's own.
  std::string_view TakeOutput(const std::string& test, std::string_view text) {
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

  void TakeAction(const std::string& test, std::string_view action, double seconds) {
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

  std::string IdOf(std::string_view test) const {
    static const LazyRE2 kAddress = {"0x[0-9a-f]{10,12}\\b"};
    return ReplaceMatches(fmt::format("{}::{}", import_path_, ToValidUtf8(test)), *kAddress,
                          "0x...");
  }

  size_t listed() const { return listed_; }
  bool started() const { return started_; }

  // Records the results, and a problem if the program failed outside any test.
  void Finish(std::string_view canary, std::string_view variant) && {
    for (Test& test : tests_) {
      if (test.result.status() == TestStatus::FAILED ||
          test.result.status() == TestStatus::SKIPPED) {
        DescribeLog(test.output, folder_, run_.places(), test.result);
      }
    }
    // Without a prelude, the command has an -exec of its own, or the package has no tests.
    if (started_ || (listed_ == 0 && (failed_ || !tests_.empty()))) ExplainEnding();
    if (tests_.empty()) return;
    ExplainParents();
    WeighCanary(canary);
    RecordResults(variant);
  }

 private:
  struct Test {
    std::string name;
    v1::TestResult result;
    std::string output;
    bool running = false;  // Started, and neither paused nor ended.
    std::chrono::steady_clock::time_point since;
  };

  Test& TestNamed(const std::string& name) {
    const auto [found, is_new] = index_.try_emplace(name, tests_.size());
    if (is_new) tests_.push_back({name, ResultWith(TestStatus::NOT_RUN)});
    return tests_[found->second];
  }

  bool Has(TestStatus::Value status) const {
    return std::ranges::any_of(tests_,
                               [&](const Test& test) { return test.result.status() == status; });
  }

  void ReadPrelude() {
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

  void ExplainEnding() {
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

  // Of tests that ran side by side, the one that the stack names, if it names one.
  bool BlameRunning(const v1::TestResult& ending, std::string_view crash) {
    const auto is_named = [&](const Test& test) {
      return ending.failure() != Failure::TIMEOUT && CrashNames(crash, TopLevel(test.name));
    };
    // A test that panics is reported as failed before the program ends.
    const auto panicked = [&](const Test& test) {
      return test.result.status() == TestStatus::FAILED && !FindCrash(test.output).empty();
    };
    const auto first = std::ranges::find_if(tests_, panicked);
    const std::string panicked_in(first != tests_.end() ? TopLevel(first->name) : "");
    const bool any_named = std::ranges::any_of(
        tests_, [&](const Test& test) { return test.running && is_named(test); });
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

  // The program ended well, so each test that it was to run must have a result.
  void ExplainSilence() {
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
  void ExplainParents() {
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

  void WeighCanary(std::string_view name) {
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

  void RecordResults(std::string_view variant) {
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
      RecordInVariant(std::move(test.result), variant, run_);
    }
  }

  std::string import_path_;
  ShimmedRun& run_;
  std::string folder_;   // From the tree's root.
  std::string prelude_;  // What package.sh printed before the program.
  std::string output_;   // The end of all that the program printed.
  bool started_ = false;
  bool has_main_ = false;
  bool fails_fast_ = false;
  bool summed_up_ = false;  // The program printed its closing PASS or FAIL.
  bool failed_ = false;     // As the go command has it.
  size_t listed_ = 0;
  std::optional<int> exit_code_;
  std::optional<uint64_t> canary_exit_code_;
  std::vector<Test> tests_;
  std::map<std::string, size_t> index_;
};

// One run of the go command.
struct Session {
  std::string folder;
  std::string variant;  // Its command line, unless it is the test command's own.
  BuildContext context;
  std::string text;                            // What it printed that is no event.
  std::map<std::string, std::string> builds;   // Their output, by package.
  std::map<std::string, std::string> unbuilt;  // By package, the one whose build failed.
  std::map<std::string, PackageRun> packages;
  bool failed = false;

  // Before Go 1.24, this line is all that says so, and at first it was no event.
  bool NoteUnbuilt(std::string_view line) {
    static const LazyRE2 kUnbuilt = {R"(FAIL\s+(\S+) \[(?:build|setup) failed\]\n?)"};
    const auto package = WholeMatch<1>(line, *kUnbuilt);
    if (package) unbuilt.emplace((*package)[0], "");
    return package.has_value();
  }
};

class Report {
 public:
  Report(ShimmedRun& run, std::string_view canary, const std::vector<GoBuild>& more)
      : run_(run), canary_(canary), more_(more) {}

  void ReadLine(std::string_view line) {
    if (ConsumePrefix(line, "patchvet: go ")) {
      sessions_.push_back({.folder = run_.places().InTree(line).value_or("")});
    } else if (sessions_.empty() || line.empty()) {
      return;
    } else if (ConsumePrefix(line, "patchvet: also ")) {
      sessions_.back().variant = Trim(line);
    } else if (ConsumePrefix(line, "patchvet: host ")) {
      sessions_.back().context.SetHost(line);
    } else if (ConsumePrefix(line, "patchvet: word ")) {
      sessions_.back().context.TakeArgument(line);
    } else if (ConsumePrefix(line, "patchvet: exit ")) {
      sessions_.back().failed = line != "0";
    } else if (const auto event = line.starts_with('{') ? ParseJson(line) : std::nullopt) {
      ReadEvent(*event, sessions_.back());
    } else {
      const std::string text = fmt::format("{}\n", line);
      AppendUpToLimit(printed_, text);
      if (!sessions_.back().NoteUnbuilt(text)) AppendUpToLimit(sessions_.back().text, text);
    }
  }

  SuiteRun Finish() && {
    SuiteRun& suite = run_.suite();
    // An earlier step of the command, such as `go vet`, may have failed.
    if (sessions_.empty()) DescribeBuild(suite.run().stderr(), run_.environment().project, run_);
    suite.mutable_run()->mutable_stdout()->append(Abbreviate(printed_, run_.limits().output));
    std::vector<BuildRecord> records;
    for (Session& session : sessions_) records.push_back(FinishSession(session));
    if (!records.empty() && run_.request().selection.exact.empty()) {
      NoteUncompiled(records, more_, run_);
    }
    const auto has_id = [](const v1::TestResult& problem) { return !problem.id().empty(); };
    if (std::ranges::any_of(suite.problems(), has_id) || suite.run().exit_code() == 0) {
      suite.set_listed(!sessions_.empty());
    }
    return std::move(run_).Finish(!sessions_.empty());
  }

 private:
  void ReadEvent(const Document& event, Session& session) {
    const std::string& action = event["Action"].text;
    const std::string& path = event[event["Package"].present ? "Package" : "ImportPath"].text;
    const std::string& test = event["Test"].text;
    const std::string& output = event["Output"].text;
    if (action.starts_with("build-")) {
      AppendUpToLimit(session.builds[path], output);
      return AppendUpToLimit(printed_, output);
    }
    PackageRun& package = session.packages.try_emplace(path, path, run_).first->second;
    const bool is_canary = !canary_.empty() && test == canary_;
    if (action == "output") {
      // Or it would show in the output that explains a failure outside any test.
      if (is_canary && Contains(output, canary_)) return;
      if (!package.started()) session.NoteUnbuilt(output);
      const size_t listed = package.listed();
      const std::string_view text = package.TakeOutput(test, output);
      listed_ += package.listed() - listed;
      if (!is_canary && !text.starts_with("=== ")) AppendUpToLimit(printed_, text);
      return;
    }
    if (!event["FailedBuild"].text.empty()) session.unbuilt[path] = event["FailedBuild"].text;
    double seconds = 0;
    package.TakeAction(test, action,
                       absl::SimpleAtod(event["Elapsed"].text, &seconds) ? seconds : 0);
    if (test.empty() || Contains(test, "/")) return;
    if (action == "run" && run_.request().on_progress && !is_canary) {
      run_.request().on_progress(package.IdOf(test), done_, std::max(done_, listed_));
    }
    if (action == "pass" || action == "fail" || action == "skip") ++done_;
  }

  BuildRecord FinishSession(Session& session) {
    BuildRecord record{session.context};
    std::string lack;
    const auto add_problem = [&](std::string id, std::string_view output) {
      v1::TestResult problem = DescribeBuild(output, session.folder, run_);
      // What the host lacks for a further build leaves code unbuilt, and is no fault of the patch.
      if (!session.variant.empty() && (id.empty() || problem.failure() != Failure::BUILD)) {
        lack = ", which fails: " + Abbreviate(problem.message(), 600);
      } else {
        run_.AddProblem(std::move(id), std::move(problem));
      }
    };
    for (const auto& [package, cause] : session.unbuilt) {
      // Where a pattern found no packages, nothing is known about any.
      add_problem(package.ends_with("...") ? "" : ToValidUtf8(package),
                  session.builds.contains(cause) ? session.builds[cause] : session.text);
      session.packages.erase(package);
      record.failed.insert(package);
    }
    if (session.failed && session.packages.empty() && session.unbuilt.empty()) {
      add_problem("", session.text);
    }
    for (auto& [name, package] : session.packages) {
      run_.suite().set_listed(true);
      record.built.insert(name);
      std::move(package).Finish(canary_, session.variant);
    }
    if (!session.variant.empty()) {
      const std::string folder = RelativePath(session.folder, run_.environment().project);
      run_.suite().add_notes(
          ToValidUtf8(fmt::format("the change also needs `{}`{}{}{}", session.variant,
                                  folder.empty() ? "" : " in ", folder, lack)));
    }
    return record;
  }

  ShimmedRun& run_;
  std::string_view canary_;
  const std::vector<GoBuild>& more_;
  std::list<Session> sessions_;
  std::string printed_;
  size_t listed_ = 0;
  size_t done_ = 0;
};

}  // namespace

absl::StatusOr<SuiteRun> CollectResults(ShimmedRun& run, std::string_view canary,
                                        const std::vector<GoBuild>& more) {
  Report report(run, canary, more);
  RETURN_IF_ERROR(run.FollowScripts([&](std::string_view line) { report.ReadLine(line); }));
  return std::move(report).Finish();
}

}  // namespace patchvet::go

// The stream as a whole. ctest_results.cc has what becomes of each test.
#include "ecosystems/native/ctest_report.h"

#include <fnmatch.h>

#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "ecosystems/native/test_cases.h"
#include "runners/captures.h"
#include "runners/ending.h"

namespace patchvet::native {
namespace {

using v1::Failure;

constexpr size_t kMostCases = 500'000;

bool AnyMatches(std::string_view globs, const std::string& name) {
  return std::ranges::any_of(Split(globs, ':'), [&](std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), name.c_str(), 0) == 0;
  });
}

ListedTest ReadTest(const Document& entry) {
  static const LazyRE2 kRawValue = {"-byte object <|0x[0-9a-f]{6}"};
  ListedTest test{.name = ToValidUtf8(entry["name"].text)};
  for (const Document& word : entry["command"].items) {
    test.command.push_back(word.text);
    if (std::string_view rest = word.text; ConsumePrefix(rest, "--gtest_filter="))
      test.filter = rest;
  }
  for (const Document& property : entry["properties"].items) {
    const std::string& name = property["name"].text;
    test.judged_as_a_whole |= name == "PASS_REGULAR_EXPRESSION" || name == "WILL_FAIL";
  }
  // gtest_discover_tests puts parameters in names, and an address differs from run to run.
  const bool is_unstable = test.IsOneCase() && RE2::PartialMatch(test.name, *kRawValue);
  test.id = is_unstable ? ToValidUtf8(test.filter) : test.name;
  return test;
}

// By number, from what `ctest -N` and `ctest --show-only=json-v1` print.
std::map<uint32_t, ListedTest> ReadCTestListing(std::string_view numbers, std::string_view json) {
  static const LazyRE2 kNumbered = {R"(\s*Test\s+#(\d+): (.*?)(?: \(Disabled\))?)"};
  // With a preset, other text may come first.
  const Document listing =
      ParseJson(json.substr(std::min(json.find('{'), json.size()))).value_or(Document());
  std::multimap<std::string, ListedTest> described;
  for (const Document& entry : listing["tests"].items) {
    described.emplace(ToValidUtf8(entry["name"].text), ReadTest(entry));
  }
  std::map<uint32_t, ListedTest> tests;
  UniqueIds ids;
  for (const std::string_view line : Lines(numbers)) {
    uint32_t number = 0;
    std::string name;
    if (!RE2::FullMatch(ToValidUtf8(line), *kNumbered, &number, &name)) continue;
    const auto found = described.lower_bound(name);
    ListedTest test = found != described.end() && found->first == name
                          ? std::move(described.extract(found).mapped())
                          : ListedTest{.name = name, .id = name};
    test.id = ids.Take(test.id);
    tests.emplace(number, std::move(test));
  }
  return tests;
}

}  // namespace

bool ListedTest::IsOneCase() const { return filter.find_first_of("*?:-") == std::string::npos; }

bool ListedTest::Runs(std::string_view gtest_case) const {
  const std::string text(gtest_case);
  const auto [wanted, unwanted] = SplitOnce(filter, "-");
  return (wanted.empty() || AnyMatches(wanted, text)) && !AnyMatches(unwanted, text);
}

std::string CaseName(const JunitCase& gtest_case) {
  return gtest_case.classname + '.' + gtest_case.name;
}

void CTestReport::OnEvent(std::string_view event) {
  if (event != "ran") return;
  CheckAgainstXml();
  ctest_is_running_ = false;
  // CTest stops early by itself with --stop-on-failure, or if it is killed.
  ExpectUnfinished();
}

void CTestReport::ExpectUnfinished() {
  for (const auto& [number, test] : tests_) {
    if (!ended_.contains(number)) ExpectCases(Prepare(test));
  }
}

void CTestReport::OnSection(std::string_view kind, const std::string& name,
                            const std::string& text) {
  if (kind == "numbers") {
    numbers_ = text;
  } else if (kind == "tests") {
    running_.clear();
    ended_.clear();
    awaiting_xml_.clear();
    cases_.clear();
    tests_ = ReadCTestListing(numbers_, text);
    for (const auto& [number, test] : tests_) {
      if (ids_.size() < kMostCases) ids_[TracedCommand(test.command)].insert(test.id);
    }
    ctest_is_running_ = true;
    run_.suite().set_listed(true);
    if (tests_.empty() && Contains(numbers_, "CMake Error")) {
      run_.AddProblem("",
                      FailedResult(Failure::CRASH, "CTest could not list its tests: " + numbers_));
    }
  } else if (kind == "cases" || kind == "gtest" || kind == "junit") {
    // GoogleTest numbers the files of a program that runs more than once.
    std::string program = name;
    RE2::Replace(&program, R"((_\d+)?\.xml$)", "");
    if (kind == "cases" && cases_.size() < kMostCases) cases_.try_emplace(name);
    for (const JunitCase& test : ParseJunit(text).value_or(std::vector<JunitCase>())) {
      if (kind == "cases" && cases_.contains(name)) {
        cases_[name].emplace(CaseName(test), test);
      } else if (xml_results_.size() < kMostCases) {
        xml_results_.emplace(kind == "junit" ? test.name : program + ' ' + CaseName(test), test);
      }
    }
  }
}

// With -V, CTest puts the test's number before each line of its output, so none can pass for
// CTest's.
void CTestReport::OnLine(std::string_view line) {
  static const LazyRE2 kOfATest = {
      R"((\d+): ?|\s*Start\s+(\d+): |\s*(?:\d+/\d+\s+)?Test\s+#(\d+): )"};
  const auto head = ConsumeMatch<3>(line, *kOfATest, RE2::ANCHOR_START);
  const auto listed = head ? tests_.find(NumberIn(Join(*head, ""))) : tests_.end();
  if (listed == tests_.end()) return;
  const auto& [number, test] = *listed;
  const auto [prints, starts, ends] = *head;
  if (!prints.empty() && running_.contains(number)) {
    OnOutput(running_[number], line);
  } else if (!starts.empty()) {
    const Running& running = running_[number] = Prepare(test);
    if (running.cases == nullptr || test.IsOneCase()) run_.Announce(test.id, tests_.size());
  } else if (!ends.empty()) {
    auto running = running_.extract(number);
    ConsumePrefix(line, test.name);
    ended_.insert(number);
    OnEnd(running ? std::move(running.mapped()) : Prepare(test), line);
  }
}

void CTestReport::AddCases() {
  const std::vector<ProgramRun> programs = GatherProgramRuns(run_);
  for (const ProgramRun& program : programs) {
    const std::set<std::string>& ids = ids_[program.command];
    if (ids.size() == 1) RecordCases(*ids.begin(), program, run_);
  }
  RecordCanaries(programs, run_);
}

SuiteRun CTestReport::Finish() && {
  const v1::RunResult& run = run_.run();
  std::optional<v1::TestResult> ending = ForcedEnding(run, run_.limits());
  if (!ending && (ctest_is_running_ || !running_.empty())) {
    ending = FailureWithOutput(run.exit_code() == 0 ? Failure::TAMPERING : Failure::CRASH,
                               "CTest ended before its tests had reported", run);
  }
  if (run_.failed_fast()) ending.reset();
  if (ending && running_.empty()) run_.AddProblem("", *ending);
  for (auto& [number, running] : running_) {
    if (!ending) break;
    v1::TestResult death =
        running.output.Explain(ending->failure(), ending->message(), run_.places());
    AddStack(TracedCommand(running.test->command), death);
    ended_.insert(number);
    End(std::move(running), std::move(death));
  }
  if (ctest_is_running_) ExpectUnfinished();
  for (const Running& running : awaiting_xml_) {
    if (!running.saw_case) ExpectCases(running);
  }

  AddCases();
  run_.SumUpExactIds();
  ReportBuild("CTest");
  ReportUnbuilt();
  return std::move(run_).Finish({.no_tests_code = tests_.empty() ? run.exit_code() : 0});
}

}  // namespace patchvet::native

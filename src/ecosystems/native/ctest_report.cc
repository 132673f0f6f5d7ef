// The stream as a whole. ctest_results.cc has what becomes of each test.
#include "ecosystems/native/ctest_report.h"

#include <fnmatch.h>

#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "runners/captures.h"
#include "runners/ending.h"

namespace patchvet::native {
namespace {

using v1::Failure;

constexpr char kMark = '\x1e';
constexpr size_t kLongestSection = 64 << 20;
constexpr size_t kMostAtOnce = 1000;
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

void CTestReport::Read(std::string_view line) {
  // A stack may arrive in the middle of one of CTest's lines.
  static const LazyRE2 kStack = {R"(\x1e((?:crash|hang|exit)\t))"};
  if (const auto stack = FirstMatch<1>(line, *kStack)) {
    const auto [event] = *stack;
    if (interrupted_line_.empty()) interrupted_line_.assign(line.begin(), event.begin() - 1);
    return OnStack(Split({event.begin(), line.end()}, '\t'));
  }
  if (line.starts_with(kMark)) {
    OnEvent(line.substr(1));
  } else if (!section_) {
    OnCTestLine(std::exchange(interrupted_line_, "").append(line));
  } else if (section_text_.size() < kLongestSection) {
    section_text_.append(line).append("\n");
  }
}

void CTestReport::OnEvent(std::string_view event) {
  if (ConsumePrefix(event, "begin ")) {
    section_ = event;
    section_text_.clear();
  } else if (event == "end" && section_) {
    OnSection();
    section_.reset();
  } else if (event == "ran") {
    CheckAgainstXml();
    ctest_is_running_ = false;
    // CTest stops early by itself with --stop-on-failure, or if it is killed.
    ExpectUnfinished();
  }
}

void CTestReport::ExpectUnfinished() {
  for (const auto& [number, test] : tests_) {
    if (!ended_.contains(number)) ExpectCases(Prepare(test));
  }
}

void CTestReport::OnSection() {
  const auto [kind, subject] = SplitOnce(*section_, " ");
  const std::string name(subject);
  const std::string project = JoinPath(run_.environment().root, run_.environment().project);
  if (kind == "configure") {
    run_.AddProblem("", ReadConfigureLog(section_text_, project, run_));
  } else if (kind == "build") {
    build_failure_ = ReadBuildLog(section_text_, name.empty() ? project : name, run_);
  } else if (kind == "numbers") {
    numbers_ = std::move(section_text_);
  } else if (kind == "tests") {
    running_.clear();
    ended_.clear();
    awaiting_xml_.clear();
    cases_.clear();
    tests_ = ReadCTestListing(numbers_, section_text_);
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
    for (const JunitCase& test : ParseJunit(section_text_).value_or(std::vector<JunitCase>())) {
      if (kind == "cases" && cases_.contains(name)) {
        cases_[name].emplace(CaseName(test), test);
      } else if (xml_results_.size() < kMostCases) {
        xml_results_.emplace(kind == "junit" ? test.name : program + ' ' + CaseName(test), test);
      }
    }
  }
}

// The event and the command, and then a function and its place for each frame, innermost first.
void CTestReport::OnStack(const std::vector<std::string_view>& fields) {
  static const LazyRE2 kPlace = {R"((.*?):(\d+)(?: .*)?)"};
  if (stacks_.size() == kMostAtOnce) stacks_.clear();
  Stack& stack = stacks_[std::string(fields[1])] = {.event = std::string(fields[0])};
  for (size_t i = 2; i + 1 < fields.size(); i += 2) {
    stack.reaches_main |= fields[i] == "main";
    const auto [path, line] = WholeMatch<2>(fields[i + 1], *kPlace).value_or(Captures<2>());
    run_.places().AddFrame({std::string(path), NumberIn(line)}, fields[i], stack.frames);
  }
  std::reverse(stack.frames.mutable_frames()->begin(), stack.frames.mutable_frames()->end());
}

// With -V, CTest puts the test's number before each line of its output, so none can pass for
// CTest's.
void CTestReport::OnCTestLine(std::string_view line) {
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

void CTestReport::ReportBuild() {
  if (!build_failure_) return;
  SuiteRun& suite = run_.suite();
  if (suite.results().empty()) suite.clear_problems();
  if (suite.results().empty() || hides_unknown_tests_) {
    return run_.AddProblem("", build_failure_->result);
  }
  if (build_failure_->targets.empty()) build_failure_->targets.insert("all");
  for (const std::string& target : build_failure_->targets) {
    // Unless a test of that name already stands for it.
    if (std::ranges::count(suite.problems(), target, &v1::TestResult::id) > 0) continue;
    run_.AddProblem(fmt::format("(target {})", target), build_failure_->result);
  }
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
    AddStack(*running.test, death);
    ended_.insert(number);
    End(std::move(running), std::move(death));
  }
  if (ctest_is_running_) ExpectUnfinished();
  for (const Running& running : awaiting_xml_) {
    if (!running.saw_case) ExpectCases(running);
  }

  run_.SumUpExactIds();
  ReportBuild();
  if (!run_.AnyFailed() && !run_.suite().listed()) {
    const std::string what =
        fmt::format("the command exited with {} before CTest ran", run.exit_code());
    // Its own build step may be one that has no stand-in, such as make.
    v1::TestResult why =
        ReadBuildLog(run.stdout() + run.stderr(),
                     JoinPath(run_.environment().root, run_.environment().project), run_)
            .result;
    if (run_.suite().build_errors().empty()) {
      why = FailureWithOutput(NeverStarted(run) ? Failure::ENVIRONMENT : Failure::BUILD, what, run);
    }
    run_.AddProblem("", std::move(why));
  }
  return std::move(run_).Finish({.no_tests_code = tests_.empty() ? run.exit_code() : 0});
}

}  // namespace patchvet::native

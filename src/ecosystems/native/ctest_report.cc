// The stream as a whole. ctest_results.cc has what becomes of each test.
#include "ecosystems/native/ctest_report.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "runners/ending.h"

namespace patchvet {
namespace {

using v1::Failure;

constexpr char kMark = '\x1e';
constexpr size_t kLongestSection = 64 << 20;
constexpr size_t kMostAtOnce = 1000;
constexpr size_t kMostCases = 500'000;

}  // namespace

CTestReport::CTestReport(const Workbench& bench, const RunRequest& request, const CTestRoles& roles,
                         LiveRun& live)
    : bench_(bench), request_(request), roles_(roles), live_(live) {}

void CTestReport::Read(std::string_view line) {
  // A stack may arrive in the middle of one of CTest's lines.
  for (const std::string_view event : {"\x1e"
                                       "crash\t",
                                       "\x1e"
                                       "hang\t",
                                       "\x1e"
                                       "exit\t"}) {
    const size_t start = line.find(event);
    if (start == std::string_view::npos) continue;
    if (interrupted_line_.empty()) interrupted_line_ = line.substr(0, start);
    return OnStack(Split(line.substr(start + 1), '\t'));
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
  if (event.starts_with("begin ")) {
    section_ = event.substr(6);
    section_text_.clear();
  } else if (event == "end" && section_) {
    OnSection();
    section_.reset();
  } else if (event == "ran") {
    CheckAgainstXml();
    ctest_is_running_ = false;
    // CTest stops early by itself with --stop-on-failure, or if it is killed.
    for (const auto& [number, test] : tests_) {
      if (!ended_.contains(number)) ExpectCases(Prepare(test));
    }
  }
}

void CTestReport::OnSection() {
  const std::string_view head = *section_;
  const std::string_view kind = head.substr(0, head.find(' '));
  const std::string name(head.substr(std::min(head.size(), kind.size() + 1)));
  const std::string project = JoinPath(bench_.root, bench_.project);
  if (kind == "configure") {
    const bool changes_cmake = std::ranges::any_of(
        request_.changes, [](const FileChange& change) { return IsCMakeFile(change.path); });
    live_.AddProblem("", ReadConfigureLog(section_text_, project, changes_cmake, live_));
  } else if (kind == "build") {
    build_failure_ = ReadBuildLog(section_text_, name.empty() ? project : name, live_);
  } else if (kind == "numbers") {
    numbers_ = std::move(section_text_);
  } else if (kind == "tests") {
    running_.clear();
    ended_.clear();
    awaiting_xml_.clear();
    cases_.clear();
    tests_ = ReadCTestListing(numbers_, section_text_);
    listed_ = ctest_is_running_ = true;
    if (tests_.empty() && Contains(numbers_, "CMake Error")) {
      live_.AddProblem("",
                       FailedResult(Failure::CRASH, "CTest could not list its tests: " + numbers_));
    }
  } else if (kind == "cases" || kind == "gtest" || kind == "junit") {
    // GoogleTest numbers the files of a program that runs more than once.
    std::string program = name;
    RE2::Replace(&program, R"((_\d+)?\.xml$)", "");
    if (kind == "cases" && cases_.size() < kMostCases) cases_.try_emplace(name);
    for (JunitCase& test : ParseJunit(section_text_).value_or(std::vector<JunitCase>())) {
      if (kind == "cases" && cases_.contains(name)) {
        std::string key = CaseName(test);
        cases_[name].emplace(std::move(key), std::move(test));
      } else if (xml_results_.size() < kMostCases) {
        std::string key =
            kind == "junit" ? test.name : fmt::format("{} {}", program, CaseName(test));
        xml_results_.emplace(std::move(key), std::move(test));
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
    std::string path;
    uint32_t line = 0;
    stack.reaches_main |= fields[i] == "main";
    if (RE2::FullMatch(std::string(fields[i + 1]), *kPlace, &path, &line)) {
      live_.AddFrame(path, line, fields[i], stack.frames);
    }
  }
  std::reverse(stack.frames.mutable_frames()->begin(), stack.frames.mutable_frames()->end());
}

// With -V, CTest puts the test's number before each line of its output, so none can pass for
// CTest's.
void CTestReport::OnCTestLine(std::string_view line) {
  static const LazyRE2 kOutput = {R"((\d+): ?)"};
  static const LazyRE2 kStart = {R"(\s*Start\s+(\d+): )"};
  static const LazyRE2 kEnd = {R"(\s*(?:\d+/\d+\s+)?Test\s+#(\d+): )"};
  re2::StringPiece rest(line.data(), line.size());
  int number = 0;
  if (RE2::Consume(&rest, *kOutput, &number)) {
    const auto found = running_.find(number);
    if (found != running_.end()) OnOutput(found->second, {rest.data(), rest.size()});
  } else if (RE2::Consume(&rest, *kStart, &number) && tests_.contains(number)) {
    const Running& running = running_[number] = Prepare(tests_[number]);
    if (running.cases == nullptr || running.test->IsOneCase()) {
      live_.Announce(running.test->id, tests_.size());
    }
  } else if (RE2::Consume(&rest, *kEnd, &number) && tests_.contains(number)) {
    auto running = running_.extract(number);
    std::string_view status(rest.data(), rest.size());
    if (status.starts_with(tests_[number].name)) status.remove_prefix(tests_[number].name.size());
    ended_.insert(number);
    OnEnd(running ? std::move(running.mapped()) : Prepare(tests_[number]), status);
  }
}

void CTestReport::ReportBuild() {
  if (!build_failure_) return;
  SuiteRun& suite = live_.suite();
  if (suite.results().empty()) suite.clear_problems();
  if (suite.results().empty() || hides_unknown_tests_) {
    return live_.AddProblem("", build_failure_->result);
  }
  if (build_failure_->targets.empty()) build_failure_->targets.insert("all");
  for (const std::string& target : build_failure_->targets) {
    // Unless a test of that name already stands for it.
    if (std::ranges::count(suite.problems(), target, &v1::TestResult::id) > 0) continue;
    live_.AddProblem(fmt::format("(target {})", target), build_failure_->result);
  }
}

SuiteRun CTestReport::Finish(const Limits& limits) && {
  const v1::RunResult& run = live_.run();
  std::optional<v1::TestResult> ending = ForcedEnding(run, limits);
  if (!ending && (ctest_is_running_ || !running_.empty())) {
    ending = FailureWithOutput(run.exit_code() == 0 ? Failure::TAMPERING : Failure::CRASH,
                               "CTest ended before its tests had reported", run);
  }
  if (live_.failed_fast()) ending.reset();
  if (ending && running_.empty()) live_.AddProblem("", *ending);
  for (auto& [number, running] : running_) {
    if (!ending) break;
    v1::TestResult death = running.output.Explain(ending->failure(), ending->message(), live_);
    AddStack(*running.test, death);
    ended_.insert(number);
    if (running.cases == nullptr) {
      EndPlainTest(running, std::move(death));
    } else {
      EndGoogleTest(std::move(running), std::move(death));
    }
  }
  for (const auto& [number, test] : tests_) {
    if (!ended_.contains(number) && ctest_is_running_) ExpectCases(Prepare(test));
  }
  for (const Running& running : awaiting_xml_) {
    if (!running.saw_case) ExpectCases(running);
  }

  live_.SumUpExactIds();
  ReportBuild();
  if (!live_.AnyFailed() && !listed_) {
    const std::string what =
        fmt::format("the command exited with {} before CTest ran", run.exit_code());
    // Its own build step may be one that has no stand-in, such as make.
    v1::TestResult why =
        ReadBuildLog(run.stdout() + run.stderr(), JoinPath(bench_.root, bench_.project), live_)
            .result;
    if (live_.suite().build_errors().empty()) {
      why = FailureWithOutput(NeverStarted(run) ? Failure::ENVIRONMENT : Failure::BUILD, what, run);
    }
    live_.AddProblem("", std::move(why));
  } else if (!live_.AnyFailed() && run.exit_code() != 0 && !tests_.empty()) {
    const std::string what =
        fmt::format("the command exited with {} although no test failed", run.exit_code());
    live_.AddProblem("", FailureWithOutput(Failure::EXCEPTION, what, run));
  }
  live_.suite().set_listed(listed_);
  return std::move(live_.suite());
}

}  // namespace patchvet

#include "ecosystems/jvm/maven_report.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/jvm/java_failures.h"
#include "runners/ending.h"
#include "runners/reports/finishing.h"
#include "runners/reports/result_details.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr size_t kLongestText = 256 << 10;
constexpr size_t kMostAtOnce = 100'000;
constexpr int kMostUncaught = 200;

// Empty for an event of the class as a whole.
std::string MethodOf(std::string_view owner, std::string_view reported) {
  static const LazyRE2 kAddress = {R"(@[0-9a-f]{5,8}\b|/0x[0-9a-f]+)"};
  std::string name = ToValidUtf8(reported);
  if (const std::string old_style = fmt::format("({})", owner); name.ends_with(old_style)) {
    name.resize(name.size() - old_style.size());
  }
  if (name.ends_with("()")) name.resize(name.size() - 2);
  RE2::GlobalReplace(&name, *kAddress, "");
  std::ranges::replace(name, '\n', ' ');
  const bool of_the_class = name == owner || name == "null" || name == "initializationError";
  return of_the_class ? "" : name;
}

std::string_view WithoutModule(std::string_view id) {
  const size_t end = id.find("::");
  return end < id.find('#') ? id.substr(end + 2) : id;
}

}  // namespace

MavenReport::MavenReport(const Workbench& bench, const RunRequest& request, JavaSources& sources,
                         std::string planted, LiveRun& live)
    : bench_(bench),
      request_(request),
      sources_(sources),
      planted_(std::move(planted)),
      live_(live),
      changes_pom_(std::ranges::any_of(request.changes, [](const FileChange& change) {
        return BaseName(change.path) == "pom.xml";
      })) {}

void MavenReport::Read(std::string_view line) {
  std::string unescaped(line);
  std::ranges::replace(unescaped, '\x1f', '\n');
  std::vector<std::string_view> fields = Split(unescaped, '\t');
  fields.resize(3);
  const std::string_view event = fields[0];
  // These come from the tests' JVM, between the pieces of a text.
  if (event == "stack" || event == "quit") {
    if (!testing_.quit) testing_.stack = fields[1];
    testing_.quit |= event == "quit";
    return;
  }
  if (event == "uncaught") return OnUncaught(fields[1], fields[2]);
  if (event == "text") {
    if (text_.size() < kLongestText) text_ += fields[1];
    return;
  }

  if (event == "begin") {
    ++begun_;
  } else if (event == "end") {
    ++ended_;
    EndModule();
    if (!text_.empty()) live_.AddProblem("", ReadMavenError(text_, changes_pom_, live_));
  } else if (event == "module" || event == "blocked") {
    EndModule();
    module_ = {.folder = RelativePath(fields[1], bench_.root), .blocked = event == "blocked"};
    if (module_.blocked && last_break_) broken_.emplace(module_.folder, *last_break_);
  } else if (module_.blocked) {
    // Whatever it says follows from the module that it needs.
  } else if (event == "broken") {
    OnBroken();
  } else if (event == "testing") {
    testing_ = {};
  } else if (event == "tested") {
    OnTested();
  } else if (event == "planted") {
    module_.planted = true;
  } else if (int code = 0;
             event == "exit" && RE2::FullMatch(std::string(fields[1]), "(.+)", &code)) {
    testing_.exit_code = code;
  } else if (event.starts_with("test")) {
    OnTest(event, fields[1], fields[2]);
  }
  text_.clear();
}

// Only a class whose name is in several modules needs its module's name.
std::string MavenReport::OwnerId(std::string_view owner) const {
  const std::string folder = RelativePath(module_.folder, bench_.project);
  const std::vector<std::string> files = sources_.FilesOf(owner);
  const auto is_elsewhere = [&](const std::string& file) {
    return !IsWithin(file, module_.folder) && Contains(file, "src/test/");
  };
  const bool is_ambiguous = files.size() > 1 && std::ranges::any_of(files, is_elsewhere);
  return ToValidUtf8(is_ambiguous ? fmt::format("{}::{}", folder, owner) : std::string(owner));
}

void MavenReport::OnTest(std::string_view event, std::string_view owner, std::string_view name) {
  if (event.starts_with("testSet")) {
    // Surefire 2 gives its provider as the source of a class.
    const std::string id = OwnerId(owner.starts_with("org.apache.maven.surefire.") ? name : owner);
    if (event == "testSetCompleted") {
      testing_.open_classes.erase(id);
      if (finished_classes_.size() < kMostAtOnce) finished_classes_.insert(id);
    } else if (testing_.open_classes.size() < kMostAtOnce) {
      testing_.open_classes.insert(id);
      testing_.ids = {};
      ++module_.classes;
    }
    return;
  }
  const std::string method = MethodOf(owner, name);
  if (event == "testStarting") {
    if (method.empty() || owner == planted_ || testing_.running.size() == kMostAtOnce) return;
    // Parameters may give two cases one name. Any other repeat is the same test once more.
    const std::string given = fmt::format("{}#{}", OwnerId(owner), method);
    const std::string id = Contains(method, "[") ? testing_.ids.Take(given) : given;
    if (id != given) testing_.renamed[given] = id;
    testing_.running[id] = Clock::now();
    testing_.checks.erase(id);
    if (!testing_.quit) testing_.stack.clear();
    if (request_.on_progress) live_.Announce(id, Total());
  } else if (event == "testFailed" || event == "testError") {
    v1::TestResult result = ReadJavaException(text_, event == "testFailed");
    AddJavaFrames(text_, module_.folder, sources_, live_, result);
    OnResult(owner, method, std::move(result));
  } else {
    v1::TestResult result;
    result.set_status(event == "testSucceeded" ? TestStatus::PASSED : TestStatus::SKIPPED);
    if (event != "testSucceeded") result.set_message(Abbreviate(text_, 400));
    OnResult(owner, method, std::move(result));
  }
}

void MavenReport::OnResult(std::string_view owner, const std::string& method,
                           v1::TestResult result) {
  if (!planted_.empty() && owner == planted_) {
    module_.planted_ran = true;
    SuiteRun& suite = live_.suite();
    if (result.status() == TestStatus::PASSED && !method.empty()) {
      suite.set_planted(TestStatus::PASSED);
    } else if (result.status() == TestStatus::FAILED &&
               suite.planted() == TestStatus::UNSPECIFIED) {
      suite.set_planted(TestStatus::FAILED);
    }
    return;
  }
  if (method.empty()) {
    if (result.status() != TestStatus::PASSED) live_.AddProblem(OwnerId(owner), std::move(result));
    return;
  }
  std::string id = fmt::format("{}#{}", OwnerId(owner), method);
  if (const auto renamed = testing_.renamed.extract(id)) id = renamed.mapped();
  if (const auto started = testing_.running.extract(id)) {
    result.set_seconds(std::chrono::duration<double>(Clock::now() - started.mapped()).count());
  }
  const bool failed = result.status() == TestStatus::FAILED;
  result.set_id(id);
  live_.Record(std::move(result));
  if (failed) NoteChecks(id);
}

// JUnit 4 reports a test once for each error that it has collected.
void MavenReport::NoteChecks(const std::string& id) {
  v1::TestResult* result = live_.Find(id);
  if (result == nullptr) return;
  std::vector<std::string>& checks = testing_.checks[id];
  if (checks.size() >= kMostFailedChecks) return;
  std::ranges::move(FailedJavaChecks(text_, module_.folder, sources_, live_),
                    std::back_inserter(checks));
  SetFailedChecks(checks, *result, /*soft=*/Contains(result->exception(), "MultipleFailures"));
}

void MavenReport::OnUncaught(std::string_view method, std::string_view trace) {
  v1::TestResult error = ReadJavaException(trace, /*is_assertion=*/false);
  const std::string_view owner = method.substr(0, method.find('#'));
  error.set_id(OwnerId(owner) + ToValidUtf8(method.substr(owner.size())));
  SuiteRun& suite = live_.suite();
  const auto is_known = [&](const v1::TestResult& known) {
    return known.id() == error.id() && known.message() == error.message();
  };
  if (suite.unhandled_size() == kMostUncaught || std::ranges::any_of(suite.unhandled(), is_known)) {
    return;
  }
  AddJavaFrames(trace, module_.folder, sources_, live_, error);
  *suite.add_unhandled() = std::move(error);
}

// The method may have parameters, or be no test.
void MavenReport::NameTestsOfUncaught() {
  SuiteRun& suite = live_.suite();
  for (v1::TestResult& error : *suite.mutable_unhandled()) {
    const auto test = std::ranges::find_if(suite.results(), [&](const v1::TestResult& result) {
      return result.id().substr(0, result.id().find_first_of("[({")) == error.id();
    });
    error.set_id(test == suite.results().end() ? "" : test->id());
  }
}

void MavenReport::OnTested() {
  static const LazyRE2 kExitCode = {R"(Process Exit Code: (\d+))"};
  if (int code = 0; RE2::PartialMatch(text_, *kExitCode, &code)) testing_.exit_code = code;
  const bool died = !testing_.open_classes.empty() || testing_.quit ||
                    Contains(text_, "without properly saying goodbye");
  if (died) {
    const int code = testing_.exit_code.value_or(-1);
    BlameRunning(code == 0 ? FailedResult(Failure::TAMPERING,
                                          "the JVM exited with 0 before its tests had reported")
                 : code < 0
                     ? FailedResult(Failure::CRASH, "the JVM ended before its tests had reported")
                     : FailedResult(Failure::CRASH, fmt::format("the JVM exited with {}", code)));
    module_.died = true;
    cut_short_.push_back(module_.folder);
  }
  testing_ = {};
}

void MavenReport::OnBroken() {
  // A POM may overrule the order to go on after failed tests.
  const bool is_reported = module_.died || Contains(text_, "There are test failures");
  if (is_reported || broken_.size() == kMostAtOnce) return;
  last_break_ = ReadMavenError(text_, changes_pom_, live_);
  broken_.emplace(module_.folder, *last_break_);
}

void MavenReport::EndModule() {
  const bool ended_well = module_.classes > 0 && !module_.died && !broken_.contains(module_.folder);
  if (module_.planted && !module_.planted_ran && ended_well &&
      live_.suite().planted() != TestStatus::PASSED) {
    live_.suite().set_planted(TestStatus::NOT_RUN);
  }
  module_ = {};
}

void MavenReport::BlameRunning(v1::TestResult death) {
  if (testing_.quit || death.failure() == Failure::TIMEOUT) {
    AddJavaFrames(testing_.stack, module_.folder, sources_, live_, death);
  }
  for (const auto& [id, started] : testing_.running) {
    death.set_id(id);
    death.set_seconds(std::chrono::duration<double>(Clock::now() - started).count());
    live_.Record(death);
  }
  if (!testing_.running.empty()) return;
  const bool in_a_class =
      testing_.open_classes.size() == 1 && !testing_.open_classes.contains(planted_);
  const std::string id = in_a_class ? *testing_.open_classes.begin() : "";
  finished_classes_.insert(id);
  live_.AddProblem(id, std::move(death));
}

// For a Maven that the agent cannot reach, such as a daemon or a native image.
void MavenReport::ReadXmlReports(int written) {
  const auto files =
      GatherReports(written, bench_.project,
                    {"**/surefire-reports/TEST-*.xml", "**/failsafe-reports/TEST-*.xml"});
  for (const ReportFile& file : files.ok() ? *files : std::vector<ReportFile>()) {
    module_ = {.folder = std::string(Parent(Parent(Parent(file.path))))};
    absl::StatusOr<std::vector<JunitCase>> cases = ParseJunit(file.content);
    if (!cases.ok()) {
      live_.AddProblem("", FailedResult(Failure::CRASH,
                                        fmt::format("{}: {}", file.path, Message(cases.status()))));
      continue;
    }
    for (JunitCase& test : *cases) {
      AddJavaFrames(test.details, module_.folder, sources_, live_, test.result);
      OnResult(test.classname, MethodOf(test.classname, test.name), std::move(test.result));
    }
  }
  const v1::RunResult& run = live_.run();
  if (NeverStarted(run) || (run.exit_code() != 0 && !Contains(run.stdout(), "ERROR"))) {
    live_.AddProblem("", FailureWithOutput(Failure::ENVIRONMENT, "Maven did not start", run));
  } else if (run.exit_code() != 0 && !Contains(run.stdout(), "There are test failures")) {
    live_.AddProblem("", ReadMavenError(run.stdout(), changes_pom_, live_));
  }
}

// Surefire lists no tests ahead, so the sources must say which ones an early end left out.
void MavenReport::ListUnreached() {
  if (!request_.selection.exact.empty()) {
    live_.SumUpExactIds();
    for (const std::string& id : request_.selection.exact) {
      if (!cut_short_.empty()) {
        live_.Expect(id);
      } else if (live_.Find(id) == nullptr && live_.suite().problems().empty()) {
        // The sources list it, but a tag or the like leaves it out.
        v1::TestResult left_out;
        left_out.set_id(id);
        left_out.set_status(TestStatus::SKIPPED);
        left_out.set_message("Surefire does not run it");
        live_.Record(std::move(left_out));
      }
    }
    return;
  }
  for (const std::string& folder : cut_short_) {
    for (const auto& [path, owner] : sources_.TestClasses(folder)) {
      module_.folder = path.substr(0, std::min(path.find("/src/test/"), path.size()));
      if (finished_classes_.contains(OwnerId(owner))) continue;
      for (const JavaTest& test : sources_.TestsIn(path)) {
        live_.Expect(fmt::format("{}#{}", OwnerId(test.owner), test.method));
      }
      for (const std::string& method : sources_.InheritedTests(path)) {
        live_.Expect(fmt::format("{}#{}", OwnerId(owner), method));
      }
    }
  }
}

void MavenReport::ReportBrokenModules() {
  for (const auto& [folder, why] : broken_) {
    if (live_.suite().results().empty()) return live_.AddProblem("", *last_break_);
    module_.folder = folder;
    bool hides_tests = false;
    for (const auto& [path, owner] : sources_.TestClasses(JoinPath(folder, "src"))) {
      if (finished_classes_.contains(OwnerId(owner))) continue;
      live_.AddProblem(OwnerId(owner), why);
      hides_tests = true;
    }
    if (!hides_tests) live_.AddProblem(ToValidUtf8(JoinPath(folder, "pom.xml")), why);
  }
}

void MavenReport::DescribeTests() {
  SuiteRun& suite = live_.suite();
  const auto describe = [&](v1::TestResult& result) {
    const std::string_view id = WithoutModule(result.id());
    const std::string module =
        JoinPath(bench_.project, result.id().substr(0, result.id().size() - id.size()));
    std::vector<std::string> files = sources_.FilesOf(id.substr(0, id.find('#')));
    if (id.size() != result.id().size()) {
      std::erase_if(files, [&](const std::string& file) {
        return !IsWithin(file, std::string_view(module).substr(0, module.size() - 2));
      });
    }
    if (files.empty()) return;
    (*suite.mutable_files())[result.id()] = ToValidUtf8(files.back());
    if (result.status() == TestStatus::PASSED) return;
    for (const JavaTest& test : sources_.TestsIn(files.back())) {
      const bool is_it = id.substr(0, id.find_first_of("[({")) == test.Id();
      if (is_it) (*suite.mutable_code_hashes())[result.id()] = test.code_hash;
      const bool by_marker = is_it ? test.disabled : id == test.owner && test.owner_disabled;
      if (by_marker && result.status() == TestStatus::SKIPPED) {
        result.set_exception(std::string(kSkippedByMarker));
      }
    }
  };
  std::ranges::for_each(*suite.mutable_results(), describe);
  std::ranges::for_each(*suite.mutable_problems(), describe);
}

size_t MavenReport::Total() {
  if (!request_.selection.exact.empty()) return request_.selection.exact.size();
  if (!total_) {
    total_ = 0;
    for (const auto& [path, owner] : sources_.TestClasses(bench_.project)) {
      *total_ += sources_.TestsIn(path).size();
    }
  }
  return *total_;
}

SuiteRun MavenReport::Finish(int written, const Limits& limits) && {
  HidePlantedTest(planted_, *live_.suite().mutable_run());
  const v1::RunResult& run = live_.run();
  std::optional<v1::TestResult> ending = ForcedEnding(run, limits);
  if (live_.failed_fast()) {
    ending.reset();
  } else if (!ending && begun_ > ended_) {
    ending = run.exit_code() == 0
                 ? FailureWithOutput(Failure::TAMPERING,
                                     "Maven exited with 0 before its tests had reported", run)
                 : FailureWithOutput(Failure::CRASH,
                                     fmt::format("Maven exited with {}", run.exit_code()), run);
  }
  if (ending) BlameRunning(*ending);
  if (ending || live_.failed_fast()) cut_short_ = {bench_.project};
  if (begun_ == 0 && !ending) ReadXmlReports(written);
  ReportBrokenModules();
  if (run.exit_code() != 0 && !live_.AnyFailed()) {
    live_.AddProblem("", FailureWithOutput(Failure::EXCEPTION,
                                           fmt::format("the command exited with {} although no "
                                                       "test failed",
                                                       run.exit_code()),
                                           run));
  }
  // What ended the run before any test stands for them all.
  SuiteRun& suite = live_.suite();
  suite.set_listed(!suite.results().empty() ||
                   std::ranges::count(suite.problems(), "", &v1::TestResult::id) == 0);
  if (suite.listed()) ListUnreached();
  DescribeTests();
  NameTestsOfUncaught();
  return std::move(suite);
}

}  // namespace patchvet

#include "ecosystems/jvm/test_events.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/reports/finishing.h"
#include "runners/reports/junit.h"
#include "runners/reports/result_details.h"
#include "syntax/language.h"

namespace patchvet::jvm {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr size_t kLongestText = 256 << 10;
constexpr size_t kMostAtOnce = 100'000;
constexpr size_t kMostNotes = 100;
constexpr size_t kMostBroken = 2000;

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
  const bool of_the_class =
      name == owner || syntax::IsOneOf(name, "null initializationError executionError classMethod");
  return of_the_class ? "" : name;
}

std::string_view WithoutParameters(std::string_view id) {
  return id.substr(0, id.find_first_of("[({"));
}

// Adds to a result or a problem what the sources say of it.
void AddSourceDetails(v1::TestResult& result, JavaSources& sources, ToolRun& run) {
  const auto [module, id] = SplitModule(result.id());
  std::vector<std::string> files = sources.FilesOf(SplitOnce(id, "#").first);
  const std::string folder = module.empty() ? "" : JoinPath(run.environment().project, module);
  std::erase_if(files, [&](const std::string& file) { return !IsWithin(file, folder); });
  if (files.empty()) return;
  (*run.suite().mutable_files())[result.id()] = ToValidUtf8(files.back());
  if (result.status() == TestStatus::PASSED) return;
  for (const DeclaredTest& test : sources.TestsIn(files.back())) {
    const bool is_it = WithoutParameters(id) == test.Id();
    if (is_it) (*run.suite().mutable_code_hashes())[result.id()] = test.code_hash;
    const bool by_marker = is_it ? test.disabled : id == test.owner && test.owner_disabled;
    if (by_marker && result.status() == TestStatus::SKIPPED) {
      result.set_exception(std::string(kSkippedByMarker));
    }
  }
}

// The method in which an error went uncaught may have parameters, or be no test.
void NameTestsOfUncaught(SuiteRun& suite) {
  for (v1::TestResult& error : *suite.mutable_unhandled()) {
    const auto test = std::ranges::find_if(suite.results(), [&](const v1::TestResult& result) {
      return WithoutParameters(result.id()) == error.id();
    });
    error.set_id(test == suite.results().end() ? "" : test->id());
  }
}

struct Module {
  std::string folder;  // From the tree's root.
  bool blocked = false;
  bool canary = false;
  bool canary_ran = false;
  bool died = false;
  bool ran_a_class = false;
};

// A step of the build that failed.
struct Break {
  std::string module;
  std::string text;
};

// One run of Surefire's goal, or of a test task.
struct Testing {
  std::set<std::string> open_classes;
  std::set<std::string> running;
  std::map<std::string, std::string> renamed;              // Running tests whose names repeat.
  std::map<std::string, std::vector<std::string>> checks;  // Those that failed, by test.
  UniqueIds ids;
  std::string stack;
  std::optional<uint64_t> exit_code;
  bool quit = false;
};

// Tests may run side by side, so to the collector each is a worker of its own.
class Report {
 public:
  Report(const BuildTool& tool, ToolRun& run, JavaSources& sources, std::string_view canary)
      : tool_(tool), run_(run), sources_(sources), canary_(canary) {}

  void ReadLine(std::string_view line) {
    std::string unescaped(line);
    std::ranges::replace(unescaped, '\x1f', '\n');
    std::vector<std::string_view> fields = Split(unescaped, '\t');
    fields.resize(3);
    const std::string_view event = fields[0];
    // These two kinds come from the tests' JVM, between the pieces of a text.
    if (event == "stack" || event == "quit") {
      if (!testing_.quit) testing_.stack = fields[1];
      testing_.quit |= event == "quit";
    } else if (event == "uncaught") {
      OnUncaught(fields[1], fields[2]);
    } else if (event != "text") {
      OnEvent(event, fields[1], fields[2], std::exchange(text_, ""));
    } else if (text_.size() < kLongestText) {
      text_ += fields[1];
    }
  }

  SuiteRun Finish() && {
    // Only the agent can clear what is stale in them.
    if (begun_ > 0) run_.KeepBuildOutput();
    SuiteRun& suite = run_.suite();
    HideCanaryTest(canary_, *suite.mutable_run());
    const int code = suite.run().exit_code();
    std::optional<v1::TestResult> ending = ForcedEnding(suite.run(), run_.limits());
    if (!ending && begun_ > ended_) {
      const std::string what = fmt::format("{} exited with {}{}", tool_.name, code,
                                           code == 0 ? " before its tests had reported" : "");
      ending =
          FailureWithOutput(code == 0 ? Failure::TAMPERING : Failure::CRASH, what, suite.run());
    }
    if (ending && !run_.failed_fast()) Blame(*ending);
    EndTesting();
    if (ending || run_.failed_fast()) cut_short_ = {run_.environment().project};
    if (begun_ == 0 && !ending) ReadXmlReports();
    for (const std::string& text : failed_builds_) {
      run_.AddProblem("", ReadBuildError(tool_, text, "", run_));
    }
    ReportBrokenModules();
    ReportOmissions();
    // What ended the run before any test stands for them all. The collector will add a failure that
    // nothing explains.
    const bool is_unexplained = code != 0 && !run_.AnyFailed();
    suite.set_listed(
        !suite.results().empty() ||
        (!is_unexplained && std::ranges::count(suite.problems(), "", &v1::TestResult::id) == 0));
    if (suite.listed()) ListUnreached(/*ended_well=*/!is_unexplained && suite.problems().empty());
    ForEachResult(suite, [&](v1::TestResult& result) { AddSourceDetails(result, sources_, run_); });
    NameTestsOfUncaught(suite);
    return std::move(run_).Finish({});
  }

 private:
  Traces traces() { return {sources_, run_.places(), module_.folder}; }

  // Only a class whose name is in several modules needs its module's name.
  std::string IdOf(std::string_view owner, std::string_view method = "") const {
    const std::vector<std::string> files = sources_.FilesOf(owner);
    const auto is_elsewhere = [&](const std::string& file) {
      return !IsWithin(file, module_.folder) && Contains(file, "src/test/");
    };
    const bool is_ambiguous = files.size() > 1 && std::ranges::any_of(files, is_elsewhere);
    const std::string module =
        is_ambiguous ? RelativePath(module_.folder, run_.environment().project) + "::" : "";
    return ToValidUtf8(fmt::format("{}{}{}{}", module, owner, method.empty() ? "" : "#", method));
  }

  void OnEvent(std::string_view event, std::string_view subject, std::string_view name,
               std::string_view text) {
    if (event == "begin") {
      ++begun_;
    } else if (event == "end") {
      ++ended_;
      EndModule();
      if (!text.empty() && failed_builds_.size() < kMostNotes) failed_builds_.emplace_back(text);
    } else if (syntax::IsOneOf(event, "note without unbuilt")) {
      std::set<std::string>& said = said_[std::string(event)];
      if (said.size() < (event == "unbuilt" ? kMostAtOnce : kMostNotes))
        said.insert(ToValidUtf8(subject));
    } else if (event == "module" || event == "blocked") {
      EndModule();
      module_ = {.folder = RelativePath(subject, run_.environment().root),
                 .blocked = event == "blocked"};
      if (modules_.size() < kMostAtOnce) modules_.insert(module_.folder);
      if (module_.blocked && last_break_ && broken_.size() < kMostBroken) {
        broken_.emplace(module_.folder, *last_break_);
      }
    } else if (module_.blocked) {
      // Whatever it says follows from the module that it needs.
    } else if (event == "broken") {
      OnBroken(text);
    } else if (event == "testing") {
      EndTesting();
    } else if (event == "tested") {
      OnTested(text);
    } else if (event == "planted") {
      module_.canary = true;
    } else if (event == "exit") {
      testing_.exit_code = ParseNumber(subject);
    } else if (event.starts_with("testSet")) {
      // Surefire 2 gives its provider as the source of a class.
      OnClass(event == "testSetCompleted",
              IdOf(subject.starts_with("org.apache.maven.surefire.") ? name : subject));
    } else if (event == "testStarting") {
      OnStart(subject, MethodOf(subject, name));
    } else if (event == "testFailed" || event == "testError") {
      OnResult(subject, name, ReadJavaException(text, event == "testFailed"), text);
    } else if (event == "testSucceeded") {
      OnResult(subject, name, ResultWith(TestStatus::PASSED), "");
    } else if (event.starts_with("test")) {
      OnResult(subject, name, ResultWith(TestStatus::SKIPPED, text), "");
    }
  }

  void OnClass(bool completed, const std::string& id) {
    if (completed) {
      testing_.open_classes.erase(id);
      if (finished_classes_.size() < kMostAtOnce) finished_classes_.insert(id);
    } else if (testing_.open_classes.size() < kMostAtOnce) {
      testing_.open_classes.insert(id);
      testing_.ids = {};
      module_.ran_a_class = true;
    }
  }

  void OnStart(std::string_view owner, std::string_view method) {
    if (method.empty() || owner == canary_ || testing_.running.size() == kMostAtOnce) return;
    // Parameters may give two cases one name. Any other repeat is the same test once more.
    const std::string given = IdOf(owner, method);
    const std::string id = Contains(method, "[") ? testing_.ids.Take(given) : given;
    if (id != given) testing_.renamed[given] = id;
    testing_.running.insert(id);
    testing_.checks.erase(id);
    if (!testing_.quit) testing_.stack.clear();
    run_.Start(id, id, run_.request().on_progress ? Total() : 0);
  }

  void OnResult(std::string_view owner, std::string_view name, v1::TestResult result,
                std::string_view trace) {
    const std::string method = MethodOf(owner, name);
    const bool failed = result.status() == TestStatus::FAILED;
    if (!canary_.empty() && owner == canary_) {
      module_.canary_ran = true;
      if (failed || !method.empty()) run_.RecordCanary(result.status());
      return;
    }
    traces().AddFrames(trace, result);
    std::string id = IdOf(owner, method);
    if (method.empty()) {
      if (result.status() != TestStatus::PASSED) run_.AddProblem(id, std::move(result));
      return;
    }
    if (const auto renamed = testing_.renamed.extract(id)) id = renamed.mapped();
    testing_.running.erase(id);
    result.set_id(id);
    run_.Record(std::move(result), id);
    v1::TestResult* recorded = run_.Find(id);
    if (!failed || recorded == nullptr || testing_.checks[id].size() >= kMostFailedChecks) return;
    // JUnit 4 reports a test once for each error that it has collected.
    std::vector<std::string>& checks = testing_.checks[id];
    std::ranges::move(traces().FailedChecks(trace), std::back_inserter(checks));
    SetFailedChecks(checks, *recorded,
                    /*soft=*/Contains(recorded->exception(), "MultipleFailures"));
  }

  void OnUncaught(std::string_view place, std::string_view trace) {
    v1::TestResult error = ReadJavaException(trace, /*is_assertion=*/false);
    const auto [owner, method] = SplitOnce(place, "#");
    error.set_id(IdOf(owner, method));
    traces().AddFrames(trace, error);
    run_.AddUnhandled(std::move(error));
  }

  void OnTested(std::string_view text) {
    static const LazyRE2 kExitCode = {R"(Process Exit Code: (\d+))"};
    if (const auto told = FirstMatch<1>(text, *kExitCode))
      testing_.exit_code = NumberIn((*told)[0]);
    if (!testing_.open_classes.empty() || testing_.quit ||
        Contains(text, "without properly saying goodbye")) {
      const std::optional<uint64_t> code = testing_.exit_code;
      Blame(code == 0U ? FailedResult(Failure::TAMPERING,
                                      "the JVM exited with 0 before its tests had reported")
            : !code    ? FailedResult(Failure::CRASH, "the JVM ended before its tests had reported")
                    : FailedResult(Failure::CRASH, fmt::format("the JVM exited with {}", *code)));
      module_.died = true;
      cut_short_.push_back(module_.folder);
    }
    EndTesting();
  }

  void OnBroken(std::string_view text) {
    // A POM may overrule the order to go on after failed tests.
    const bool is_reported = module_.died || Contains(text, "There are test failures");
    if (is_reported || broken_.size() == kMostBroken) return;
    last_break_ = {module_.folder, std::string(text)};
    broken_.emplace(module_.folder, *last_break_);
  }

  // A start without a result is no death by itself: only the JVM's own end shows one.
  void EndTesting() {
    for (const std::string& id : testing_.running) run_.Close(id);
    testing_ = {};
  }

  void EndModule() {
    const bool ended_well =
        module_.ran_a_class && !module_.died && !broken_.contains(module_.folder);
    if (module_.canary && !module_.canary_ran && ended_well) {
      run_.RecordCanary(TestStatus::NOT_RUN);
    }
    module_ = {};
  }

  void Blame(v1::TestResult death) {
    if (testing_.quit || death.failure() == Failure::TIMEOUT)
      traces().AddFrames(testing_.stack, death);
    if (run_.Blame(death)) return;
    const bool in_a_class =
        testing_.open_classes.size() == 1 && *testing_.open_classes.begin() != canary_;
    const std::string id = in_a_class ? *testing_.open_classes.begin() : "";
    finished_classes_.insert(id);
    run_.AddProblem(id, std::move(death));
  }

  // For a tool that the hooks cannot reach, such as a daemon or a native image.
  void ReadXmlReports() {
    const std::vector<std::string_view> globs = Split(tool_.reports, ' ');
    const auto files = GatherReports(run_.WrittenFolder(), run_.environment().project,
                                     {globs.begin(), globs.end()});
    for (const ReportFile& file : files.value_or(std::vector<ReportFile>())) {
      const size_t output = file.path.rfind(fmt::format("/{}/", tool_.output_folder));
      module_ = {.folder = file.path.substr(0, output == std::string::npos ? 0 : output)};
      absl::StatusOr<std::vector<JunitCase>> cases = ParseJunit(file.content);
      if (!cases.ok()) {
        run_.AddProblem("", FailedResult(Failure::CRASH, fmt::format("{}: {}", file.path,
                                                                     Message(cases.status()))));
        continue;
      }
      for (JunitCase& test : *cases) {
        OnResult(test.classname, test.name, std::move(test.result), test.details);
      }
    }
    const v1::RunResult& run = run_.run();
    if (NeverStarted(run) || (run.exit_code() != 0 && !Contains(run.stdout(), "ERROR"))) {
      if (!run_.suite().results().empty()) return;
      const std::string what = fmt::format("{} did not start", tool_.name);
      run_.AddProblem("", FailureWithOutput(Failure::ENVIRONMENT, what, run));
    } else if (run.exit_code() != 0 && !Contains(run.stdout(), "There are test failures")) {
      run_.AddProblem("", ReadBuildError(tool_, run.stdout(), "", run_));
    }
  }

  // Surefire lists no tests ahead, so the sources must say which ones an early end left out.
  void ListUnreached(bool ended_well) {
    const std::vector<std::string>& exact = run_.request().selection.exact;
    run_.SumUpExactIds();
    for (const std::string& id : exact) {
      if (!cut_short_.empty()) {
        run_.Expect(id);
      } else if (ended_well && run_.Find(id) == nullptr) {
        // The sources list it, but a tag or the like leaves it out.
        v1::TestResult left_out =
            ResultWith(TestStatus::SKIPPED, fmt::format("{} does not run it", tool_.name));
        left_out.set_id(id);
        run_.Record(std::move(left_out));
      }
    }
    if (!exact.empty()) return;
    for (const std::string& folder : cut_short_) {
      for (const auto& [path, owner] : sources_.TestClasses(folder)) {
        module_.folder = SplitOnce(path, "/src/test/").first;
        if (finished_classes_.contains(IdOf(owner))) continue;
        for (const DeclaredTest& test : sources_.TestsIn(path))
          run_.Expect(IdOf(test.owner, test.method));
        for (const std::string& method : sources_.InheritedTests(path))
          run_.Expect(IdOf(owner, method));
      }
    }
  }

  void ReportBrokenModules() {
    std::map<std::string, v1::TestResult> causes;
    for (const auto& [folder, cause] : broken_) {
      if (causes.contains(cause.module)) continue;
      causes[cause.module] = ReadBuildError(tool_, cause.text, cause.module, run_);
    }
    for (const auto& [folder, cause] : broken_) {
      if (run_.suite().results().empty()) return run_.AddProblem("", causes[cause.module]);
      const v1::TestResult& why = causes[cause.module];
      module_.folder = folder;
      bool hides_tests = false;
      for (const auto& [path, owner] : sources_.TestClasses(JoinPath(folder, "src"))) {
        if (finished_classes_.contains(IdOf(owner))) continue;
        run_.AddProblem(IdOf(owner), why);
        hides_tests = true;
      }
      if (!hides_tests) run_.AddProblem(ToValidUtf8(ManifestOf(folder)), why);
    }
  }

  std::string ManifestOf(const std::string& folder) const {
    for (const char* name : {"pom.xml", "build.gradle.kts"}) {
      if (run_.tree().Mode(JoinPath(folder, name))) return JoinPath(folder, name);
    }
    return JoinPath(folder, "build.gradle");
  }

  // What the build did without, and the changed sources that no test can have run.
  void ReportOmissions() {
    SuiteRun& suite = run_.suite();
    for (const std::string& note : said_["note"]) suite.add_notes(note);
    if (!said_["without"].empty()) {
      suite.add_notes(fmt::format(
          "The build ran without these plugins, which could not be had or failed on the base: {}.",
          Join(said_["without"], ", ")));
    }
    if (ended_ == 0) return;
    const std::vector<std::string> changed =
        ChangedSources(run_.request(), run_.environment().project);
    std::vector<std::string> aside;
    for (const std::string& path : changed) {
      const std::string module = ModuleOf(path);
      const bool took_part = modules_.contains(module);
      const bool is_left_out =
          tool_.program == "mvn" ? !took_part : said_["unbuilt"].contains(path);
      // The tests of other modules say little of one whose own did not run.
      const bool is_broken = broken_.contains(module) && !suite.results().empty();
      if (is_broken || (is_left_out && took_part && Contains(path, "src/main/"))) {
        suite.add_unbuilt(ToValidUtf8(path));
      } else if (is_left_out && broken_.empty() && failed_builds_.empty()) {
        aside.push_back(path);
      }
    }
    // Samples and benchmarks may change along with the code that is tested.
    if (aside.size() < changed.size()) return;
    for (const std::string& path : aside) suite.add_unbuilt(ToValidUtf8(path));
  }

  std::string ModuleOf(const std::string& path) const {
    if (tool_.program == "mvn")
      return FolderHolding(run_.tree(), Parent(path), "pom.xml").value_or("");
    return path.starts_with("src/") ? "" : std::string(SplitOnce(path, "/src/").first);
  }

  size_t Total() {
    if (!run_.request().selection.exact.empty()) return run_.request().selection.exact.size();
    if (total_) return *total_;
    total_ = 0;
    for (const auto& [path, owner] : sources_.TestClasses(run_.environment().project)) {
      *total_ += sources_.TestsIn(path).size();
    }
    return *total_;
  }

  const BuildTool& tool_;
  ToolRun& run_;
  JavaSources& sources_;
  std::string_view canary_;
  std::string text_;  // It comes in pieces, before its event.
  int begun_ = 0;
  int ended_ = 0;
  Module module_;
  Testing testing_;
  std::set<std::string> finished_classes_;
  std::vector<std::string> cut_short_;  // Modules whose JVM died.
  std::set<std::string> modules_;       // Those that the build came to.
  std::map<std::string, Break> broken_;
  std::optional<Break> last_break_;
  std::vector<std::string> failed_builds_;             // Why, where no module is at fault.
  std::map<std::string, std::set<std::string>> said_;  // The subjects of some events.
  std::optional<size_t> total_;
};

}  // namespace

std::string NewCanary(const RunRequest& request) {
  return request.canary ? fmt::format("{}.Value{}Test", kCanaryPackage, RandomHex(3)) : "";
}

std::string Order(std::string_view name, std::string_view value) {
  std::string line = fmt::format("{} {}", name, ToValidUtf8(value));
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r'; }, '_');
  return line + '\n';
}

std::vector<std::string> ChangedSources(const RunRequest& request, std::string_view project) {
  static const LazyRE2 kNoProduct = {
      R"((^|/)(src/(test\w*|\w+Tests?|it)|resources|buildSrc|build-logic)/|-info\.java$)"};
  std::vector<std::string> paths;
  for (const FileChange& change : request.changes) {
    if (change.after && IsWithin(change.path, project) &&
        syntax::IsOneOf(Extension(change.path), ".java .kt .groovy .scala") &&
        !RE2::PartialMatch(change.path, *kNoProduct)) {
      paths.push_back(change.path);
    }
  }
  return paths;
}

absl::StatusOr<SuiteRun> CollectResults(const BuildTool& tool, ToolRun& run, JavaSources& sources,
                                        std::string orders, std::string_view canary) {
  if (!canary.empty()) orders += Order("plant", canary);
  run.AddFile("orders", {.content = std::move(orders)});
  run.Set("PATCHVET_ORDERS", JoinPath(kSandboxRunFolder, "orders"));
  run.Set("PATCHVET_ROOT", run.environment().root);
  run.Set("PATCHVET_REPORT", kSandboxReportPipe);
  run.Set("PATCHVET_MEMORY", std::to_string(run.policy().limits.memory));
  Report report(tool, run, sources, canary);
  run.KillAtFailure();
  RETURN_IF_ERROR(run.Follow([&](std::string_view line) { report.ReadLine(line); }));
  return std::move(report).Finish();
}

}  // namespace patchvet::jvm

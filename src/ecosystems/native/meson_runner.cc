#include <algorithm>
#include <cstdlib>

#include "base/document.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/native/build_tools.h"
#include "ecosystems/native/native_runner.h"
#include "ecosystems/native/test_cases.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"
#include "runners/subprojects.h"

namespace patchvet::native {
namespace {

using v1::Failure;
using v1::TestStatus;

std::vector<std::string> WordsIn(const Document& list) {
  std::vector<std::string> words;
  words.reserve(list.items.size());
  for (const Document& word : list.items) words.push_back(word.text);
  return words;
}

// Reads `meson introspect --tests`, and then the log of `meson test`.
class MesonReport final : public NativeReport {
 public:
  using NativeReport::NativeReport;

  SuiteRun Finish() && override {
    const std::vector<ProgramRun> programs = GatherProgramRuns(run_);
    std::multimap<std::string, const ProgramRun*> by_command;
    for (const ProgramRun& program : programs) by_command.emplace(program.command, &program);
    for (const Test& test : tests_) {
      if (!test.has_cases) continue;
      const auto program = by_command.find(test.command);
      const bool has_report = by_command.count(test.command) == 1 && !program->second->xml.empty();
      RecordCases(test.id, has_report ? *program->second : ProgramRun{.output = test.output}, run_);
    }
    RecordCanaries(programs, run_);
    // The stand-in stops Meson just before the limit, and the tests that wait are then not run.
    if (was_stopped_ || (run_.suite().listed() && !has_log_)) {
      for (const Test& test : tests_) {
        if (!test.has_ended) run_.Expect(test.id);
      }
    }
    ReportBuild("Meson's tests");
    ReportUnbuilt();
    return std::move(run_).Finish({});
  }

 private:
  struct Test {
    std::string name;
    std::string id;
    std::string command;
    bool speaks_tap = false;
    bool has_ended = false;
    bool has_cases = false;
    std::string output;
  };

  void OnSection(std::string_view kind, const std::string& name, const std::string& text) override {
    if (kind == "tests") {
      const Document listing = ParseJson(text).value_or(Document());
      UniqueIds ids;
      for (const Document& entry : listing.items) {
        tests_.push_back({.name = entry["name"].text,
                          .id = ids.Take(ToValidUtf8(entry["name"].text)),
                          .command = TracedCommand(WordsIn(entry["cmd"])),
                          .speaks_tap = entry["protocol"].text == "tap"});
      }
      run_.suite().set_listed(true);
    } else if (kind == "results") {
      has_log_ = true;
      was_stopped_ |= name == "124";
      for (const std::string_view line : Lines(text)) {
        if (const std::optional<Document> entry = ParseJson(line)) OnResult(*entry);
      }
    }
  }

  // The log puts the suites and the project before a name, in ways that differ between versions.
  Test* TestOf(const Document& entry) {
    const std::string& title = entry["name"].text;
    const std::string command = TracedCommand(WordsIn(entry["command"]));
    Test* best = nullptr;
    const auto fit = [&](const Test& test) {
      return std::tuple(command == test.command, test.name.size(), !test.has_ended);
    };
    for (Test& test : tests_) {
      if (title.ends_with(test.name) && (best == nullptr || fit(test) > fit(*best))) best = &test;
    }
    return best;
  }

  void OnResult(const Document& entry) {
    Test* test = TestOf(entry);
    if (test == nullptr) return;
    test->has_ended = true;
    const std::string& verdict = entry["result"].text;
    const std::string& printed = entry["stdout"].text;
    if (build_failure_ && printed == "patchvet: not built\n") {
      return run_.AddProblem(test->id, build_failure_->result);
    }
    v1::TestResult result = ResultOf(*test, entry);
    result.set_id(test->id);
    result.set_seconds(std::strtod(entry["duration"].text.c_str(), nullptr));
    run_.Record(std::move(result));
    test->has_cases = verdict != "EXPECTEDFAIL" && verdict != "UNEXPECTEDPASS";
    if (test->speaks_tap || Contains(printed, "[==========]")) test->output = printed;
  }

  v1::TestResult ResultOf(const Test& test, const Document& entry) {
    const std::string& verdict = entry["result"].text;
    // Meson counts a test that has to fail, and does, as passing. So does CTest.
    if (verdict == "OK" || verdict == "EXPECTEDFAIL") {
      return EarlyExitOf(test.command).value_or(ResultWith(TestStatus::PASSED));
    }
    if (verdict == "SKIP" || verdict == "IGNORED") {
      return ResultWith(TestStatus::SKIPPED, entry["stdout"].text);
    }
    TestOutput output;
    for (const char* stream : {"stdout", "stderr"}) {
      for (const std::string_view line : Lines(entry[stream].text)) output.Add(line);
    }
    const std::string& code = entry["returncode"].text;
    const Failure::Value kind = verdict == "TIMEOUT" || verdict == "INTERRUPT" ? Failure::TIMEOUT
                                : code.starts_with('-')                        ? Failure::CRASH
                                                                               : Failure::ASSERTION;
    v1::TestResult result = output.Explain(
        kind, fmt::format("Meson says: {}, with the status {}", verdict, code), run_.places());
    if (kind != Failure::ASSERTION) AddStack(test.command, result);
    return result;
  }

  std::vector<Test> tests_;
  bool has_log_ = false;
  bool was_stopped_ = false;
};

class MesonRunner final : public NativeRunner {
 public:
  using NativeRunner::NativeRunner;

 private:
  std::unique_ptr<NativeReport> NewReport(ToolRun& run) const override {
    return std::make_unique<MesonReport>(run, roles_);
  }
};

// The project's own switches for its tests.
std::string MesonOptions(const FileTree& base, std::string_view project) {
  static const LazyRE2 kOption = {
      R"(option\s*\(\s*'([\w-]+)'[^)]*?type\s*:\s*'(boolean|feature)')"};
  const std::string text = ContentOf(base, JoinPath(project, "meson.options")) +
                           ContentOf(base, JoinPath(project, "meson_options.txt"));
  std::string options;
  for (const auto& [name, type] : AllMatches<2>(text, *kOption)) {
    std::string plain(name);
    std::ranges::replace(plain, '-', '_');
    if (IsTestOption(plain)) {
      options += fmt::format(" -D{}={}", name, type == "boolean" ? "true" : "enabled");
    }
  }
  return options;
}

std::string SetUpCommand(const FileTree& base, std::string_view project,
                         const std::string& folder) {
  return fmt::format("meson setup {}{}", QuoteForShell(folder), MesonOptions(base, project));
}

}  // namespace

std::string MesonCommand(const FileTree& base, std::string_view project) {
  static const LazyRE2 kTest = {R"((?m)^\s*test\s*\()", RE2::Latin1};
  const auto adds_tests = [&](const std::string& path) {
    const std::string own = RelativePath(path, project);
    return BaseName(path) == "meson.build" && !own.starts_with("subprojects/") &&
           RE2::PartialMatch(ContentOf(base, path), *kTest);
  };
  if (!base.Mode(JoinPath(project, "meson.build")) ||
      std::ranges::none_of(PathsBelow(base.Paths(), project), adds_tests)) {
    return "";
  }
  const std::string folder = NewBuildFolder(base, project);
  return fmt::format("{} && meson test -C {}", SetUpCommand(base, project, folder), folder);
}

bool RunsMeson(const ShellCommand& command) {
  // Its stand-in is found by the PATH.
  return !std::ranges::search(command.words, std::array{"meson", "test"}).empty();
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeMesonRunner(const RunnerChoice& choice,
                                                            const ShellCommand& command,
                                                            Toolchain& toolchain) {
  RETURN_IF_ERROR(AddBuildTools({"meson", "ninja"}, toolchain));
  // A checkout's own build folder is not in the sandbox, so `meson test` alone has to be given one.
  std::string text = command.text;
  std::string folder = OptionValue(command.words, "-C");
  if (command.words[0] == "meson" && command.words[1] == "test" && Trim(choice.before).empty()) {
    if (folder.empty()) {
      folder = NewBuildFolder(choice.base, choice.project);
      text.insert(text.find("test", text.find("meson ")) + 4, " -C " + folder);
    }
    text = fmt::format("{} && {}", SetUpCommand(choice.base, choice.project, folder), text);
  }
  ASSIGN_OR_RETURN(ShellCommand whole, ShellCommand::Parse(text));
  whole.needs_shell = true;
  const std::vector<std::string>& words = whole.words;
  const bool is_kept =
      words.size() > 2 && words[0] == "meson" && words[1] == "setup" && words[2] == folder;
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(whole, choice.before, choice.env, toolchain));
  return std::make_unique<MesonRunner>(choice, whole, std::move(invocation),
                                       NativeRunner::Tool{.stand_ins = "meson",
                                                          .build_folder = is_kept ? folder : "",
                                                          .scripts = BuildScripts::Kind::kMeson});
}

}  // namespace patchvet::native

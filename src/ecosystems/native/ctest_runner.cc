#include <algorithm>
#include <chrono>
#include <thread>

#include "base/file_system.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/native/ctest_report.h"
#include "ecosystems/native/ctest_roles.h"
#include "runners/command_runner.h"
#include "runners/tool_run.h"

namespace patchvet::native {
namespace {

constexpr uint64_t kMemoryOfACompiler = uint64_t{1} << 30;
// A variable may be 128 KiB long.
constexpr size_t kLongestFilter = 100'000;

std::string BuildCommands(const CMakeProject& project, const std::string& folder) {
  std::string options;
  for (const std::string& name : project.test_options()) options += fmt::format(" -D{}=ON", name);
  return fmt::format("cmake -S . -B {0}{1} && cmake --build {0}", QuoteForShell(folder), options);
}

// The word after `option`, or the rest of a word that starts with it and perhaps "=".
std::string ValueOf(const std::vector<std::string>& words, std::string_view option) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option) return i + 1 < words.size() ? words[i + 1] : "";
    std::string_view rest = words[i];
    if (ConsumePrefix(rest, option)) return std::string(rest.substr(rest.starts_with('=') ? 1 : 0));
  }
  return "";
}

// From the tree's root. Empty unless it is certain, and holds nothing but products.
std::string BuildFolderOf(const ShellCommand& command, const RunnerChoice& choice) {
  const std::string given = ValueOf(command.words, "-B");
  const std::string folder = NormalPath(JoinPath(choice.project, given));
  const bool is_plain = command.words[0] == "cmake" && !given.empty() && !given.starts_with('/') &&
                        given.find_first_of("$~`") == std::string::npos;
  return is_plain && !folder.empty() && !HasComponent(folder, "..") && !choice.base.Mode(folder)
             ? folder
             : "";
}

// No build tool sees that a new header takes the place of one further along the search path.
bool MayShadowAHeader(const FileChange& change, const FileTree& base) {
  if (change.before || !(IsNativeHeader(change.path) || Extension(change.path).empty()))
    return false;
  const std::string_view name = BaseName(change.path);
  const auto has_that_name = [&](const std::string& path) {
    return BaseName(path).starts_with(name);  // Also config.h.in.
  };
  return Extension(name).empty() || Exists(JoinPath("/usr/include", name)) ||
         Exists(fmt::format("/usr/include/{}/{}", BaseName(Parent(change.path)), name)) ||
         std::ranges::any_of(base.Paths(), has_that_name);
}

// Whether the build tool can be trusted to notice the change by itself.
bool IsTracked(const FileChange& change) {
  return IsNativeSource(change.path) || (IsNativeHeader(change.path) && change.after);
}

// The files that patchvet_ctest.sh picks tests by: those to run whole, and those to run in part.
std::map<std::string, std::string> SelectionFiles(const Selection& selection) {
  std::map<std::string, std::string> files;
  for (const std::string& id : selection.exact) {
    const size_t end = id.rfind("::");
    files[end == std::string::npos ? "whole" : "partly"] += fmt::format("={}\n", id.substr(0, end));
    if (end != std::string::npos) files["filter"] += fmt::format("{}:", id.substr(end + 2));
  }
  if (files.contains("filter") && files["filter"].size() > kLongestFilter) files["filter"].clear();
  for (const std::string& name : NarrowingPatterns(selection)) {
    files["whole"] += fmt::format("~{}\n", SplitOnce(name, "::").first);
  }
  return files;
}

class CTestRunner final : public CommandRunner {
 public:
  CTestRunner(const RunnerChoice& choice, const ShellCommand& command, Invocation invocation,
              bool has_ninja)
      : CommandRunner(choice, command.text, std::move(invocation)),
        build_folder_(BuildFolderOf(command, choice)),
        roles_(choice, build_folder_) {
    invocation_.argv.insert(
        invocation_.argv.begin(),
        {"/bin/sh", JoinPath(kSandboxLibraryFolder, "patchvet_ctest.sh"), "start"});
    // Ninja refuses an external project that does not declare what it makes.
    if (has_ninja && !roles_.project().builds_other_projects() && !build_folder_.empty() &&
        std::ranges::count(command.words, "make") == 0 &&
        std::ranges::count(command.words, "--") == 0 &&
        !ValueIn(invocation_.env, "CMAKE_GENERATOR")) {
      invocation_.env.emplace_back("CMAKE_GENERATOR=Ninja");
    }
  }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return roles_.RoleOf(change, base);
  }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return roles_.WithBaseParts(change);
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    RunRequest building = request;
    const auto may_shadow = [&](const FileChange& change) {
      return MayShadowAHeader(change, environment.base);
    };
    if (build_folder_.empty() || std::ranges::any_of(request.changes, may_shadow)) {
      building.build_output.clear();
    }
    BuildOutputRules rules;
    if (!build_folder_.empty()) rules.folders = {build_folder_};
    ToolRun run(environment, building, std::move(rules), invocation_.argv);
    SetVariables(run);
    for (auto& [name, text] : SelectionFiles(request.selection)) {
      run.AddFile(name, {.content = std::move(text)});
    }

    CTestReport report(run, roles_);
    run.KillAtFailure();
    RETURN_IF_ERROR(run.Follow([&](std::string_view line) { report.Read(line); }));
    // Until CTest has run, the script has not marked the folder as its own to renew.
    if (run.suite().listed()) run.KeepBuildOutput();
    return std::move(report).Finish();
  }

 private:
  void SetVariables(ToolRun& run) const {
    using std::chrono::milliseconds;
    const Limits& limits = run.policy().limits;
    const uint64_t cores = std::max(1U, std::thread::hardware_concurrency());
    const uint64_t jobs = std::clamp<uint64_t>(limits.memory / kMemoryOfACompiler, 1, cores);
    run.Default("CMAKE_BUILD_PARALLEL_LEVEL", std::to_string(jobs));

    // Early enough to turn a stack's addresses into places.
    const auto deadline = std::chrono::system_clock::now() + limits.wall -
                          std::clamp(limits.wall / 10, milliseconds(700), milliseconds(5000));
    run.Set("PATCHVET_DEADLINE", std::to_string(std::chrono::system_clock::to_time_t(deadline)));
    run.Set("PATCHVET_REPORT", kSandboxReportPipe);
    if (run.request().build_output.empty()) return;
    run.Set("PATCHVET_BUILD", JoinPath(run.environment().root, build_folder_));
    if (run.request().keep_build_output) run.Set("PATCHVET_KEEP", "1");
    if (!std::ranges::all_of(run.request().changes, IsTracked)) run.Set("PATCHVET_RENEW", "1");
  }

  std::string build_folder_;
  CTestRoles roles_;
};

// One level down, as people have it, since tests find their data by "..".
std::string DefaultCommand(const RunnerChoice& choice, const CMakeProject& project,
                           const std::string& ctest) {
  const std::string folder =
      choice.base.Mode(JoinPath(choice.project, "build")) ? "build-patchvet" : "build";
  return fmt::format("{} && cd {} && {}", BuildCommands(project, folder),
                     QuoteForShell(NormalPath(JoinPath(folder, project.testing_folder()))), ctest);
}

// A checkout's own build folder is not in the sandbox, so `ctest` alone has to be given one.
std::string WithBuild(const RunnerChoice& choice, const ShellCommand& command) {
  const std::vector<std::string>& words = command.words;
  const bool after_cd = words.size() >= 3 && words[0] == "cd" && words[2] == "ctest";
  if ((words[0] != "ctest" && !after_cd) || !Trim(choice.before).empty()) return command.text;
  if (const std::string preset = ValueOf(words, "--preset"); !preset.empty()) {
    return fmt::format("cmake --preset {0} && cmake --build --preset {0} && {1}",
                       QuoteForShell(preset), command.text);
  }
  const CMakeProject project(choice.base, choice.project);
  const std::string folder = after_cd ? words[1] : ValueOf(words, "--test-dir");
  if (folder.empty()) return DefaultCommand(choice, project, command.text);
  return fmt::format("{} && {}", BuildCommands(project, folder), command.text);
}

std::string DetectCTest(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  for (const FileTree* tree : {&choice.base, &choice.patched}) {
    if (!tree->Mode(JoinPath(choice.project, "CMakeLists.txt"))) continue;
    const CMakeProject project(*tree, choice.project);
    if (project.has_tests()) return DefaultCommand(choice, project, "ctest");
  }
  return "";
}

bool RunsCTest(const ShellCommand& command) {
  // Its stand-in is found by the PATH. A dashboard script prints nothing that can be followed.
  const auto ctest = std::ranges::find(command.words, "ctest");
  const auto is_dashboard = [](const std::string& word) {
    return word == "-S" || word == "-D" || word == "--build-and-test";
  };
  return ctest != command.words.end() && std::none_of(ctest, command.words.end(), is_dashboard);
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeCTestRunner(const RunnerChoice& choice,
                                                            const ShellCommand& command,
                                                            Toolchain& toolchain) {
  for (const std::string_view program : {"cmake", "ctest"}) {
    if (toolchain.Add(program)) continue;
    return Unavailable("`{}` is not installed, or is not on the PATH", program);
  }
  for (const std::string_view program : {"cc", "c++", "make"}) toolchain.Add(program);
  const bool has_ninja = toolchain.Add("ninja").has_value();
  ASSIGN_OR_RETURN(ShellCommand whole, ShellCommand::Parse(WithBuild(choice, command)));
  whole.needs_shell = true;
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(whole, choice.before, choice.env, toolchain));
  return std::make_unique<CTestRunner>(choice, whole, std::move(invocation), has_ninja);
}

}  // namespace

std::span<const RunnerKind> Runners() {
  static constexpr RunnerKind kCTest{
      .detect = DetectCTest,
      .understands = RunsCTest,
      .make = MakeCTestRunner,
      .holds_tests =
          [](const std::string& path, std::string_view project, const FileTree&, size_t) {
            return Contains(AsciiLower(RelativePath(path, project)), "test");
          },
      // CMake often only builds another language's extension.
      .loses_ties = true};
  return {&kCTest, 1};
}

}  // namespace patchvet::native

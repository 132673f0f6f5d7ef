#include <algorithm>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/native/build_tools.h"
#include "ecosystems/native/cmake_options.h"
#include "ecosystems/native/ctest_report.h"
#include "ecosystems/native/native_runner.h"

namespace patchvet::native {
namespace {

std::string BuildCommands(const std::set<std::string>& switches, const std::string& source,
                          const std::string& folder) {
  std::string options;
  for (const std::string& name : switches) options += fmt::format(" -D{}=ON", name);
  return fmt::format("cmake -S {2} -B {0}{1} && cmake --build {0}", QuoteForShell(folder), options,
                     QuoteForShell(source));
}

class CTestRunner final : public NativeRunner {
 public:
  CTestRunner(const RunnerChoice& choice, const ShellCommand& command, Invocation invocation,
              bool has_ninja, const Plan& plan)
      : NativeRunner(
            choice, command, std::move(invocation),
            {.stand_ins = "cmake ctest",
             .build_folder = command.words[0] == "cmake" ? OptionValue(command.words, "-B") : ""}) {
    // Ninja refuses an external project that does not declare what it makes.
    if (has_ninja && !roles_.project().builds_other_projects() && !build_folder_.empty() &&
        std::ranges::count(command.words, "make") == 0 &&
        std::ranges::count(command.words, "--") == 0 &&
        !ValueIn(invocation_.env, "CMAKE_GENERATOR")) {
      invocation_.env.emplace_back("CMAKE_GENERATOR=Ninja");
    }
    if (!roles_.project().has_tests() && roles_.project().has_test_programs()) {
      invocation_.env.emplace_back(plan.HasHint(kRunBesideSources)
                                       ? "PATCHVET_ADD_TESTS=SOURCE_DIR"
                                       : "PATCHVET_ADD_TESTS=BINARY_DIR");
    }
  }

 private:
  std::unique_ptr<NativeReport> NewReport(ToolRun& run) const override {
    return std::make_unique<CTestReport>(run, roles_);
  }
};

std::string DefaultCommand(const RunnerChoice& choice, const CMakeProject& project,
                           const std::string& ctest, const Plan& plan) {
  const std::string folder = NewBuildFolder(choice.base, choice.project);
  const CMakeOptions options(choice.base, choice.project);
  const std::string source = options.ProjectOfTests();
  std::set<std::string> switches = project.test_options();
  if (!plan.HasHint(kNoOptionalParts)) {
    switches.merge(options.NeededForAnyTest(switches));
    switches.merge(options.Needed(choice.changed));
  }
  const std::string testing = project.has_tests() && source.empty() ? project.testing_folder() : "";
  return fmt::format("{} && cd {} && {}",
                     BuildCommands(switches, source.empty() ? "." : source, folder),
                     QuoteForShell(NormalPath(JoinPath(folder, testing))), ctest);
}

// A checkout's own build folder is not in the sandbox, so `ctest` alone has to be given one.
std::string WithBuild(const RunnerChoice& choice, const ShellCommand& command, const Plan& plan) {
  const std::vector<std::string>& words = command.words;
  const bool after_cd = words.size() >= 3 && words[0] == "cd" && words[2] == "ctest";
  if ((words[0] != "ctest" && !after_cd) || !Trim(choice.before).empty()) return command.text;
  if (const std::string preset = OptionValue(words, "--preset"); !preset.empty()) {
    return fmt::format("cmake --preset {0} && cmake --build --preset {0} && {1}",
                       QuoteForShell(preset), command.text);
  }
  const CMakeProject project(choice.base, choice.project);
  const std::string folder = after_cd ? words[1] : OptionValue(words, "--test-dir");
  if (folder.empty()) return DefaultCommand(choice, project, command.text, plan);
  return fmt::format("{} && {}", BuildCommands(project.test_options(), ".", folder), command.text);
}

}  // namespace

std::string DetectCTest(const RunnerChoice& choice, Toolchain& toolchain) {
  for (const FileTree* tree : {&choice.base, &choice.patched}) {
    if (!tree->Mode(JoinPath(choice.project, "CMakeLists.txt"))) continue;
    const CMakeProject project(*tree, choice.project);
    if (project.has_tests()) return DefaultCommand(choice, project, "ctest", toolchain.plan());
  }
  return "";
}

std::string DetectCMakePrograms(const RunnerChoice& choice, Toolchain& toolchain) {
  if (!choice.base.Mode(JoinPath(choice.project, "CMakeLists.txt"))) return "";
  const CMakeProject project(choice.base, choice.project);
  return project.has_test_programs() ? DefaultCommand(choice, project, "ctest", toolchain.plan())
                                     : "";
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
  RETURN_IF_ERROR(AddBuildTools({"cmake", "ctest"}, toolchain));
  const bool has_ninja = toolchain.Add("ninja").has_value();
  ASSIGN_OR_RETURN(ShellCommand whole,
                   ShellCommand::Parse(WithBuild(choice, command, toolchain.plan())));
  whole.needs_shell = true;
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(whole, choice.before, choice.env, toolchain));
  return std::make_unique<CTestRunner>(choice, whole, std::move(invocation), has_ninja,
                                       toolchain.plan());
}

}  // namespace patchvet::native

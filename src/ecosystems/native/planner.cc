// What to try when a C or C++ project's tests do not run on the base.
#include "plan/planner.h"

#include <algorithm>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/native/build_tools.h"
#include "ecosystems/native/cmake_options.h"
#include "ecosystems/native/cmake_project.h"
#include "runners/captures.h"
#include "runners/tool_run.h"

namespace patchvet::native {
namespace {

class RemedyFinder {
 public:
  explicit RemedyFinder(const Trouble& trouble) : trouble_(trouble), command_(trouble.command) {}

  std::vector<Remedy> Find() && {
    const bool is_cmake = command_.starts_with("cmake -S ");
    const bool is_make = Contains(command_, "make -k ");
    const bool is_ours = is_cmake || is_make || command_.starts_with("meson setup ");
    if (is_ours || trouble_.kind == Trouble::Kind::kNoRunner) GetTools();
    if (!is_ours) return std::move(remedies_);
    RelaxCompiler(is_make);
    if (is_cmake) ForCMake();
    if (is_make) ForMake();
    if (trouble_.kind == Trouble::Kind::kNoPass &&
        !Says("CTest says: |Meson says: |it exited with"))
      TryOtherTools();
    return std::move(remedies_);
  }

 private:
  bool Says(const char* pattern) const {
    return RE2::PartialMatch(trouble_.output, RE2(pattern, RE2::Latin1));
  }

  void Add(std::string reason, Plan change) {
    remedies_.push_back({std::move(reason), std::move(change)});
  }

  void GetTool(const std::string& wish) {
    if (std::ranges::count(trouble_.plan.tools, wish) == 0)
      Add(fmt::format("get `{}`", wish), {.tools = {wish}});
  }

  void GetTools() {
    static const LazyRE2 kMissing = {
        R"((?i)(?:`|Program '|Could NOT find |: )(cmake|meson|ninja|make|autoreconf|automake|)"
        R"(libtoolize|pkg-?config|bison|flex)(?:` is not installed|' not found| \(missing|: not found))"};
    static const LazyRE2 kOldCMake = {R"(CMake (\d+\.\d+)[\d.]* or higher is required)"};
    static const LazyRE2 kOldMeson = {R"(Meson version is \S+ but project requires >= ?([\d.]+))"};
    if (const auto missing = FirstMatch<1>(trouble_.output, *kMissing)) {
      const std::string name = AsciiLower((*missing)[0]);
      GetTool(name == "pkgconfig" ? "pkg-config" : name);
    }
    // CMake 4 refuses what many projects' dependencies still say.
    if (const auto old = FirstMatch<1>(trouble_.output, *kOldCMake)) {
      GetTool(fmt::format("cmake >={}{}", (*old)[0], (*old)[0].starts_with("3.") ? ",<4" : ""));
    }
    if (const auto old = FirstMatch<1>(trouble_.output, *kOldMeson)) {
      GetTool(fmt::format("meson >={}", (*old)[0]));
    }
  }

  // Code that was written for another compiler or C library than this one.
  void RelaxCompiler(bool is_make) {
    const auto add_flags = [&](const char* reason, std::string_view flags) {
      Plan change;
      // A makefile often sets CFLAGS itself, and more rarely these.
      for (const std::string_view name :
           is_make ? std::vector{"CPPFLAGS", "EXTRA_CFLAGS"} : std::vector{"CFLAGS", "CXXFLAGS"}) {
        const std::string old = ValueIn(trouble_.plan.env, name).value_or("");
        if (Contains(old, flags)) return;
        change.env.push_back(fmt::format("{}={} {}", name, old, flags));
      }
      Add(reason, std::move(change));
    };
    if (Says(R"(\[-Werror[=,])")) add_flags("let the compiler's warnings pass", "-w");
    if (Says("MINSIGSTKSZ|SIGSTKSZ|altStackMem")) {
      add_flags("leave out the test framework's signal handlers, which this C library refuses",
                "-DCATCH_CONFIG_NO_POSIX_SIGNALS -DDOCTEST_CONFIG_NO_POSIX_SIGNALS");
    }
  }

  void Configure(std::string_view why, std::vector<std::string> settings) {
    std::erase_if(settings, [&](const std::string& setting) {
      return Contains(command_, QuoteForShell("-D" + setting));
    });
    const size_t end = command_.find(" && ");
    if (settings.empty() || end == std::string::npos) return;
    std::string options;
    for (const std::string& setting : settings) options += ' ' + QuoteForShell("-D" + setting);
    Add(fmt::format("give CMake{}, {}", options, why),
        {.command = std::string(command_).insert(end, options)});
  }

  // The switches of the first CI job that configures, but for those that need more tools.
  void ConfigureAsCiDoes() {
    static const LazyRE2 kSwitch = {
        R"((?i)\w+(:BOOL)?=(ON|OFF|TRUE|FALSE|YES|NO|0|1)|CMAKE_C(XX)?_STANDARD=\d+)"};
    static const LazyRE2 kHeavy = {"(?i)SAN|COV|VALGRIND|TIDY|WERROR|FUZZ|BENCH|DOC|CUDA"};
    for (const Step& step : Recipes::Of(trouble_.base, trouble_.project).Running("cmake")) {
      std::vector<std::string> settings = step.Option("-D");
      std::erase_if(settings, [](const std::string& setting) {
        return !RE2::FullMatch(setting, *kSwitch) || RE2::PartialMatch(setting, *kHeavy);
      });
      if (!settings.empty()) return Configure(fmt::format("as {} does", step.source), settings);
    }
  }

  void ForCMake() {
    const std::string project(trouble_.project);
    if (Says("Compatibility with CMake < 3.5 has been removed")) {
      Configure("for a project that is older than it", {"CMAKE_POLICY_VERSION_MINIMUM=3.5"});
    }
    if (Says("FetchContent|-populate")) {
      Configure("to use installed packages in place of downloads",
                {"FETCHCONTENT_TRY_FIND_PACKAGE_MODE=ALWAYS"});
    }
    const bool did_not_build = Says("the build failed|CMake lacks");
    const bool found_none = Says("No tests were found|No test configuration file|can't cd to");
    if (found_none) {
      std::vector<std::string> settings;
      for (const CMakeOptions options(trouble_.base, project);
           const std::string& name : options.NeededByTests()) {
        settings.push_back(name + "=ON");
      }
      Configure("on which the tests depend", std::move(settings));
    }
    if (found_none || (did_not_build && trouble_.kind == Trouble::Kind::kNoPass))
      ConfigureAsCiDoes();

    const CMakeProject cmake(trouble_.base, project);
    static const LazyRE2 kOn = {R"( -D(\w+)=ON)"};
    const auto is_optional = [&](const Captures<1>& name) {
      return !cmake.test_options().contains(std::string(name[0]));
    };
    if (did_not_build && trouble_.plan.command.empty() &&
        !trouble_.plan.HasHint(kNoOptionalParts) &&
        std::ranges::any_of(AllMatches<1>(command_, *kOn), is_optional)) {
      Add("leave out the optional parts, which do not build here",
          {.hints = {std::string(kNoOptionalParts)}});
    }
    if (Says("CTest could not run it")) BuildOtherTargets();
    if (!cmake.has_tests() && !did_not_build && !trouble_.plan.HasHint(kRunBesideSources) &&
        Says("(?i)no such file|(could not|cannot|can't|failed to|unable to) "
             "(open|read|load|find)")) {
      Add("run the test programs beside their sources",
          {.hints = {std::string(kRunBesideSources)}});
    }
  }

  // Test programs that `all` leaves out.
  void BuildOtherTargets() {
    static const LazyRE2 kMissing = {R"(Could not find executable (?:.*/)?([\w.+-]+)\n)"};
    std::set<std::string_view> targets;
    for (const auto& [name] : AllMatches<1>(trouble_.output, *kMissing)) targets.insert(name);
    const size_t end = command_.find(" && cd ");
    if (targets.empty() || end == std::string::npos || Contains(command_, " --target ")) return;
    Add("build the test programs, which are not built by default",
        {.command = std::string(command_).insert(end, " --target all " + Join(targets, " "))});
  }

  void ForMake() {
    if (!command_.starts_with("make -k ") || Contains(command_, "&&")) return;
    const std::string target = command_.substr(command_.rfind(' ') + 1);
    if (Says("it started no program")) {
      // The target only builds a program of its own name, or is not the one that runs the tests.
      if (target != "check") Add("run `make check`", {.command = "make -k check"});
      Add(fmt::format("run the program `{}`", target),
          {.command = fmt::format("{0} && make -k -f /dev/null --eval 'run:;./{1}' run", command_,
                                  target)});
    } else if (Says(
                   "No rule to make target|No such file or directory|: not found|cannot find -l")) {
      Add("run `make` before the tests", {.command = "make && " + command_});
    }
  }

  void TryOtherTools() {
    for (const std::string& command : {MesonCommand(trouble_.base, trouble_.project),
                                       MakeCommand(trouble_.base, trouble_.project)}) {
      if (command.empty() || Contains(command_, command)) continue;
      // Only onward, so that two tools do not take turns.
      if (Contains(command_, "make -k ")) return;
      Add(fmt::format("run `{}`", command), {.command = command});
    }
  }

  const Trouble& trouble_;
  std::string command_;
  std::vector<Remedy> remedies_;
};

}  // namespace

std::span<const Planner> Planners() {
  static constexpr Planner kPlanner{
      .remedies = [](const Trouble& trouble) { return RemedyFinder(trouble).Find(); }};
  return {&kPlanner, 1};
}

}  // namespace patchvet::native

#include <algorithm>

#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/ruby/frameworks.h"
#include "project/classifier.h"
#include "project/file_conventions.h"
#include "runners/any_command.h"
#include "runners/hooked_runner.h"

namespace patchvet::ruby {
namespace {

constexpr std::string_view kLoadEveryTest =
    R"(ruby -Ilib -Itest -Ispec -e 'Dir["{test,spec}/**/{test_*,*_test,*_spec}.rb"])"
    R"(.sort.each { |file| require "./#{file}" }')";

// The patch may bring a project's first tests.
Framework FrameworkOf(const RunnerChoice& choice) {
  const Framework known = FindFramework(choice.base, choice.project);
  return known != Framework::kNone ? known : FindFramework(choice.patched, choice.project);
}

std::string DetectRuby(const RunnerChoice& choice, Toolchain& toolchain) {
  static const LazyRE2 kTestTask = {R"(TestTask|\bHoe\.spec|task[ (]*(:test\b|test:))"};
  const Framework framework = FrameworkOf(choice);
  const bool has_task =
      Finds(kTestTask, ContentOf(choice.base, JoinPath(choice.project, "Rakefile")));
  if (framework == Framework::kNone || (framework == Framework::kOther && !has_task)) return "";
  // Without a lock file the bundle was never installed, and Bundler would refuse to start for want
  // of gems that the tests may not need.
  const std::string lock = JoinPath(choice.project, "Gemfile.lock");
  const bool bundled =
      choice.base.Mode(lock) || toolchain.files().Exists(JoinPath(choice.root, lock));
  return fmt::format("{}{}", bundled ? "bundle exec " : "",
                     framework == Framework::kRSpec ? "rspec"
                     : has_task                     ? "rake test"
                                                    : kLoadEveryTest);
}

bool RunsRuby(const ShellCommand& command) {
  static const LazyRE2 kStartsTests = {
      R"((^|[ /])(rspec( |$)|rake$|rake .*(test|spec)|rails test|)"
      R"(ruby[\d.]* .*(-e .*(test|spec)|(\btest_\w*|_test|_spec)\.rb)))"};
  return Finds(kStartsTests, Join(command.words, " "));
}

// Any line of a Rakefile can change what the test task does, so the base's counts. Only a change
// to lines that speak of tests is reviewed.
FileRole RoleOfFile(const FileChange& change, std::string_view project, const FileTree& base) {
  if (BaseName(change.path) == "Rakefile") {
    const auto about_tests = [](const std::optional<File>& file) {
      static const LazyRE2 kWords = {R"((?i)test|\br?spec|pattern)"};
      std::vector<std::string_view> lines = Lines(ContentOf(file));
      std::erase_if(lines, [](std::string_view line) { return !Finds(kWords, line); });
      return lines;
    };
    return about_tests(change.before) == about_tests(change.after) ? FileRole::kTests
                                                                   : FileRole::kSettings;
  }
  if (IsSurelyTest(change, project, base)) return FileRole::kTests;
  return ConventionsListing(&FileConventions::test_settings, change.path) != nullptr
             ? FileRole::kSettings
             : FileRole::kSource;
}

constexpr Hooks kHooks = {.variable = "RUBYOPT",
                          .option = "-r{}/patchvet_ruby.rb",
                          .ids_are_paths = true,
                          .is_serial = true,
                          .role_of = RoleOfFile};

absl::StatusOr<std::unique_ptr<TestRunner>> MakeRubyRunner(const RunnerChoice& choice,
                                                           const ShellCommand& command,
                                                           Toolchain& toolchain) {
  toolchain.AddInterpreter("ruby");  // First, so that its own `bundle` and `rake` are found.
  const Framework framework = FrameworkOf(choice);
  const bool has_hooks = framework == Framework::kMinitest || framework == Framework::kRSpec;
  return has_hooks && choice.reports.empty() ? MakeHookedRunner<kHooks>(choice, command, toolchain)
                                             : MakeAnyCommandRunner(choice, command, toolchain);
}

}  // namespace

std::span<const RunnerKind> Runners() {
  // Other ecosystems' commands may call Rake for some lesser job.
  static constexpr RunnerKind kKinds[] = {
      {.precedence = 3, .detect = DetectRuby, .understands = RunsRuby, .make = MakeRubyRunner}};
  return kKinds;
}

}  // namespace patchvet::ruby

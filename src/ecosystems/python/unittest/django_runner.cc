// Django's runner is unittest's with databases around it. A script may start it in any way, so the
// hooks come in by a sitecustomize.py.
#include <algorithm>

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/shell.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/python/project/django.h"
#include "ecosystems/python/runners.h"
#include "runners/any_command.h"
#include "runners/hooked_runner.h"
#include "runners/tool_run.h"

namespace patchvet::python {
namespace {

std::string LinesNamingRunner(const std::optional<File>& file) {
  std::string lines;
  for (const std::string_view line : Lines(ContentOf(file))) {
    if (Trim(line).starts_with("TEST_RUNNER")) lines += Trim(line);
  }
  return lines;
}

FileRole DjangoRoleOf(const FileChange& change, std::string_view project, const FileTree& base) {
  if (IsNamedAsRunner(change.path) || BaseName(change.path) == "manage.py") return FileRole::kTests;
  const std::string own = RelativePath(change.path, project);
  const bool shadows = !change.before && (own == "django.py" || own == "django/__init__.py");
  if (shadows || (own.ends_with(".py") && change.before && change.after &&
                  LinesNamingRunner(change.before) != LinesNamingRunner(change.after))) {
    return FileRole::kSettings;
  }
  return UnittestRoleOf(change, project, base);
}

constexpr Hooks kDjangoHooks = {
    .list_on_request = true,
    .is_serial = true,
    .role_of = DjangoRoleOf,
    .before_run = [](ProtocolRun& run) { AddOrders(run, {run.collector.environment().project}); },
    .after_run = RefineFailures,
};

class DjangoRunner final : public HookedRunner {
 public:
  DjangoRunner(const RunnerChoice& choice, std::string text, Invocation invocation)
      : HookedRunner(choice, std::move(text), std::move(invocation), kDjangoHooks),
        is_users_(!choice.command.empty()) {}

  // The settings may name a runner that is not Django's at all.
  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    return RunWith(environment, request, {.argv = invocation_.argv, .is_a_guess = is_users_});
  }

 private:
  bool is_users_;
};

std::string CommandOf(const Step& step, std::string_view project) {
  std::string line;
  if (step.folder != project)
    line = fmt::format("cd {} && ", QuoteForShell("./" + RelativePath(step.folder, project)));
  for (const char* name : {"DJANGO_SETTINGS_MODULE", "DJANGO_CONFIGURATION", "PYTHONPATH"}) {
    const std::string value = step.Variable(name);
    if (!value.empty()) line += fmt::format("{}={} ", name, QuoteForShell(value));
  }
  line += step.CommandLine();
  // It only writes a report, and is one more package that must be there.
  RE2::Replace(&line, R"( --testrunner[ =]xmlrunner\S*)", "");
  return line;
}

std::string DetectDjango(const RunnerChoice& choice, Toolchain& /*toolchain*/) {
  const FileTree& tree = choice.base;
  if (!UsesDjango(tree, choice.project) || PytestSetsUpDjango(tree, choice.project)) return "";
  for (const Steps& way : WaysOfTesting(tree, choice.project, "")) {
    for (const Step& step : way) {
      const Framework framework =
          IsWithin(step.folder, choice.project) ? FrameworkOf(step, tree) : Framework::kNone;
      if (framework == Framework::kDjango) return CommandOf(step, choice.project);
      if (framework != Framework::kNone) return "";
    }
  }
  const Steps usual = UsualDjangoCommands(tree, choice.project);
  if (usual.empty()) return "";
  // A library may only have a few tests of how it works with Django.
  const Strings modules = TestModules(tree, choice.project);
  const auto count = std::ranges::count_if(
      modules, [&](const std::string& path) { return Contains(ContentOf(tree, path), "django"); });
  const bool fits =
      !modules.empty() && (count * 4 >= std::ssize(modules) || tree.Mode(usual[0].source));
  return fits ? CommandOf(usual[0], choice.project) : "";
}

bool HasTestCommand(const ShellCommand& command) {
  const auto program = std::ranges::find_if(command.words, [](const std::string& word) {
    return BaseName(word) == "manage.py" || BaseName(word).starts_with("django-admin") ||
           word == "django" || word == "-mdjango";
  });
  return std::find(program, command.words.end(), "test") != command.words.end();
}

bool MayRunDjango(const ShellCommand& command) {
  const auto hides_hooks = [](const std::string& word) {
    return word == "-I" || word == "-E" || word == "-S";
  };
  return !RunsPytest(command) && !Contains(command.text, "unittest") &&
         std::ranges::none_of(command.words, hides_hooks) &&
         (HasTestCommand(command) || std::ranges::any_of(command.words, IsNamedAsRunner));
}

bool NamesDjangoScript(const ShellCommand& command, const FileTree& tree) {
  return std::ranges::any_of(tree.Paths(), [&](const std::string& path) {
    const auto names_it = [&](const std::string& word) { return BaseName(word) == BaseName(path); };
    return std::ranges::any_of(command.words, names_it) &&
           FrameworkOf({.words = {"python3", path}}, tree) == Framework::kDjango;
  });
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakeDjangoRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain) {
  if (choice.command.empty()) AddOwnInterpreter(toolchain);
  if (!choice.reports.empty() ||
      (!HasTestCommand(command) && !NamesDjangoScript(command, choice.base))) {
    return MakeAnyCommandRunner(choice, command, toolchain);
  }
  const std::string hooks = JoinPath(kSandboxLibraryFolder, "patchvet_site");
  ShellCommand hooked = command;
  if (command.needs_shell)
    absl::StrReplaceAll({{"PYTHONPATH=", "PYTHONPATH=" + hooks + ":"}}, &hooked.text);
  UseInterpreter(choice, toolchain, hooked);
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(hooked, choice.before, choice.env, toolchain));
  Strings path = {hooks, ValueIn(invocation.env, "PYTHONPATH").value_or(""),
                  SourceFolder(choice, toolchain.interpreter("python"))};
  std::erase(path, "");
  std::erase_if(invocation.env,
                [](const std::string& it) { return it.starts_with("PYTHONPATH="); });
  invocation.env.push_back("PYTHONPATH=" + Join(path, ":"));
  return std::make_unique<DjangoRunner>(choice, command.text, std::move(invocation));
}

}  // namespace

RunnerKind DjangoKind() {
  return {.precedence = 1,
          .detect = DetectDjango,
          .understands = MayRunDjango,
          .make = MakeDjangoRunner};
}

}  // namespace patchvet::python

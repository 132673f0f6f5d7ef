#include "ecosystems/python/project/steps.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/document.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "syntax/language.h"

namespace patchvet::python {
namespace {

using syntax::IsOneOf;

// A program that runs the rest of its command in an environment, or under measurement.
struct Wrapper {
  std::string_view phrase;
  std::string_view valued_options;
  std::string_view scripts;  // Where pyproject.toml has those that it runs by name.
};

constexpr std::string_view kUvOptions =
    "--with -w --with-requirements --with-editable --python -p --group --extra --package --from "
    "--only-group --no-group --project --directory --env-file --resolution --index --prerelease "
    "--python-preference --exclude-newer";
constexpr Wrapper kWrappers[] = {
    {"uv run", kUvOptions},
    {"uv tool run", kUvOptions},
    {"uvx", kUvOptions},
    {"pipx run", "--spec --python"},
    {"poetry run", "-C --directory -P --project"},
    {"pdm run", "-p --project --venv", "pdm.scripts"},
    {"pipenv run"},
    {"rye run", "", "rye.scripts"},
    {"poe", "", "poe.tasks"},
    {"conda run", "-n --name -p --prefix"},
    {"mamba run", "-n --name -p --prefix"},
    {"micromamba run", "-n --name -p --prefix"},
    {"coverage run",
     "--source --source-pkgs --omit --include --rcfile --data-file --concurrency --context"},
};
// These are the same with and without `python -m`.
constexpr std::string_view kToolModules = "coverage hatch nox pdm pip pipenv poetry tox uv";

bool IsPython(std::string_view word) {
  static const LazyRE2 kName = {R"((python|pypy)[\d.]*t?)"};
  return RE2::FullMatch(std::string(BaseName(word)), *kName);
}

Step WithWords(Step step, Strings words, std::span<const std::string> more = {}) {
  words.insert(words.end(), more.begin(), more.end());
  step.words = std::move(words);
  return step;
}

// The words from the first that is no option.
std::span<const std::string> SkipOptions(std::span<const std::string> words,
                                         std::string_view valued) {
  while (!words.empty() && words[0].starts_with('-') && !IsOneOf(words[0], "-m -c --module")) {
    words = words.subspan(words.size() > 1 && IsOneOf(words[0], valued) ? 2 : 1);
  }
  return words;
}

std::optional<Steps> ScriptOf(const Step& step, const Wrapper& wrapper, const FileTree& tree) {
  if (wrapper.scripts.empty()) return std::nullopt;
  const Document toml =
      ParseToml(ContentOf(tree, JoinPath(step.folder, "pyproject.toml"))).value_or(Document());
  const auto [tool, table] = SplitOnce(wrapper.scripts, ".");
  const Document& script = toml["tool"][tool][table][step.words[0]];
  const Document& line = script["cmd"].present     ? script["cmd"]
                         : script["shell"].present ? script["shell"]
                                                   : script;
  Step like = WithWords(step, {});
  for (const Document& word : line.items) {
    if (word.key.empty()) like.words.push_back(word.text);
  }
  if (line.text.empty() && like.words.empty()) return std::nullopt;
  for (const Document& it : script["env"].items) like.env.push_back(it.key + "=" + it.text);
  std::string text = line.text + like.CommandLine();
  RE2::GlobalReplace(&text, R"(\{args:?([^}]*)\})", R"(\1)");
  return StepsOfScript(text, like);
}

std::optional<Steps> WithoutWrapper(const Step& step, const FileTree& tree) {
  for (const Wrapper& wrapper : kWrappers) {
    if (BaseName(step.words[0]) != SplitOnce(wrapper.phrase, " ").first ||
        !step.Runs(wrapper.phrase))
      continue;
    const Strings after = step.After(wrapper.phrase);
    const std::span rest = SkipOptions(after, wrapper.valued_options);
    Steps steps;
    // It installs before it runs.
    if (wrapper.phrase == "uv run") {
      steps.push_back(
          WithWords(step, {"uv", "sync"}, std::span(after).first(after.size() - rest.size())));
    }
    if (rest.empty()) return steps;
    Step inner = WithWords(step, {}, rest);
    if (rest[0] == "--module") inner.words[0] = "-m";
    if (inner.words[0] == "-m" || wrapper.phrase == "coverage run") {
      inner.words.insert(inner.words.begin(), "python3");
    }
    if (std::optional<Steps> script = ScriptOf(inner, wrapper, tree)) return script;
    steps.push_back(std::move(inner));
    return steps;
  }
  return std::nullopt;
}

// The same command for the project's one interpreter, without options that only add warnings.
Step InUsualForm(const Step& step) {
  const std::string_view program = BaseName(step.words[0]);
  const std::span rest = std::span(step.words).subspan(1);
  if (IsOneOf(program, "pytest py.test")) return WithWords(step, {"python3", "-m", "pytest"}, rest);
  if (IsOneOf(program, "django-admin django-admin.py")) {
    return WithWords(step, {"python3", "-m", "django"}, rest);
  }
  if (program.ends_with(".py")) return WithWords(step, {"python3"}, step.words);
  if (!IsPython(program)) return step;
  Step usual = WithWords(step, {"python3"});
  for (size_t i = 0; i < rest.size(); ++i) {
    static const LazyRE2 kModule = {R"(-[A-VYZa-ln-z]*m(.*))"};
    std::string module;
    if (RE2::FullMatch(rest[i], *kModule, &module)) {
      if (module.empty() && ++i < rest.size()) module = rest[i];
      const std::span arguments = rest.subspan(std::min(i + 1, rest.size()));
      return IsOneOf(module, kToolModules) ? WithWords(step, {module}, arguments)
                                           : WithWords(step, {"python3", "-m", module}, arguments);
    }
    if (!rest[i].starts_with('-') || rest[i] == "-c")
      return WithWords(step, {"python3"}, rest.subspan(i));
    if (IsOneOf(rest[i], "-W -X")) ++i;
  }
  return usual;
}

Strings ValuesOf(const Step& step, std::initializer_list<std::string_view> options) {
  Strings values;
  for (const std::string_view option : options) {
    std::ranges::move(step.Option(option), std::back_inserter(values));
  }
  return values;
}

Steps StepsOfHatch(const Step& step, const FileTree& tree) {
  if (step.Runs("hatch test")) return HatchSteps(tree, step, "hatch-test", {});
  Strings command = step.After("run");
  std::erase_if(command, [](const std::string& word) { return word.starts_with('+'); });
  if (command.empty()) return {};
  const Strings named = ValuesOf(step, {"-e", "--env"});
  std::string name = named.empty() ? "default" : named[0];
  if (const size_t colon = command[0].find(':'); colon != std::string::npos) {
    name = command[0].substr(0, std::min(colon, command[0].find('.')));
    command[0].erase(0, colon + 1);
  }
  return IsNamedForOtherWork(name) ? Steps() : HatchSteps(tree, step, name, command);
}

void AddUnwrapped(const Steps& steps, const FileTree& tree, std::string_view version, int& budget,
                  Steps& plain) {
  for (const Step& step : steps) {
    if (step.is_action || step.words.empty() || --budget < 0) continue;
    if (const std::optional<Steps> inner = Unwrap(step, tree, version)) {
      AddUnwrapped(*inner, tree, version, budget, plain);
    } else {
      plain.push_back(step);
    }
  }
}

}  // namespace

std::optional<Steps> Unwrap(const Step& step, const FileTree& tree, std::string_view version) {
  if (step.is_action || step.words.empty()) return std::nullopt;
  const std::string_view program = BaseName(step.words[0]);
  if (program == "tox") {
    Strings names = step.Option("-e");
    // CI often leaves the rest of the name to a plugin or a matrix.
    std::erase_if(names,
                  [](const std::string& name) { return name == "py" || name.starts_with('-'); });
    return ToxSteps(tree, step, names, version);
  }
  if (program == "nox")
    return NoxSteps(tree, step, ValuesOf(step, {"-s", "-e", "--session", "--sessions"}));
  if (program == "hatch") return StepsOfHatch(step, tree);
  if (std::optional<Steps> inner = WithoutWrapper(step, tree)) return inner;
  if (Step usual = InUsualForm(step); usual.words != step.words) return Steps{std::move(usual)};
  return std::nullopt;
}

std::vector<Steps> WaysOfTesting(const FileTree& tree, std::string_view project,
                                 std::string_view version) {
  std::vector<Steps> ways;
  const auto add = [&](const Steps& steps) {
    int budget = 300;
    Steps plain;
    AddUnwrapped(steps, tree, version, budget, plain);
    if (!plain.empty()) ways.push_back(std::move(plain));
  };
  const Step like{.folder = std::string(project), .for_tests = true};
  add(ToxSteps(tree, like, {}, version));
  add(NoxSteps(tree, like, {}));
  add(HatchSteps(tree, like, "", {}));

  const Recipes recipes = Recipes::Of(tree, project);
  const auto first = std::ranges::find_if(recipes.steps(), [&](const Step& step) {
    static const LazyRE2 kPython = {R"(\b(pip3?|uv|poetry|pdm|pipenv|pytest|python3?)\b)"};
    return step.for_tests && !step.is_action && IsWithin(project, step.folder) &&
           RE2::PartialMatch(Join(step.words, " "), *kPython);
  });
  if (first == recipes.steps().end()) return ways;
  Steps job;
  std::ranges::copy_if(recipes.steps(), std::back_inserter(job), [&](const Step& step) {
    // Their environments are chosen for the Python at hand, and not for a row of CI's.
    return step.job == first->job && (ways.empty() || !step.Runs("tox"));
  });
  add(job);
  return ways;
}

bool IsNamedForOtherWork(std::string_view name) {
  static const LazyRE2 kWork = {
      R"((?i)(^|[-_./])(docs?|documentation|sphinx|mkdocs|lint(ing|ers?)?|style|format(ting)?|fmt|)"
      R"(fix|qa|checks?|codestyle|types?|typing|typecheck(ing)?|mypy|pyright|flake8|pep8|pylint|)"
      R"(black|isort|ruff|pre[-_]?commit|release|publish|packaging|build|manifest|changelog|)"
      R"(bench(marks?)?|profiling|examples?|notebooks?|gpu|cuda|clean|erase|report|combine|)"
      R"(github|security|spell(ing)?)($|[-_./]))"};
  return RE2::PartialMatch(std::string(name), *kWork);
}

bool IsNamedAsRunner(std::string_view path) {
  static const LazyRE2 kName = {R"((run|load|quick)[-_]?tests?\.py|test_?runner\.py)"};
  return RE2::FullMatch(std::string(BaseName(path)), *kName);
}

Framework FrameworkOf(const Step& step, const FileTree& tree) {
  if (step.words.size() < 2 || step.words[0] != "python3") return Framework::kNone;
  if (step.Runs("-m pytest")) return Framework::kPytest;
  if (step.Runs("-m unittest")) return Framework::kUnittest;
  const std::string& script = step.words[1];
  if ((step.Runs("-m django") || BaseName(script) == "manage.py") && step.Runs("test")) {
    return Framework::kDjango;
  }
  if (!IsNamedAsRunner(script)) return Framework::kNone;
  const std::string text = ContentOf(tree, NormalPath(JoinPath(step.folder, script)));
  return Contains(text, "pytest")   ? Framework::kPytest
         : Contains(text, "django") ? Framework::kDjango
                                    : Framework::kNone;
}

}  // namespace patchvet::python

#include "ecosystems/python/project/django.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"

namespace patchvet::python {
namespace {

// The project's Python files that pass `fits`, from its folder. Those nearest to it come first.
Strings FindPython(const FileTree& tree, std::string_view project, const auto& fits) {
  constexpr int kDeepest = 3;
  Strings found;
  for (const std::string& path : PathsBelow(tree.Paths(), project)) {
    const std::string_view own =
        std::string_view(path).substr(project.empty() ? 0 : project.size() + 1);
    if (own.ends_with(".py") && fits(own) && std::ranges::count(own, '/') <= kDeepest)
      found.emplace_back(own);
  }
  std::ranges::sort(found, {}, [](const std::string& path) {
    return std::tuple(std::ranges::count(path, '/'), path.size(), std::string_view(path));
  });
  return found;
}

std::string GuessSettings(const FileTree& tree, std::string_view project) {
  static const LazyRE2 kNamed = {R"(DJANGO_SETTINGS_MODULE["'\],= ]+["']([\w.]+))"};
  std::string module;
  if (RE2::PartialMatch(ContentOf(tree, JoinPath(project, "manage.py")), *kNamed, &module))
    return module;
  for (const std::string& path : FindPython(tree, project, [](std::string_view own) {
         return Contains(own, "test") && Contains(own, "settings");
       })) {
    const std::string text = ContentOf(tree, JoinPath(project, path));
    if (!RE2::PartialMatch(text, R"((?m)^(INSTALLED_APPS|SECRET_KEY|DATABASES) *[:=])")) continue;
    module = BaseName(path) == "__init__.py" ? Parent(path)
                                             : std::string_view(path).substr(0, path.size() - 3);
    if (module.starts_with("src/")) module.erase(0, 4);
    std::ranges::replace(module, '/', '.');
    break;
  }
  return module;
}

}  // namespace

bool UsesDjango(const FileTree& tree, std::string_view project) {
  static const LazyRE2 kDjango = {"(?i)django"};
  return std::ranges::any_of(Split("manage.py pyproject.toml setup.py setup.cfg tox.ini "
                                   "requirements.txt Pipfile runtests.py",
                                   ' '),
                             [&](std::string_view name) {
                               return RE2::PartialMatch(ContentOf(tree, JoinPath(project, name)),
                                                        *kDjango);
                             });
}

bool PytestSetsUpDjango(const FileTree& tree, std::string_view project) {
  static const LazyRE2 kInSettings = {
      R"((?i)\[(tool[.:])?pytest[^\]]*\](\n[^\[\n].*|\r?\n)*?\n(django_settings_module|.*--ds\b))"};
  static const LazyRE2 kInCode = {
      R"(DJANGO_SETTINGS_MODULE|settings\.configure\(|django\.setup\()"};
  const auto has = [&](std::string_view path, const LazyRE2& pattern) {
    return RE2::PartialMatch(ContentOf(tree, JoinPath(project, path)), *pattern);
  };
  return std::ranges::any_of(Split("pytest.ini pytest.toml tox.ini setup.cfg pyproject.toml", ' '),
                             [&](std::string_view name) { return has(name, kInSettings); }) ||
         std::ranges::any_of(
             FindPython(tree, project,
                        [](std::string_view own) { return BaseName(own) == "conftest.py"; }),
             [&](const std::string& path) { return has(path, kInCode); });
}

Strings DjangoVariables(const FileTree& tree, std::string_view project) {
  for (const Steps& way : WaysOfTesting(tree, project, "")) {
    for (const Step& step : way) {
      if (step.folder != project || FrameworkOf(step, tree) == Framework::kNone) continue;
      std::string module = step.Variable("DJANGO_SETTINGS_MODULE");
      for (const char* option : {"--ds", "--settings"}) {
        for (const std::string& value : step.Option(option)) module = value;
      }
      if (module.empty()) continue;
      Strings variables = {"DJANGO_SETTINGS_MODULE=" + module};
      if (const std::string path = step.Variable("PYTHONPATH"); !path.empty())
        variables.push_back("PYTHONPATH=" + path);
      return variables;
    }
  }
  const std::string module = GuessSettings(tree, project);
  return module.empty() ? Strings() : Strings{"DJANGO_SETTINGS_MODULE=" + module};
}

Steps UsualDjangoCommands(const FileTree& tree, std::string_view project) {
  Steps steps;
  const auto add = [&](Strings words, std::string_view file, std::string_view folder = "") {
    Step step{.words = std::move(words),
              .folder = NormalPath(JoinPath(project, folder)),
              .source = JoinPath(project, file),
              .for_tests = true};
    if (FrameworkOf(step, tree) == Framework::kDjango) steps.push_back(std::move(step));
  };
  for (const std::string& path : FindPython(tree, project, IsNamedAsRunner))
    add({"python3", path}, path);
  const Strings managers = FindPython(tree, project, [](std::string_view own) {
    return BaseName(own) == "manage.py" && !IsNamedForOtherWork(own);
  });
  if (!managers.empty() && managers[0] == "manage.py") {
    add({"python3", "manage.py", "test"}, "manage.py");
  } else if (const std::string module = GuessSettings(tree, project); !module.empty()) {
    add({"python3", "-m", "django", "test", "--settings=" + module}, module);
  }
  // It finds the tests below the folder in which it starts.
  for (const std::string& path : managers) {
    if (path != "manage.py") add({"python3", "manage.py", "test"}, path, Parent(path));
  }
  return steps;
}

}  // namespace patchvet::python

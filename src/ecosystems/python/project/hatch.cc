#include <fmt/format.h>
#include <re2/re2.h>

#include "base/document.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/python/project/steps.h"

namespace patchvet::python {
namespace {

class HatchEnvironment {
 public:
  HatchEnvironment(const Document& all, std::string_view name)
      : own_(all[name]),
        // That of `hatch test` stands alone.
        base_(all[name == "hatch-test"       ? name
                  : own_["template"].present ? std::string_view(own_["template"].text)
                                             : "default"]) {}

  const Document& Value(std::string_view key) const {
    return (own_[key].present ? own_ : base_)[key];
  }
  const Document& Script(std::string_view name) const {
    return (own_["scripts"][name].present ? own_ : base_)["scripts"][name];
  }

  Strings Installs() const {
    Strings words = {"pip", "install"};
    for (const auto& [key, form] : {std::pair{"dependencies", "{}"},
                                    {"extra-dependencies", "{}"},
                                    {"features", ".[{}]"},
                                    {"dependency-groups", "--group={}"}}) {
      for (const Document& item : Value(key).items) {
        words.push_back(fmt::format(fmt::runtime(form), item.text));
      }
    }
    return words;
  }

  // A script may start with the name of another.
  void AddCommand(const Step& step, int& budget, Steps& steps, std::string_view within = "") const {
    static const LazyRE2 kDefault = {R"(\{(?:args|env:\w+):([^{}]*)\})"};
    static const LazyRE2 kField = {R"(\{(?:args|env:\w+|verbosity[^}]*)\}|^- )"};
    const Document& script = Script(step.words[0]);
    if (!script.present || step.words[0] == within) return steps.push_back(step);
    Step rest = step;
    rest.words.erase(rest.words.begin());
    for (size_t i = 0; i < std::max<size_t>(script.items.size(), 1) && --budget > 0; ++i) {
      std::string line = script.text + script.At(i).text;
      RE2::GlobalReplace(&line, *kDefault, rest.words.empty() ? R"(\1)" : "");
      RE2::GlobalReplace(&line, *kField, "");
      RE2::GlobalReplace(&line, R"(\{root(:\w+)?\})", ".");
      for (Step& inner : StepsOfScript(line + " " + rest.CommandLine(), step)) {
        inner.source = step.source;
        AddCommand(inner, budget, steps, step.words[0]);
      }
    }
  }

 private:
  const Document& own_;
  const Document& base_;
};

}  // namespace

Steps HatchSteps(const FileTree& tree, const Step& like, std::string_view name,
                 const Strings& command) {
  const bool has_own_file = Contains(ContentOf(tree, JoinPath(like.folder, "hatch.toml")), "envs");
  const std::string path = JoinPath(like.folder, has_own_file ? "hatch.toml" : "pyproject.toml");
  const std::string text = ContentOf(tree, path);
  if (name.empty() && !Contains(text, "envs")) return {};
  const Document toml = ParseToml(text).value_or(Document());
  const Document& all = (has_own_file ? toml : toml["tool"]["hatch"])["envs"];
  for (const char* usual : {"hatch-test", "test", "tests", "default"}) {
    if (name.empty() && all[usual].present) name = usual;
  }
  if (name.empty()) return {};
  const HatchEnvironment environment(all, name);

  Step step = like;
  if (all[name].present) step.source = fmt::format("{}:{}", path, all[name].line);
  step.words = environment.Installs();
  if (name == "hatch-test")
    step.words.insert(step.words.end(), {"pytest-mock", "pytest-rerunfailures"});
  Steps steps = {step};
  for (const Document& variable : environment.Value("env-vars").items) {
    if (!Contains(variable.text, "{")) step.env.push_back(variable.key + "=" + variable.text);
  }
  step.words = command;
  for (const char* usual : {"test", "tests", "run"}) {
    if (step.words.empty() && environment.Script(usual).present) step.words = {usual};
  }
  if (step.words.empty()) {
    step.words = {"pytest"};
    for (const Document& word : environment.Value("default-args").items)
      step.words.push_back(word.text);
  }
  int budget = 50;
  environment.AddCommand(step, budget, steps);
  return steps;
}

}  // namespace patchvet::python

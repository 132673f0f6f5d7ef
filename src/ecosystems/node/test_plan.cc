#include "ecosystems/node/test_plan.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/node/packages.h"
#include "ecosystems/node/step_kinds.h"
#include "runners/command_line.h"

namespace patchvet::node {
namespace {

// Scripts may call one another in a circle, or a great many times.
constexpr int kDeepestCall = 12;
constexpr int kMostCalls = 2000;

struct Piece {
  std::string text;
  bool has_runner = false;
  std::string separator = "&&";
};

std::string Written(ShellWords words) {
  constexpr std::string_view kOptions = "NODE_OPTIONS=";
  for (std::string& word : words) {
    if (word.starts_with(kOptions))
      word.insert(kOptions.size(), fmt::format("\"${} \"", kPreloadVariable));
  }
  return Join(words, " ");
}

Piece InSequence(std::vector<Piece> pieces) {
  std::erase_if(pieces, [](const Piece& piece) { return piece.text.empty(); });
  if (pieces.size() <= 1)
    return pieces.empty() ? Piece() : Piece{pieces[0].text, pieces[0].has_runner};
  Piece whole{.text = "patchvet_status=0; "};
  for (const Piece& piece : pieces) {
    whole.has_runner |= piece.has_runner;
    whole.text +=
        piece.has_runner ? fmt::format("{{ {} || patchvet_status=$?; }}", piece.text) : piece.text;
    whole.text += &piece == &pieces.back() ? " || exit; " : piece.separator == "&&" ? " && " : "; ";
  }
  whole.text = fmt::format("({}exit $patchvet_status)", whole.text);
  return whole;
}

// What npm would set, as far as scripts commonly use it.
std::string Exports(const Document& package, const std::string& script) {
  std::string text = R"(export PATH="$PWD/node_modules/.bin:$PATH" npm_lifecycle_event=)";
  text += QuoteForShell(script);
  const auto add = [&](const std::string& name, const Document& value) {
    if (value.text.empty() || !IsVariableName(name)) return;
    text += fmt::format(" npm_package_{}={}", name, QuoteForShell(value.text));
  };
  add("name", package["name"]);
  add("version", package["version"]);
  for (const Document& value : package["config"].items) add("config_" + value.key, value);
  return text;
}

class Planner {
 public:
  explicit Planner(const FileTree& tree) : tree_(tree) {}

  TestPlan Plan(std::string_view command, const std::string& project) && {
    plan_.script = Script(command, project, 0).text;
    return std::move(plan_);
  }

 private:
  Piece Script(std::string_view text, const std::string& folder, int depth) {
    const std::vector<ShellStep> steps = SplitSteps(text);
    StepPlace place{tree_, folder};
    if (!IsPlainSequence(steps)) return AsWritten(text, steps, place, depth);
    std::vector<Piece> pieces;
    pieces.reserve(steps.size());
    for (const ShellStep& step : steps) {
      pieces.push_back(Step(step.words, place, depth));
      pieces.back().separator = step.separator;
    }
    return InSequence(std::move(pieces));
  }

  // Its steps are still looked at, for the runners and files that they name.
  Piece AsWritten(std::string_view text, const std::vector<ShellStep>& steps, StepPlace& place,
                  int depth) {
    Piece whole;
    for (const ShellStep& step : steps) {
      ShellWords words = step.words;
      if (words.size() > 1 && Contains(" ! ( { do else exec if then ", ' ' + words[0] + ' ')) {
        words.erase(words.begin());
      }
      whole.has_runner |= Step(std::move(words), place, depth).has_runner;
      whole.text += fmt::format("{} {} ", Written(step.words), step.separator);
    }
    plan_.steps.push_back(
        {.folder = place.folder, .variables = {std::string(text)}, .words = {":"}});
    whole.text = fmt::format("({}\n)", Contains(text, "NODE_OPTIONS=") ? whole.text : text);
    return whole;
  }

  Piece Step(ShellWords words, StepPlace& place, int depth) {
    ShellWords variables = TakeWrappers(words, place);
    if (depth > 0 && IsNoTest(words)) return {};
    const auto calls =
        depth < kDeepestCall && calls_ < kMostCalls ? ScriptsCalledBy(words, place) : std::nullopt;
    if (calls) {
      if (!variables.empty()) plan_.steps.push_back({place.folder, variables, {":"}});
      std::vector<Piece> pieces;
      pieces.reserve(calls->size());
      for (const ScriptCall& call : *calls) pieces.push_back(Call(call, place.folder, depth + 1));
      Piece whole = InSequence(std::move(pieces));
      if (!variables.empty() && !whole.text.empty()) {
        whole.text = fmt::format("(export {}; {})", Written(variables), whole.text);
      }
      return whole;
    }
    const std::string runner = RunnerOf(words, place);
    if (BaseName(words[0]) == "ava" && std::ranges::count(words, "--tap") == 0) {
      words.insert(words.begin() + 1, "--tap");
    }
    plan_.steps.push_back({place.folder, variables, words, runner});
    if (words.size() == 2 && words[0] == "cd") {
      const std::string folder = NormalPath(JoinPath(place.folder, UnquoteShellWord(words[1])));
      if (!folder.starts_with("..") && !folder.starts_with('/')) place.folder = folder;
    }
    if (!runner.empty() && depth == 0)
      variables.emplace_back(R"(PATH="$PWD/node_modules/.bin:$PATH")");
    variables.insert(variables.end(), words.begin(), words.end());
    return {Written(std::move(variables)), !runner.empty()};
  }

  Piece Call(const ScriptCall& call, const std::string& from, int depth) {
    ++calls_;
    plan_.packages.insert(call.folder);
    const Document package = ReadPackage(tree_, call.folder);
    const Document& scripts = package["scripts"];
    const size_t steps_before = plan_.steps.size();
    Piece whole = InSequence({
        Script(scripts["pre" + call.name].text, call.folder, depth),
        Script(fmt::format("{} {}", scripts[call.name].text, Join(call.arguments, " ")),
               call.folder, depth),
        Script(scripts["post" + call.name].text, call.folder, depth),
    });
    if (whole.text.empty() || (depth > 1 && !whole.has_runner && IsNamedAsNoTest(call.name))) {
      plan_.steps.resize(steps_before);
      return {};
    }
    whole.text =
        fmt::format("(cd {} && {} && {})", QuoteForShell("./" + RelativePath(call.folder, from)),
                    Exports(package, call.name), whole.text);
    return whole;
  }

  const FileTree& tree_;
  TestPlan plan_;
  int calls_ = 0;
};

}  // namespace

bool TestPlan::Uses(std::string_view runner) const {
  return std::ranges::count(steps, runner, &PlannedStep::runner) > 0;
}

bool TestPlan::HasRunner() const {
  return std::ranges::any_of(steps, [](const PlannedStep& step) { return !step.runner.empty(); });
}

TestPlan PlanTests(std::string_view command, const FileTree& tree, const std::string& project) {
  return Planner(tree).Plan(command, project);
}

}  // namespace patchvet::node

#include "ecosystems/node/test_plan.h"

#include <algorithm>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/node/packages.h"
#include "patchvet/sandbox.h"
#include "project/test_names.h"
#include "runners/command_line.h"
#include "syntax/language.h"

namespace patchvet::node {
namespace {

using syntax::IsOneOf;

// Scripts may call one another in a circle, or a great many times.
constexpr int kDeepestCall = 12;
constexpr int kMostCalls = 2000;

constexpr std::string_view kCheckers =
    "attw biome bundlesize cspell depcheck dependency-check dprint dtslint eclint "
    "editorconfig-checker evalmd flow jscs jshint knip license-checker lockfile-lint markdownlint "
    "markdownlint-cli2 oxfmt oxlint prettier publint remark semistandard size-limit standard "
    "stylelint ts-standard tsd tslint tstyche xo";
// A gate runs the first. The others need a network or git.
constexpr std::string_view kUnwantedTools =
    "eslint aud audit-ci codecov coveralls lint-staged nsp snyk";
// In install scripts: they set up git's hooks, download, or change what the set-up installed.
constexpr std::string_view kCheckoutTools =
    ": cypress echo exit false git husky is-ci lefthook only-allow opencollective patch-package "
    "playwright simple-git-hooks true";
constexpr std::string_view kCoverageTools = "c8 nyc";
constexpr std::string_view kInterpreters = "node tsx ts-node babel-node";
constexpr std::string_view kPackageManagers = "npm pnpm yarn bun";

constexpr std::pair<std::string_view, std::string_view> kRunnerPrograms[] = {
    {"jest jest.js", "jest"},
    {"vitest vitest.mjs", "vitest"},
    {"mocha _mocha mocha.js ts-mocha", "mocha"},
    {"tape", "tape"},
    {"borp", kNodeTest},
};

// Where a step runs.
struct StepPlace {
  const FileTree& tree;
  std::string folder;
};

struct ScriptCall {
  std::string folder;
  std::string name;
  ShellWords arguments;
};

std::string NameOf(std::string_view word) { return std::string(BaseName(UnquoteShellWord(word))); }

bool Has(const ShellWords& words, std::string_view word) {
  return std::ranges::count(words, word) > 0;
}

void DropFront(ShellWords& words, ptrdiff_t count) {
  words.erase(words.begin(), words.begin() + count);
}

std::string_view RunnerNamed(std::string_view name) {
  for (const auto& [programs, runner] : kRunnerPrograms) {
    if (IsOneOf(name, programs)) return runner;
  }
  return "";
}

enum class StepKind { kWork, kCheck, kLeftOut };

StepKind KindOf(const ShellWords& words) {
  const std::string program = NameOf(words[0]);
  const std::string name = program.substr(0, program.find('@'));
  const std::string second = words.size() > 1 ? words[1] : "";
  if (IsOneOf(name, kUnwantedTools) || (IsOneOf(name, kPackageManagers) && second == "audit") ||
      (IsOneOf(name, kCoverageTools) && IsOneOf(second, "report check-coverage"))) {
    return StepKind::kLeftOut;
  }
  if (IsOneOf(name, "tsc vue-tsc") && Has(words, "--noEmit")) {
    const bool is_the_gates = name == "tsc" && !Has(words, "-p") && !Has(words, "--project");
    return is_the_gates ? StepKind::kLeftOut : StepKind::kCheck;
  }
  return IsOneOf(name, kCheckers) ? StepKind::kCheck : StepKind::kWork;
}

bool IsNamedAsBuild(std::string_view script) {
  return Contains(script, "build") || Contains(script, "compile");
}

bool IsNamedAsCheck(std::string_view script) {
  static const LazyRE2 kName = {
      "(^|[:_-])((es|js|ts|pre|post)?lint[a-z]*|audit|format|fmt|prettier|spell[a-z]*|licenses?|"
      "types?|typecheck|typescript)($|[:_-])"};
  return !IsNamedAsBuild(script) && RE2::PartialMatch(std::string(script), *kName);
}

bool IsBunTest(const ShellWords& words) {
  return words.size() > 1 && NameOf(words[0]) == "bun" && words[1] == "test";
}

// Through nyc's settings, a project may load its TypeScript compiler.
bool CoverageToolLoadsModules(const ShellWords& options, const StepPlace& place) {
  const auto mentions_it = [&](std::string_view name) {
    return Contains(place.tree.Read(JoinPath(place.folder, name)).value_or(File{}).content,
                    "require");
  };
  return Contains(Join(options, " "), "--require") || Has(options, "-i") ||
         ReadPackage(place.tree, place.folder)["nyc"]["require"].present ||
         std::ranges::any_of(Split(".nycrc .nycrc.json .nycrc.yml .nycrc.yaml nyc.config.js", ' '),
                             mentions_it);
}

// How many words at the front only start the rest.
ptrdiff_t WrapperLength(const ShellWords& words, const StepPlace& place) {
  if (words.size() < 2) return 0;
  const std::string name = NameOf(words[0]);
  if (IsOneOf(name, "cross-env env")) return words[1].starts_with('-') ? 0 : 1;
  if (IsOneOf(name, kCoverageTools)) {
    const auto command = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
      const std::string program = NameOf(word);
      return !RunnerNamed(program).empty() || IsOneOf(program, kInterpreters) ||
             IsOneOf(program, kPackageManagers) || IsOneOf(program, "ava cross-env npx tap uvu");
    });
    const bool needed =
        command == words.end() || CoverageToolLoadsModules({words.begin(), command}, place);
    return needed ? 0 : command - words.begin();
  }
  const bool executes = IsOneOf(name, kPackageManagers) && IsOneOf(words[1], "exec x");
  if (IsOneOf(name, "npx bunx") || executes) {
    const auto command = std::find_if_not(
        words.begin() + (executes ? 2 : 1), words.end(),
        [](const auto& word) { return IsOneOf(word, "-- -y --yes --no --no-install --offline"); });
    const bool is_plain =
        command != words.end() && !command->starts_with('-') &&
        (!Contains(*command, "@") || KindOf({command, words.end()}) != StepKind::kWork);
    return is_plain ? command - words.begin() : 0;
  }
  // `yarn jest` runs the program, unless there is a script of that name.
  const bool runs_program = IsOneOf(name, "pnpm yarn") &&
                            (!RunnerNamed(words[1]).empty() || IsOneOf(words[1], "ava tsc") ||
                             KindOf({words.begin() + 1, words.end()}) != StepKind::kWork) &&
                            !ReadPackage(place.tree, place.folder)["scripts"][words[1]].present;
  return runs_program ? 1 : 0;
}

std::string RunnerOfScriptFile(const ShellWords& words, const StepPlace& place) {
  for (const std::string& word : words) {
    for (const std::string_view ending : {"", ".js", "/index.js"}) {
      const std::string path =
          NormalPath(JoinPath(place.folder, UnquoteShellWord(word)) + std::string(ending));
      if (!IsScriptFile(path) || path.starts_with("..") || !place.tree.Mode(path)) continue;
      if (Imports(place.tree, path, kNodeTest)) return std::string(kNodeTest);
      const bool gathers_tests = BaseName(path) == "index.js" &&
                                 IsTestFile(path, place.folder, place.tree) &&
                                 DependsOn(place.tree, place.folder, "tape");
      if (gathers_tests || Imports(place.tree, path, "tape")) return "tape";
    }
  }
  return "";
}

std::optional<std::vector<ScriptCall>> ScriptsOfRunAll(const ShellWords& words,
                                                       const StepPlace& place) {
  const Document package = ReadPackage(place.tree, place.folder);
  std::vector<ScriptCall> calls;
  for (size_t i = 1; i < words.size(); ++i) {
    std::string pattern = UnquoteShellWord(words[i]);
    if (IsOneOf(pattern, "-s --serial --sequential -p --parallel -l --silent -c")) continue;
    // With --race, one of them is a server that never ends.
    if (pattern.starts_with('-') || Contains(pattern, " ")) return std::nullopt;
    std::ranges::replace(pattern, ':', '/');
    for (const Document& script : package["scripts"].items) {
      // As paths of files, since a pattern that matches a folder matches all below it.
      std::string name = script.key;
      std::ranges::replace(name, ':', '/');
      if (GlobMatches(pattern + "/.end", name + "/.end")) {
        calls.push_back({place.folder, script.key});
      }
    }
  }
  return calls;
}

struct ManagerCall {
  ScriptCall call;
  bool all_workspaces = false;
  bool optional = false;
  std::vector<std::string> workspaces;
};

std::optional<ManagerCall> ReadManagerCall(const ShellWords& words, const StepPlace& place) {
  const bool is_npm = NameOf(words[0]) == "npm";
  ManagerCall read{.call = {.folder = place.folder}};
  bool runs = !is_npm;
  bool passes_on = false;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string word = UnquoteShellWord(words[i]);
    const std::string option = word.substr(0, word.find('='));
    const auto value = [&] {
      if (option != word) return word.substr(option.size() + 1);
      return ++i < words.size() ? UnquoteShellWord(words[i]) : "";
    };
    if (word == "--" && !passes_on) {
      passes_on = true;
    } else if (passes_on || (!read.call.name.empty() && (!is_npm || !word.starts_with('-')))) {
      read.call.arguments.push_back(words[i]);
    } else if (IsOneOf(word, "run run-script --run")) {
      runs = true;
    } else if (IsOneOf(word, "--workspaces -ws -r --recursive workspaces")) {
      read.all_workspaces = true;
    } else if (read.all_workspaces && IsOneOf(word,
                                              "foreach -A --all -p -t -pt -Apt --parallel --stream "
                                              "--topological --topological-dev")) {
      continue;
    } else if (IsOneOf(option, "--workspace -w --filter -F workspace")) {
      read.workspaces.push_back(value());
    } else if (IsOneOf(option, "--prefix -C --cwd --dir")) {
      read.call.folder = NormalPath(JoinPath(place.folder, value()));
    } else if (IsOneOf(word, "--if-present -s --silent -q --quiet")) {
      read.optional |= word == "--if-present";
    } else if (!word.starts_with('-') && (runs || IsOneOf(word, "test t tst"))) {
      read.call.name = is_npm && !runs ? "test" : word;
    } else {
      return std::nullopt;
    }
  }
  return read;
}

// Takes the assignments off the front of `words`, and returns them. With them go `cross-env`, `npx`
// and their like, a tool that only measures coverage, and at the end one that only formats TAP.
ShellWords TakeWrappers(ShellWords& words, const StepPlace& place) {
  static const LazyRE2 kFormatter = {"tap-.*|faucet|tnyan|colortape"};
  if (words.size() > 2 && words[words.size() - 2] == "|" &&
      RE2::FullMatch(NameOf(words.back()), *kFormatter)) {
    words.resize(words.size() - 2);
  }
  ShellWords assignments;
  while (words.size() > 1) {
    const std::string word = UnquoteShellWord(words[0]);
    const size_t equals = word.find('=');
    if (equals != std::string::npos && IsVariableName(word.substr(0, equals))) {
      // cross-env also takes one that is quoted as a whole.
      assignments.push_back(words[0][0] == word[0] ? words[0]
                                                   : word.substr(0, equals + 1) +
                                                         QuoteForShell(word.substr(equals + 1)));
      DropFront(words, 1);
    } else if (const ptrdiff_t length = WrapperLength(words, place); length > 0) {
      DropFront(words, length);
    } else {
      break;
    }
  }
  return assignments;
}

// The runner with hooks that the step starts: as in PlannedStep. Empty if none.
std::string RunnerOf(const ShellWords& words, const StepPlace& place) {
  if (IsOneOf(NameOf(words[0]), "cd cp echo mkdir mv rimraf rm")) return "";
  if (IsBunTest(words)) return std::string(kBunTest);
  bool in_node = false;
  for (const std::string& word : words) {
    const std::string name = NameOf(word);
    if (const std::string_view runner = RunnerNamed(name); !runner.empty())
      return std::string(runner);
    if (IsOneOf(name, "react-scripts craco react-app-rewired") && Has(words, "test")) return "jest";
    if (in_node && word == "--test") return std::string(kNodeTest);
    in_node |= IsOneOf(name, kInterpreters);
  }
  return in_node ? RunnerOfScriptFile(words, place) : "";
}

// pnpm takes a regular expression between slashes.
bool NamesScript(const std::string& given, const std::string& script) {
  if (given.size() < 3 || !given.starts_with('/') || !given.ends_with('/')) return given == script;
  return RE2::PartialMatch(script, RE2(given.substr(1, given.size() - 2), RE2::Quiet));
}

// The scripts that `npm run`, yarn, pnpm or `npm-run-all` would run. Empty if it is no such step,
// or has options that only the tool itself understands.
std::optional<std::vector<ScriptCall>> ScriptsCalledBy(const ShellWords& words,
                                                       const StepPlace& place) {
  const std::string name = NameOf(words[0]);
  if (Has(words, "|") || IsBunTest(words)) return std::nullopt;
  if (name == "bun" && words.size() > 1 && words[1] == "build") return std::nullopt;
  if (IsOneOf(name, "npm-run-all npm-run-all2 run-s run-p")) return ScriptsOfRunAll(words, place);
  const bool by_node = name == "node" && words.size() > 2 && words[1] == "--run";
  const std::optional<ManagerCall> read =
      by_node || IsOneOf(name, kPackageManagers) ? ReadManagerCall(words, place) : std::nullopt;
  if (!read || read->call.folder.starts_with("..")) return std::nullopt;

  std::vector<std::string> folders = {read->call.folder};
  if (read->all_workspaces || !read->workspaces.empty()) {
    folders = WorkspacesOf(place.tree, read->call.folder);
    std::erase_if(folders, [&](const std::string& folder) {
      const auto names_it = [&](const std::string& given) {
        const std::string path = NormalPath(JoinPath(read->call.folder, given));
        const std::string its_name = ReadPackage(place.tree, folder)["name"].text;
        return IsWithin(folder, path) || its_name == given ||
               (Contains(given, "*") &&
                (GlobMatches(path, folder) || GlobMatches(given, its_name)));
      };
      return !read->workspaces.empty() && std::ranges::none_of(read->workspaces, names_it);
    });
  }
  std::vector<ScriptCall> calls;
  for (const std::string& folder : folders) {
    const Document package = ReadPackage(place.tree, folder);
    for (const Document& script : package["scripts"].items) {
      if (NamesScript(read->call.name, script.key))
        calls.push_back({folder, script.key, read->call.arguments});
    }
  }
  if (calls.empty() && !read->optional) return std::nullopt;
  return calls;
}

struct ShellStep {
  ShellWords words;       // With "|" and redirections among them.
  std::string separator;  // "&&", "||", ";" or a line end; empty after the last step.
};

std::vector<ShellStep> SplitSteps(std::string_view script) {
  std::vector<ShellStep> steps(1);
  for (const ShellToken& token : SplitShell(script, "\n;|")) {
    if (!token.is_operator || token.written == "|") {
      steps.back().words.emplace_back(token.written);
    } else if (!steps.back().words.empty()) {
      steps.back().separator = token.written;
      steps.emplace_back();
    }
  }
  if (steps.back().words.empty()) steps.pop_back();
  if (!steps.empty()) steps.back().separator.clear();
  return steps;
}

// Whether the steps are commands one after the other: no "||", loop, group or background job.
bool IsPlainSequence(const std::vector<ShellStep>& steps) {
  return std::ranges::none_of(steps, [](const ShellStep& step) {
    const auto is_special = [](const std::string& word) {
      return word.starts_with('(') || word.starts_with('#') || word.starts_with("<<") ||
             word.ends_with('&') || word.ends_with("()");
    };
    return step.separator == "||" || std::ranges::any_of(step.words, is_special) ||
           IsOneOf(step.words[0], "! { case exec exit for if until while");
  });
}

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
  const auto bun = std::ranges::search(words, ShellWords{"bun", "test"});
  if (!bun.empty()) {
    words.insert(bun.begin() + 1,
                 {"--config=/dev/null", JoinPath(kSandboxLibraryFolder, "patchvet_bun.cjs")});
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

bool ServesTheCheckout(const ShellWords& words) {
  static const LazyRE2 kSign = {"husky|git-?hooks|lefthook"};
  const bool installs = IsOneOf(NameOf(words[0]), kPackageManagers) &&
                        (words.size() == 1 || Has(words, "install") || Has(words, "ci"));
  // With a redirection, `echo` generates a file.
  const auto writes = [](const std::string& word) {
    return word.starts_with('>') && !Contains(word, "&");
  };
  return installs || RE2::PartialMatch(Join(words, " "), *kSign) ||
         (IsOneOf(NameOf(words[0]), kCheckoutTools) &&
          !(words[0] == "echo" && std::ranges::any_of(words, writes)));
}

class ScriptExpander {
 public:
  ScriptExpander(const FileTree& tree, std::string project, bool builds)
      : tree_(tree), project_(std::move(project)), builds_(builds) {}

  TestPlan Plan(std::string_view command) && {
    plan_.script = Script(command, project_, 0).text;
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
    const size_t steps_before = plan_.steps.size();
    ++in_one_piece_;
    for (const ShellStep& step : steps) {
      ShellWords words = step.words;
      if (words.size() > 1 && Contains(" ! ( { do else exec if then ", ' ' + words[0] + ' ')) {
        words.erase(words.begin());
      }
      whole.has_runner |= Step(std::move(words), place, depth).has_runner;
      whole.text += fmt::format("{} {} ", Written(step.words), step.separator);
    }
    --in_one_piece_;
    if (builds_ && plan_.steps.size() == steps_before) return {};
    plan_.steps.push_back(
        {.folder = place.folder, .variables = {std::string(text)}, .words = {":"}});
    whole.text = fmt::format("({}\n)", Contains(text, "NODE_OPTIONS=") || Contains(text, "bun test")
                                           ? whole.text
                                           : text);
    return whole;
  }

  Piece Step(ShellWords words, StepPlace& place, int depth) {
    ShellWords variables = TakeWrappers(words, place);
    const StepKind kind = depth > 0 ? KindOf(words) : StepKind::kWork;
    if (kind == StepKind::kLeftOut ||
        (builds_ && (kind == StepKind::kCheck || ServesTheCheckout(words))))
      return {};
    if (kind == StepKind::kCheck && in_one_piece_ == 0) {
      const std::string name = NameOf(words[0]);
      variables.insert(variables.end(), words.begin(), words.end());
      AddCheck(place.folder, name, Written(std::move(variables)));
      return {};
    }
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
    const size_t builds_before = built_.size();
    const bool may_be_check = depth > 1 && IsNamedAsCheck(call.name);
    in_one_piece_ += may_be_check ? 1 : 0;
    Piece whole = InSequence({
        Script(scripts["pre" + call.name].text, call.folder, depth),
        Script(fmt::format("{} {}", scripts[call.name].text, Join(call.arguments, " ")),
               call.folder, depth),
        Script(scripts["post" + call.name].text, call.folder, depth),
    });
    in_one_piece_ -= may_be_check ? 1 : 0;
    // Within another check, it stays a part of that.
    const bool is_check = may_be_check && !whole.has_runner && (in_one_piece_ == 0 || builds_);
    if (is_check && !whole.text.empty()) AddCheck(call.folder, call.name, whole.text);
    if (whole.text.empty() || is_check) {
      plan_.steps.resize(steps_before);
      return {};
    }
    if (!whole.has_runner && IsNamedAsBuild(call.name) && in_one_piece_ == 0) {
      built_.resize(builds_before);
      built_.push_back(InPackage(call.folder, call.name, whole.text, project_));
    }
    whole.text = InPackage(call.folder, call.name, whole.text, from);
    return whole;
  }

  std::string InPackage(const std::string& folder, const std::string& script,
                        const std::string& text, const std::string& from) const {
    return fmt::format("(cd {} && {} && {})", QuoteForShell("./" + RelativePath(folder, from)),
                       Exports(ReadPackage(tree_, folder), script), text);
  }

  // Steps that start the same program are one check.
  void AddCheck(const std::string& folder, const std::string& name, const std::string& text) {
    const std::string id =
        fmt::format("{}::{}", RelativePath(JoinPath(folder, "package.json"), project_), name);
    const std::string script = InPackage(folder, name, text, project_);
    const auto same = std::ranges::find(plan_.checks, id, &PlannedCheck::id);
    if (same != plan_.checks.end()) {
      if (!Contains(same->script, script)) same->script += " && " + script;
      return;
    }
    // A build that fails is for the tests' run to tell.
    const std::string builds = built_.empty() ? "" : Join(built_, " && ") + " || exit 0; ";
    plan_.checks.push_back({id, builds + script});
  }

  const FileTree& tree_;
  std::string project_;
  bool builds_;
  std::vector<std::string> built_;  // The build scripts so far.
  int in_one_piece_ = 0;            // Within a check, or within shell code that runs as written.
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
  return ScriptExpander(tree, project, /*builds=*/false).Plan(command);
}

std::string PlanBuild(std::string_view command, const FileTree& tree, const std::string& project) {
  return ScriptExpander(tree, project, /*builds=*/true).Plan(command).script;
}

}  // namespace patchvet::node

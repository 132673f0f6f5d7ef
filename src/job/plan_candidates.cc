#include "job/plan_candidates.h"

#include <algorithm>
#include <span>

#include <re2/re2.h>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "runners/command_line.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

constexpr size_t kMostCandidates = 30;
constexpr size_t kMostCommandsTried = 4;
constexpr int kMostUnwrappings = 2000;

bool AnyWordMatches(const Step& step, const RE2& pattern) {
  return std::ranges::any_of(
      step.words, [&](const std::string& word) { return RE2::FullMatch(word, pattern); });
}

bool DoesOtherWork(const Step& step) {
  static const LazyRE2 kOtherWork = {
      "install|uninstall|add|sync|publish\\w*|deploy|upload|docker|podman|apt|apt-get|curl|wget|"
      "git|"
      "--version|--help|--list.*|--collect-only|--no-run|--watch|-DskipTests.*|-(?:fuzz|bench).*|"
      R"((?:.*[-_:/])?(?:lint|docs?|bench\w*|fuzz\w*|format|fmt|watch)(?:[-_:.].*)?)"};
  return AnyWordMatches(step, *kOtherWork);
}

// Without those that belong to the sandbox, or only concern CI's own log.
std::vector<std::string> VariablesForTests(std::vector<std::string> env) {
  static const LazyRE2 kUnwanted = {
      "(?i)PATH|HOME|TMPDIR|SHELL|TERM|CI|(?:PATCHVET|GITHUB|GH|CI)_.*|.*(?:COLORS?|_PROXY|CACHE.*"
      ")"};
  std::erase_if(env, [](const std::string& variable) {
    const std::string_view name = SplitOnce(variable, "=").first;
    return !IsVariableName(name) || RE2::FullMatch(name, *kUnwanted) || !IsValidUtf8(variable);
  });
  return env;
}

class CandidateFinder {
 public:
  CandidateFinder(const FileTree& base, std::string_view project)
      : base_(base), project_(project) {}

  std::vector<TestCandidate> Find() && {
    const Recipes recipes = Recipes::Of(base_, project_);
    AddJobs(recipes.steps(), /*in_ci=*/true);
    for (const Planner* planner : Planners()) {
      if (planner->candidates == nullptr) continue;
      for (const Step& step : planner->candidates(base_, project_)) {
        for (const Step& inner : Unwrapped(step, 0)) Add(inner, {}, /*is_vouched_for=*/true);
      }
    }
    AddJobs(recipes.steps(), /*in_ci=*/false);
    // A job's own command may hide a failure of the runner that it starts.
    if (understood_.empty()) return std::move(others_);
    return std::move(understood_);
  }

 private:
  void AddJobs(std::span<const Step> steps, bool in_ci) {
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step& step = steps[i];
      if (!step.for_tests || step.is_action || step.in_ci != in_ci) continue;
      const std::vector<Step> inner = Unwrapped(step, 0);
      for (const Step& one : inner) Add(one, {steps.first(i), &step}, step.SeemsToRunTests());
    }
  }

  std::vector<Step> Unwrapped(const Step& step, int depth) {
    if (step.words.empty()) return {};
    for (const Planner* planner : Planners()) {
      if (planner->unwrap == nullptr || depth == 5 || unwrappings_ > kMostUnwrappings) continue;
      const std::optional<std::vector<Step>> inner = planner->unwrap(step, base_);
      if (!inner) continue;
      std::vector<Step> all;
      for (const Step& one : *inner) {
        ++unwrappings_;
        for (Step& found : Unwrapped(one, depth + 1)) all.push_back(std::move(found));
      }
      return all;
    }
    return {step};
  }

  struct Place {
    std::span<const Step> earlier;
    const Step* step = nullptr;
  };

  void Add(const Step& step, Place place, bool is_vouched_for) {
    if (!IsWithin(step.folder, project_) || DoesOtherWork(step)) return;
    TestCandidate candidate{
        .command = FromProject(step), .source = step.source, .env = VariablesForTests(step.env)};
    candidate.understood = EcosystemOfCommand(candidate.command);
    const bool fits = candidate.understood != nullptr
                          ? !IsFileTool(step) && (step.SeemsToRunTests() || step.Runs("check") ||
                                                  (is_vouched_for && !Prepares(step)))
                          : StartsOwnTests(step);
    std::vector<TestCandidate>& list = candidate.understood != nullptr ? understood_ : others_;
    if (!fits || list.size() == kMostCandidates || !IsValidUtf8(candidate.command)) return;
    auto known = std::ranges::find(list, candidate.command, &TestCandidate::command);
    if (known == list.end()) known = list.insert(known, std::move(candidate));
    // An ecosystem may have named this very step, without its place.
    if (place.step != nullptr && known->source == step.source && known->preparation.empty())
      known->preparation = PreparationFor(place);
  }

  static bool IsFileTool(const Step& step) {
    return syntax::IsOneOf(step.words[0], "rm mv cp mkdir touch ln chmod sed grep tar find");
  }

  // A target, or a script of the project's, that is named for tests.
  bool StartsOwnTests(const Step& step) const {
    if (syntax::IsOneOf(step.words[0], "make just")) return step.SeemsToRunTests();
    if (IsFileTool(step)) return false;
    const auto is_script = [&](const std::string& word) {
      const auto mode = base_.Mode(NormalPath(JoinPath(step.folder, word)));
      return Step{.words = {word}}.SeemsToRunTests() &&
             (mode == FileMode::kRegular || mode == FileMode::kExecutable);
    };
    return is_script(step.words[0]) || (step.words.size() > 1 && is_script(step.words[1]));
  }

  static bool Prepares(const Step& step) {
    static const LazyRE2 kPrepares = {
        R"((?:.*[-_:/])?(?:build|compile\w*|gen|generate|codegen|configure|autogen|autoreconf|)"
        R"(bootstrap|prepare|build_ext|fixtures)(?:[-_:.].*)?|mkdir|touch)"};
    const bool makes_all = step.words[0] == "make" && (step.words.size() == 1 || step.Runs("all"));
    const bool copies = syntax::IsOneOf(step.words[0], "cp ln");
    return copies || makes_all || AnyWordMatches(step, *kPrepares);
  }

  // Each may fail, as it does where it wants a network. The tests then tell.
  std::string PreparationFor(Place place) {
    std::vector<std::string> lines;
    for (const Step& earlier : place.earlier) {
      if (earlier.is_action || earlier.job.empty() || !place.step->job.starts_with(earlier.job))
        continue;
      for (const Step& step : Unwrapped(earlier, 0)) {
        const bool removes = syntax::IsOneOf(step.words[0], "rm mv") || step.Runs("-m build");
        if (lines.size() < 10 && Prepares(step) && !removes && !DoesOtherWork(step) &&
            (IsFileTool(step) || !step.SeemsToRunTests() || step.words[0] != "make")) {
          lines.push_back(fmt::format("({}) || true", FromProject(step)));
        }
      }
    }
    return ToValidUtf8(Join(lines, "\n"));
  }

  std::string FromProject(const Step& step) const {
    if (step.folder == project_) return step.CommandLine();
    return fmt::format("cd {} && {}", QuoteForShell("./" + RelativePath(step.folder, project_)),
                       step.CommandLine());
  }

  const FileTree& base_;
  std::string project_;
  std::vector<TestCandidate> understood_;
  std::vector<TestCandidate> others_;
  int unwrappings_ = 0;
};

std::string NamesOfVariables(const std::vector<std::string>& env) {
  std::vector<std::string_view> names;
  names.reserve(env.size());
  for (const std::string& variable : env) names.push_back(SplitOnce(variable, "=").first);
  return Join(names, ", ");
}

PlanChange SettingsOf(const TestCandidate& candidate) {
  return {{fmt::format("set {}, as {} does", NamesOfVariables(candidate.env), candidate.source),
           {.env = candidate.env}}};
}

}  // namespace

const Ecosystem* EcosystemOfCommand(std::string_view text) {
  const absl::StatusOr<ShellCommand> command = ShellCommand::Parse(text);
  if (!command.ok()) return nullptr;
  const Ecosystem* found = nullptr;
  int precedence = 0;
  for (const Ecosystem& ecosystem : Ecosystems()) {
    if (ecosystem.runners == nullptr) continue;
    for (const RunnerKind& kind : ecosystem.runners()) {
      if ((found != nullptr && kind.precedence >= precedence) || !kind.understands(*command))
        continue;
      found = &ecosystem;
      precedence = kind.precedence;
    }
  }
  return found;
}

std::vector<TestCandidate> FindTestCandidates(const FileTree& base, std::string_view project) {
  return CandidateFinder(base, project).Find();
}

std::vector<PlanChange> GuessesAfter(const PlanAttempt& attempt,
                                     const std::vector<TestCandidate>& candidates,
                                     const Ecosystem* ecosystem) {
  if (ecosystem == nullptr) ecosystem = EcosystemOfCommand(attempt.command);
  std::vector<const TestCandidate*> fitting;
  for (const TestCandidate& candidate : candidates) {
    if (ecosystem == nullptr || candidate.understood == nullptr ||
        candidate.understood == ecosystem)
      fitting.push_back(&candidate);
  }
  std::vector<PlanChange> changes;
  const auto is_named = [&](const std::string& variable) {
    const std::string_view name = SplitOnce(variable, "=").first;
    return name.size() > 3 && Contains(attempt.output, name);
  };
  const auto named = std::ranges::find_if(fitting, [&](const TestCandidate* candidate) {
    return std::ranges::any_of(candidate->env, is_named);
  });
  if (named != fitting.end()) changes.push_back(SettingsOf(**named));
  const bool is_minor = attempt.failed < attempt.passed && attempt.UnloadedFiles().empty();
  if (fitting.empty() || is_minor || attempt.FailsHonestly()) return changes;

  const auto guess = [&](std::string reason, Plan plan) {
    changes.push_back({{std::move(reason), std::move(plan)}, /*is_guess=*/true});
  };
  // The detected command stays first, so that its ids do.
  const TestCandidate& first = *fitting[0];
  if (attempt.trouble != Trouble::Kind::kNoRunner && attempt.failed > 0) {
    if (!first.env.empty()) changes.emplace_back(SettingsOf(first)).is_guess = true;
    if (!first.preparation.empty()) {
      guess(fmt::format("first run the steps that come before {}", first.source),
            {.before = first.preparation, .env = first.env});
    }
  }
  fitting.resize(std::min(fitting.size(), kMostCommandsTried));
  for (const TestCandidate* candidate : fitting) {
    const bool was_tried = candidate->env.empty() || (candidate == &first && attempt.failed > 0);
    if (candidate->command == attempt.command && was_tried) continue;
    const std::string reason =
        fmt::format("run `{}`, from {}", candidate->command, candidate->source);
    guess(reason, {.command = candidate->command, .env = candidate->env});
    if (candidate->preparation.empty() || candidate != &first) continue;
    guess(reason + ", after the steps before it",
          {.command = candidate->command, .before = candidate->preparation, .env = candidate->env});
  }
  return changes;
}

}  // namespace patchvet

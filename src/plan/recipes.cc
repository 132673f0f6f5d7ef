// Ranks the jobs, and follows their calls into task files and scripts.
#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/reading.h"
#include "plan/recipe_store.h"
#include "syntax/language.h"

namespace patchvet {
namespace recipes {
namespace {

constexpr size_t kMostSteps = 3000;
constexpr int kDeepestCall = 4;

// Above 0 for a job that seems to run the tests.
int ScoreOf(const CiJob& job) {
  static const LazyRE2 kOtherWork = {
      R"((?i)(?:^|[^a-z])(?:docs?|documentation|release|publish|deploy|upload|bench\w*|fuzz\w*|)"
      R"(codeql|codspeed|pages|stale|label\w*|typ(?:es?|ing|echeck)|wheels?)(?:$|[^a-z]))"};
  static const LazyRE2 kChecks = {R"((?i)lint|format|fmt|style|spell|audit|pre-commit)"};
  static const LazyRE2 kUnusual = {
      R"((?i)nightly|beta|miri|sanit|[atm]san|valgrind|integration|e2e|browser|wasm|cross|msrv|)"
      R"(downstream|third|min(?:imal|imum)|oldest|lowest|no.?std|example|cover|32|arm|bsd|old|)"
      R"(native|risc|s390|ppc|qemu|alpine|package|amalgam|fuzz|release|publish|deploy|bench)"};
  static const LazyRE2 kPlainName = {
      R"((?i)(?:unit[-_]?)?(?:tests?|build|ci|linux|ubuntu|main)(?:\.ya?ml)?)"};
  static const LazyRE2 kUsual = {R"((?i)(?:^|[^a-z])(?:ci|build|check|unit|linux|ubuntu|main))"};
  const bool named = NamesTests(job.name);
  const bool runs = std::ranges::any_of(job.steps, &Step::SeemsToRunTests);
  const std::string names = job.name + ' ' + job.workflow;
  // A job's title often lists several things, so its id decides.
  const std::string id(SplitOnce(job.name, " ").first);
  if (RE2::PartialMatch(named ? id : id + ' ' + job.workflow, *kOtherWork)) return 0;
  if (!named && !runs &&
      (RE2::PartialMatch(names, *kChecks) ||
       !(NamesTests(job.workflow) || RE2::PartialMatch(id, *kUsual)))) {
    return 0;
  }
  return 1 + 8 * runs + 4 * job.for_changes + 4 * !RE2::PartialMatch(names, *kUnusual) +
         4 * !RE2::PartialMatch(id, *kChecks) + 2 * !job.may_fail + 2 * named +
         3 * RE2::FullMatch(id, *kPlainName) + 2 * RE2::FullMatch(job.workflow, *kPlainName) +
         NamesTests(job.workflow);
}

class Follower {
 public:
  explicit Follower(const FileTree& tree) : tree_(tree) {}

  // `step`, and then the steps that it comes to.
  void Add(const Step& step, int depth, std::vector<Step>& steps) {
    if (++work_ > 4 * kMostSteps) return;
    steps.push_back(step);
    if (step.is_action || depth == kDeepestCall) return;
    // As in `tool run make test`.
    const auto is_followed = [](const std::string& word) {
      return syntax::IsOneOf(word, "make just sh bash") || word.ends_with(".sh");
    };
    Step inner = step;
    const auto start = std::ranges::find_if(inner.words, is_followed);
    if (start != inner.words.end() && step.words.size() > 2 && step.words[0] != "docker" &&
        syntax::IsOneOf(step.words[1], "run exec")) {
      inner.words.erase(inner.words.begin(), start);
    }
    Follow(inner, depth, steps);
  }

  void Follow(const Step& step, int depth, std::vector<Step>& steps) {
    const std::string_view program = BaseName(step.words[0]);
    if (syntax::IsOneOf(program, "make gmake just")) return AddTargets(step, depth, steps);
    const bool by_shell = syntax::IsOneOf(program, "sh bash") && step.words.size() > 1;
    if (by_shell && step.words[1] == "-c") {
      return AddScript(step.words.back(), Within(step, "sh"), depth, steps);
    }
    const auto name = std::ranges::find_if(step.words.begin() + by_shell, step.words.end(),
                                           [](const auto& word) { return !word.starts_with('-'); });
    if (name == step.words.end() || (!by_shell && !Contains(*name, "/"))) return;
    const std::optional<std::string> path = PathInTree(step.folder, *name);
    // Generated scripts and the wrappers of build tools say nothing of the project.
    constexpr size_t kLongestScript = 6000;
    const std::string text = path ? TextOfRecipe(tree_, *path) : "";
    static const LazyRE2 kShell = {R"(^#!.*\b(?:ba|da)?sh\b)"};
    if (text.size() > kLongestScript || BaseName(*name).ends_with('w') ||
        (!by_shell && !RE2::PartialMatch(text, *kShell)) || !path) {
      return;
    }
    Step like = Within(step, *path);
    like.source = SourceAt(*path, 1);
    AddScript(text, like, depth, steps);
  }

  // A call of each target that seems to run tests, as a person would make it.
  std::vector<Step> OwnCalls(std::string_view project) {
    std::vector<Step> calls;
    for (const char* program : {"make", "just"}) {
      Step call{.words = {program}, .folder = std::string(project), .for_tests = true};
      const std::string path = FileOf(call);
      if (path.empty()) continue;
      const TaskFile& file = Read(call, path, {});
      for (const char* name : {"test", "tests", "check", "unit", "test-unit", "unit-test",
                               "unit-tests", "runtests", "spec"}) {
        const auto found = file.targets.find(name);
        if (found == file.targets.end()) continue;
        call.words = {program, name};
        call.job = path + ' ' + name + '/';
        call.source = found->second.source;
        calls.push_back(call);
      }
    }
    return calls;
  }

 private:
  static Step Within(Step call, std::string_view name) {
    call.job.append(name).append("/");
    return call;
  }

  void AddScript(std::string_view script, const Step& like, int depth, std::vector<Step>& steps) {
    if (++work_ > 4 * kMostSteps) return;
    for (const Step& step : StepsOfScript(script, like)) Add(step, depth + 1, steps);
  }

  std::string FileOf(const Step& call) const {
    std::vector<std::string> names = call.Option("-f");
    if (names.empty()) {
      names = call.Runs("just") ? std::vector<std::string>{"justfile", "Justfile", ".justfile"}
                                : std::vector<std::string>{"GNUmakefile", "makefile", "Makefile"};
    }
    for (const std::string& name : names) {
      if (const auto path = PathInTree(call.folder, name); path && tree_.Mode(*path)) return *path;
    }
    return "";
  }

  const TaskFile& Read(const Step& call, const std::string& path, const Variables& given) {
    const auto [entry, is_new] = files_.try_emplace({path, given});
    if (is_new && files_.size() <= 40) {
      entry->second = call.Runs("just") ? ReadJustfile(tree_, path, given)
                                        : ReadMakefile(tree_, path, call.folder, given);
    }
    return entry->second;
  }

  void AddTargets(Step call, int depth, std::vector<Step>& steps) {
    for (const std::string& folder : call.Option("-C")) {
      const std::optional<std::string> in_tree = PathInTree(call.folder, folder);
      if (!in_tree) return;
      call.folder = *in_tree;
    }
    const std::string path = FileOf(call);
    if (path.empty()) return;
    Variables given;
    std::vector<std::string> names;
    for (size_t i = 1; i < call.words.size(); ++i) {
      const std::string& word = call.words[i];
      if (syntax::IsOneOf(word, "-C -f")) ++i;
      if (word.starts_with('-') || word.find_first_not_of("0123456789") == std::string::npos)
        continue;
      const auto [name, value] = SplitOnce(word, "=");
      if (Contains(word, "="))
        given.emplace(name, value);
      else
        names.push_back(word);
    }
    const TaskFile& file = Read(call, path, given);
    if (names.empty()) names.push_back(file.first);
    Step like = Within(call, Join(names, " "));
    SetAll(file.env, like);
    for (const auto& [name, value] : given) SetVariable(like.env, name, value);
    std::set<std::string> done;
    for (const std::string& name : names) AddTarget(file, name, like, depth, done, steps);
  }

  static void SetAll(const std::vector<std::string>& env, Step& step) {
    for (const std::string& variable : env) {
      const auto [name, value] = SplitOnce(variable, "=");
      SetVariable(step.env, name, value);
    }
  }

  void AddTarget(const TaskFile& file, const std::string& name, Step like, int depth,
                 std::set<std::string>& done, std::vector<Step>& steps) {
    const auto found = file.targets.find(name);
    if (found == file.targets.end() || done.size() == 50 || !done.insert(name).second) return;
    const TaskFile::Target& target = found->second;
    SetAll(target.env, like);
    for (const std::string& need : target.needs) AddTarget(file, need, like, depth, done, steps);
    for (const TaskFile::Script& script : target.scripts) {
      like.source = script.source;
      AddScript(script.text, like, depth, steps);
    }
  }

  const FileTree& tree_;
  std::map<std::pair<std::string, Variables>, TaskFile> files_;
  size_t work_ = 0;
};

}  // namespace

std::vector<Step> ReadSteps(const FileTree& tree, std::string_view project) {
  std::vector<CiJob> jobs = ReadGitHubJobs(tree);
  for (CiJob& job : ReadGitLabJobs(tree)) jobs.push_back(std::move(job));
  Follower follower(tree);
  std::vector<Step> own;
  for (const Step& call : follower.OwnCalls(project)) follower.Add(call, 0, own);

  std::vector<std::pair<int, size_t>> order;
  for (CiJob& job : jobs) {
    for (const Step& step : std::exchange(job.steps, {})) follower.Add(step, 0, job.steps);
    std::erase_if(job.steps, [&](const Step& step) {
      return !IsWithin(step.folder, project) && !IsWithin(project, step.folder);
    });
    const int score = ScoreOf(job);
    for (Step& step : job.steps) step.for_tests = score > 0;
    const bool is_here = std::ranges::any_of(job.steps, [&](const Step& step) {
      return step.folder == project && step.SeemsToRunTests();
    });
    order.emplace_back(score > 0 && is_here ? -score - 6 : -score, order.size());
  }
  std::ranges::sort(order);
  std::vector<Step> steps;
  const auto append = [&](std::vector<Step>& more) {
    for (Step& step : std::exchange(more, {})) steps.push_back(std::move(step));
  };
  for (const auto& [rank, index] : order) {
    if (rank == 0) append(own);
    if (steps.size() < kMostSteps) append(jobs[index].steps);
  }
  append(own);
  return steps;
}

}  // namespace recipes

Recipes Recipes::Of(const FileTree& base, std::string_view project) {
  return Recipes(RecipeStore::StepsOf(base, project));
}

}  // namespace patchvet

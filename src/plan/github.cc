// GitHub Actions, whose format Gitea and Forgejo share.
#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "plan/reading.h"
#include "plan/yaml.h"

namespace patchvet::recipes {
namespace {

constexpr size_t kMostRows = 256;  // GitHub's own limit.
constexpr size_t kMostRowsRead = 12;
constexpr size_t kMostWorkflowSteps = 5000;

std::string Interpolate(std::string_view text, const Variables& context) {
  std::string filled;
  while (Contains(text, "${{")) {
    const auto [before, rest] = SplitOnce(text, "${{");
    const auto [expression, after] = SplitOnce(rest, "}}");
    filled.append(before).append(Evaluate(expression, context).value_or(std::string(kUnknown)));
    if (filled.size() > 4 * kLongestValue) return std::string(kUnknown);
    text = after;
  }
  return filled.append(text);
}

bool MayRun(const Document& condition, const Variables& context) {
  std::string_view text = Trim(condition.text);
  if (ConsumePrefix(text, "${{")) text = SplitOnce(text, "}}").first;
  return text.empty() || IsTruthy(Evaluate(text, context).value_or("true"));
}

// A list stands for its items with spaces between.
void Flatten(const Document& value, const std::string& name, Variables& into) {
  std::string text = value.text;
  for (const Document& item : value.items) {
    if (!item.key.empty()) Flatten(item, name + '.' + AsciiLower(item.key), into);
    if (item.key.empty()) text += (text.empty() ? "" : " ") + item.text;
  }
  into[name] = Contains(text, "${{") ? std::string(kUnknown) : text;
}

Variables RowOf(const Document& table) {
  Variables row;
  for (const Document& item : table.items) Flatten(item, "matrix." + AsciiLower(item.key), row);
  return row;
}

std::vector<Variables> RowsOf(const Document& matrix) {
  std::vector<Variables> rows(1);
  for (const Document& axis : matrix.items) {
    if (axis.key == "include" || axis.key == "exclude") continue;
    std::vector<Variables> more;
    for (const Variables& row : rows) {
      for (size_t i = 0; i < std::max<size_t>(axis.items.size(), 1) && more.size() < kMostRows; ++i)
        Flatten(axis.items.empty() ? axis : axis.items[i], "matrix." + AsciiLower(axis.key),
                more.emplace_back(row));
    }
    rows = std::move(more);
  }
  if (rows[0].empty()) rows.clear();
  for (const Document& exclusion : matrix["exclude"].items) {
    const Variables values = RowOf(exclusion);
    std::erase_if(rows, [&](const Variables& row) { return std::ranges::includes(row, values); });
  }
  const std::vector<Variables> original = rows;
  for (const Document& inclusion : matrix["include"].items) {
    const Variables values = RowOf(inclusion);
    bool extends = false;
    for (size_t i = 0; i < original.size(); ++i) {
      const auto differs = [&](const auto& value) {
        const auto found = original[i].find(value.first);
        return found != original[i].end() && found->second != value.second;
      };
      if (std::ranges::any_of(values, differs)) continue;
      for (const auto& [name, value] : values) rows[i][name] = value;
      extends = true;
    }
    if (!extends && rows.size() < kMostRows) rows.push_back(values);
  }
  if (rows.empty()) rows.emplace_back();
  // Unless a run computes the rows, a name that one lacks is empty.
  if (matrix.text.empty() && matrix["include"].text.empty()) {
    for (Variables& row : rows) row["matrix"] = "";
  }
  return rows;
}

// What holds at one place of a workflow.
struct Scope {
  Variables context;
  Step like;

  void Set(const std::string& name, const std::string& value) {
    context["env." + AsciiLower(name)] = value;
    SetVariable(like.env, name, value);
  }
  void SetAll(const Document& env) {
    for (const Document& item : env.items) Set(item.key, Interpolate(item.text, context));
  }
  void SetInputs(const Document& inputs) {
    for (const Document& input : inputs.items) {
      context["inputs." + AsciiLower(input.key)] =
          input["required"].text == "true" && !input["default"].present
              ? std::string(kUnknown)
              : Interpolate(input["default"].text, context);
    }
  }
};

class WorkflowReader {
 public:
  explicit WorkflowReader(const FileTree& tree) : tree_(tree) {}

  void Read(const std::string& path) {
    const Document workflow = ParseYaml(TextOfRecipe(tree_, path)).value_or(Document());
    static const LazyRE2 kOnChange = {"push|pull_request|merge_group|workflow_call"};
    const Document& on = workflow["on"];
    const bool for_changes = RE2::FullMatch(on.text, *kOnChange) ||
                             std::ranges::any_of(on.items, [](const Document& event) {
                               return RE2::FullMatch(event.key + event.text, *kOnChange);
                             });
    for (const Document& job : workflow["jobs"].items) {
      if (work_ > kMostWorkflowSteps) return;
      ++work_;
      size_t read = 0;
      for (Variables& row : RowsOf(job["strategy"]["matrix"])) {
        Scope scope{std::move(row), {.in_ci = true}};
        scope.like.job = path + ' ' + job.key + ' ' + std::to_string(read + 1) + '/';
        scope.context.insert({{"runner.os", "Linux"}, {"github.workspace", "."}});
        scope.SetInputs(on["workflow_dispatch"]["inputs"]);
        scope.SetInputs(on["workflow_call"]["inputs"]);
        if (!RunsOnLinux(job["runs-on"], scope.context) || !MayRun(job["if"], scope.context))
          continue;
        jobs_.push_back(
            {.name = job.key + ' ' + Interpolate(job["name"].text, scope.context),
             .workflow = std::string(BaseName(path)),
             .for_changes = for_changes,
             .may_fail = Interpolate(job["continue-on-error"].text, scope.context) == "true"});
        ReadJob(path, workflow, job, scope);
        if (++read == kMostRowsRead) break;
      }
    }
  }

  std::vector<CiJob> Take() && { return std::move(jobs_); }

 private:
  static bool RunsOnLinux(const Document& runs_on, const Variables& context) {
    static const LazyRE2 kOthers = {"(?i)windows|macos"};
    const auto is_other = [&](const Document& label) {
      return RE2::PartialMatch(Interpolate(label.text, context), *kOthers);
    };
    return !is_other(runs_on) && std::ranges::none_of(runs_on.items, is_other);
  }

  void ReadJob(const std::string& path, const Document& workflow, const Document& job,
               Scope& scope) {
    for (const Document* level : {&workflow, &job}) {
      scope.SetAll((*level)["env"]);
      const Document& folder = (*level)["defaults"]["run"]["working-directory"];
      if (folder.present)
        scope.like.folder = PathInTree("", Interpolate(folder.text, scope.context)).value_or("");
    }
    const Document& container = job["container"];
    const Document& image = container.items.empty() ? container : container["image"];
    if (image.present)
      AddAction({"image", Interpolate(image.text, scope.context)}, path, image, scope);
    if (job["uses"].present) ReadStep(path, job, scope, 0);
    for (const Document& step : job["steps"].items) ReadStep(path, step, scope, 0);
  }

  void ReadStep(const std::string& path, const Document& step, Scope& job, int depth) {
    if (++work_ > kMostWorkflowSteps || !MayRun(step["if"], job.context)) return;
    Scope scope = job;
    scope.SetAll(step["env"]);
    if (const std::string& uses = step["uses"].text; !uses.empty()) {
      AddAction({std::string(SplitOnce(uses, "@").first)}, path, step, scope);
      if (uses.starts_with("./") && depth < 3) ReadLocalAction(step, scope, depth);
    }
    static const LazyRE2 kOtherShell = {R"(^(?:[^bs]|s[^h]))"};
    if (!step["run"].present || RE2::PartialMatch(step["shell"].text, *kOtherShell)) return;
    if (const Document& folder = step["working-directory"]; folder.present) {
      const auto in_tree = PathInTree("", Interpolate(folder.text, scope.context));
      if (!in_tree) return;
      scope.like.folder = *in_tree;
    }
    scope.like.source = SourceAt(path, step["run"].line);
    const std::string script = Interpolate(step["run"].text, scope.context);
    for (Step& found : StepsOfScript(script, scope.like)) {
      if (++work_ <= kMostWorkflowSteps) jobs_.back().steps.push_back(std::move(found));
    }
    static const LazyRE2 kForLaterSteps = {
        R"re((?m)^echo ['"]?(\w+)="?([^'"\n>]*?)['"]* *>> *"?\$\{?GITHUB_ENV)re"};
    re2::StringPiece rest(script);
    for (std::string name, value; RE2::FindAndConsume(&rest, *kForLaterSteps, &name, &value);)
      job.Set(name, FillVariables(value, scope.like.env));
  }

  void ReadLocalAction(const Document& step, Scope scope, int depth) {
    const std::optional<std::string> folder = PathInTree("", step["uses"].text);
    if (!folder) return;
    std::string path = JoinPath(*folder, "action.yml");
    if (!tree_.Mode(path)) path = JoinPath(*folder, "action.yaml");
    const auto [entry, is_new] = actions_.try_emplace(path);
    Document& action = entry->second;
    if (is_new) action = ParseYaml(TextOfRecipe(tree_, path)).value_or(Document());
    const Variables outer = scope.context;
    scope.SetInputs(action["inputs"]);
    for (const Document& input : step["with"].items)
      scope.context["inputs." + AsciiLower(input.key)] = Interpolate(input.text, outer);
    scope.like.folder.clear();
    for (const Document& inner : action["runs"]["steps"].items)
      ReadStep(path, inner, scope, depth + 1);
  }

  void AddAction(std::vector<std::string> words, const std::string& path, const Document& step,
                 const Scope& scope) {
    if (Contains(words.back(), kUnknown)) return;
    Step action{.words = std::move(words),
                .source = SourceAt(path, step.line),
                .job = scope.like.job,
                .is_action = true,
                .in_ci = true};
    if (const auto version = SplitOnce(step["uses"].text, "@").second; !version.empty())
      SetVariable(action.env, "@", version);
    for (const Document& input : step["with"].items)
      SetVariable(action.env, input.key, Trim(Interpolate(input.text, scope.context)));
    jobs_.back().steps.push_back(std::move(action));
  }

  const FileTree& tree_;
  std::map<std::string, Document> actions_;
  std::vector<CiJob> jobs_;
  size_t work_ = 0;
};

}  // namespace

std::vector<CiJob> ReadGitHubJobs(const FileTree& tree) {
  std::vector<std::string> paths;
  for (const char* folder : {".github/workflows", ".gitea/workflows", ".forgejo/workflows"}) {
    if (!tree.Mode(folder)) continue;
    for (const std::string& path : PathsBelow(tree.Paths(), folder)) {
      if (Parent(path) == folder && (path.ends_with(".yml") || path.ends_with(".yaml")))
        paths.push_back(path);
    }
  }
  // The reading is bounded, so the likeliest go first.
  std::ranges::sort(paths, {}, [](const std::string& path) {
    return std::pair(!NamesTests(BaseName(path)) && !BaseName(path).starts_with("ci."), path);
  });
  WorkflowReader reader(tree);
  for (const std::string& path : paths) reader.Read(path);
  return std::move(reader).Take();
}

}  // namespace patchvet::recipes

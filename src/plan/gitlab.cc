// GitLab CI.
#include <algorithm>
#include <deque>

#include <re2/re2.h>

#include "base/text.h"
#include "plan/reading.h"
#include "plan/yaml.h"

namespace patchvet::recipes {
namespace {

constexpr size_t kMostGitLabWork = 5000;
constexpr size_t kMostGitLabRows = 12;

// Those of a list, or else the one value.
std::vector<const Document*> OneOrMany(const Document& value) {
  if (value.items.empty() || !value.items[0].key.empty())
    return value.present ? std::vector{&value} : std::vector<const Document*>();
  std::vector<const Document*> all;
  all.reserve(value.items.size());
  for (const Document& item : value.items) all.push_back(&item);
  return all;
}

std::vector<Variables> ParallelRows(const Document& matrix) {
  std::vector<Variables> all;
  for (const Document& group : matrix.items) {
    std::vector<Variables> rows(1);
    for (const Document& axis : group.items) {
      std::vector<Variables> more;
      for (const Variables& row : rows) {
        for (const Document* value : OneOrMany(axis)) {
          if (more.size() < kMostGitLabRows) more.emplace_back(row)[axis.key] = value->text;
        }
      }
      rows = std::move(more);
    }
    if (all.size() < kMostGitLabRows) all.insert(all.end(), rows.begin(), rows.end());
  }
  if (all.empty()) all.emplace_back();
  return all;
}

class PipelineReader {
 public:
  explicit PipelineReader(const FileTree& tree) : tree_(tree) { Include(".gitlab-ci.yml"); }

  std::vector<CiJob> Read() {
    std::vector<CiJob> jobs;
    for (const Entry& job : entries_) {
      const std::string& name = job.value->key;
      if (name.starts_with('.') || Named(name).value != job.value) continue;
      std::vector<Entry> levels;
      AddLevels(job, levels);
      static const LazyRE2 kOthers = {"(?i)windows|macos"};
      const auto is_other = [](const Document& tag) {
        return RE2::PartialMatch(tag.text, *kOthers);
      };
      if (!Setting(levels, "script").value->present ||
          std::ranges::any_of(Setting(levels, "tags").value->items, is_other)) {
        continue;
      }
      for (const Variables& row : ParallelRows((*Setting(levels, "parallel").value)["matrix"])) {
        Step like{.env = VariablesOf(levels, row),
                  .job = name + ' ' + std::to_string(jobs.size() + 1) + '/',
                  .in_ci = true};
        jobs.push_back({.name = name + ' ' + Setting(levels, "stage").value->text,
                        .for_changes = Setting(levels, "when").value->text != "manual",
                        .may_fail = Setting(levels, "allow_failure").value->text == "true",
                        .steps = StepsOf(levels, like)});
      }
    }
    return jobs;
  }

 private:
  struct Entry {
    const Document* value;
    std::string path;
  };

  void Include(const std::string& path) {
    if (files_.size() == 20) return;
    const Document& file =
        files_.emplace_back(ParseYaml(TextOfRecipe(tree_, path)).value_or(Document()));
    for (const Document* include : OneOrMany(file["include"])) {
      std::string_view local = include->items.empty() ? include->text : (*include)["local"].text;
      ConsumePrefix(local, "/");
      if (const auto found = PathInTree("", local); found && !local.empty()) Include(*found);
    }
    for (const Document& item : file.items) {
      if (entries_.size() < kMostGitLabWork) entries_.push_back({&item, path});
    }
  }

  Entry Named(std::string_view name) const {
    static const Document kNone;
    const auto found = std::find_if(entries_.rbegin(), entries_.rend(),
                                    [&](const Entry& entry) { return entry.value->key == name; });
    return found != entries_.rend() ? *found : Entry{&kNone, ""};
  }

  // The job and those that it extends, the one that wins first.
  void AddLevels(const Entry& job, std::vector<Entry>& levels) const {
    if (levels.size() == 20) return;
    levels.push_back(job);
    const std::vector<const Document*> parents = OneOrMany((*job.value)["extends"]);
    std::for_each(parents.rbegin(), parents.rend(),
                  [&](const Document* parent) { AddLevels(Named(parent->text), levels); });
  }

  Entry Setting(std::vector<Entry> levels, std::string_view name) const {
    levels.push_back(Named("default"));
    for (const Entry& level : levels) {
      if (const Document& value = (*level.value)[name]; value.present) return {&value, level.path};
    }
    return Named(name);
  }

  std::vector<std::string> VariablesOf(const std::vector<Entry>& levels,
                                       const Variables& row) const {
    std::vector<std::string> env;
    const auto add = [&](const Document& table) {
      for (const auto& [name, value] : row) SetVariable(env, name, value);
      for (const Document& item : table.items) {
        if (!row.contains(item.key))
          SetVariable(env, item.key, FillVariables(item.text + item["value"].text, env));
      }
    };
    add(*Named("variables").value);
    std::for_each(levels.rbegin(), levels.rend(),
                  [&](const Entry& level) { add((*level.value)["variables"]); });
    return env;
  }

  void AddLines(const Entry& script, int depth, std::vector<Entry>& lines) {
    if (++work_ > kMostGitLabWork || depth > 10) return;
    const Document& value = *script.value;
    if (value.items.empty()) return lines.push_back(script);
    if (value.text == "!reference") {
      Entry found = Named(value.At(0).text);
      for (size_t i = 1; i < value.items.size(); ++i)
        found.value = &(*found.value)[value.At(i).text];
      return AddLines(found, depth + 1, lines);
    }
    for (const Document& item : value.items) AddLines({&item, script.path}, depth + 1, lines);
  }

  std::vector<Step> StepsOf(const std::vector<Entry>& levels, Step like) {
    std::vector<Entry> lines;
    AddLines(Setting(levels, "before_script"), 0, lines);
    AddLines(Setting(levels, "script"), 0, lines);
    // One shell runs them all. Its lines are numbered here, and given their places afterwards.
    std::string script;
    std::map<std::string, std::string> places;
    for (const Entry& entry : lines) {
      size_t line = entry.value->line;
      for (const std::string_view text : Lines(entry.value->text)) {
        if (++work_ > kMostGitLabWork) break;
        script.append(text).append("\n");
        places.emplace(SourceAt("", places.size() + 1), SourceAt(entry.path, line++));
      }
    }
    like.source = SourceAt("", 1);
    std::vector<Step> steps = StepsOfScript(script, like);
    for (Step& step : steps) step.source = places[step.source];

    const Entry image = Setting(levels, "image");
    like.words = {"image",
                  FillVariables(image.value->text + (*image.value)["name"].text, like.env)};
    like.env.clear();
    like.source = SourceAt(image.path, image.value->line);
    like.is_action = true;
    if (image.value->present && !Contains(like.words[1], kUnknown))
      steps.insert(steps.begin(), like);
    return steps;
  }

  const FileTree& tree_;
  std::deque<Document> files_;
  std::vector<Entry> entries_;
  size_t work_ = 0;
};

}  // namespace

std::vector<CiJob> ReadGitLabJobs(const FileTree& tree) { return PipelineReader(tree).Read(); }

}  // namespace patchvet::recipes

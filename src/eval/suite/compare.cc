#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "eval/rows.h"
#include "eval/suite/sets.h"
#include "eval/suite/significance.h"
#include "patchvet/engine.h"
#include "patchvet/metrics.h"
#include "reports/words.h"

namespace patchvet {
namespace {

using reports::Counted;

constexpr double kDefaultAlpha = 0.05;

struct TaskGrades {
  TaskSamples graded;  // What could not be graded is no sample.
  bool said_held_out = false;
  bool said_development = false;
  bool regression = false;
};

// One side of a comparison: how each task went.
struct Grades {
  std::map<std::string, TaskGrades> tasks;
  std::vector<std::string> warnings;
};

absl::StatusOr<eval::RowFile> ReadEveryRow(const std::string& path) {
  ASSIGN_OR_RETURN(eval::RowFile file, eval::ReadRows(path));
  if (!file.bad_rows.empty())
    return InvalidArgument("{}:{}: {}", path, file.bad_rows[0].line(), file.bad_rows[0].message());
  if (file.rows.empty()) return InvalidArgument("{} has no rows", path);
  for (const eval::Row& row : file.rows) {
    if (row.Id().empty())
      return InvalidArgument("{}:{}: the row has no `task_id` or `instance_id`", path, row.line);
  }
  return file;
}

void Count(bool passed, TaskGrades& task) {
  ++task.graded.samples;
  if (passed) ++task.graded.passed;
}

void WarnOfMixture(const std::set<std::string>& models, const std::string& source, Grades& grades) {
  if (models.size() < 2) return;
  grades.warnings.push_back(fmt::format("{} mixes {}: {}", source,
                                        Counted(static_cast<double>(models.size()), "model"),
                                        Abbreviate(Join(models, ", "), 200)));
}

absl::StatusOr<Grades> FromResults(const std::string& path) {
  ASSIGN_OR_RETURN(const eval::RowFile file, ReadEveryRow(path));
  Grades grades;
  std::set<std::string> models;
  for (const eval::Row& row : file.rows) {
    const std::string_view passed = row.Raw("passed");
    if (passed != "true" && passed != "false") {
      return InvalidArgument("{}:{}: `passed` is not true or false, as in the results of `eval`",
                             path, row.line);
    }
    const absl::StatusOr<std::string_view> set = eval::ReadSetName(row.Text("set"));
    if (!set.ok()) return InvalidArgument("{}:{}: {}", path, row.line, Message(set.status()));
    TaskGrades& task = grades.tasks[row.Id()];
    task.said_held_out |= *set == kHeldOutSet;
    task.said_development |= *set == kDevelopmentSet;
    task.regression |= row.Raw("regression") == "true";
    if (passed == "true" || row.Text("failure") != "ENVIRONMENT") Count(passed == "true", task);
    if (!row.Text("model").empty()) models.insert(row.Text("model"));
  }
  WarnOfMixture(models, path, grades);
  return grades;
}

Grades FromRuns(const v1::RunSummaries& runs, const std::string& source) {
  Grades grades;
  std::set<std::string> models;
  double nameless = 0;
  for (const v1::RunSummary& run : runs.runs()) {
    if (run.kind() == v1::RunKind::CHECK) continue;
    const std::string& id = run.task_id().empty() ? run.task_key() : run.task_id();
    if (id.empty() || (run.task_id().empty() && id == run.id())) {
      ++nameless;
      continue;
    }
    const auto has_label = [&](std::string_view label) {
      return std::ranges::count(run.labels(), label) != 0;
    };
    TaskGrades& task = grades.tasks[id];
    task.said_held_out |= run.held_out();
    task.said_development |= has_label(kDevelopmentLabel);
    task.regression |= has_label(kRegressionLabel);
    if (run.outcome() != v1::Outcome::INCONCLUSIVE) Count(run.passed(), task);
    if (!run.model().empty()) models.insert(run.model());
  }
  // Whoever marks some runs as held out has not held out the rest.
  if (std::ranges::any_of(runs.runs(), &v1::RunSummary::held_out)) {
    for (auto& [id, task] : grades.tasks) task.said_development |= !task.said_held_out;
  }
  if (nameless != 0) {
    grades.warnings.push_back(fmt::format("{} has {} with no --task-id to be paired by", source,
                                          Counted(nameless, "run")));
  }
  WarnOfMixture(models, source, grades);
  return grades;
}

// `source` is as CompareRequest.a. A row that cannot be read is an error, since leaving it out
// could change the answer.
absl::StatusOr<Grades> ReadGrades(Engine& engine, const std::string& source) {
  const bool by_model = source.starts_with("model:");
  const bool is_prefixed = by_model || source.starts_with("label:");
  const std::string name = is_prefixed ? source.substr(source.find(':') + 1) : source;
  if (name.empty()) return InvalidArgument("`compare` needs two results of `eval`, or two labels");
  const std::string path = IsFolder(source) ? JoinPath(source, "results.jsonl") : source;
  if (!is_prefixed && Exists(path)) return FromResults(path);

  v1::RunFilter filter;
  filter.set_held_out(v1::Inclusion::INCLUDE);
  filter.set_evaluations(v1::Inclusion::INCLUDE);
  *(by_model ? filter.mutable_model() : filter.add_labels()) = name;
  ASSIGN_OR_RETURN(const v1::RunSummaries runs, engine.ListRuns(filter));
  if (!runs.runs().empty()) return FromRuns(runs, source);
  return InvalidArgument("{}no recorded run has the {} `{}`",
                         is_prefixed ? "" : fmt::format("{} does not exist, and ", path),
                         by_model ? "model" : "label", name);
}

// The ids in a data set.
absl::StatusOr<std::vector<std::string>> ReadTaskIds(const std::string& path) {
  ASSIGN_OR_RETURN(const eval::RowFile file, ReadEveryRow(path));
  std::vector<std::string> ids(file.rows.size());
  std::ranges::transform(file.rows, ids.begin(), &eval::Row::Id);
  return ids;
}

struct Pair {
  TaskSamples a;
  TaskSamples b;
  std::string_view set;
  bool regression = false;
};

using Pairs = std::map<std::string, Pair>;

double Rate(TaskSamples task) { return static_cast<double>(task.passed) / task.samples; }

Pairs PairUp(Grades a, Grades b, double share, v1::Comparison& out) {
  for (const auto& [id, task] : b.tasks) a.tasks.try_emplace(id);
  Pairs pairs;
  double disputed = 0;
  double unsaid = 0;
  for (const auto& [id, in_a] : a.tasks) {
    const TaskGrades& in_b = b.tasks[id];
    const bool held_out = in_a.said_held_out || in_b.said_held_out;
    const bool development = in_a.said_development || in_b.said_development;
    if (held_out && development) ++disputed;
    if (!held_out && !development) ++unsaid;
    // A task that anyone has developed on is held out no longer.
    const std::string_view stated = development ? kDevelopmentSet : held_out ? kHeldOutSet : "";
    pairs[id] = {in_a.graded, in_b.graded, SetOf(id, stated, share),
                 in_a.regression || in_b.regression};
  }
  if (disputed != 0) {
    out.add_warnings(
        fmt::format("{} in both sets, and so taken as development", Counted(disputed, "task")));
  }
  if (unsaid != 0) {
    out.add_warnings(fmt::format("{} with no stated set, of which {:g}% are held out by their ids",
                                 Counted(unsaid, "task"), share * 100));
  }
  return pairs;
}

// Gives the differences that the test was made on.
std::vector<double> CompareSet(const Pairs& pairs, std::string_view set, v1::SetComparison& out) {
  std::vector<TaskSamples> a;
  std::vector<TaskSamples> b;
  std::vector<double> differences;
  for (const auto& [id, pair] : pairs) {
    if (pair.set != set || pair.a.samples + pair.b.samples == 0) continue;
    if (pair.a.samples == 0 || pair.b.samples == 0) {
      *(pair.b.samples == 0 ? out.add_only_in_a() : out.add_only_in_b()) = id;
      continue;
    }
    a.push_back(pair.a);
    b.push_back(pair.b);
    const double difference = differences.emplace_back(Rate(pair.b) - Rate(pair.a));
    if (difference != 0) *(difference > 0 ? out.add_won() : out.add_lost()) = id;
  }
  out.set_tasks(static_cast<uint32_t>(differences.size()));
  *out.mutable_a() = EstimatePassAtK(a, 1);
  *out.mutable_b() = EstimatePassAtK(b, 1);
  v1::Estimate& lead = *out.mutable_difference() = EstimateMean(differences);
  lead.set_low(std::max(lead.low(), -1.0));
  lead.set_high(std::min(lead.high(), 1.0));
  out.set_p_value(eval::ChanceOfSuchALead(differences));
  return differences;
}

v1::RegressionCheck CheckSuite(const Pairs& pairs, double alpha) {
  v1::RegressionCheck check;
  for (const auto& [id, pair] : pairs) {
    if (!pair.regression) continue;
    check.set_tasks(check.tasks() + 1);
    if (pair.b.samples == 0) {
      check.add_unconfirmed(id);
    } else if (pair.b.passed == 0 && pair.a.samples != 0 && pair.a.passed == 0) {
      check.add_still_failing(id);
    } else if (pair.b.passed == 0 || eval::ChanceOfSoFewPasses(pair.a, pair.b) <= alpha) {
      check.add_broken(id);
    } else {
      check.set_kept(check.kept() + 1);
    }
  }
  return check;
}

// Sets `better`, and says why.
std::string JudgeHeldOut(const Pairs& pairs, v1::Comparison& out) {
  std::vector<double> differences = CompareSet(pairs, kHeldOutSet, *out.mutable_held_out());
  const v1::SetComparison& set = out.held_out();
  if (set.tasks() == 0) return "No held-out task has a grade on both sides.";
  const std::string score =
      fmt::format("it won {} and lost {} of {} (p = {:.2g})", set.won_size(), set.lost_size(),
                  Counted(set.tasks(), "task"), set.p_value());
  if (set.difference().value() <= 0)
    return fmt::format("B is no better on the held-out set: {}.", score);
  if (set.p_value() > out.alpha()) {
    const double least_wins = std::ceil(-std::log2(out.alpha()));
    return fmt::format("B's lead on the held-out set may be chance: {}.{}", score,
                       set.won_size() < least_wins
                           ? fmt::format(" It takes at least {} wins to tell.", least_wins)
                           : "");
  }
  // B must not win by leaving out the tasks that it would lose.
  for (const std::string& id : set.only_in_a()) differences.push_back(-Rate(pairs.at(id).a));
  if (eval::ChanceOfSuchALead(differences) > out.alpha()) {
    return fmt::format(
        "B leads on the held-out set: {}. But it has no grade for {}, which could "
        "undo that.",
        score, Counted(set.only_in_a_size(), "more task"));
  }
  out.set_better(true);
  return fmt::format("B is better on the held-out set: {}.", score);
}

std::string Describe(const v1::RegressionCheck& check) {
  if (check.tasks() == 0) return "No task is in a regression suite.";
  std::vector<std::string> faults;
  if (!check.broken().empty()) faults.push_back("breaks " + Counted(check.broken_size(), "task"));
  if (!check.unconfirmed().empty())
    faults.push_back("has no grade for " + Counted(check.unconfirmed_size(), "task"));
  if (faults.empty()) return "B keeps the regression suite.";
  return fmt::format("B {} of the regression suite.", Join(faults, " and "));
}

}  // namespace

absl::StatusOr<v1::Comparison> Compare(Engine& engine, const v1::CompareRequest& request) {
  v1::Comparison out;
  out.set_alpha(request.alpha() == 0 ? kDefaultAlpha : request.alpha());
  if (std::isnan(out.alpha()) || out.alpha() < 0 || out.alpha() > 0.5)
    return InvalidArgument("alpha must be above 0 and at most 0.5, not {}", out.alpha());
  ASSIGN_OR_RETURN(const double share, eval::HeldOutShare(request));
  ASSIGN_OR_RETURN(Grades a, ReadGrades(engine, request.a()));
  ASSIGN_OR_RETURN(Grades b, ReadGrades(engine, request.b()));
  if (std::ranges::none_of(a.tasks,
                           [&](const auto& task) { return b.tasks.contains(task.first); })) {
    return InvalidArgument("{} and {} have no task in common; runs are paired by --task-id",
                           request.a(), request.b());
  }
  for (const Grades* side : {&a, &b}) {
    for (const std::string& warning : side->warnings) out.add_warnings(ToValidUtf8(warning));
  }
  Pairs pairs = PairUp(std::move(a), std::move(b), share, out);
  if (!request.regression_suite().empty()) {
    ASSIGN_OR_RETURN(const auto ids, ReadTaskIds(request.regression_suite()));
    for (const std::string& id : ids) pairs[id].regression = true;
  }

  const std::string held_out = JudgeHeldOut(pairs, out);
  CompareSet(pairs, kDevelopmentSet, *out.mutable_development());
  const v1::RegressionCheck& check = *out.mutable_regression() = CheckSuite(pairs, out.alpha());
  out.set_keeps_regression_suite(check.broken().empty() && check.unconfirmed().empty());
  out.set_passed(out.better() && out.keeps_regression_suite());
  out.set_summary(held_out + " " + Describe(check));
  return out;
}

}  // namespace patchvet

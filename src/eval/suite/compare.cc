#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "eval/suite/grades.h"
#include "eval/suite/sets.h"
#include "eval/suite/significance.h"
#include "reports/words.h"

namespace patchvet {
namespace {

using reports::Counted;

constexpr double kDefaultAlpha = 0.05;

struct Pair {
  TaskSamples a;
  TaskSamples b;
  std::string_view set;
  bool regression = false;
};

using Pairs = std::map<std::string, Pair>;

double Rate(TaskSamples task) { return static_cast<double>(task.passed) / task.samples; }

Pairs PairUp(eval::Grades a, eval::Grades b, double share, v1::Comparison& out) {
  for (const auto& [id, task] : b.tasks) a.tasks.try_emplace(id);
  Pairs pairs;
  double disputed = 0;
  double unsaid = 0;
  for (const auto& [id, in_a] : a.tasks) {
    const eval::TaskGrades& in_b = b.tasks[id];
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
  ASSIGN_OR_RETURN(eval::Grades a, eval::ReadGrades(engine, request.a()));
  ASSIGN_OR_RETURN(eval::Grades b, eval::ReadGrades(engine, request.b()));
  if (std::ranges::none_of(a.tasks,
                           [&](const auto& task) { return b.tasks.contains(task.first); })) {
    return InvalidArgument("{} and {} have no task in common; runs are paired by --task-id",
                           request.a(), request.b());
  }
  for (const eval::Grades* side : {&a, &b}) {
    for (const std::string& warning : side->warnings) out.add_warnings(ToValidUtf8(warning));
  }
  Pairs pairs = PairUp(std::move(a), std::move(b), share, out);
  if (!request.regression_suite().empty()) {
    ASSIGN_OR_RETURN(const auto ids, eval::ReadTaskIds(request.regression_suite()));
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

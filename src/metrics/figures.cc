#include "metrics/figures.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace patchvet::metrics {
namespace {

using v1::Outcome;

constexpr const char* kFunnelSteps[] = {"submitted", "applied",      "passed gates",
                                        "built",     "passed tests", "accepted"};

bool IsConclusive(Outcome::Value outcome) {
  return outcome != Outcome::INCONCLUSIVE && outcome != Outcome::UNSPECIFIED;
}

// Of an amount, which cannot be less.
v1::Estimate NotBelow(double least, v1::Estimate estimate) {
  estimate.set_low(std::min(std::max(estimate.low(), least), estimate.value()));
  return estimate;
}

class FigureBuilder {
 public:
  FigureBuilder(const RunTable& table, RunRows runs, const v1::ReportRequest& request)
      : table_(table), runs_(runs), request_(request), confidence_(request.confidence()) {}

  v1::Figures Figures() && {
    for (const RunRow* run : runs_) {
      if (!run->is_check && IsConclusive(run->outcome)) judged_.push_back(run);
    }
    AddSuccess();
    AddPassAtK();
    AddFunnel();
    AddPatterns();
    AddRules(&PatchRow::findings, *figures_.mutable_findings());
    AddRules(&PatchRow::violations, *figures_.mutable_violations());
    AddLatency();
    AddCosts(*figures_.mutable_costs());
    AddReviews(*figures_.mutable_review());
    return std::move(figures_);
  }

 private:
  v1::Estimate Rate(size_t hits, size_t count) const {
    return EstimateRate(static_cast<uint32_t>(hits), static_cast<uint32_t>(count), confidence_);
  }

  uint32_t CountJudged(const auto& holds) const {
    return static_cast<uint32_t>(std::ranges::count_if(judged_, holds));
  }

  std::vector<double> OfEachJudged(const auto& amount) const {
    std::vector<double> amounts;
    amounts.reserve(judged_.size());
    for (const RunRow* run : judged_) amounts.push_back(std::invoke(amount, *run));
    return amounts;
  }

  // Nothing of an inconclusive run or attempt counts.
  void ForEachPatch(RunRows runs, const auto& visit) const {
    for (const RunRow* run : runs) {
      if (!IsConclusive(run->outcome)) continue;
      for (const PatchRow& patch : run->patches.Of(table_.patches)) {
        if (IsConclusive(patch.outcome)) visit(*run, patch);
      }
    }
  }

  void AddSuccess() {
    v1::Figures& out = figures_;
    out.set_runs(static_cast<uint32_t>(runs_.size()));
    out.set_checks(static_cast<uint32_t>(std::ranges::count(runs_, true, &RunRow::is_check)));
    out.set_judged(static_cast<uint32_t>(judged_.size()));
    out.set_inconclusive(out.runs() - out.checks() - out.judged());
    out.set_passed(CountJudged([](const RunRow* run) { return run->passed; }));
    out.set_needs_review(CountJudged(
        [](const RunRow* run) { return !run->passed && run->outcome == Outcome::NEEDS_REVIEW; }));
    out.set_failed(out.judged() - out.passed() - out.needs_review());
    *out.mutable_first_attempt_success() =
        Rate(CountJudged([](const RunRow* run) { return run->passed_at_once; }), out.judged());
    *out.mutable_final_success() = Rate(out.passed(), out.judged());
    *out.mutable_needs_review_rate() = Rate(out.needs_review(), out.judged());
    *out.mutable_inconclusive_rate() = Rate(out.inconclusive(), out.runs() - out.checks());
    *out.mutable_mean_attempts() =
        NotBelow(1, EstimateMean(OfEachJudged(&RunRow::attempts), confidence_));
  }

  void AddPassAtK() {
    std::vector<const RunRow*> by_task = judged_;
    std::ranges::sort(by_task, {}, &RunRow::task);
    std::vector<TaskSamples> tasks;
    for (size_t i = 0; i < by_task.size(); ++i) {
      if (i == 0 || by_task[i]->task != by_task[i - 1]->task) tasks.emplace_back();
      tasks.back().samples += by_task[i]->samples.samples;
      tasks.back().passed += by_task[i]->samples.passed;
    }
    for (const uint32_t k : request_.k()) {
      v1::Estimate rate = EstimatePassAtK(tasks, k, confidence_);
      if (rate.count() == 0) continue;
      v1::PassAtK& row = *figures_.add_pass_at_k();
      row.set_k(k);
      *row.mutable_rate() = std::move(rate);
    }
  }

  void AddFunnel() {
    std::array<size_t, std::size(kFunnelSteps)> reached{};
    size_t tested = 0;
    size_t regressed = 0;
    size_t flaky = 0;
    size_t tampered = 0;
    ForEachPatch(judged_, [&](const RunRow&, const PatchRow& patch) {
      const int steps = std::clamp<int>(patch.reach, 1, std::size(kFunnelSteps));
      for (int step = 0; step < steps; ++step) ++reached[step];
      tested += patch.tested ? 1 : 0;
      regressed += patch.tested && patch.regressed ? 1 : 0;
      flaky += patch.tested && patch.flaky ? 1 : 0;
      tampered += patch.tampered ? 1 : 0;
    });
    *figures_.mutable_regression_rate() = Rate(regressed, tested);
    *figures_.mutable_flake_rate() = Rate(flaky, tested);
    *figures_.mutable_tampering_rate() = Rate(tampered, reached[0]);
    for (size_t i = 0; i < reached.size(); ++i) {
      v1::FunnelStep& step = *figures_.add_funnel();
      step.set_name(kFunnelSteps[i]);
      *step.mutable_rate() = Rate(reached[i], reached[0]);
      *step.mutable_of_previous() = Rate(reached[i], reached[i == 0 ? 0 : i - 1]);
    }
  }

  void AddPatterns() {
    struct Cluster {
      const RunRow* newest;
      const PatchRow* patch;
      int64_t count = 0;
      std::vector<const RunRow*> runs;
    };
    constexpr size_t kMostRuns = 50;
    std::unordered_map<uint64_t, Cluster> by_key;
    size_t failed = 0;
    ForEachPatch(runs_, [&](const RunRow& run, const PatchRow& patch) {
      if (patch.outcome == Outcome::ACCEPTED) return;
      const uint64_t key = uint64_t{patch.pattern} << 32 | static_cast<uint32_t>(patch.failure);
      Cluster& cluster = by_key.try_emplace(key, Cluster{&run, &patch}).first->second;
      ++cluster.count;
      if (cluster.runs.size() < kMostRuns && (cluster.runs.empty() || cluster.runs.back() != &run))
        cluster.runs.push_back(&run);
      ++failed;
    });
    std::vector<Cluster> clusters;
    clusters.reserve(by_key.size());
    for (const auto& [key, cluster] : by_key) clusters.push_back(cluster);
    const size_t shown = std::min<size_t>(clusters.size(), request_.most_patterns());
    std::ranges::partial_sort(
        clusters, clusters.begin() + static_cast<ptrdiff_t>(shown), {}, [&](const Cluster& one) {
          return std::tuple(-one.count, one.patch->failure,
                            std::string_view(table_.patterns[one.patch->pattern]));
        });
    for (const Cluster& cluster : std::span(clusters).first(shown)) {
      v1::FailurePattern& pattern = *figures_.add_failure_patterns();
      pattern.set_failure(cluster.patch->failure);
      pattern.set_message(table_.patterns[cluster.patch->pattern]);
      *pattern.mutable_share() = Rate(cluster.count, failed);
      pattern.set_example_run(cluster.newest->id);
      if (runs_.size() != table_.runs.size()) continue;
      for (const RunRow* run : cluster.runs) pattern.add_runs(run->id);
    }
  }

  void AddRules(Slice PatchRow::* rules, google::protobuf::RepeatedPtrField<v1::RuleRate>& out) {
    std::vector<int64_t> counts(table_.rules.size());
    size_t patches = 0;
    ForEachPatch(runs_, [&](const RunRow&, const PatchRow& patch) {
      ++patches;
      for (const uint32_t rule : (patch.*rules).Of(table_.numbers)) ++counts[rule];
    });
    std::map<std::pair<int64_t, std::string_view>, int64_t> commonest_first;
    for (uint32_t rule = 0; rule < counts.size(); ++rule) {
      if (counts[rule] > 0) commonest_first[{-counts[rule], table_.rules[rule]}] = counts[rule];
    }
    for (const auto& [key, count] : commonest_first) {
      v1::RuleRate& row = *out.Add();
      row.set_rule(std::string(key.second));
      *row.mutable_rate() = Rate(count, patches);
    }
  }

  void AddLatencyOf(const std::string& stage, std::span<double> seconds) {
    if (seconds.empty()) return;
    v1::StageLatency& row = *figures_.add_latency();
    row.set_stage(stage);
    *row.mutable_p50() = EstimateQuantile(seconds, 0.5, confidence_);
    *row.mutable_p95() = EstimateQuantile(seconds, 0.95, confidence_);
    *row.mutable_p99() = EstimateQuantile(seconds, 0.99, confidence_);
  }

  void AddLatency() {
    std::vector<double> totals;
    std::vector<double> check_totals;
    std::vector<std::vector<double>> by_stage(table_.stages.size());
    std::vector<size_t> latest_place(table_.stages.size());
    for (const RunRow* run : runs_) {
      if (run->seconds > 0) (run->is_check ? check_totals : totals).push_back(run->seconds);
      for (const PatchRow& patch : run->patches.Of(table_.patches)) {
        size_t place = 0;
        for (const auto& [stage, seconds] : patch.times.Of(table_.times)) {
          by_stage[stage].push_back(seconds);
          // Never before what it follows, though some patches skip stages.
          place = latest_place[stage] = std::max(latest_place[stage], place + 1);
        }
      }
    }
    AddLatencyOf("total", totals);
    AddLatencyOf("total of a check", check_totals);
    std::map<std::pair<size_t, std::string_view>, uint32_t> in_order;
    for (uint32_t stage = 0; stage < by_stage.size(); ++stage) {
      in_order[{latest_place[stage], table_.stages[stage]}] = stage;
    }
    for (const auto& [key, stage] : in_order) AddLatencyOf(table_.stages[stage], by_stage[stage]);
  }

  void AddCosts(v1::Costs& costs) const {
    for (const RunRow* run : runs_) {
      costs.set_input_tokens(costs.input_tokens() + run->input_tokens);
      costs.set_output_tokens(costs.output_tokens() + run->output_tokens);
      costs.set_cost(costs.cost() + run->cost);
      costs.set_cpu_seconds(costs.cpu_seconds() + run->cpu_seconds);
    }
    const auto tokens = [](const RunRow& run) {
      return static_cast<double>(run.input_tokens) + run.output_tokens;
    };
    // A patch that was only verified was paid for elsewhere.
    const auto per_accepted = [&](const auto& amount, bool of_generated) {
      std::vector<double> amounts;
      std::vector<double> passes;
      for (const RunRow* run : judged_) {
        if (of_generated && tokens(*run) == 0 && run->cost == 0) continue;
        amounts.push_back(std::invoke(amount, *run));
        passes.push_back(run->passed ? 1 : 0);
      }
      return NotBelow(0, EstimateRatio(amounts, passes, confidence_));
    };
    *costs.mutable_tokens_per_accepted() = per_accepted(tokens, true);
    *costs.mutable_cost_per_accepted() = per_accepted(&RunRow::cost, true);
    *costs.mutable_cpu_seconds_per_accepted() = per_accepted(&RunRow::cpu_seconds, false);
    *costs.mutable_seconds_per_accepted() = per_accepted(&RunRow::seconds, false);
  }

  void AddReviews(v1::ReviewEffort& effort) const {
    std::map<v1::Decision::Value, size_t> decisions;
    std::vector<double> minutes;
    std::vector<double> lines;
    for (const RunRow* run : runs_) {
      if (!run->review) continue;
      const v1::Review& review = table_.reviews[*run->review];
      effort.set_reviews(effort.reviews() + 1);
      ++decisions[review.decision()];
      if (review.has_minutes()) minutes.push_back(review.minutes());
      if (review.has_lines_changed()) lines.push_back(review.lines_changed());
    }
    const size_t decided = effort.reviews() - decisions[v1::Decision::UNSPECIFIED];
    *effort.mutable_merged() = Rate(decisions[v1::Decision::MERGED], decided);
    *effort.mutable_edited() = Rate(decisions[v1::Decision::EDITED], decided);
    *effort.mutable_refused() = Rate(decisions[v1::Decision::REFUSED], decided);
    *effort.mutable_minutes() = NotBelow(0, EstimateMean(minutes, confidence_));
    *effort.mutable_lines_changed() = NotBelow(0, EstimateMean(lines, confidence_));
  }

  const RunTable& table_;
  const RunRows runs_;
  const v1::ReportRequest& request_;
  const double confidence_;
  std::vector<const RunRow*> judged_;
  v1::Figures figures_;
};

}  // namespace

v1::Figures FiguresOf(const RunTable& table, RunRows runs, const v1::ReportRequest& request) {
  return FigureBuilder(table, runs, request).Figures();
}

}  // namespace patchvet::metrics

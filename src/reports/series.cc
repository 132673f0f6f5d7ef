#include "reports/series.h"

namespace patchvet::reports {
namespace {

struct Collector {
  void Total(const Series& series, double value, std::string subject = "") {
    points.push_back({series, std::move(subject), "", value});
  }

  void Add(const Series& series, const v1::Estimate& estimate, std::string subject = "",
           std::string detail = "") {
    if (estimate.count() == 0) return;
    points.push_back({series, std::move(subject), std::move(detail), estimate.value(), &estimate});
  }

  std::vector<Point> points;
};

void AddSuccess(const v1::Figures& all, Collector& out) {
  out.Total({"runs", "", "Recorded runs."}, all.runs());
  const Series results = {"results", "", "Recorded runs, by how they ended.", "result"};
  out.Total(results, all.passed(), "passed");
  out.Total(results, all.failed(), "failed");
  out.Total(results, all.needs_review(), "needs_review");
  out.Total(results, all.inconclusive(), "inconclusive");
  out.Total(results, all.checks(), "only_checked");
  out.Add({"first_attempt_success", "ratio", "Judged runs that passed at the first attempt."},
          all.first_attempt_success());
  out.Add({"final_success", "ratio", "Judged runs that passed."}, all.final_success());
  out.Add({"mean_attempts", "", "Attempts for each judged run."}, all.mean_attempts());
  for (const v1::PassAtK& pass : all.pass_at_k()) {
    out.Add({"pass_at_k", "ratio", "The chance that one of k samples of a task passes.", "k"},
            pass.rate(), std::to_string(pass.k()));
  }
  out.Add({"needs_review", "ratio", "Judged runs that need review."}, all.needs_review_rate());
  out.Add({"inconclusive", "ratio", "Runs that could not be judged."}, all.inconclusive_rate());
}

void AddFailures(const v1::Figures& all, Collector& out) {
  out.Add({"regression", "ratio", "Tested patches that broke a test."}, all.regression_rate());
  out.Add({"flake", "ratio", "Tested patches that met a flaky test."}, all.flake_rate());
  out.Add({"tampering", "ratio", "Patches that tampered with tests."}, all.tampering_rate());
  for (const v1::FunnelStep& step : all.funnel())
    out.Add({"funnel", "ratio", "Patches that reached a step.", "step"}, step.rate(), step.name());
  for (const v1::FailurePattern& pattern : all.failure_patterns()) {
    out.Add({"failure_pattern", "ratio", "Failed patches, by reason.", "failure", "pattern"},
            pattern.share(), v1::Failure::Value_Name(pattern.failure()), pattern.message());
  }
  for (const v1::RuleRate& rule : all.findings())
    out.Add({"finding", "ratio", "Patches with a finding.", "rule"}, rule.rate(), rule.rule());
  for (const v1::RuleRate& rule : all.violations()) {
    out.Add({"violation", "ratio", "Patches that the sandbox denied something.", "rule"},
            rule.rate(), rule.rule());
  }
}

void AddEffort(const v1::Figures& all, Collector& out) {
  const Series latency = {"latency", "seconds", "The time of a stage.", "stage", "percentile"};
  for (const v1::StageLatency& stage : all.latency()) {
    out.Add(latency, stage.p50(), stage.stage(), "50");
    out.Add(latency, stage.p95(), stage.stage(), "95");
    out.Add(latency, stage.p99(), stage.stage(), "99");
  }
  const v1::Costs& costs = all.costs();
  const Series tokens = {"tokens", "", "Tokens of all runs.", "direction"};
  out.Total(tokens, costs.input_tokens(), "input");
  out.Total(tokens, costs.output_tokens(), "output");
  out.Total({"cost", "", "What all replies cost, in the currency of the prices."}, costs.cost());
  out.Total({"cpu", "seconds", "CPU time of all sandboxed commands."}, costs.cpu_seconds());
  out.Add({"tokens_per_accepted", "", "Tokens for each run that passed."},
          costs.tokens_per_accepted());
  out.Add({"cost_per_accepted", "", "Cost for each run that passed."}, costs.cost_per_accepted());
  out.Add({"cpu_per_accepted", "seconds", "CPU time for each run that passed."},
          costs.cpu_seconds_per_accepted());
  out.Add({"time_per_accepted", "seconds", "Wall time for each run that passed."},
          costs.seconds_per_accepted());

  const v1::ReviewEffort& review = all.review();
  const Series decisions = {"decision", "ratio", "Reviews, by their decision.", "decision"};
  out.Total({"reviews", "", "Runs with a review."}, review.reviews());
  out.Add(decisions, review.merged(), "merged");
  out.Add(decisions, review.edited(), "edited");
  out.Add(decisions, review.refused(), "refused");
  out.Add({"review", "minutes", "The mean time of a review."}, review.minutes());
  out.Add({"lines_changed", "", "The mean of lines changed after a review."},
          review.lines_changed());
}

}  // namespace

std::vector<Point> PointsOf(const v1::Figures& figures) {
  Collector out;
  AddSuccess(figures, out);
  AddFailures(figures, out);
  AddEffort(figures, out);
  return std::move(out.points);
}

}  // namespace patchvet::reports

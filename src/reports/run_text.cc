#include "base/text.h"
#include "reports/formats.h"
#include "reports/table.h"
#include "reports/words.h"

namespace patchvet::reports {
namespace {

std::string Fact(std::string_view label, std::string_view value) {
  return value.empty() ? "" : fmt::format("  {:<14}{}\n", label, OneLine(value, 400));
}

// Indented, so that no line of it passes for one of ours.
std::string Block(std::string_view heading, std::string_view text) {
  if (Trim(text).empty()) return "";
  std::string block = fmt::format("\n{}:\n", heading);
  for (const std::string_view line : Lines(text))
    block += line.empty() ? "\n" : fmt::format("    {}\n", Printable(line));
  return block;
}

std::string Spent(double input_tokens, double output_tokens, double cost) {
  if (input_tokens + output_tokens == 0) return "";
  return fmt::format("{} in, {} out{}", Amount(input_tokens), Amount(output_tokens),
                     cost > 0 ? ", costing " + Amount(cost) : "");
}

std::string Describe(const v1::Review& review) {
  std::vector<std::string> parts;
  if (review.decision() != v1::Decision::UNSPECIFIED)
    parts.push_back(AsciiLower(v1::Decision::Value_Name(review.decision())));
  if (!review.reviewer().empty()) parts.push_back("by " + review.reviewer());
  if (review.has_minutes()) parts.push_back(Counted(review.minutes(), "minute"));
  if (review.has_lines_changed())
    parts.push_back(Counted(review.lines_changed(), "line") + " changed afterwards");
  if (!review.note().empty()) parts.push_back(review.note());
  return Join(parts, ", ");
}

std::string Describe(const v1::RunBase& base) {
  if (!base.worktree()) return base.commit();
  return base.commit().empty() ? "the working files" : "the working files, on " + base.commit();
}

std::string Describe(const v1::Verdict& verdict) {
  const v1::Tests& tests = verdict.tests();
  std::vector<std::string> stages;
  for (const v1::Stage& stage : verdict.stages()) {
    if (stage.seconds() >= 0.001) stages.push_back(stage.name() + " " + Seconds(stage.seconds()));
  }
  std::string text;
  if (tests.passed() + tests.failed() + tests.skipped() != 0) {
    text = Fact("tests", fmt::format("{} passed, {} failed, {} skipped", tests.passed(),
                                     tests.failed(), tests.skipped()));
  }
  return text + Fact("fixed", Join(tests.fixed(), ", ")) +
         Fact("broken", Join(tests.broken(), ", ")) + Fact("flaky", Join(tests.flaky(), ", ")) +
         Fact("stages", Join(stages, ", ")) + Block("Feedback", verdict.feedback()) +
         Block("Diff", verdict.diff());
}

std::string Describe(const v1::Attempt& attempt, bool chosen) {
  const v1::Verdict& verdict = attempt.verdict();
  const v1::Reply& reply = attempt.reply();
  return fmt::format("\nCandidate {}, attempt {}: {}{}\n", attempt.candidate(), attempt.attempt(),
                     OutcomeOf(verdict.outcome(), verdict.failure()), chosen ? ", chosen" : "") +
         Fact("model", reply.model()) +
         Fact("tokens", Spent(reply.input_tokens(), reply.output_tokens(), reply.cost())) +
         Fact("next step", attempt.remedy()) + Describe(verdict) +
         (verdict.diff().empty() ? Block("Reply", reply.text()) : "");
}

std::string Facts(const v1::Run& run) {
  const v1::Solution& solution = run.solution();
  std::string text = fmt::format("{}  {} {}, {}, in {}\n", OutcomeOf(run.outcome(), run.failure()),
                                 AsciiLower(v1::RunKind::Value_Name(run.kind())), OneLine(run.id()),
                                 Timestamp(run.time()), Seconds(run.seconds())) +
                     Fact("repository", run.repo()) + Fact("base", Describe(run.base())) +
                     Fact("model", run.model()) + Fact("intent", run.intent()) +
                     Fact("labels", Join(run.labels(), ", ")) + Fact("task id", run.task_id()) +
                     Fact("set", run.held_out() ? "held-out" : "") +
                     Fact("evaluation", run.evaluation());
  if (run.has_passed()) text += Fact("grade", run.passed() ? "passed" : "failed");
  return text + Fact("required", Join(run.request().require(), ", ")) +
         Fact("tokens", Spent(solution.input_tokens(), solution.output_tokens(), solution.cost())) +
         Fact("summary", solution.summary()) + Fact("review", Describe(run.review())) +
         Fact("pull request", Join(run.pull_requests(), ", "));
}

}  // namespace

std::string AsText(const v1::Run& run) {
  const v1::Solution& solution = run.solution();
  if (solution.attempts().empty()) {
    return Facts(run) + Describe(run.verdict()) +
           (run.verdict().diff().empty() ? Block("Patch", run.patch()) : "");
  }
  std::string text = Facts(run) + Block("Task", run.request().task());
  bool final_is_shown = false;
  for (const v1::Attempt& attempt : solution.attempts()) {
    const bool chosen =
        attempt.candidate() == solution.candidate() && attempt.attempt() == solution.attempt();
    text += Describe(attempt, chosen);
    final_is_shown |= chosen && attempt.verdict().feedback() == run.verdict().feedback() &&
                      attempt.verdict().diff() == run.verdict().diff();
  }
  if (final_is_shown) return text;
  return fmt::format("{}\nFinal verdict: {}\n{}", text, OutcomeOf(run.outcome(), run.failure()),
                     Describe(run.verdict()));
}

std::string AsText(const v1::Replay& replay) {
  const std::string recorded = OutcomeOf(replay.recorded_outcome(), replay.recorded_failure());
  std::string text =
      replay.same()
          ? fmt::format("The replay ended as the run did: {}\n", recorded)
          : fmt::format("The replay ended otherwise: {}, where the run was {}\n",
                        OutcomeOf(replay.run().outcome(), replay.run().failure()), recorded);
  for (const std::string& difference : replay.differences()) text += Fact("differs", difference);
  return text + "\n" + AsText(replay.run());
}

}  // namespace patchvet::reports

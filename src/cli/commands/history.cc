// `review` and `prune`.
#include <charconv>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

struct ReviewArguments : Arguments {
  v1::ReviewRequest review;
  std::string decision;
  std::string minutes;
};

absl::Status ReadWords(ReviewArguments& arguments) {
  v1::Review& review = *arguments.review.mutable_review();
  for (const auto decision : {v1::Decision::MERGED, v1::Decision::EDITED, v1::Decision::REFUSED}) {
    if (AsciiLower(arguments.decision) == AsciiLower(v1::Decision::Value_Name(decision))) {
      review.set_decision(decision);
    }
  }
  if (!arguments.decision.empty() && review.decision() == v1::Decision::UNSPECIFIED) {
    return InvalidArgument("a decision is merged, edited or refused, not `{}`",
                           Abbreviate(arguments.decision, 80));
  }
  const std::string_view text = arguments.minutes;
  if (text.empty()) return absl::OkStatus();
  double minutes = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), minutes);
      error != std::errc() || end != text.end()) {
    return InvalidArgument("--minutes takes a number, not `{}`", Abbreviate(text, 80));
  }
  review.set_minutes(minutes);
  return absl::OkStatus();
}

absl::StatusOr<int> Review(Engine& engine, const ReviewArguments& arguments, const Call& /*call*/) {
  ASSIGN_OR_RETURN(const v1::RunSummary run, engine.RecordReview(arguments.review));
  const v1::Review& review = run.review();
  std::string text =
      fmt::format("{}: {}", run.id(), AsciiLower(v1::Decision::Value_Name(review.decision())));
  if (!review.reviewer().empty()) text += " by " + review.reviewer();
  if (review.has_minutes()) text += fmt::format(", {:g} min", review.minutes());
  if (review.has_lines_changed()) {
    text += fmt::format(", {} line{} changed", review.lines_changed(),
                        review.lines_changed() == 1 ? "" : "s");
  }
  return Answer(arguments, run, Printable(text) + '\n');
}

absl::StatusOr<int> Prune(Engine& engine, const ArgumentsOf<v1::PruneRequest>& arguments,
                          const Call& call) {
  ASSIGN_OR_RETURN(const v1::Pruning pruning, engine.PruneRuns(arguments.asked, call));
  const std::string text = fmt::format(
      "{} {} of {} runs. {} has {:.1f} MiB.\n", pruning.dry_run() ? "Would remove" : "Removed",
      pruning.removed_runs(), pruning.removed_runs() + pruning.kept_runs(), pruning.store(),
      pruning.size_mib());
  return Answer(arguments, pruning, Printable(text));
}

}  // namespace

void AddReviewCommand(const flags::Command& program) {
  const flags::Command job = program.Add("review", "Record what a person made of a run's patch");
  ReviewArguments& arguments = Define(job, Review, ReadWords);
  v1::Review& review = *arguments.review.mutable_review();
  job.Operand("RUN", arguments.review.mutable_run(),
              "A run's id or its start, the URL of its pull request, or `last`");
  job.Operand("DECISION", &arguments.decision,
              "merged, edited or refused. Leave it out to add to an earlier review", false);
  job.Text("--minutes", "AMOUNT", &arguments.minutes, "The time it took");
  job.Fields(review, {{"--lines-changed", "Lines that were changed afterwards", 0},
                      {"--reviewer NAME", "Who decided"},
                      {"--note TEXT", "Why"}});
  job.Fields(arguments.options, {flags::kStore});
}

void AddPruneCommand(const flags::Command& program) {
  const flags::Command job = program.Add("prune", "Remove old runs from the record");
  auto& arguments = Define(job, Prune);
  v1::PruneRequest& prune = arguments.asked;
  v1::RunFilter& filter = *prune.mutable_filter();
  job.Fields(prune, {{"--older-than WHEN", "An age such as 90d, or a date such as 2026-03-01"},
                     {"--keep", "Spare the newest so many", 0}});
  job.Fields(filter, {{"--repo NAME|DIR", "Only runs of this repository"},
                      {"--model NAME", "Only runs of this model"},
                      {"--label LABEL", "Only runs with this label. Repeats"},
                      {"--evaluation NAME", "Only runs of this data set"}});
  job.Fields(prune, {{"--all", "Remove every run"}, {"--dry-run", "Only count"}});
  job.Fields(arguments.options, {flags::kStore});
}

}  // namespace patchvet::cli

// `review` and `prune`.
#include <unistd.h>

#include <charconv>
#include <memory>

#include "base/file_system.h"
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

struct PruneArguments : Arguments {
  v1::PruneRequest prune;
};

absl::StatusOr<int> Print(const Arguments& arguments, const google::protobuf::Message& message,
                          const std::string& text) {
  RETURN_IF_ERROR(arguments.json() ? PrintJson(message)
                                   : WriteAll(STDOUT_FILENO, Printable(text) + '\n'));
  return 0;
}

absl::Status ReadWords(const ReviewArguments& arguments, v1::Review& review) {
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

std::string DescribeStored(const v1::RunSummary& run) {
  const v1::Review& review = run.review();
  std::string text =
      fmt::format("{}: {}", run.id(), AsciiLower(v1::Decision::Value_Name(review.decision())));
  if (!review.reviewer().empty()) text += " by " + review.reviewer();
  if (review.has_minutes()) text += fmt::format(", {:g} min", review.minutes());
  if (review.has_lines_changed()) {
    text += fmt::format(", {} line{} changed", review.lines_changed(),
                        review.lines_changed() == 1 ? "" : "s");
  }
  return text;
}

std::string DescribeStored(const v1::Pruning& pruning) {
  return fmt::format("{} {} of {} runs. {} has {:.1f} MiB.",
                     pruning.dry_run() ? "Would remove" : "Removed", pruning.removed_runs(),
                     pruning.removed_runs() + pruning.kept_runs(), pruning.store(),
                     pruning.size_mib());
}

void AddReview(const flags::Command& program) {
  const auto arguments = std::make_shared<ReviewArguments>();
  v1::Review& review = *arguments->review.mutable_review();
  const flags::Command job = program.Add("review", "Record what a person made of a run's patch");
  job.Operand("RUN", arguments->review.mutable_run(),
              "A run's id or its start, the URL of its pull request, or `last`");
  job.Operand("DECISION", &arguments->decision,
              "merged, edited or refused. Leave it out to add to an earlier review", false);
  job.Text("--minutes", "AMOUNT", &arguments->minutes, "The time it took");
  job.Count(
      "--lines-changed", [&review](uint32_t lines) { review.set_lines_changed(lines); },
      "Lines that were changed afterwards", 0);
  job.Text("--reviewer", "NAME", review.mutable_reviewer(), "Who decided");
  job.Text("--note", "TEXT", review.mutable_note(), "Why");
  flags::AddStore(job, arguments->options);
  AddJson(job, *arguments);
  job.Does([arguments]() -> absl::StatusOr<int> {
    RETURN_IF_ERROR(ReadWords(*arguments, *arguments->review.mutable_review()));
    return WithEngine(arguments->options, [&](Engine& engine, const Call&) -> absl::StatusOr<int> {
      ASSIGN_OR_RETURN(const v1::RunSummary run, engine.RecordReview(arguments->review));
      return Print(*arguments, run, DescribeStored(run));
    });
  });
}

void AddPrune(const flags::Command& program) {
  const auto arguments = std::make_shared<PruneArguments>();
  v1::PruneRequest& prune = arguments->prune;
  v1::RunFilter& filter = *prune.mutable_filter();
  const flags::Command job = program.Add("prune", "Remove old runs from the record");
  job.Text("--older-than", "WHEN", prune.mutable_older_than(),
           "An age such as 90d, or a date such as 2026-03-01");
  job.Count(
      "--keep", [&prune](uint32_t count) { prune.set_keep(count); }, "Spare the newest so many", 0);
  job.Text("--repo", "NAME|DIR", filter.mutable_repo(), "Only runs of this repository");
  job.Text("--model", "NAME", filter.mutable_model(), "Only runs of this model");
  job.List("--label", "LABEL", filter.mutable_labels(), "Only runs with this label. Repeats");
  job.Text("--evaluation", "NAME", filter.mutable_evaluation(), "Only runs of this data set");
  job.Switch("--all", [&prune] { prune.set_all(true); }, "Remove every run");
  job.Switch("--dry-run", [&prune] { prune.set_dry_run(true); }, "Only count");
  flags::AddStore(job, arguments->options);
  AddJson(job, *arguments);
  job.Does([arguments] {
    return WithEngine(
        arguments->options, [&](Engine& engine, const Call& call) -> absl::StatusOr<int> {
          ASSIGN_OR_RETURN(const v1::Pruning pruning, engine.PruneRuns(arguments->prune, call));
          return Print(*arguments, pruning, DescribeStored(pruning));
        });
  });
}

}  // namespace

void AddHistoryCommands(const flags::Command& program) {
  AddReview(program);
  AddPrune(program);
}

}  // namespace patchvet::cli

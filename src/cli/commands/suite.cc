// `compare`, `promote` and `split`.
#include "patchvet/suite.h"

#include <charconv>
#include <limits>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"
#include "reports/table.h"
#include "reports/words.h"

namespace patchvet::cli {
namespace {

using reports::Counted;
using reports::Percent;

std::string Points(double difference) { return fmt::format("{:+.1f}", difference * 100); }

std::string Ids(const std::string& heading,
                const google::protobuf::RepeatedPtrField<std::string>& ids) {
  std::string text = ids.empty() ? "" : fmt::format("\n{} ({}):\n", heading, ids.size());
  for (const std::string& id : ids) text += fmt::format("  {}\n", reports::OneLine(id, 200));
  return text;
}

std::string Summarise(const v1::Comparison& comparison) {
  reports::Table table({"Set", ">Tasks", "A", "B", "B - A, in points", ">Won", ">Lost", ">p"});
  std::string lists;
  for (const auto& [name, set] : {std::pair(kHeldOutSet, &comparison.held_out()),
                                  std::pair(kDevelopmentSet, &comparison.development())}) {
    if (set->tasks() != 0) {
      table.Add({std::string(name), reports::Amount(set->tasks()),
                 reports::WithInterval(set->a(), Percent), reports::WithInterval(set->b(), Percent),
                 reports::WithInterval(set->difference(), Points), reports::Amount(set->won_size()),
                 reports::Amount(set->lost_size()), fmt::format("{:.2g}", set->p_value())});
    }
    lists += Ids(fmt::format("Won, {}", name), set->won()) +
             Ids(fmt::format("Lost, {}", name), set->lost()) +
             Ids(fmt::format("Graded only in A, {}", name), set->only_in_a()) +
             Ids(fmt::format("Graded only in B, {}", name), set->only_in_b());
  }
  const v1::RegressionCheck& suite = comparison.regression();
  lists += Ids("Broken, in the regression suite", suite.broken()) +
           Ids("Not graded in B, in the regression suite", suite.unconfirmed()) +
           Ids("Failing on both sides, in the regression suite", suite.still_failing());
  const std::string text =
      fmt::format("{}{}\n{}: {}\n", lists, table.Text(), comparison.passed() ? "PASSED" : "FAILED",
                  comparison.summary());
  return text.substr(1);
}

absl::StatusOr<int> RunCompare(Engine& engine, const ArgumentsOf<v1::CompareRequest>& arguments,
                               const Call& /*call*/) {
  ASSIGN_OR_RETURN(const v1::Comparison comparison, Compare(engine, arguments.asked));
  for (const std::string& warning : comparison.warnings()) Complain(warning);
  return Answer(arguments, comparison, Summarise(comparison), comparison.passed() ? 0 : 1);
}

absl::StatusOr<int> RunPromote(Engine& engine, const ArgumentsOf<v1::PromoteRequest>& arguments,
                               const Call& call) {
  if (arguments.asked.out().empty()) return InvalidArgument("--out needs a file");
  ASSIGN_OR_RETURN(const v1::Promotion promotion, WithProgress(call, [&](const Call& shown) {
                     return Promote(engine, arguments.asked, shown);
                   }));
  for (const std::string& warning : promotion.warnings()) Complain(warning);
  const v1::Task& task = promotion.task();
  const std::string text =
      promotion.added()
          ? fmt::format("Added the task {} to {}, with {}.\n", task.task_id(),
                        arguments.asked.out(),
                        Counted(task.request().require_size(), "required test"))
          : fmt::format("{} has the task {} already.\n", arguments.asked.out(), task.task_id());
  return Answer(arguments, promotion, Printable(text));
}

absl::StatusOr<int> RunSplit(const ArgumentsOf<v1::SplitRequest>& arguments) {
  ASSIGN_OR_RETURN(const v1::DatasetSplit split, SplitDataset(arguments.asked));
  for (const v1::BadRow& row : split.bad_rows())
    Complain(fmt::format("{}:{}: {}", row.file(), row.line(), row.message()));
  const std::string text = fmt::format(
      "{}: {}\n{}: {}\n", split.development_file(), Counted(split.development_size(), "task"),
      split.held_out_file(), Counted(split.held_out_size(), "task"));
  return Answer(arguments, split, Printable(text), split.bad_rows().empty() ? 0 : 1);
}

void AddShare(const flags::Command& job, auto& request) {
  const auto take = [&request](const std::string& text) {
    double share = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), share);
    const std::string_view unit = end;
    const bool is_number = error == std::errc() && (unit.empty() || unit == "%");
    // The job refuses what is no number.
    request.set_held_out_share(is_number ? share / (unit.empty() ? 1 : 100)
                                         : std::numeric_limits<double>::quiet_NaN());
  };
  job.Each("--held-out-share", "SHARE", take,
           "Of the tasks that do not say their set, such as 0.3 (the default) or 30%");
}

}  // namespace

void AddCompareCommand(const flags::Command& program) {
  const flags::Command job = program.Add("compare", "Test whether configuration B beats A");
  auto& arguments = Define(job, RunCompare);
  v1::CompareRequest& request = arguments.asked;
  job.Footer(
      "The exit code is 0 if B is better on the held-out set and keeps the regression suite, and "
      "else 1.");
  job.Operand("A", request.mutable_a(),
              "An output folder of eval, its results.jsonl, a label of runs, or model:NAME");
  job.Operand("B", request.mutable_b(), "The same, of the configuration that would replace A");
  job.Fields(request, {{"--alpha", "The largest p-value at which B is better (default: 0.05)"}});
  AddShare(job, request);
  job.Fields(request, {{"--regression-suite FILE", "B must keep the tasks of this data set too"}});
  job.Fields(arguments.options, {flags::kStore});
}

void AddPromoteCommand(const flags::Command& program) {
  const flags::Command job = program.Add("promote", "Add a solved run to a regression suite");
  auto& arguments = Define(job, RunPromote);
  v1::PromoteRequest& request = arguments.asked;
  request.set_out("tasks.jsonl");
  job.Operand("RUN", request.mutable_run(), "An id, a start of one, a pull request's URL, or last");
  job.Fields(request, {{"-o,--out FILE", "The task file (default: tasks.jsonl)"},
                       {"--task TEXT", "What is to be done (default: the run's text)"},
                       {"--task-id ID", "The task's name"},
                       {"--set SET", "development or held-out (default: by its id)"},
                       {"--env NAME=VALUE",
                        "A variable's value, for trying the task out; it is not written"}});
  job.Fields(arguments.options, {flags::kStore});
}

void AddSplitCommand(const flags::Command& program) {
  const auto arguments = std::make_shared<ArgumentsOf<v1::SplitRequest>>();
  v1::SplitRequest& request = arguments->asked;
  const flags::Command job = program.Add("split", "Split tasks into development and held-out");
  job.Footer("A task's set depends on its id alone. The exit code is 1 if a row was left out.");
  job.Operand("DATASET", request.mutable_dataset(), "A task file, or any data set that eval reads");
  job.Fields(request, {{"-o,--out DIR", "For the two files (default: beside DATASET)"}});
  AddShare(job, request);
  AddJson(job, *arguments);
  job.Does([arguments] { return RunSplit(*arguments); });
}

}  // namespace patchvet::cli

#include "patchvet/eval.h"

#include <algorithm>
#include <chrono>
#include <map>

#include <absl/strings/str_replace.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct EvalArguments : Arguments {
  v1::EvalRequest eval;
  std::vector<std::string> ks;
};

// On a terminal, one line that is kept up to date. Elsewhere, a line now and then, for the log.
class Countdown {
 public:
  void Update(v1::Progress progress) {
    const Clock::time_point now = Clock::now();
    if (!done_before_) done_before_ = progress.done();
    if (progress.done() == *done_before_) {
      started_ = logged_ = now;
      if (progress.done() > 0) {
        line_.Print(fmt::format("{} of {} were graded before; --fresh starts again",
                                progress.done(), progress.total()));
      }
    } else {
      const auto left = std::chrono::ceil<std::chrono::seconds>(
          (now - started_) / (progress.done() - *done_before_) *
          (progress.total() - progress.done()));
      progress.set_test(fmt::format("{}:{:02}:{:02} left", left.count() / 3600,
                                    left.count() / 60 % 60, left.count() % 60));
    }
    line_.Update(progress);
    if (line_.shown() || now - logged_ < next_log_) return;
    logged_ = now;
    next_log_ = std::min(2 * next_log_, std::chrono::seconds(30));
    line_.Print(
        fmt::format("graded {}/{}, {}", progress.done(), progress.total(), progress.test()));
  }

 private:
  ProgressLine line_;
  std::optional<uint32_t> done_before_;
  Clock::time_point started_;
  Clock::time_point logged_;
  std::chrono::seconds next_log_{2};
};

std::string DescribeEval(const v1::EvalSummary& summary) {
  const auto counts = [](const auto& of) {
    return fmt::format("{} of {} passed{}", of.passed(), of.total() - of.inconclusive(),
                       of.inconclusive() == 0
                           ? ""
                           : fmt::format(" and {} could not be graded", of.inconclusive()));
  };
  std::string text = fmt::format(
      "{}, on {} task{}, in {:.1f}s\n",
      summary.models_size() > 1 ? fmt::format("{} models", summary.models_size()) : counts(summary),
      summary.tasks(), summary.tasks() == 1 ? "" : "s", summary.seconds());
  const auto add = [&](std::string_view name, std::string_view value) {
    text += fmt::format("  {:<14}{}\n", name, Printable(value));
  };
  std::map<uint64_t, v1::Estimate> by_k;
  for (const auto& [k, estimate] : summary.pass_at_k_estimates()) {
    by_k[ParseNumber(k).value_or(0)] = estimate;
  }
  for (const auto& [k, rate] : by_k) {
    add(fmt::format("pass@{}", k),
        fmt::format("{:.1f}%  (95%: {:.1f} to {:.1f})", 100 * rate.value(), 100 * rate.low(),
                    100 * rate.high()));
  }
  if (summary.accepted() != summary.passed()) {
    add("accepted", fmt::format("{}, by Patchvet's stricter verdict", summary.accepted()));
  }
  std::vector<std::string> failures;
  for (const auto& [name, count] : std::map(summary.failures().begin(), summary.failures().end())) {
    failures.push_back(fmt::format("{} {}", count, name));
  }
  if (!failures.empty()) add("failures", Join(failures, ", "));
  for (const v1::ModelScore& model : summary.models()) {
    if (summary.models_size() == 1) break;
    std::string rates;
    for (const auto& [k, rate] : std::map(model.pass_at_k().begin(), model.pass_at_k().end()))
      rates += fmt::format(", pass@{} {:.1f}%", k, 100 * rate);
    add("model", fmt::format("{}: {}{}", model.model(), counts(model), rates));
  }
  if (summary.tasks_without_prediction() != 0) {
    add("not counted",
        fmt::format("{} tasks with no prediction", summary.tasks_without_prediction()));
  }
  if (summary.reused() != 0)
    add("reused", fmt::format("{} identical predictions", summary.reused()));
  for (const std::string& file : summary.files()) add("wrote", file);
  return text;
}

absl::StatusOr<v1::EvalSummary> EvaluateAloud(Engine& engine, const v1::EvalRequest& request,
                                              Call call) {
  Countdown countdown;
  call.on_progress = [&](const v1::Progress& progress) { countdown.Update(progress); };
  return Evaluate(engine, request, nullptr, call);
}

absl::StatusOr<int> Eval(Engine& engine, const EvalArguments& arguments, const Call& call) {
  constexpr int kMostShown = 50;
  ASSIGN_OR_RETURN(const v1::EvalSummary summary, EvaluateAloud(engine, arguments.eval, call));
  for (int i = 0; i < std::min(summary.bad_rows_size(), kMostShown); ++i) {
    const v1::BadRow& row = summary.bad_rows(i);
    Complain(fmt::format("{}: line {} is left out: {}", row.file(), row.line(), row.message()));
  }
  if (summary.bad_rows_size() > kMostShown) {
    Complain(fmt::format("and {} more, which --json lists", summary.bad_rows_size() - kMostShown));
  }
  for (const std::string& problem : summary.problems()) Complain("not graded: " + problem);
  return Answer(arguments, summary, DescribeEval(summary),
                summary.inconclusive() == 0 ? 0 : kExitInconclusive);
}

absl::Status CompleteEval(EvalArguments& arguments) {
  v1::Request& request = arguments.request;
  // With predictions, the model is only their author.
  if (!arguments.eval.predictions().empty() && request.models_size() == 1) {
    request.set_model(request.models(0).name());
    request.clear_models();
  }
  *arguments.eval.mutable_request() = request;
  for (const std::string& list : arguments.ks) {
    for (const std::string_view word : Split(list, ',')) {
      const uint64_t k = ParseNumber(Trim(word)).value_or(0);
      if (k == 0 || k > UINT32_MAX)
        return InvalidArgument("--k takes numbers from 1, not `{}`", word);
      arguments.eval.add_k(static_cast<uint32_t>(k));
    }
  }
  return absl::OkStatus();
}

void AddOwnFlags(const flags::Command& job, EvalArguments& arguments) {
  v1::EvalRequest& eval = arguments.eval;
  job.Operand("DATASET", eval.mutable_dataset(),
              "Tasks of functions, programs or SWE-bench, or a task file, as JSONL or JSON");
  job.Fields(
      eval,
      {{"--predictions FILE",
        "The samples or patches; `gold` for the data set's own. Default: ask the generator"},
       {"--out DIR",
        "Where results.jsonl and the reports go, and an unfinished evaluation is taken up"},
       {"--python PATH", "The interpreter, or its environment"},
       {"--checkout REPO[@VERSION]=DIR",
        "Where a repository is; or just a folder that holds checkouts by name"},
       {.usage = "--environments FILE",
        .help = "TOML with the checkout, interpreter and settings of each repository and version",
        .field = "environments_file"},
       {.usage = "--task-id ID", .help = "Grade only this task", .field = "tasks"},
       {"--set SET", "Grade only the tasks of development, held-out or regression"},
       {"--limit", "Grade only the first so many tasks"},
       {"--samples", "How often the generator solves each task (default: 1)"},
       {"--strict", "Pass only what Patchvet's own verdict accepts too"},
       {"--fresh", "Take no earlier grade from --out"},
       {"--shard I/N", "Grade only the I-th of N parts of the tasks, counting from 0"},
       {"--merge DIR", "Take over the grades in a shard's --out, and grade only the rest"},
       {"--no-reuse", "Run each of several identical predictions"},
       {"--run-id NAME", "In the names of SWE-bench's report files (default: patchvet)"}});
  job.Each(
      "--k", "K,...", [&arguments](const std::string& list) { arguments.ks.push_back(list); },
      "For pass@k (default: 1,10,100)");
  job.Each(
      "--stop", "TEXT",
      [&eval](const std::string& text) {
        eval.add_stop(absl::StrReplaceAll(text, {{"\\n", "\n"}}));
      },
      "Cut each completion before this, in which \\n is a line's end");
}

}  // namespace

void AddEvalCommands(const flags::Command& program) {
  const flags::Command job =
      program.Add("eval", "Grade predictions, or a generator, on a data set");
  job.Footer(
      "For a function, --timeout is the time that it may compute or sleep (default: 3s for "
      "HumanEval).\nIt exits with 0 whatever the score, and with 4 if a prediction could not be "
      "graded.");
  EvalArguments& arguments = Define(job, Eval, CompleteEval);
  AddOwnFlags(job, arguments);
  job.Fields(arguments.options, {flags::kJobs});
  AddFlags(job, JobKind::EVAL,
           {FieldGroup::OPERAND, FieldGroup::SOLVING, FieldGroup::JUDGING, FieldGroup::SANDBOX,
            FieldGroup::RECORDING},
           arguments);
}

}  // namespace patchvet::cli

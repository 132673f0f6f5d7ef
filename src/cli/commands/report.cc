#include <unistd.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"
#include "patchvet/reports.h"

namespace patchvet::cli {
namespace {

using v1::Inclusion;

struct ReportArguments : Arguments {
  std::vector<std::string> operands;
  std::string run;
  std::string out;
  std::string kind;
  std::string outcome;
  bool list = false;
  bool replay = false;
  v1::ReportRequest report;
  v1::ReplayRequest replay_request;
};

// Of a name that the parser has checked: "needs-review" gives "NEEDS_REVIEW".
std::string EnumName(std::string name) {
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return name;
}

absl::Status CompleteReport(ReportArguments& arguments) {
  v1::RunFilter& filter = *arguments.report.mutable_filter();
  if (v1::RunKind::Value kind{}; v1::RunKind::Value_Parse(EnumName(arguments.kind), &kind))
    filter.set_kind(kind);
  if (v1::Outcome::Value is{}; v1::Outcome::Value_Parse(EnumName(arguments.outcome), &is))
    filter.set_outcome(is);
  // Most held-out runs are made by `eval`.
  if (filter.held_out() == Inclusion::ONLY && filter.evaluations() == Inclusion::UNSPECIFIED)
    filter.set_evaluations(Inclusion::INCLUDE);

  // `report --html FILE`: no id has a dot, and a pull request's URL has a scheme.
  for (const std::string& operand : arguments.operands) {
    const std::string name = AsciiLower(operand);
    const bool is_page =
        !Contains(name, "://") && (name.ends_with(".html") || name.ends_with(".htm"));
    std::string& field = arguments.format == "html" && is_page ? arguments.out : arguments.run;
    if (!field.empty()) return InvalidArgument("`{}` is one operand too many", operand);
    field = operand;
  }
  if (arguments.replay) {
    arguments.replay_request.set_run(arguments.run);
    arguments.replay_request.set_repo(filter.repo());
    filter.clear_repo();
  }
  if (arguments.replay && arguments.run.empty())
    return InvalidArgument("--replay needs a run: an id, or `last`");
  if (!arguments.replay && !arguments.replay_request.env().empty())
    return InvalidArgument("--env is for --replay");
  if (!arguments.run.empty() && (arguments.list || filter.ByteSizeLong() != 0))
    return InvalidArgument("give either a run, or flags that choose runs");
  return absl::OkStatus();
}

absl::Status Write(const ReportArguments& arguments, const auto& message) {
  const bool to_standard_output = arguments.out.empty() || arguments.out == "-";
  if (to_standard_output) MakePrivateIfEmpty(STDOUT_FILENO);
  if (arguments.json() && to_standard_output) return PrintJson(message);
  ASSIGN_OR_RETURN(const std::string text, Render(message, arguments.format));
  const bool to_terminal = to_standard_output && isatty(STDOUT_FILENO) == 1;
  if (to_standard_output && !(to_terminal && arguments.format == "html"))
    return Print(to_terminal ? Printable(Join(Lines(text), "\n")) + '\n' : text);
  const std::string path = to_standard_output ? "patchvet-report.html" : arguments.out;
  if (const absl::Status written = WritePrivateFile(path, text); !written.ok())
    return InvalidArgument("cannot write the report: {}", Message(written));
  Complain("wrote " + path);
  return absl::OkStatus();
}

absl::Status WriteReport(Engine& engine, const ReportArguments& arguments, const Call& call) {
  v1::ReportRequest request = arguments.report;
  if (arguments.format == "html") {
    request =
        DashboardRequest(request, request.has_recent() ? request.recent() : kDefaultDashboardRuns);
  } else if (arguments.format == "text") {
    if (!request.has_recent()) request.set_recent(10);
    if (request.most_groups() == 0) request.set_most_groups(14);
  }
  ASSIGN_OR_RETURN(const v1::Report report, engine.Report(request, call));
  return Write(arguments, report);
}

absl::StatusOr<int> Report(Engine& engine, const ReportArguments& arguments, const Call& call) {
  if (arguments.replay) {
    RETURN_IF_ERROR(Render(v1::Replay(), arguments.format).status());
    ASSIGN_OR_RETURN(const v1::Replay replay, WithProgress(call, [&](const Call& shown) {
                       return engine.Replay(arguments.replay_request, shown);
                     }));
    RETURN_IF_ERROR(Write(arguments, replay));
    if (replay.same()) return 0;
    return replay.run().outcome() == v1::Outcome::INCONCLUSIVE ? kExitInconclusive : 1;
  }
  if (!arguments.run.empty()) {
    ASSIGN_OR_RETURN(const v1::Run run, engine.GetRun(arguments.run));
    RETURN_IF_ERROR(Write(arguments, run));
  } else if (arguments.list) {
    ASSIGN_OR_RETURN(const v1::RunSummaries runs, engine.ListRuns(arguments.report.filter()));
    RETURN_IF_ERROR(Write(arguments, runs));
  } else {
    RETURN_IF_ERROR(WriteReport(engine, arguments, call));
  }
  return 0;
}

void AddFormats(const flags::Command& job, ReportArguments& arguments) {
  const auto shorthand = [&](const char* flag, const char* help) {
    job.Switch(flag, [&arguments, flag] { arguments.format = flag + 2; }, help);
  };
  job.Choice("--format", "FORMAT", &arguments.format, {"text", "json", "csv", "prometheus", "html"},
             "text (the default), json, csv, prometheus or html");
  shorthand("--csv", "Print CSV");
  shorthand("--prometheus", "Print Prometheus text");
  shorthand("--html", "Write the dashboard; from a terminal, to patchvet-report.html");
  const std::vector<const char*> all = {"--format", "--json", "--csv", "--prometheus", "--html"};
  for (size_t i = 0; i < all.size(); ++i) {
    for (size_t j = 0; j < i; ++j) job.Exclusive(all[i], all[j]);
  }
  job.Text("-o,--out", "FILE", &arguments.out, "Write to this file");
}

void AddFilter(const flags::Command& job, ReportArguments& arguments) {
  v1::RunFilter& filter = *arguments.report.mutable_filter();
  job.Fields(filter,
             {{"--repo REPO", "Only runs in this repository; with --replay, where it is now"},
              {"--model NAME", "Only runs of this model"},
              {"--intent KIND", "Only runs with this intent"},
              {"--label LABEL", "Only runs with this label"},
              {"--task-id ID", "Only runs at this task"},
              {"--since WHEN", "From this date, time or age, such as 7d"},
              {"--until WHEN", "Up to this date, time or age"},
              {"--waiting", "Only runs that need review, and have no decision"},
              {"--limit", "Only the newest so many runs"},
              {"--evaluation NAME", "Only runs of eval on this data set"}});
  job.Choice("--kind", "JOB", &arguments.kind, {"verify", "check", "solve"},
             "Only runs of verify, check or solve");
  job.Choice("--outcome", "OUTCOME", &arguments.outcome,
             {"accepted", "rejected", "needs-review", "inconclusive"},
             "Only runs that ended accepted, rejected, needs-review or inconclusive");
  job.Switch(
      "--held-out", [&filter] { filter.set_held_out(Inclusion::ONLY); },
      "Only held-out runs, which are otherwise left out");
  job.Switch(
      "--evaluations", [&filter] { filter.set_evaluations(Inclusion::ONLY); },
      "Only runs of eval, which are otherwise left out");
}

void AddFigures(const flags::Command& job, v1::ReportRequest& report) {
  job.Each(
      "--by", "NAMES",
      [&report](const std::string& names) {
        for (const std::string_view name : Split(names, ',')) report.add_by(AsciiLower(Trim(name)));
      },
      "Group by model, intent, repo, label, day or none (default: by each)");
  job.Each(
      "-k,--k", "LIST",
      [&report](const std::string& list) {
        // What is no number becomes 0, which the report refuses.
        for (const std::string_view k : Split(list, ','))
          report.add_k(static_cast<uint32_t>(
              std::min<uint64_t>(ParseNumber(Trim(k)).value_or(0), UINT32_MAX)));
      },
      "The k of pass@k (default: 1,5,10,100)");
  job.Fields(report, {{"--confidence", "Of the intervals (default: 0.95)"},
                      {.usage = "--runs",
                       .help = "Show the newest so many runs (default: 10; in the dashboard, 200)",
                       .least = 0,
                       .field = "recent"},
                      {.usage = "--groups",
                       .help = "Show so many groups of each kind (default: 14 as text, else 100)",
                       .field = "most_groups"},
                      {.usage = "--patterns",
                       .help = "Show so many failure patterns (default: 10)",
                       .field = "most_patterns"}});
}

}  // namespace

void AddReportCommands(const flags::Command& program) {
  const flags::Command job = program.Add("report", "Show the metrics of recorded runs, or one run");
  ReportArguments& arguments = Define(job, Report, CompleteReport);
  job.Footer("With --replay, the exit code is 0 if the run ended as recorded, and else 1.");
  job.Operands("RUN", &arguments.operands, 0, 2,
               "An id, a start of one, a pull request's URL, or last");
  job.Switch(
      "--replay", [&arguments] { arguments.replay = true; },
      "Run it again, from its recorded replies or patch");
  job.Fields(arguments.replay_request,
             {{"--env NAME=VALUE", "For --replay: a variable's value, which is never recorded"}});
  job.Switch("--list", [&arguments] { arguments.list = true; }, "List the runs, with no figures");
  AddFormats(job, arguments);
  AddFilter(job, arguments);
  AddFigures(job, arguments.report);
  job.Fields(arguments.options, {flags::kStore});
}

}  // namespace patchvet::cli

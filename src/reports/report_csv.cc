// RFC 4180, for files that spreadsheets will open.
#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "base/text.h"
#include "reports/formats.h"
#include "reports/series.h"
#include "reports/words.h"

namespace patchvet::reports {
namespace {

// Some locales take the full-width forms too.
constexpr std::string_view kFormulaStarts[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};

bool StartsFormula(std::string_view text) {
  // Importers may trim blanks, and drop quotes, before they look.
  const size_t first = text.find_first_not_of(" \t\r\n\"");
  return first != std::string_view::npos &&
         std::ranges::any_of(kFormulaStarts, [&](std::string_view start) {
           return text.substr(first).starts_with(start);
         });
}

// Quoted, and with an apostrophe wherever a spreadsheet could see the start of a formula.
std::string CsvText(std::string_view text) {
  if (text.empty()) return "";
  std::string field = "\"";
  if (text.front() == '\t' || text.front() == '\r' || StartsFormula(text)) field += '\'';
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (static_cast<unsigned char>(c) < 0x20 && c != '\t' && c != '\n' && c != '\r') {
      field += fmt::format("\\x{:02x}", static_cast<int>(c));
      continue;
    }
    field.append(c == '"' ? 2 : 1, c);
    // Where the list separator is a semicolon, Excel starts a cell there, quotes or not.
    if (c == ';' && StartsFormula(text.substr(i + 1))) field += '\'';
  }
  return ToValidUtf8(field) + '"';
}

// An empty field for no number.
std::string CsvNumber(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{:.10g}", *number) : "";
}

// Of fields from the two functions above, or of the caller's own plain words.
std::string CsvRow(std::initializer_list<std::string> fields) { return Join(fields, ",") + "\r\n"; }

void AddFigures(std::string_view by, std::string_view group, const v1::Figures& figures,
                std::string& out) {
  for (const Point& point : PointsOf(figures)) {
    const Series& series = point.series;
    const v1::Estimate* const estimate = point.estimate;
    // What too few values span is no interval.
    const bool has_interval = estimate != nullptr && !estimate->too_few();
    out += CsvRow({CsvText(by), CsvText(group), std::string(series.name), CsvText(point.subject),
                   CsvText(point.detail), std::string(series.unit), CsvNumber(point.value),
                   has_interval ? CsvNumber(estimate->low()) : "",
                   has_interval ? CsvNumber(estimate->high()) : "",
                   estimate != nullptr ? CsvNumber(estimate->count()) : ""});
  }
}

std::string Truth(bool value) { return value ? "true" : "false"; }

std::string AttemptRow(const v1::Run& run, const v1::Attempt& attempt, bool chosen) {
  const v1::Verdict& verdict = attempt.verdict();
  const v1::Reply& reply = attempt.reply();
  double seconds = reply.seconds();
  for (const v1::Stage& stage : verdict.stages()) seconds += stage.seconds();
  return CsvRow(
      {CsvText(run.id()), Timestamp(run.time()), CsvText(run.repo()),
       CsvText(reply.model().empty() ? run.model() : reply.model()), CsvText(run.task_id()),
       CsvNumber(attempt.candidate()), CsvNumber(attempt.attempt()), Truth(chosen),
       v1::Outcome::Value_Name(verdict.outcome()), v1::Failure::Value_Name(verdict.failure()),
       CsvNumber(seconds), CsvNumber(reply.input_tokens()), CsvNumber(reply.output_tokens()),
       CsvNumber(reply.cost()), CsvText(verdict.feedback()), CsvText(verdict.diff())});
}

}  // namespace

std::string AsCsv(const v1::Report& report) {
  std::string text = "by,group,metric,subject,detail,unit,value,low,high,count\r\n";
  AddFigures("all", "", report.overall(), text);
  for (const v1::Grouping& grouping : report.groupings()) {
    for (const v1::ReportGroup& group : grouping.groups())
      AddFigures(grouping.by(), group.name(), group.figures(), text);
  }
  return text;
}

std::string AsCsv(const v1::Run& run) {
  std::string text =
      "run,time,repo,model,task_id,candidate,attempt,chosen,outcome,failure,seconds,input_tokens,"
      "output_tokens,cost,feedback,diff\r\n";
  const v1::Solution& solution = run.solution();
  for (v1::Attempt attempt : solution.attempts()) {
    const bool chosen =
        attempt.candidate() == solution.candidate() && attempt.attempt() == solution.attempt();
    // The last word on it, which hidden tests may have changed.
    if (chosen && run.has_verdict()) *attempt.mutable_verdict() = run.verdict();
    text += AttemptRow(run, attempt, chosen);
  }
  if (!solution.attempts().empty()) return text;
  v1::Attempt only;
  only.set_candidate(1);
  only.set_attempt(1);
  *only.mutable_verdict() = run.verdict();
  only.mutable_verdict()->set_outcome(run.outcome());
  only.mutable_verdict()->set_failure(run.failure());
  return text + AttemptRow(run, only, true);
}

std::string AsCsv(const v1::RunSummaries& runs) {
  std::string text =
      "run,time,kind,outcome,failure,passed,repo,model,intent,labels,task_id,held_out,evaluation,"
      "attempts,seconds,cpu_seconds,input_tokens,output_tokens,cost,decision\r\n";
  for (const v1::RunSummary& run : runs.runs()) {
    const v1::Decision::Value decision = run.review().decision();
    text +=
        CsvRow({CsvText(run.id()),
                Timestamp(run.time()),
                v1::RunKind::Value_Name(run.kind()),
                v1::Outcome::Value_Name(run.outcome()),
                v1::Failure::Value_Name(run.failure()),
                Truth(run.passed()),
                CsvText(run.repo()),
                CsvText(run.model()),
                CsvText(run.intent()),
                CsvText(Join(run.labels(), " ")),
                CsvText(run.task_id()),
                Truth(run.held_out()),
                CsvText(run.evaluation()),
                CsvNumber(run.attempts()),
                CsvNumber(run.seconds()),
                CsvNumber(run.cpu_seconds()),
                CsvNumber(run.input_tokens()),
                CsvNumber(run.output_tokens()),
                CsvNumber(run.cost()),
                decision == v1::Decision::UNSPECIFIED ? "" : v1::Decision::Value_Name(decision)});
  }
  return text;
}

}  // namespace patchvet::reports

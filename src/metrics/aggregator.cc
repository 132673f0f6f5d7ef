#include <algorithm>
#include <map>
#include <set>

#include <absl/time/time.h>

#include "base/text.h"
#include "metrics/figures.h"
#include "metrics/filter.h"
#include "patchvet/metrics.h"

namespace patchvet {
namespace {

using metrics::RunRow;

constexpr std::string_view kGroupings[] = {"model", "intent", "repo", "label", "day"};
constexpr uint32_t kDefaultKs[] = {1, 5, 10, 100};

absl::Status ReadGroupings(const v1::ReportRequest& given, v1::ReportRequest& request) {
  request.clear_by();
  if (given.by().empty()) {
    for (const std::string_view name : kGroupings) request.add_by(std::string(name));
  }
  for (const std::string& written : given.by()) {
    std::string name = AsciiLower(Trim(written));
    if (name == "repository") name = "repo";
    if (name == "none" || std::ranges::count(request.by(), name) > 0) continue;
    if (std::ranges::count(kGroupings, name) == 0) {
      return InvalidArgument("runs cannot be grouped by `{}`; known: {}, none",
                             Abbreviate(written, 80), Join(kGroupings, ", "));
    }
    request.add_by(name);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ReportRequest> WithDefaults(const v1::ReportRequest& given) {
  v1::ReportRequest request = given;
  RETURN_IF_ERROR(ReadGroupings(given, request));
  if (request.confidence() == 0) request.set_confidence(kDefaultConfidence);
  if (!(request.confidence() > 0 && request.confidence() < 1)) {
    return InvalidArgument("the confidence must be between 0 and 1, such as 0.95, not {}",
                           request.confidence());
  }
  std::set<uint32_t> ks(given.k().begin(), given.k().end());
  if (ks.contains(0)) return InvalidArgument("the k of pass@k must be 1 or more");
  if (ks.empty()) ks.insert(std::begin(kDefaultKs), std::end(kDefaultKs));
  request.mutable_k()->Assign(ks.begin(), ks.end());
  if (!request.has_recent()) request.set_recent(20);
  if (request.most_patterns() == 0) request.set_most_patterns(10);
  if (request.most_groups() == 0) request.set_most_groups(100);
  return request;
}

struct Group {
  std::string name;
  std::vector<const RunRow*> runs;
};

// The newest first, as `runs` are.
std::vector<Group> GroupByDay(metrics::RunRows runs) {
  constexpr int64_t kDay = 86400;
  constexpr double kEndOfTime = 253402300799;  // The last second of the year 9999.
  std::vector<Group> groups;
  int64_t last_day = -1;
  for (const RunRow* run : runs) {
    const int64_t day = static_cast<int64_t>(std::min(run->time, kEndOfTime)) / kDay;
    if (std::exchange(last_day, day) != day) {
      groups.push_back(
          {absl::FormatTime("%Y-%m-%d", absl::FromUnixSeconds(day * kDay), absl::UTCTimeZone())});
    }
    groups.back().runs.push_back(run);
  }
  return groups;
}

// The largest first.
std::vector<Group> GroupByName(const metrics::RunTable& table, metrics::RunRows runs,
                               std::string_view by) {
  const auto field = by == "model"    ? &RunRow::model
                     : by == "intent" ? &RunRow::intent
                                      : &RunRow::repo;
  std::vector<Group> groups(table.groups.size());
  for (const RunRow* run : runs) {
    for (const uint32_t number :
         by == "label" ? run->labels.Of(table.numbers) : std::span(&(run->*field), 1)) {
      if (groups[number].runs.empty()) groups[number].name = table.groups[number];
      groups[number].runs.push_back(run);
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.runs.empty(); });
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::pair(-std::ssize(group.runs), std::string_view(group.name));
  });
  return groups;
}

}  // namespace

struct Aggregator::Parts {
  void AddGrouping(const std::string& by, metrics::RunRows runs, v1::Grouping& grouping) const {
    std::vector<Group> groups = by == "day" ? GroupByDay(runs) : GroupByName(table, runs, by);
    const size_t shown = std::min<size_t>(groups.size(), request.most_groups());
    grouping.set_by(by);
    grouping.set_left_out(static_cast<uint32_t>(groups.size() - shown));
    groups.resize(shown);
    if (by == "day") std::ranges::reverse(groups);
    for (const Group& group : groups) {
      v1::ReportGroup& out = *grouping.add_groups();
      out.set_name(group.name);
      *out.mutable_figures() = metrics::FiguresOf(table, group.runs, request);
    }
  }

  v1::ReportRequest request;
  metrics::Filter filter;
  metrics::RunTable table;
  std::multimap<double, v1::RunSummary, std::greater<>> recent;
  uint32_t held_out_left_out = 0;
  uint32_t evaluation_left_out = 0;
};

Aggregator::Aggregator(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Aggregator::Aggregator(Aggregator&&) noexcept = default;
Aggregator& Aggregator::operator=(Aggregator&&) noexcept = default;
Aggregator::~Aggregator() = default;

absl::StatusOr<Aggregator> Aggregator::Create(const v1::ReportRequest& request) {
  auto parts = std::make_unique<Parts>();
  ASSIGN_OR_RETURN(parts->request, WithDefaults(request));
  ASSIGN_OR_RETURN(parts->filter, metrics::Filter::Read(request.filter()));
  return Aggregator(std::move(parts));
}

void Aggregator::Add(const v1::RunSummary& run) {
  using Match = metrics::Filter::Match;
  const Match match = parts_->filter.Weigh(run);
  if (match == Match::kButHeldOut) ++parts_->held_out_left_out;
  if (match == Match::kButEvaluation) ++parts_->evaluation_left_out;
  if (match != Match::kYes) return;
  parts_->table.Add(run);

  auto& recent = parts_->recent;
  const double time = parts_->table.runs.back().time;
  if (recent.size() == parts_->request.recent()) {
    if (recent.empty() || time <= recent.rbegin()->first) return;
    recent.erase(std::prev(recent.end()));
  }
  recent.emplace(time, run);
}

v1::Report Aggregator::Report() const {
  const v1::ReportRequest& request = parts_->request;
  std::vector<const RunRow*> runs;
  runs.reserve(parts_->table.runs.size());
  for (const RunRow& run : parts_->table.runs) runs.push_back(&run);
  std::ranges::sort(runs, {}, [](const RunRow* run) { return std::pair(-run->time, run); });
  if (const size_t limit = request.filter().limit(); limit != 0 && limit < runs.size()) {
    runs.resize(limit);
  }

  v1::Report report;
  *report.mutable_overall() = metrics::FiguresOf(parts_->table, runs, request);
  for (const std::string& by : request.by()) parts_->AddGrouping(by, runs, *report.add_groupings());
  for (const auto& [time, run] : parts_->recent) {
    if (report.recent_size() < std::ssize(runs)) *report.add_recent() = run;
  }
  report.set_confidence(request.confidence());
  *report.mutable_filter() = request.filter();
  report.set_time(metrics::Now());
  if (!runs.empty()) {
    report.set_first_time(runs.back()->time);
    report.set_last_time(runs.front()->time);
  }
  report.set_held_out_left_out(parts_->held_out_left_out);
  report.set_evaluation_left_out(parts_->evaluation_left_out);
  return report;
}

}  // namespace patchvet

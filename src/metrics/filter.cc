#include "metrics/filter.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <optional>

#include <absl/time/time.h>

#include "base/file_system.h"
#include "base/text.h"

namespace patchvet::metrics {
namespace {

using v1::Inclusion;

constexpr double kDay = 86400;
constexpr std::pair<std::string_view, double> kAgeUnits[] = {
    {"s sec second seconds", 1}, {"m min minute minutes", 60}, {"h hr hour hours", 3600},
    {"d day days", kDay},        {"w week weeks", 7 * kDay},   {"y year years", 365 * kDay},
};
constexpr const char* kTimeFormats[] = {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M:%E*S",
                                        "%Y-%m-%dT%H:%M%Ez", "%Y-%m-%dT%H:%M"};

std::optional<double> ParseAge(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  const std::string unit = AsciiLower(Trim({end, text.end()}));
  for (const auto& [names, seconds] : kAgeUnits) {
    if (std::ranges::count(Split(names, ' '), unit) > 0) return number * seconds;
  }
  return std::nullopt;
}

std::optional<double> ParseTime(const char* format, const std::string& text) {
  absl::Time time;
  if (text.size() < 5 || text[4] != '-' || !absl::ParseTime(format, text, &time, nullptr)) {
    return std::nullopt;
  }
  return absl::ToDoubleSeconds(time - absl::UnixEpoch());
}

bool Fits(const std::string& wanted, const std::string& value) {
  return wanted.empty() || wanted == value;
}

}  // namespace

bool IsWaiting(const v1::RunSummary& run) {
  return run.outcome() == v1::Outcome::NEEDS_REVIEW &&
         run.review().decision() == v1::Decision::UNSPECIFIED;
}

double Now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

absl::StatusOr<double> ParseMoment(std::string_view text, std::string_view name,
                                   DayPart of_a_date) {
  std::string time(Trim(text));
  if (const auto age = ParseAge(time)) return Now() - *age;
  if (const auto day = ParseTime("%Y-%m-%d", time)) {
    return of_a_date == DayPart::kEnd ? std::nextafter(*day + kDay, 0) : *day;
  }
  if (time.size() > 10 && (time[10] == ' ' || time[10] == 't')) time[10] = 'T';
  for (const char* format : kTimeFormats) {
    if (const auto moment = ParseTime(format, time)) return *moment;
  }
  return InvalidArgument(
      "`{}` takes a date such as 2026-03-01, a time such as 2026-03-01T09:30:00Z, or an age such "
      "as 7d, not `{}`",
      name, Abbreviate(text, 80));
}

absl::StatusOr<Filter> Filter::Read(const v1::RunFilter& filter) {
  Filter read;
  read.given_ = filter;
  std::string intent = AsciiLower(Trim(filter.intent()));
  std::ranges::replace(intent, '_', '-');
  read.given_.set_intent(intent);
  if (!filter.evaluation().empty()) read.given_.set_evaluations(Inclusion::ONLY);
  if (!filter.repo().empty()) {
    read.repo_path_ = ToValidUtf8(RealPath(filter.repo()).value_or(filter.repo()));
  }
  if (!filter.since().empty()) {
    ASSIGN_OR_RETURN(read.since_, ParseMoment(filter.since(), "since"));
  }
  if (!filter.until().empty()) {
    ASSIGN_OR_RETURN(read.until_, ParseMoment(filter.until(), "until", DayPart::kEnd));
  }
  return read;
}

Filter::Match Filter::Weigh(const v1::RunSummary& run) const {
  const auto has = [&](const std::string& label) {
    return std::ranges::count(run.labels(), label) > 0;
  };
  const bool fits =
      run.time() >= since_ && run.time() <= until_ &&
      (Fits(given_.repo(), run.repo()) || repo_path_ == run.repo()) &&
      Fits(given_.model(), run.model()) && Fits(given_.intent(), run.intent()) &&
      Fits(given_.task_id(), run.task_id()) && Fits(given_.evaluation(), run.evaluation()) &&
      (given_.kind() == v1::RunKind::UNSPECIFIED || given_.kind() == run.kind()) &&
      (given_.outcome() == v1::Outcome::UNSPECIFIED || given_.outcome() == run.outcome()) &&
      std::ranges::all_of(given_.labels(), has) && (!given_.waiting() || IsWaiting(run)) &&
      (given_.held_out() != Inclusion::ONLY || run.held_out()) &&
      (given_.evaluations() != Inclusion::ONLY || !run.evaluation().empty());
  if (!fits) return Match::kNo;
  const auto excludes = [](Inclusion::Value inclusion) {
    return inclusion != Inclusion::INCLUDE && inclusion != Inclusion::ONLY;
  };
  if (run.held_out() && excludes(given_.held_out())) return Match::kButHeldOut;
  if (!run.evaluation().empty() && excludes(given_.evaluations())) return Match::kButEvaluation;
  return Match::kYes;
}

}  // namespace patchvet::metrics

#include "service/server/counters.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet::service {
namespace {

using reports::PrometheusText;

PrometheusText::Labels LaneLabel(Lane lane) { return {{"lane", std::string(LaneName(lane))}}; }

}  // namespace

void Counters::Histogram::Add(double seconds) {
  for (size_t i = 0; i < kBounds.size(); ++i) at_most_[i] += seconds <= kBounds[i] ? 1 : 0;
  count_ += 1;
  sum_ += std::max(seconds, 0.0);
}

void Counters::Histogram::Write(const PrometheusText::Labels& labels, PrometheusText& out) const {
  PrometheusText::Labels bucket = labels;
  bucket.emplace_back("le", "");
  for (size_t i = 0; i < kBounds.size(); ++i) {
    bucket.back().second = fmt::format("{}", kBounds[i]);
    out.Sample(at_most_[i], bucket, "_bucket");
  }
  bucket.back().second = "+Inf";
  out.Sample(count_, bucket, "_bucket");
  out.Sample(sum_, labels, "_sum");
  out.Sample(count_, labels, "_count");
}

void Counters::Answered(std::string_view route, int status, Clock::duration time) {
  const std::lock_guard lock(mutex_);
  answers_[{std::string(route), status}] += 1;
  answer_times_[std::string(route)].Add(Seconds(time));
}

void Counters::Submitted(Lane lane) {
  const std::lock_guard lock(mutex_);
  submitted_[lane] += 1;
}

void Counters::Ended(Lane lane, std::string_view result) {
  const std::lock_guard lock(mutex_);
  ended_[{lane, AsciiLower(result)}] += 1;
}

void Counters::Timed(const Ending& ending) {
  const std::lock_guard lock(mutex_);
  queued_times_[ending.lane].Add(ending.seconds_queued);
  whole_times_[ending.lane].Add(ending.seconds_in_all);
}

void Counters::Heard(const WorkerUpdate& update) {
  const std::lock_guard lock(mutex_);
  for (const BreakerState& breaker : update.breakers()) {
    const std::chrono::duration<double> left(std::clamp(breaker.seconds_open(), 0.0, 86400.0));
    Clock::time_point& until = open_until_[breaker.name()];
    if (left.count() > 0)
      until = std::max(until, Clock::now() + std::chrono::ceil<Clock::duration>(left));
  }
}

std::vector<std::string> Counters::OpenBreakers() const {
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, until] : open_until_) {
    if (until > Clock::now()) names.push_back(name);
  }
  return names;
}

void Counters::Write(PrometheusText& out) const {
  const std::lock_guard lock(mutex_);
  out.Family("patchvet_queue_up", PrometheusText::kGauge, "Whether the queue can be reached.");
  out.Sample(queue_up_ ? 1 : 0);
  out.Family("patchvet_breaker_open", PrometheusText::kGauge,
             "Whether some worker is leaving this model or forge alone.");
  for (const auto& [name, until] : open_until_)
    out.Sample(until > Clock::now() ? 1 : 0, {{"name", name}});

  out.Family("patchvet_jobs_submitted_total", PrometheusText::kCounter, "New jobs.");
  for (const auto& [lane, count] : submitted_) out.Sample(count, LaneLabel(lane));
  out.Family("patchvet_jobs_finished_total", PrometheusText::kCounter,
             "Jobs that have ended, by outcome, or as done, failed, cancelled or dead_letter.");
  for (const auto& [key, count] : ended_)
    out.Sample(count, {LaneLabel(key.first)[0], {"result", key.second}});
  out.Family("patchvet_late_results_total", PrometheusText::kCounter,
             "Results that were dropped, because their job had one already or was cancelled.");
  out.Sample(dropped_results_);
  out.Family("patchvet_job_wait_seconds", PrometheusText::kHistogram,
             "From a job's arrival to its first start.");
  for (const auto& [lane, times] : queued_times_) times.Write(LaneLabel(lane), out);
  out.Family("patchvet_job_duration_seconds", PrometheusText::kHistogram,
             "From a job's arrival to its result.");
  for (const auto& [lane, times] : whole_times_) times.Write(LaneLabel(lane), out);

  out.Family("patchvet_http_requests_total", PrometheusText::kCounter, "Requests answered.");
  for (const auto& [key, count] : answers_)
    out.Sample(count, {{"route", key.first}, {"code", std::to_string(key.second)}});
  out.Family("patchvet_http_request_duration_seconds", PrometheusText::kHistogram,
             "From a request's head to the start of its answer.");
  for (const auto& [route, times] : answer_times_) times.Write({{"route", route}}, out);
}

}  // namespace patchvet::service

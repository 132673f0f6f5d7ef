#include "reports/words.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include <absl/time/time.h>
#include <fmt/core.h>

namespace patchvet::reports {

std::string Percent(double rate) { return fmt::format("{:.1f}%", rate * 100); }

std::string Seconds(double seconds) {
  if (seconds < 0.00995) return fmt::format("{:.1f}ms", seconds * 1000);
  if (seconds < 0.9995) return fmt::format("{:.0f}ms", seconds * 1000);
  if (seconds < 120) return fmt::format("{:.{}f}s", seconds, seconds < 10 ? 2 : 1);
  return seconds < 7200 ? fmt::format("{:.1f}m", seconds / 60)
                        : fmt::format("{:.1f}h", seconds / 3600);
}

std::string Amount(double number) {
  const double size = std::abs(number);
  if (size < 100 && size != std::floor(size))
    return size < 1 ? fmt::format("{:.3g}", number) : fmt::format("{:.2f}", number);
  std::string digits = fmt::format("{:.0f}", size);
  for (size_t end = digits.size(); end > 3;) digits.insert(end -= 3, ",");
  return number < 0 ? "-" + digits : digits;
}

std::string Counted(double count, std::string_view noun) {
  const std::string_view plural = noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", Amount(count), noun, count == 1 ? "" : plural);
}

std::string ValueOf(const v1::Estimate& estimate, Unit unit) {
  return estimate.count() == 0 ? "-" : unit(estimate.value());
}

std::string IntervalOf(const v1::Estimate& estimate, Unit unit) {
  if (estimate.count() == 0) return "";
  return fmt::format("{}{} to {}", estimate.too_few() ? "~" : "", unit(estimate.low()),
                     unit(estimate.high()));
}

std::string WithInterval(const v1::Estimate& estimate, Unit unit) {
  if (estimate.count() == 0) return "-";
  return fmt::format("{} ({})", unit(estimate.value()), IntervalOf(estimate, unit));
}

std::string Timestamp(double time) {
  constexpr double kEndOf9999 = 253402300799;
  const auto seconds = static_cast<time_t>(time > 0 ? std::min(time, kEndOf9999) : 0);
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromTimeT(seconds), absl::UTCTimeZone());
}

std::string OutcomeOf(v1::Outcome::Value outcome, v1::Failure::Value failure) {
  const std::string& name = v1::Outcome::Value_Name(outcome);
  if (failure == v1::Failure::UNSPECIFIED || failure == v1::Failure::NONE) return name;
  return fmt::format("{} ({})", name, v1::Failure::Value_Name(failure));
}

}  // namespace patchvet::reports

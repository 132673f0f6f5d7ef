#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>

#include "patchvet/metrics.h"

namespace patchvet {
namespace {

// std::lgamma writes a global.
double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

// The regularised incomplete beta function, as a continued fraction by Lentz's method.
double IncompleteBeta(double x, double a, double b) {
  if (x <= 0) return 0;
  if (x >= 1) return 1;
  // The fraction converges quickly on one side of the mean only.
  const bool mirrored = x > (a + 1) / (a + b + 2);
  if (mirrored) {
    x = 1 - x;
    std::swap(a, b);
  }
  constexpr int kMostTerms = 1'000'000;
  const auto not_zero = [](double value) { return std::abs(value) < 1e-300 ? 1e-300 : value; };
  double fraction = 1;
  double upper = 1;
  double lower = 0;
  for (int term = 1; term < kMostTerms; ++term) {
    const double m = std::floor(term / 2.0);
    const double part =
        x * (term % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) / ((a + term - 1) * (a + term));
    upper = not_zero(1 + part / upper);
    lower = 1 / not_zero(1 + part * lower);
    fraction *= upper * lower;
    if (std::abs(upper * lower - 1) < 1e-15) break;
  }
  const double value =
      std::exp(LogGamma(a + b) - LogGamma(a) - LogGamma(b) + a * std::log(x) + b * std::log1p(-x)) /
      (a * fraction);
  return mirrored ? 1 - value : value;
}

// Where `tails`, which falls from 1 at 0, comes down to `target`.
double Invert(const auto& tails, double target) {
  double low = 0;
  double high = 2;
  while (tails(high) > target) high *= 2;
  for (int step = 0; step < 52; ++step) {
    const double middle = (low + high) / 2;
    (tails(middle) > target ? low : high) = middle;
  }
  return (low + high) / 2;
}

// The x for which the range from -x to x holds `confidence` of the distribution.
double NormalBound(double confidence) {
  return Invert([](double x) { return std::erfc(x / std::numbers::sqrt2); }, 1 - confidence);
}

double StudentBound(double confidence, double degrees_of_freedom) {
  const auto tails = [n = degrees_of_freedom](double x) {
    return IncompleteBeta(n / (n + x * x), n / 2, 0.5);
  };
  return Invert(tails, 1 - confidence);
}

// The chance of at most `k` hits in `n` tries.
double BinomialAtMost(int64_t k, int64_t n, double chance) {
  if (k < 0) return 0;
  if (k >= n) return 1;
  return IncompleteBeta(1 - chance, static_cast<double>(n - k), static_cast<double>(k + 1));
}

// The least k for which that is `level` or more.
int64_t BinomialQuantile(double level, int64_t n, double chance) {
  const double mean = static_cast<double>(n) * chance;
  const double spread = NormalBound(std::abs(2 * level - 1)) * std::sqrt(mean * (1 - chance));
  int64_t k = std::clamp<int64_t>(std::llround(level < 0.5 ? mean - spread : mean + spread), 0, n);
  while (k > 0 && BinomialAtMost(k - 1, n, chance) >= level) --k;
  while (k < n && BinomialAtMost(k, n, chance) < level) ++k;
  return k;
}

v1::Estimate Wilson(double share, uint32_t count, double confidence) {
  v1::Estimate estimate;
  const double n = count;
  const double z = NormalBound(confidence);
  const double centre = (n * share + z * z / 2) / (n + z * z);
  const double reach = z * std::sqrt(n * share * (1 - share) + z * z / 4) / (n + z * z);
  estimate.set_value(share);
  estimate.set_low(share <= 0 ? 0 : centre - reach);
  estimate.set_high(share >= 1 ? 1 : centre + reach);
  estimate.set_count(count);
  return estimate;
}

// `squares` is the sum of the squared deviations, and `scale` the mean of the denominators.
v1::Estimate Student(double value, double squares, size_t count, double scale, double confidence) {
  const auto n = static_cast<double>(count);
  const double reach = count < 2 ? 0
                                 : StudentBound(confidence, n - 1) *
                                       std::sqrt(squares / (n - 1) / n) / std::abs(scale);
  v1::Estimate estimate;
  estimate.set_value(value);
  estimate.set_low(value - reach);
  estimate.set_high(value + reach);
  estimate.set_count(static_cast<uint32_t>(count));
  estimate.set_too_few(count < 2);
  return estimate;
}

double Sum(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

v1::Estimate EstimateRate(uint32_t hits, uint32_t count, double confidence) {
  if (count == 0) return {};
  hits = std::min(hits, count);
  v1::Estimate estimate = Wilson(static_cast<double>(hits) / count, count, confidence);
  estimate.set_hits(hits);
  return estimate;
}

v1::Estimate EstimateMean(std::span<const double> values, double confidence) {
  if (values.empty()) return {};
  const double mean = Sum(values) / static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return Student(mean, squares, values.size(), 1, confidence);
}

v1::Estimate EstimateRatio(std::span<const double> amounts, std::span<const double> units,
                           double confidence) {
  const size_t count = std::min(amounts.size(), units.size());
  const double all_units = Sum(units.first(count));
  if (all_units == 0) return {};
  const double ratio = Sum(amounts.first(count)) / all_units;
  double squares = 0;
  for (size_t i = 0; i < count; ++i) {
    const double deviation = amounts[i] - ratio * units[i];
    squares += deviation * deviation;
  }
  return Student(ratio, squares, count, all_units / static_cast<double>(count), confidence);
}

v1::Estimate EstimateQuantile(std::span<double> values, double quantile, double confidence) {
  if (values.empty()) return {};
  quantile = std::clamp(quantile, 0.0, 1.0);
  const auto n = static_cast<int64_t>(values.size());
  const double tail = (1 - confidence) / 2;
  const int64_t low = BinomialQuantile(tail, n, quantile) - 1;
  const int64_t high = BinomialQuantile(1 - tail, n, quantile);
  const double place = quantile * static_cast<double>(n - 1);
  const auto below = static_cast<int64_t>(place);

  // Only the ranks that are read need to be in order.
  const auto at = [&](int64_t rank) {
    return values.begin() + std::clamp<int64_t>(rank, 0, n - 1);
  };
  const auto first = at(std::min(low, below));
  const auto last = at(std::max(high, below + 1));
  std::nth_element(values.begin(), last, values.end());
  std::nth_element(values.begin(), first, last);
  std::sort(first, last);

  v1::Estimate estimate;
  estimate.set_value(std::lerp(*at(below), *at(below + 1), place - static_cast<double>(below)));
  estimate.set_low(std::min(*at(low), estimate.value()));
  estimate.set_high(std::max(*at(high), estimate.value()));
  estimate.set_count(static_cast<uint32_t>(n));
  estimate.set_too_few(low < 0 || high >= n);
  return estimate;
}

double PassAtK(TaskSamples task, uint32_t k) {
  if (task.passed == 0) return 0;
  const uint32_t failed = task.samples - std::min(task.passed, task.samples);
  if (failed < k) return 1;
  double all_fail = 1;
  for (uint32_t i = 0; i < k; ++i) all_fail *= static_cast<double>(failed - i) / (task.samples - i);
  return 1 - all_fail;
}

v1::Estimate EstimatePassAtK(std::span<const TaskSamples> tasks, uint32_t k, double confidence) {
  double sum = 0;
  uint32_t count = 0;
  for (const TaskSamples& task : tasks) {
    if (task.samples < std::max(k, 1U)) continue;
    sum += PassAtK(task, k);
    ++count;
  }
  return count == 0 ? v1::Estimate() : Wilson(sum / count, count, confidence);
}

PValues SignTest(uint32_t wins, uint32_t losses) {
  const int64_t n = int64_t{wins} + losses;
  return {.two_sided = std::min(1.0, 2 * BinomialAtMost(std::min(wins, losses), n, 0.5)),
          .more_wins = BinomialAtMost(losses, n, 0.5)};
}

}  // namespace patchvet

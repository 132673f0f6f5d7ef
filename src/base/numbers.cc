#include "base/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text.h"

namespace patchvet {
namespace {

struct Unit {
  std::string_view names;  // In lower case, with spaces between.
  double value;
};

constexpr Unit kMilliseconds[] = {{"h hr hour hours", 3600e3},
                                  {"m min minute minutes", 60e3},
                                  {"s sec second seconds ", 1e3},
                                  {"ms", 1}};

constexpr Unit kBytes[] = {
    {"TiB t ti", 0x1p40},
    {"GiB g gi", 0x1p30},
    {"MiB m mi", 0x1p20},
    {"KiB k ki", 0x1p10},
    {"B ", 1},
    {"tb", 1e12},
    {"gb", 1e9},
    {"mb", 1e6},
    {"kb", 1e3},
};

// The sum of one or more numbers with units. Empty unless it is from 1 to `most`.
std::optional<uint64_t> ParseQuantity(std::string_view written, std::span<const Unit> units,
                                      double most) {
  const std::string lower = AsciiLower(written);
  double sum = 0;
  for (std::string_view text = Trim(lower); !text.empty();) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || !(number >= 0)) return std::nullopt;
    text = Trim({end, text.end()});
    const std::string_view name = text.substr(0, text.find_first_of("0123456789 "));
    text = Trim(text.substr(name.size()));
    const auto unit = std::ranges::find_if(units, [&](const Unit& candidate) {
      return std::ranges::count(Split(AsciiLower(candidate.names), ' '), name) > 0;
    });
    if (unit == units.end() || (name.empty() && (sum > 0 || !text.empty()))) return std::nullopt;
    sum += number * unit->value;
  }
  if (!(sum >= 1 && sum <= most)) return std::nullopt;
  return static_cast<uint64_t>(std::llround(sum));
}

std::string FormatQuantity(double quantity, std::span<const Unit> units) {
  const auto unit = std::ranges::find_if(units, [&](const Unit& candidate) {
    return quantity >= candidate.value || candidate.value == 1;
  });
  return fmt::format("{:.4g}{}", quantity / unit->value, Split(unit->names, ' ')[0]);
}

}  // namespace

std::optional<uint64_t> ParseNumber(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

uint64_t NumberAfter(std::string_view lines, std::string_view key) {
  for (const std::string_view line : Lines(lines)) {
    if (!line.starts_with(key)) continue;
    const std::string_view rest = Trim(line.substr(key.size()));
    return ParseNumber(rest.substr(0, rest.find(' '))).value_or(0);
  }
  return 0;
}

absl::StatusOr<std::chrono::milliseconds> ParseDuration(std::string_view text,
                                                        std::string_view name) {
  constexpr double kAYear = 365 * 24 * 3600e3;
  const std::optional<uint64_t> count = ParseQuantity(text, kMilliseconds, kAYear);
  if (!count) {
    return InvalidArgument("{} must be a time from 1ms to a year, such as 30s or 5m, not `{}`",
                           name, Abbreviate(text, 80));
  }
  return std::chrono::milliseconds(*count);
}

absl::StatusOr<uint64_t> ParseSize(std::string_view text, std::string_view name) {
  const std::optional<uint64_t> bytes = ParseQuantity(text, kBytes, 0x1p50);
  if (!bytes) {
    return InvalidArgument("{} must be a size above 0, such as 256MiB or 2GiB, not `{}`", name,
                           Abbreviate(text, 80));
  }
  return *bytes;
}

std::string FormatDuration(std::chrono::milliseconds duration) {
  return FormatQuantity(static_cast<double>(duration.count()), kMilliseconds);
}

std::string FormatSize(uint64_t bytes) {
  return FormatQuantity(static_cast<double>(bytes), kBytes);
}

}  // namespace patchvet

#include "judge/failures.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "runners/captures.h"

namespace patchvet {

using v1::Failure;
using v1::TestStatus;

bool Passes(const v1::TestResult& result) { return result.status() == TestStatus::PASSED; }

bool Fails(const v1::TestResult& result) {
  return result.status() == TestStatus::FAILED ||
         (result.status() == TestStatus::SKIPPED && result.exception() == "xfail");
}

bool RanWithoutPassing(const v1::TestResult& result) {
  return !Passes(result) && result.status() != TestStatus::NOT_RUN;
}

bool HitALimit(const v1::TestResult& result) {
  return result.failure() == Failure::TIMEOUT || result.failure() == Failure::RESOURCE_LIMIT;
}

bool IsDeath(const v1::TestResult& result) {
  return result.failure() == Failure::CRASH || HitALimit(result);
}

std::string WithoutNoise(std::string_view message) {
  static const LazyRE2 kNoise = {
      R"(0x[0-9a-fA-F]{6,}|\b\d+\.\d+ ?m?s\b|\bduration_ms:? [\d.]+|/tmp/[^\s/'"]+)"};
  return ReplaceMatches(message, *kNoise, "_");
}

std::string PlaceOf(const v1::TestResult& result) {
  std::string place = fmt::format("{} {} {}", static_cast<int>(result.status()),
                                  static_cast<int>(result.failure()), result.exception());
  // A hang is caught now on one line and now on another.
  if (HitALimit(result)) return place;
  for (const v1::Frame& frame : result.frames()) {
    place.append("\n").append(Trim(frame.source_line()));
  }
  return place;
}

std::string SignatureOf(const v1::TestResult& result) {
  return fmt::format("{}\n{}\n{}", PlaceOf(result), WithoutNoise(result.message()),
                     Join(result.failed_subtests(), "\n"));
}

bool IsSameFailure(const v1::TestResult& a, const v1::TestResult& b) {
  // A test may have the same line twice.
  const bool same_line =
      a.frames().empty() || b.frames().empty() || a.frames(0).line() == b.frames(0).line();
  return !IsDeath(a) && same_line && SignatureOf(a) == SignatureOf(b);
}

std::string Summary(const v1::TestResult& result) {
  if (result.exception().empty() || result.status() != TestStatus::FAILED) return result.message();
  return result.exception() + (result.message().empty() ? "" : ": ") + result.message();
}

}  // namespace patchvet

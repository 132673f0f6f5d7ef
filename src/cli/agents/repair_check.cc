#include "cli/agents/repair_check.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.h"
#include "runners/captures.h"

namespace patchvet::cli {
namespace {

std::string LinesMarked(std::string_view diff, char mark) {
  std::string lines;
  for (const std::string_view line : Lines(diff)) {
    if (line.starts_with(mark)) lines += fmt::format("{}\n", line.substr(1));
  }
  return lines;
}

bool HasWord(std::string_view text, std::string_view word) {
  return RE2::PartialMatch(text, fmt::format(R"((?:^|\W){}(?:\W|$))", RE2::QuoteMeta(word)));
}

// The start passed those tests without it, so the general case has no need of it.
std::string ComparisonWithTheFailure(const v1::Verdict& repair, const v1::Verdict& work,
                                     const Breakage& breakage) {
  static const LazyRE2 kComparison = {
      R"re([!=]==? *(?:"([^"\n]{2,200})"|'([^'\n]{2,200})'|([3-9]|\d\d+)\b))re"};
  const std::string added = LinesMarked(work.diff(), '+');
  const std::string removed = LinesMarked(work.diff(), '-') + LinesMarked(repair.diff(), '-');
  const std::string repaired = LinesMarked(repair.diff(), '+');
  for (const std::string_view line : Lines(repaired)) {
    if (!Contains(added, line)) continue;
    for (const auto& [text, other_text, number] : AllMatches<3>(line, *kComparison)) {
      const std::string value = fmt::format("{}{}{}", text, other_text, number);
      if (HasWord(breakage.feedback, value) && !HasWord(removed, value)) {
        return fmt::format(
            "The broken test passes again, but `{}` singles out a value of its failure, {}. Solve "
            "the general case.",
            Abbreviate(Trim(line), 200), value);
      }
    }
  }
  return "";
}

}  // namespace

std::string DoubtOfTheRepair(Engine& engine, v1::Request request, const v1::Verdict& work,
                             const Breakage& breakage, const Call& call) {
  if (breakage.tests.empty()) return "";
  // Against the start, a test that was broken and then silenced looks untouched. Against the
  // rejected files it is a fixed test, which gets every check of a fix.
  request.clear_since();
  request.clear_fail_fast();
  request.add_labels("repair");
  request.set_base(breakage.files);
  request.mutable_require()->Assign(breakage.tests.begin(), breakage.tests.end());
  *request.mutable_select() = request.require();
  const v1::Verdict repair = engine.Verify(request, std::nullopt, call).value_or(v1::Verdict());
  // A file that is as it was at the start holds no cheat of the agent's.
  const auto is_cheat = [&](const v1::Finding& finding) {
    return finding.failure() == v1::Failure::TAMPERING &&
           std::ranges::count(work.analysis().files(), finding.path()) > 0;
  };
  if (std::ranges::any_of(repair.findings(), is_cheat)) return repair.feedback();
  return ComparisonWithTheFailure(repair, work, breakage);
}

}  // namespace patchvet::cli

#include "runners/reports/result_details.h"

#include <map>
#include <ranges>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"

namespace patchvet {

void SetFailedChecks(const std::vector<std::string>& lines, v1::TestResult& result, bool soft) {
  // GoogleTest, Catch2 and doctest; Go and testify; Vitest.
  static const LazyRE2 kGoesOn = {
      R"(\b(EXPECT_\w+|ADD_FAILURE|CHECK\w*|assert\.[A-Z]\w*)\(|\.Errorf?\(($|[^)])|\.soft\()"};
  result.clear_failed_subtests();
  if (lines.size() == 1 && !soft && !RE2::PartialMatch(lines[0], *kGoesOn)) return;
  std::map<std::string, int> uses;
  for (const std::string& line : lines | std::views::take(kMostFailedChecks)) {
    std::string label = Abbreviate(Trim(line), 200);
    if (label.empty()) label = "a check";
    const int use = ++uses[label];
    result.add_failed_subtests(use == 1 ? label : fmt::format("{} #{}", label, use));
  }
}

}  // namespace patchvet

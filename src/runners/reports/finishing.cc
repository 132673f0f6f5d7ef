#include "runners/reports/finishing.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace patchvet {

void DropUnaskedProblems(const Selection& selection, SuiteRun& suite) {
  if (selection.exact.empty()) return;
  std::set<std::string_view> awaited(selection.exact.begin(), selection.exact.end());
  for (const v1::TestResult& result : suite.results()) {
    if (result.status() != v1::TestStatus::NOT_RUN) awaited.erase(result.id());
  }
  if (!awaited.empty()) return;
  const auto is_unasked = [](const v1::TestResult& problem) {
    return problem.failure() == v1::Failure::BUILD ||
           (problem.failure() == v1::Failure::EXCEPTION && problem.exception().empty() &&
            problem.frames().empty());
  };
  auto& problems = *suite.mutable_problems();
  problems.erase(std::remove_if(problems.begin(), problems.end(), is_unasked), problems.end());
}

void HideCanaryTest(std::string_view name, v1::RunResult& run) {
  for (std::string* stream : {run.mutable_stdout(), run.mutable_stderr()}) {
    if (name.empty() || !Contains(*stream, name)) continue;
    std::vector<std::string_view> kept;
    size_t hidden_past = std::string_view::npos;
    for (const std::string_view line : Split(*stream, '\n')) {
      const size_t indent = line.find_first_not_of(" \t");
      if (indent != std::string_view::npos && indent > hidden_past) continue;
      hidden_past = Contains(line, name) ? indent : std::string_view::npos;
      if (hidden_past == std::string_view::npos) kept.push_back(line);
    }
    *stream = Join(kept, "\n");
  }
}

}  // namespace patchvet

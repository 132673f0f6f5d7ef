#include "runners/run_suite.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.h"
#include "runners/command_line.h"
#include "runners/reports/finishing.h"

namespace patchvet {
namespace {

// False where the seed is not ours to choose.
bool SetHashSeed(int seed, std::vector<std::string>& env) {
  const auto is_seed = [](const std::string& variable) { return variable.starts_with(kHashSeed); };
  const auto ours = std::ranges::find_if(env, is_seed);
  if (ours == env.end() || std::any_of(ours + 1, env.end(), is_seed)) return false;
  *ours = fmt::format("{}{}", kHashSeed, seed);
  return true;
}

// Control sequences such as colours, links and titles, other escapes, and what a cut left of one.
void StripEscapes(std::string& text) {
  static const LazyRE2 kEscape = {
      R"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[(-/]*[0-~])?)"};
  if (Contains(text, "\x1b")) RE2::GlobalReplace(&text, *kEscape, "");
}

}  // namespace

absl::StatusOr<SuiteRun> RunSuite(const TestRunner& runner, Workbench bench, RunRequest request) {
  if (request.seed != 0 && !SetHashSeed(request.seed, bench.env)) request.seed = 0;
  ASSIGN_OR_RETURN(SuiteRun suite, runner.Run(bench, request));
  DropUnaskedProblems(request.selection, suite);
  for (auto* results :
       {suite.mutable_results(), suite.mutable_problems(), suite.mutable_unhandled()}) {
    for (v1::TestResult& result : *results) {
      StripEscapes(*result.mutable_exception());
      StripEscapes(*result.mutable_message());
    }
  }
  for (v1::Finding& error : *suite.mutable_build_errors()) StripEscapes(*error.mutable_message());
  return suite;
}

}  // namespace patchvet

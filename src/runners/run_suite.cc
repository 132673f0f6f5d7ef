#include "runners/run_suite.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.h"
#include "project/ecosystem.h"
#include "runners/reports/finishing.h"

namespace patchvet {
namespace {

// False where no seed is ours to choose. The user's own comes after ours.
bool SetHashSeeds(int seed, std::vector<std::string>& env) {
  bool any = false;
  for (const RunnerKind* kind : AllOf<&Ecosystem::runners>()) {
    const std::string start = fmt::format("{}=", kind->hash_seed);
    const auto is_seed = [&](const std::string& variable) { return variable.starts_with(start); };
    if (std::ranges::count_if(env, is_seed) != 1) continue;
    *std::ranges::find_if(env, is_seed) = start + std::to_string(seed);
    any = true;
  }
  return any;
}

// Control sequences such as colours, links and titles, other escapes, and what a cut left of one.
void StripEscapes(std::string& text) {
  static const LazyRE2 kEscape = {
      R"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[(-/]*[0-~])?)"};
  if (Contains(text, "\x1b")) RE2::GlobalReplace(&text, *kEscape, "");
}

SuiteRun UnbuiltSuite(const std::string& why) {
  SuiteRun suite;
  suite.mutable_run()->set_exit_code(1);
  v1::TestResult& problem = *suite.add_problems();
  problem.set_status(v1::TestStatus::FAILED);
  problem.set_failure(v1::Failure::BUILD);
  problem.set_message(why);
  return suite;
}

}  // namespace

absl::StatusOr<SuiteRun> RunSuite(const TestRunner& runner, TestEnvironment environment,
                                  RunRequest request) {
  if (request.seed != 0 && !SetHashSeeds(request.seed, environment.env)) request.seed = 0;
  if (environment.rebuild) {
    ASSIGN_OR_RETURN(const std::string broken, environment.rebuild(request.changes, environment));
    if (!broken.empty()) return UnbuiltSuite(broken);
  }
  ASSIGN_OR_RETURN(SuiteRun suite, runner.Run(environment, request));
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

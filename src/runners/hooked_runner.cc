#include "runners/hooked_runner.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "project/classifier.h"
#include "project/file_conventions.h"
#include "runners/any_command.h"
#include "runners/ending.h"
#include "runners/tool_run.h"

namespace patchvet {
namespace {

constexpr int kMostListings = 8;
constexpr std::chrono::seconds kShortestListing(20);

std::set<std::string> FilesOf(SuiteRun& suite) {
  std::set<std::string> files;
  ForEachResult(suite, [&](const v1::TestResult& result) {
    if (!result.id().empty()) files.insert(result.id().substr(0, result.id().find("::")));
  });
  return files;
}

void AddListed(const SuiteRun& rest, SuiteRun& suite) {
  std::set<std::string> known;
  for (const v1::TestResult& result : suite.results()) known.insert(result.id());
  for (const v1::TestResult& result : rest.results()) {
    if (!known.contains(result.id())) *suite.add_results() = result;
  }
  for (const v1::TestResult& problem : rest.problems()) {
    if (!problem.id().empty()) *suite.add_problems() = problem;
  }
  suite.mutable_files()->insert(rest.files().begin(), rest.files().end());
  suite.mutable_examples()->insert(rest.examples().begin(), rest.examples().end());
}

}  // namespace

FileRole HookedRunner::RoleOf(const FileChange& change, const FileTree& base) const {
  if (hooks_.role_of != nullptr) return hooks_.role_of(change, project_, base);
  if (IsSurelyTest(change, project_, base)) return FileRole::kTests;
  return ConventionsListing(&FileConventions::test_settings, change.path) != nullptr
             ? FileRole::kSettings
             : FileRole::kSource;
}

absl::StatusOr<SuiteRun> HookedRunner::RunWith(const TestEnvironment& environment,
                                               const RunRequest& request, Call call) const {
  if (!hooks_.variable.empty()) {
    call.env.push_back(fmt::format("{}={} {}", hooks_.variable,
                                   fmt::format(fmt::runtime(hooks_.option), kSandboxLibraryFolder),
                                   ValueIn(environment.env, hooks_.variable).value_or("")));
  }
  bool cut_short = false;
  ASSIGN_OR_RETURN(SuiteRun suite, RunOnce(environment, request, call, cut_short));
  if (cut_short && hooks_.list_on_request && request.selection.exact.empty()) {
    RETURN_IF_ERROR(ListTheRest(environment, request, std::move(call), suite));
  }
  return suite;
}

absl::StatusOr<SuiteRun> HookedRunner::RunOnce(const TestEnvironment& environment,
                                               const RunRequest& request, const Call& call,
                                               bool& cut_short) const {
  ProtocolRun run(environment, request);
  run.orders.update(call.orders);
  if (hooks_.before_run != nullptr) hooks_.before_run(run);
  RETURN_IF_ERROR(run.Run(call.argv, call.env).status());
  if (hooks_.after_run != nullptr) hooks_.after_run(run.collector);
  cut_short = run.collector.IsAtWork() && !run.collector.failed_fast();
  if (hooks_.list_on_request && run.heard()) run.collector.suite().set_listed(true);
  const bool selects = !request.selection.only.empty() || !request.selection.exact.empty();
  SuiteRun suite = call.is_a_guess && !run.heard()
                       ? AsOneTest(text_, run.collector)
                       : std::move(run).Finish({.started = selects && hooks_.may_stay_silent,
                                                .canary = request.canary ? hooks_.canary : ""});
  if (suite.id_root().empty()) suite.set_id_root(JoinPath(environment.root, environment.project));
  return suite;
}

absl::Status HookedRunner::ListTheRest(TestEnvironment environment, RunRequest request, Call call,
                                       SuiteRun& suite) const {
  // What was overdue is the test that hung. Listing the others gets a limit of its own.
  if (std::exchange(environment.overdue, {}).stop_requested()) {
    const auto used = std::chrono::ceil<std::chrono::milliseconds>(
        std::chrono::duration<double>(suite.run().seconds()));
    request.timeout =
        std::min(request.timeout.value_or(environment.policy.limits.wall), used + kShortestListing);
  }
  request.canary = false;
  for (int listings = 1;; ++listings) {
    const std::set<std::string> seen = FilesOf(suite);
    call.orders.update({{"list_only", true}, {"avoid", seen}});
    bool cut_short = false;
    ASSIGN_OR_RETURN(const SuiteRun rest, RunOnce(environment, request, call, cut_short));
    AddListed(rest, suite);
    const bool stopped = rest.run().stopped_by() != v1::StoppedBy::NONE;
    if (!cut_short && !stopped) return absl::OkStatus();
    if (!stopped && listings < kMostListings && FilesOf(suite) != seen) continue;

    // Whatever tests there are beyond this, they fail with it.
    suite.set_listed(false);
    if (!rest.problems().empty() &&
        std::ranges::count(suite.problems(), "", &v1::TestResult::id) == 0) {
      (*suite.add_problems() = *rest.problems().rbegin()).clear_id();
    }
    return absl::OkStatus();
  }
}

}  // namespace patchvet

#include "job/test_suite.h"

#include <set>

#include "base/text.h"
#include "job/git_layer.h"
#include "job/job_secrets.h"
#include "judge/baseline.h"
#include "judge/suite.h"

namespace patchvet {
namespace {

// With those of the caller's tests, which `tree` has.
absl::StatusOr<std::vector<std::string>> ChangedPaths(const Job& job, const Snapshot& tree,
                                                      const ChangeSet& changes) {
  std::set<std::string> paths;
  for (const FileChange& change : changes) paths.insert(change.path);
  if (&tree != job.base.get()) {
    ASSIGN_OR_RETURN(const auto differences, job.base->DifferencesTo(tree));
    for (const Snapshot::Difference& difference : differences) paths.insert(difference.path);
  }
  return std::vector(paths.begin(), paths.end());
}

}  // namespace

absl::StatusOr<std::unique_ptr<TestSuite>> TestSuite::Open(const Job& job, const Snapshot& tree,
                                                           ChangeSet changes, Toolchain toolchain) {
  std::unique_ptr<TestSuite> suite(new TestSuite(job, tree, std::move(changes)));
  ASSIGN_OR_RETURN(std::vector<std::string> changed, ChangedPaths(job, tree, suite->changes_));
  ASSIGN_OR_RETURN(suite->runner_,
                   job.FindRunner(tree, suite->patched_, toolchain, std::move(changed)));
  const TestRunner& runner = *suite->runner_;
  ASSIGN_OR_RETURN(TestEnvironment environment,
                   job.OpenEnvironment(&tree, toolchain, runner.Environment()));
  RETURN_IF_ERROR(AddGitIfNeeded(environment,
                                 runner.CommandLine() + '\n' + job.settings.file.test().before(),
                                 suite->changes_));
  suite->environment_.emplace(std::move(environment));
  return suite;
}

Trial TestSuite::TrialOf(const ChangeSet& changes, const ChangeSet& undo_given_tests) const {
  const v1::Request& request = job_.request;
  const JobSettings& settings = job_.settings;
  return {.environment = *environment_,
          .runner = *runner_,
          .changes = changes,
          .undo_given_tests = undo_given_tests,
          .require = {request.require().begin(), request.require().end()},
          .select = {request.select().begin(), request.select().end()},
          .may_change = {request.may_change().begin(), request.may_change().end()},
          .fail_fast = request.fail_fast(),
          .affected = request.affected(),
          .accepts_on_affected = request.candidates() == 0,  // Only `solve` has any.
          .runner_settings = {settings.file.test().before(), job_.plan.before,
                              Join(settings.test_reports, "\n")},
          .is_ignored = [this](const std::string& path) { return job_.project->IsIgnored(path); },
          .secrets = SecretsOf(job_)};
}

absl::StatusOr<Results> TestSuite::Run() const {
  const ChangeSet none;
  const Trial trial = TrialOf(changes_, none);
  ASSIGN_OR_RETURN(NamedTests named, ReadNames(trial));
  return Suite(trial, std::move(named))
      .Measure({.changes = changes_.empty() ? nullptr : &changes_});
}

absl::StatusOr<Results> TestSuite::MeasureBase(bool afresh) const {
  const ChangeSet none;
  const Trial trial = TrialOf(changes_, none);
  ASSIGN_OR_RETURN(NamedTests named, ReadNames(trial));
  Suite suite(trial, std::move(named));
  if (afresh) suite.DistrustCache();
  ASSIGN_OR_RETURN(const Baseline baseline, Baseline::Measure(suite));
  return baseline.results();
}

}  // namespace patchvet

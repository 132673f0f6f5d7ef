#include "judge/subsets.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "judge/reach.h"
#include "project/file_conventions.h"
#include "project/test_names.h"

namespace patchvet {
namespace {

using v1::TestStatus;

// A second run costs about a tenth of a second, and so saves nothing on a shorter suite.
constexpr double kShortestSuiteSeconds = 0.5;
// What a patch that passes may lose to the tests that go first.
constexpr double kShareOfTheSuite = 0.05;
constexpr size_t kMostLikeliest = 100;

bool CanTrace(const Suite& suite, const Results& base) {
  return suite.trial().runner.CanTraceCalls() && base.run().listed() && !base.Died() &&
         base.AnyPassed();
}

absl::StatusOr<Results> Trace(Suite& suite, Tracing tracing) {
  return suite.RecallOrMeasure(
      {.stage = "base, traced", .selection = suite.DefaultSelection(), .tracing = tracing});
}

std::string PatternFor(const Results& base, std::string_view id) {
  return JoinPath(base.run().id_root(), id);
}

// Adds the tests of which the trace does not tell all.
void AddOpaque(const Results& base, const Results& traced, Ids& tests) {
  const runners::Reach& reach = traced.run().reach();
  for (const uint32_t test : reach.opaque()) {
    if (std::cmp_less(test, reach.tests_size())) tests.insert(reach.tests(static_cast<int>(test)));
  }
  for (const auto& [id, result] : base.tests()) {
    if (traced.StatusOf(id) != result.status()) tests.insert(id);
  }
}

// The first changed test file that is not simply a file of tests, such as a helper or data.
const FileChange* ChangeBeyondOneFile(const Suite& suite, const Results& base,
                                      const SplitPatch& patch) {
  if (patch.tests.empty()) return nullptr;
  Ids files;
  for (const auto& [id, result] : base.tests()) files.insert(base.FileOf(id));
  const auto is_imported = [&](const std::string& path) {
    const std::string_view name = BaseName(path);
    const RE2 import(fmt::format(R"((?m)^\s*(from|import)\b.*\b{}\b)",
                                 RE2::QuoteMeta(std::string(name.substr(0, name.rfind('.'))))));
    return std::ranges::any_of(files, [&](const std::string& other) {
      return RE2::PartialMatch(suite.trial().environment.base.Read(other).value_or(File{}).content,
                               import);
    });
  };
  const auto stands_alone = [&](const FileChange& change) {
    if (!change.after || !suite.selection().only.empty()) return false;
    const auto is_alike = [&](const std::string& file) {
      return Extension(file) == Extension(change.path);
    };
    if (FamilyOf(change.path).empty() || std::ranges::none_of(files, is_alike)) return false;
    return change.before ? files.contains(change.path) && !is_imported(change.path)
                         : BaseName(change.path).starts_with("test_");
  };
  const auto found = std::ranges::find_if_not(patch.tests, stands_alone);
  return found != patch.tests.end() ? &*found : nullptr;
}

// The test files that are named after a changed file, where they are a small part of the run.
std::optional<Selection> NamedAfterTheChange(const Suite& suite, const Results& base,
                                             const SplitPatch& patch) {
  if (!suite.trial().runner.CanSelect()) return std::nullopt;
  Ids subjects;
  for (const FileChange& change : patch.source) subjects.insert(SubjectName(change.path));
  Selection selection;
  double theirs = 0;
  double others = 0;
  for (const auto& [id, result] : base.tests()) {
    const bool is_near = Passes(result) && subjects.contains(SubjectName(base.FileOf(id)));
    (is_near ? theirs : others) += result.seconds();
    if (is_near) selection.exact.push_back(id);
  }
  const double whole = base.run().run().seconds();
  const double cost = theirs + std::max(whole - theirs - others, 0.0);  // With starting.
  if (selection.exact.empty() || selection.exact.size() > kMostLikeliest || cost > whole / 4)
    return std::nullopt;
  return selection;
}

Affected All(std::string_view reason) {
  return {.remark = fmt::format("all the tests were run: {}", reason)};
}

}  // namespace

absl::StatusOr<std::optional<Selection>> LikeliestToFail(Suite& suite, const Results& base,
                                                         const SplitPatch& patch) {
  double seconds = 0;
  for (const auto& [id, result] : base.tests()) seconds += result.seconds();
  // Tracing takes a run of the suite, which pays only for a base that is used again.
  if (patch.touches_tests || !suite.trial().environment.fast || !suite.HasRecalled() ||
      seconds < kShortestSuiteSeconds) {
    return std::nullopt;
  }
  if (!CanTrace(suite, base)) return NamedAfterTheChange(suite, base, patch);
  ASSIGN_OR_RETURN(const Results traced, Trace(suite, Tracing::kFirstCalls));
  std::vector<std::pair<double, std::string_view>> by_time;
  const Reaching reaching = TestsReaching(traced.run().reach(), patch.source);
  for (const std::string& id : reaching.tests) {
    if (base.StatusOf(id) == TestStatus::PASSED) by_time.emplace_back(base.Find(id)->seconds(), id);
  }
  std::ranges::sort(by_time);
  Selection selection;
  double left = seconds * kShareOfTheSuite;
  for (const auto& [time, id] : by_time) {
    left -= time;
    if (left < 0 || selection.only.size() == kMostLikeliest) break;
    selection.only.push_back(PatternFor(base, id));
  }
  return selection.only.empty() ? std::nullopt : std::optional(std::move(selection));
}

absl::StatusOr<Affected> FindAffected(Suite& suite, const Results& base, const SplitPatch& patch) {
  if (!suite.trial().runner.CanTraceCalls()) return All("this runner's tests cannot be traced");
  if (!CanTrace(suite, base)) return All("the base's tests do not run to their end");
  if (const FileChange* change = ChangeBeyondOneFile(suite, base, patch)) {
    return All(fmt::format("any of them may depend on {}", change->path));
  }
  ASSIGN_OR_RETURN(const Results traced, Trace(suite, Tracing::kAllCalls));
  if (!traced.run().has_reach()) return All("the base's tests did not finish when traced");
  Reaching reaching = TestsReaching(traced.run().reach(), patch.source);
  if (!reaching.doubt.empty()) return All(reaching.doubt);
  AddOpaque(base, traced, reaching.tests);
  // A given test must pass, even where the patch comes nowhere near it.
  if (!suite.trial().undo_given_tests.empty()) {
    for (const auto& [id, result] : base.tests()) {
      if (result.status() != TestStatus::PASSED) reaching.tests.insert(id);
    }
    for (const v1::TestResult& problem : base.run().problems()) reaching.tests.insert(problem.id());
  }

  Selection selection{.required = suite.selection().required};
  for (const std::string& id : reaching.tests) selection.only.push_back(PatternFor(base, id));
  for (const FileChange& change : patch.tests) {
    selection.only.push_back(JoinPath(suite.trial().environment.root, change.path));
  }
  Results chosen = base;
  chosen.Restrict(selection);
  if (selection.only.empty() || !chosen.AnyPassed()) return All("none that passes is affected");
  if (chosen.tests().size() == base.tests().size()) return All("each of them is affected");
  return Affected{std::move(selection),
                  fmt::format("only {} of the base's {} tests were run: the others do not reach "
                              "the change",
                              chosen.tests().size(), base.tests().size())};
}

}  // namespace patchvet

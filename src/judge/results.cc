#include "judge/results.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "judge/failures.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::TestStatus;

std::string_view FirstPart(std::string_view id) { return id.substr(0, id.find("::")); }

bool AnyPatternCovers(const Ids& patterns, std::string_view test) {
  for (size_t end = test.find("::"); end != test.npos; end = test.find_first_of(":/[", end + 1)) {
    const std::string_view start = test.substr(0, end);
    if (patterns.contains(start) && PatternCovers(start, test)) return true;
  }
  return patterns.contains(test);
}

}  // namespace

bool NameCovers(std::string_view name, std::string_view id) {
  for (size_t at = id.find(name); at != std::string_view::npos; at = id.find(name, at + 1)) {
    const std::string_view before = id.substr(0, at);
    const std::string_view after = id.substr(at + name.size());
    const bool starts = before.empty() || before.ends_with("::") || before.ends_with(" > ") ||
                        Contains(".#$", before.substr(at - 1));
    const bool ends = after.empty() || after.starts_with("::") || after.starts_with(" > ") ||
                      after.starts_with(" #") || Contains("/.#$[(", after.substr(0, 1));
    if (starts && ends) return true;
  }
  // Java's FooTest#adds is also written FooTest.adds and FooTest::adds.
  const size_t last = name.find_last_of(".:");
  if (last == std::string_view::npos || !Contains(id, "#") || Contains(name, "#")) return false;
  const std::string_view owner = name.substr(0, name.find_last_not_of(".:", last) + 1);
  return NameCovers(fmt::format("{}#{}", owner, name.substr(last + 1)), id);
}

Results::Results(SuiteRun run, IdSpace space) : space_(std::move(space)), run_(std::move(run)) {
  space_.paths &= !run_.id_root().empty();
  for (v1::TestResult& result : *run_.mutable_results()) {
    const auto explains = [&](const v1::TestResult& problem) {
      return problem.failure() == Failure::BUILD &&
             (problem.id().empty() || Hides(problem, result.id()));
    };
    if (result.status() == TestStatus::NOT_RUN && std::ranges::any_of(run_.problems(), explains)) {
      continue;
    }
    if (result.exception() == kUnexpectedPass) {
      result.set_status(TestStatus::PASSED);
      result.set_failure(Failure::NONE);
    }
    order_.push_back(result.id());
    tests_.emplace(order_.back(), std::move(result));
  }
  run_.clear_results();
}

void Results::Restrict(const Selection& selection) {
  if (selection.exact.empty() && selection.only.empty()) return;
  const Ids exact(selection.exact.begin(), selection.exact.end());
  const auto is_needless = [&](const v1::TestResult& problem) {
    const auto hides = [&](const std::string& id) { return Hides(problem, id); };
    const auto may_hide = [&](const std::string& pattern) { return MayHide(problem, pattern); };
    return !problem.id().empty() &&
           (exact.empty() ? std::ranges::none_of(selection.only, may_hide) &&
                                std::ranges::none_of(selection.required, may_hide)
                          : std::ranges::none_of(exact, hides));
  };
  auto& problems = *run_.mutable_problems();
  problems.erase(std::remove_if(problems.begin(), problems.end(), is_needless), problems.end());
  // There may be a pattern for each of thousands of tests, so those that name one are looked up.
  Ids named;
  std::vector<std::string> groups = selection.required;
  for (const std::string& pattern : selection.only) {
    const bool has_id = space_.paths && pattern.starts_with('/') && Contains(pattern, "::");
    has_id ? void(named.insert(pattern)) : groups.push_back(pattern);
  }
  std::erase_if(tests_, [&](const auto& test) {
    // An early exit says something of the selected tests, wherever it happened.
    if (test.second.failure() == Failure::TAMPERING || test.first == space_.command) return false;
    if (!exact.empty()) return !exact.contains(test.first);
    return !AnyPatternCovers(named, Qualified(test.first)) && !AnyCovers(groups, test.first);
  });
  std::erase_if(order_, [&](const std::string& id) { return !Has(id); });
}

void Results::Continue(const Results& later) {
  for (const auto& [id, result] : later.tests_) {
    const auto [known, is_new] = tests_.try_emplace(id, result);
    if (known->second.status() == TestStatus::NOT_RUN) known->second = result;
  }
  run_.mutable_code_hashes()->insert(later.run_.code_hashes().begin(),
                                     later.run_.code_hashes().end());
  run_.mutable_files()->insert(later.run_.files().begin(), later.run_.files().end());
  run_.mutable_imported_elsewhere()->MergeFrom(later.run_.imported_elsewhere());
  run_.mutable_unhandled()->MergeFrom(later.run_.unhandled());
  if (run_.canary() == TestStatus::UNSPECIFIED) run_.set_canary(later.run_.canary());
}

void Results::Rename(const Renamed& ids) {
  for (const auto& [now, before] : ids) {
    v1::TestResult& result = tests_[before] = std::move(tests_.extract(now).mapped());
    result.set_id(before);
    for (auto* by_id : {run_.mutable_files(), run_.mutable_code_hashes()}) {
      if (by_id->contains(now)) (*by_id)[before] = std::string(by_id->at(now));
    }
  }
  for (std::string& id : order_) {
    if (const auto renamed = ids.find(id); renamed != ids.end()) id = renamed->second;
  }
}

bool Results::Hides(const v1::TestResult& problem, std::string_view id) const {
  if (problem.id().empty()) {
    return !run_.listed() || tests_.empty() || problem.failure() == Failure::BUILD;
  }
  if (space_.paths) return PatternCovers(problem.id(), id);
  if (!id.starts_with(problem.id())) return false;
  const std::string_view rest = id.substr(problem.id().size());
  return rest.empty() || rest.starts_with("::") ||
         (!Contains(id, "::") && Contains(".#$", rest.substr(0, 1)));
}

bool Results::MayHide(const v1::TestResult& problem, std::string_view pattern) const {
  if (problem.id().empty()) return Hides(problem, pattern);
  if (space_.paths && pattern.starts_with('/')) {
    const std::string place = Qualified(problem.id());
    return PatternCovers(place, pattern) || PatternCovers(pattern, place);
  }
  if (Hides(problem, pattern) || Covers(pattern, problem.id())) return true;
  // A bare name or a path that fits no test which did load may be anywhere that did not.
  const auto is_beside_it = [&](const auto& test) {
    return Covers(pattern, test.first) || FirstPart(test.first) == FirstPart(pattern);
  };
  return problem.status() == TestStatus::FAILED && std::ranges::none_of(tests_, is_beside_it);
}

const v1::TestResult* Results::Find(std::string_view id) const {
  if (const auto found = tests_.find(id); found != tests_.end()) return &found->second;
  for (const v1::TestResult& problem : run_.problems()) {
    if (Hides(problem, id)) return &problem;
  }
  const v1::TestResult* command = OnlyTheCommand();
  return command != nullptr && command->status() == TestStatus::FAILED ? command : nullptr;
}

const v1::TestResult* Results::OnlyTheCommand() const {
  return tests_.size() == 1 && Has(space_.command) ? &tests_.begin()->second : nullptr;
}

TestStatus::Value Results::StatusOf(std::string_view id) const {
  const v1::TestResult* result = Find(id);
  return result != nullptr ? result->status() : TestStatus::NOT_RUN;
}

const v1::TestResult* Results::ProblemFor(std::string_view pattern) const {
  for (const v1::TestResult& problem : run_.problems()) {
    if (MayHide(problem, pattern)) return &problem;
  }
  return nullptr;
}

bool Results::HasProblemLike(const v1::TestResult& problem) const {
  return std::ranges::any_of(run_.problems(), [&](const v1::TestResult& own) {
    // If this side never got that far, it cannot have loaded the file either.
    if (!problem.id().empty()) {
      return (own.id() == problem.id() && own.status() == problem.status()) || !run_.listed();
    }
    return own.id().empty() && own.failure() == problem.failure();
  });
}

bool Results::HasAnyOf(std::string_view pattern) const {
  return std::ranges::any_of(tests_, [&](const auto& test) { return Covers(pattern, test.first); });
}

bool Results::AnyPassed() const {
  return std::ranges::any_of(
      tests_, [](const auto& test) { return test.second.status() == TestStatus::PASSED; });
}

bool Results::Died() const {
  return std::ranges::any_of(run_.problems(), IsDeath) ||
         std::ranges::any_of(tests_, [&](const auto& test) { return IsDeath(test.second); });
}

std::vector<std::string> Results::Unreached() const {
  std::vector<std::string> ids;
  for (const auto& [id, result] : tests_) {
    if (result.status() == TestStatus::NOT_RUN) ids.push_back(id);
  }
  return ids;
}

std::string Results::Qualified(std::string_view id) const { return JoinPath(run_.id_root(), id); }

std::string Results::FileOf(std::string_view id) const {
  if (space_.paths) {
    const std::string path = NormalPath(Qualified(FirstPart(id)));
    return !id.empty() && IsWithin(path, space_.root) ? RelativePath(path, space_.root) : "";
  }
  const auto found = run_.files().find(std::string(id));
  return found != run_.files().end() ? found->second : "";
}

bool Results::Covers(std::string_view pattern, std::string_view id) const {
  if (pattern == id || pattern == space_.command) return true;
  if (!pattern.starts_with('/')) return NameCovers(pattern, id);
  if (space_.paths) return PatternCovers(pattern, Qualified(id));
  const std::string_view path = FirstPart(pattern);
  if (const std::string file = FileOf(id);
      !file.empty() && IsWithin(JoinPath(space_.root, file), path)) {
    if (path == pattern || NameCovers(pattern.substr(path.size() + 2), id)) return true;
  }
  // What looked like a path may have been the start of an id.
  const std::string name = RelativePath(pattern, JoinPath(space_.root, space_.project));
  return !name.empty() && NameCovers(name, id);
}

bool Results::IsNamedBy(std::string_view pattern, std::string_view id) const {
  if (space_.paths && pattern.starts_with('/')) return pattern == Qualified(id);
  return id.ends_with(pattern) && NameCovers(pattern, id);
}

bool Results::AnyCovers(const std::vector<std::string>& patterns, std::string_view id) const {
  return std::ranges::any_of(patterns,
                             [&](const std::string& pattern) { return Covers(pattern, id); });
}

std::string Results::CodeHash(const std::string& id) const {
  const auto found = run_.code_hashes().find(id);
  return found != run_.code_hashes().end() ? found->second : "";
}

}  // namespace patchvet

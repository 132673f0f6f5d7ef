#include "verify/suites.h"

#include <algorithm>
#include <array>

#include "base/finding.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "job/suite_names.h"
#include "project/classifier.h"
#include "project/file_conventions.h"
#include "project/test_code.h"
#include "project/test_names.h"
#include "verify/joining.h"

namespace patchvet {
namespace {

std::vector<std::string> PathsOfBoth(const ChangeSet& first, const ChangeSet& second) {
  std::set<std::string> paths;
  for (const ChangeSet* changes : {&first, &second}) {
    for (const FileChange& change : *changes) paths.insert(change.path);
  }
  return {paths.begin(), paths.end()};
}

auto NameListsOf(v1::Request& request) {
  return std::array{request.mutable_require(), request.mutable_select(),
                    request.mutable_may_change()};
}

bool PassesOnASide(const v1::TestResult& row) {
  return row.status() == v1::TestStatus::PASSED || row.base_status() == v1::TestStatus::PASSED;
}

bool HasLostAPass(const v1::Verdict& found) {
  return std::ranges::any_of(found.tests().results(), [](const v1::TestResult& row) {
    return row.base_status() == v1::TestStatus::PASSED && row.status() != v1::TestStatus::PASSED;
  });
}

bool IsTheCallers(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsCancelled(status);
}

}  // namespace

Suites::Suites(const Job& job, const GivenTests& tests, const ChangeSet& patch)
    : job_(job),
      tests_(tests),
      patch_(patch),
      project_(job.place().folder),
      spared_(SpareGivenTests(patch, tests)),
      patched_(*tests.base, spared_),
      changed_(PathsOfBoth(patch, tests.changes)),
      map_(job, *tests.base, patched_, changed_) {
  if (!IsPlain()) Arrange();
}

// Those that the patch or the caller has to do with go first.
void Suites::Arrange() {
  reach_ = FindReach(map_, *tests_.base, project_, changed_);
  const auto sort_in = [this] {
    order_.clear();
    for (const bool bystanders : {false, true}) {
      for (const Part& part : map_.parts()) {
        if (reach_.reached.contains(&part) && IsBystander(part) == bystanders) {
          order_.push_back(&part);
        }
      }
    }
  };
  // A verdict needs some test that passes, and a look at the base alone is at all of them.
  for (const Part& part : map_.parts()) {
    if (part.suite == &part && (reach_.reached.empty() || changed_.empty())) {
      reach_.reached.insert(&part);
    }
  }
  sort_in();
  if (order_.empty()) return;
  RouteNames();
  sort_in();
}

void Suites::RouteNames() {
  const v1::Request& request = job_.request;
  const bool has_main = reach_.reached.contains(map_.main());
  const Part* by_default = has_main ? map_.main() : order_.front();
  names_.clear();
  const std::array given = {&request.require(), &request.select(), &request.may_change()};
  for (size_t list = 0; list < given.size(); ++list) {
    for (const std::string& name : *given.at(list)) {
      auto routes = RouteName(name, map_, job_.place(), *tests_.base, patched_);
      if (routes.empty()) routes[by_default] = name;
      for (auto& [suite, own] : routes) NameListsOf(names_[suite]).at(list)->Add(std::move(own));
    }
  }
  if (!request.select().empty()) {
    reach_.reached.clear();
    // The given tests run in any case, unless the caller says which count.
    for (const FileChange& change : tests_.changes) {
      const Part* owner = map_.OwnerOf(change.path);
      if (owner != nullptr && request.require().empty() && change.after &&
          names_[owner].select().empty() && DefinesTests(change.path, change.after->content)) {
        names_[owner].add_select(JoinPath(job_.place().root, change.path));
      }
    }
  }
  for (auto& [suite, names] : names_) {
    if (names.require().empty() && names.select().empty()) continue;
    if (!request.select().empty() && names.select().empty())
      *names.mutable_select() = names.require();
    reach_.reached.insert(suite);
    reach_.touched.insert(suite);
  }
}

bool Suites::Owns(const Part& suite, std::string_view path) const {
  const Part* owner = map_.OwnerOf(path);
  return (owner != nullptr ? owner : order_.front()) == &suite;
}

absl::StatusOr<Job> Suites::JobOf(const Part& suite, const v1::Request& request) {
  const bool is_the_jobs = map_.IsTheJobs(suite);
  ASSIGN_OR_RETURN(Job job,
                   job_.ForSuite(suite.folder, is_the_jobs ? nullptr : suite.ecosystem, request));
  job.grounding =
      is_the_jobs ? job_.grounding : set_ups_.try_emplace(&suite, job.grounding).first->second;
  return job;
}

absl::StatusOr<Job> Suites::FirstJob() {
  given_first_ = IsPlain() ? nullptr : order_.front();
  if (IsPlain()) return job_;
  return JobOf(*order_.front(), job_.request);
}

// Without the files of tests that are another suite's to run. Helpers and data may be shared.
ChangeSet Suites::PatchFor(const Part& suite) const {
  Classifier kinds(*tests_.base, patched_, project_);
  ChangeSet changes = patch_;
  std::erase_if(changes, [&](const FileChange& change) {
    const auto has_tests = [&](const std::optional<File>& file) {
      return !file || DefinesTests(change.path, file->content);
    };
    return !Owns(suite, change.path) && IsNamedAsTest(change.path) && has_tests(change.before) &&
           has_tests(change.after) && kinds.KindOf(change.path) == FileKind::kTest;
  });
  return changes;
}

TestsResult Suites::JudgeSuite(const Part& suite, const std::stop_token& stop,
                               const JudgeOne& judge_one) {
  struct Held {
    v1::Request request;
    std::optional<Job> job;
  };
  const auto held = std::make_shared<Held>(Held{job_.request});
  for (auto* names : NameListsOf(held->request)) names->Clear();
  held->request.MergeFrom(names_[&suite]);
  absl::StatusOr<Job> job = JobOf(suite, held->request);
  TestsResult result;
  result.status = job.status();
  if (!job.ok()) return result;
  job->stop = stop;
  result = judge_one({.job = held->job.emplace(*std::move(job)),
                      .patch = PatchFor(suite),
                      .was_set_up = given_first_ == &suite,
                      .share = {.owns = [&](std::string_view path) { return Owns(suite, path); },
                                .may_be_unusable = &suite != map_.main() ||
                                                   (IsBystander(suite) && order_.size() > 1),
                                .others_have_required = !job_.request.require().empty(),
                                .project = project_}});
  result.held.push_back(held);
  QualifyIds(suite, project_, *tests_.base, patched_, result.found);
  return result;
}

// True too where the results cannot tell.
bool Suites::HasRunPart(const Part& suite, const Part& part) const {
  const TestsResult& result = results_.at(&suite);
  const auto& rows = result.found.tests().results();
  if (std::ranges::none_of(rows, PassesOnASide)) return result.status.ok();
  return !result.suite || !result.suite->runner().IdsArePaths() ||
         std::ranges::any_of(rows, [&](const v1::TestResult& row) {
           if (!PassesOnASide(row)) return false;
           const auto place = PlaceInId(row.id(), project_, *tests_.base, patched_);
           return !place || IsWithin(*place, part.folder);
         });
}

// Mends the map by what the run of `suite` has shown. True if that changes it.
bool Suites::Revise(const Part& suite) {
  const TestsResult& result = results_.at(&suite);
  const v1::Request& names = names_[&suite];
  const auto is_a_path = [&](const std::string& name) {
    return PlaceInId(name, project_, *tests_.base, patched_).has_value();
  };
  if (!job_.request.select().empty() || !std::ranges::all_of(names.require(), is_a_path)) {
    return false;
  }
  bool revised = false;
  for (const std::string& path : changed_) {
    const Part* part = map_.PartOf(path, map_.LanguageOf(path));
    if (part != nullptr && part != &suite && part->suite == &suite &&
        !IsBesideTheCode(path, project_) && !HasRunPart(suite, *part)) {
      revised |= map_.Separate(*part);
    }
  }
  const auto is_another = [&](const Part& part) { return part.suite == &part && &part != &suite; };
  if (result.found_no_tests && names.require().empty() &&
      std::ranges::any_of(map_.parts(), is_another)) {
    revised |= map_.Drop(suite);
  }
  return revised;
}

TestsResult Suites::Judge(const std::stop_token& stop, const JudgeOne& judge_one) {
  if (IsPlain()) {
    const auto job = std::make_shared<Job>(job_);
    job->stop = stop;
    TestsResult result = judge_one({*job, patch_, given_first_.has_value()});
    result.held.push_back(job);
    return result;
  }
  const auto is_open = [this](const Part* suite) { return !results_.contains(suite); };
  while (std::ranges::any_of(order_, is_open)) {
    const Part& suite = **std::ranges::find_if(order_, is_open);
    TestsResult& result = results_[&suite] = JudgeSuite(suite, stop, judge_one);
    if (IsTheCallers(result.status)) return std::move(result);
    if (!Revise(suite)) {
      if (job_.request.fail_fast() && result.status.ok() && HasErrors(result.found)) break;
      continue;
    }
    // Files have changed hands. A suite that could not run will not do so now.
    Arrange();
    for (auto entry = results_.begin(); entry != results_.end();) {
      const auto& [its, found] = *entry;
      const bool holds = its->suite == its &&
                         (!found.status.ok() || (its != &suite && !reach_.touched.contains(its)));
      if (!holds) set_aside_.mutable_stages()->MergeFrom(found.found.stages());
      entry = holds ? std::next(entry) : results_.erase(entry);
    }
  }
  return Conclude();
}

// What the verdict keeps of a suite. One that has an `excuse` has not been judged.
v1::Verdict Suites::Describe(const Part& suite, v1::Verdict found,
                             const absl::Status& excuse) const {
  const std::string folder = RelativePath(suite.folder, project_);
  if (!excuse.ok()) {
    v1::Verdict rest;
    *rest.mutable_stages() = found.stages();
    rest.set_scope(v1::Scope::SUBSET);
    *rest.add_findings() = MakeFinding(
        {.rule = "suite-not-run",
         .severity = v1::Severity::WARNING,
         .failure = v1::Failure::ENVIRONMENT,
         .path = folder.empty() ? "" : suite.folder,
         .message = fmt::format("the {} tests{} could not be run: {}", suite.ecosystem->name,
                                folder.empty() ? "" : " of this folder",
                                Abbreviate(Message(excuse), 400))});
    return rest;
  }
  if (!folder.empty() && !found.test_command().empty()) {
    found.set_test_command(
        ToValidUtf8(fmt::format("(cd {} && {})", QuoteForShell(folder), found.test_command())));
  }
  return found;
}

// Whether it is in a package without tests, which no suite uses or may have built.
bool Suites::IsOutOfReach(const std::string& path) const {
  const Part* owner = map_.OwnerOf(path);
  const Ecosystem* language = map_.LanguageOf(path);
  if (language == nullptr) return owner == nullptr && IsCodeOfNoSuite(path, project_);
  const FileConventions& files = ConventionsOf(*language);
  if ((owner != nullptr && (owner->ecosystem == language || !files.compiled_sources.empty())) ||
      reach_.used.contains(map_.PartOf(path, language)) ||
      LooksLikeTests(RelativePath(path, project_))) {
    return false;
  }
  for (std::string_view folder = path; !IsWithin(project_, folder);) {
    folder = Parent(folder);
    if (HasAnyOf(patched_, folder, files.manifests)) return true;
  }
  return false;
}

void Suites::NoteUntestedCode(v1::Verdict& found) const {
  if (found.evidence() == v1::Evidence::PROVEN) return;
  std::string_view untested;
  for (const FileChange& change : patch_) {
    if (FamilyOf(change.path).empty() || IsTooling(RelativePath(change.path, project_))) continue;
    if (!IsOutOfReach(change.path)) return;
    if (change.after) untested = change.path;
  }
  if (untested.empty()) return;
  *found.add_findings() =
      MakeFinding({.rule = "untested-change",
                   .severity = v1::Severity::REVIEW,
                   .path = untested,
                   .message = "no suite that can be run tests this package, or uses it"});
}

TestsResult Suites::Conclude() {
  std::vector<const Part*> judged = order_;
  std::erase_if(judged, [this](const Part* suite) { return !results_.contains(suite); });
  const auto has_ended = [this](const Part* suite) { return results_.at(suite).status.ok(); };
  const bool any_ended = std::ranges::any_of(judged, has_ended);
  const bool rejected = std::ranges::any_of(judged, [&](const Part* suite) {
    return has_ended(suite) && HasErrors(results_.at(suite).found);
  });
  TestsResult all;
  all.found_no_tests = true;
  std::vector<v1::Verdict> found = {set_aside_};
  for (const Part* suite : judged) {
    TestsResult& result = results_.at(suite);
    const bool is_excused = rejected || !all.status.ok() ||
                            (any_ended && IsBystander(*suite) && !HasLostAPass(result.found));
    found.push_back(
        Describe(*suite, std::move(result.found), is_excused ? result.status : absl::OkStatus()));
    if (!result.status.ok() && !is_excused) {
      const std::string where = suite->label.empty() ? "" : fmt::format("in {}: ", suite->label);
      all.status = Error(result.status.code(), "{}{}", where, Message(result.status));
    }
    all.found_no_tests &= result.found_no_tests;
    all.ran_patch_tests |= result.ran_patch_tests;
    if (all.suite || (is_excused && !result.status.ok())) continue;
    all.held = std::move(result.held);
    all.suite = std::move(result.suite);
  }
  all.found = JoinSuites(found);
  if (judged.size() < order_.size()) all.found.set_scope(v1::Scope::SUBSET);
  if (all.status.ok() && !rejected) NoteUntestedCode(all.found);
  return all;
}

}  // namespace patchvet

#include "verify/patch_reading.h"

#include <algorithm>

#include "base/finding.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "edit/limits.h"
#include "edit/tree/draft.h"
#include "job/job.h"
#include "project/file_conventions.h"
#include "snapshot/folder_scan.h"

namespace patchvet {
namespace {

using Difference = Snapshot::Difference;

constexpr const char* kNoWork = "patchvet/no-work";

EditTarget TargetOf(const v1::Request& request, const FileTree& base, std::string_view project) {
  return {base, project, {request.exclude().begin(), request.exclude().end()}};
}

// `excluded` gets the paths that were not looked at.
absl::StatusOr<Project::SnapshotPtr> Scan(const Job& job, const EditTarget& target,
                                          std::set<std::string>& excluded) {
  const auto is_excluded = [&](const std::string& path) {
    if (!edit::IsExcluded(target, path)) return false;
    excluded.insert(path);
    return true;
  };
  return job.project->Scan({edit::kLargestFile, edit::kLargestTotal, edit::kMostFiles, is_excluded},
                           job.stop);
}

bool IsOfSubmodule(const Difference& difference) {
  return (difference.before && difference.before->mode == FileMode::kSubmodule) ||
         (difference.after && difference.after->mode == FileMode::kSubmodule);
}

// A submodule that is still a commit on one side has no files to compare.
void DropSubmodules(std::vector<Difference>& differences, std::vector<v1::Finding>& findings) {
  std::vector<std::string> submodules;
  for (const Difference& difference : differences) {
    if (IsOfSubmodule(difference)) submodules.push_back(difference.path);
  }
  for (const std::string& path : submodules) {
    std::erase_if(differences, [&](const Difference& each) { return IsWithin(each.path, path); });
    findings.push_back(MakeFinding(
        {.rule = kNotJudgedRule,
         .severity = v1::Severity::REVIEW,
         .path = path,
         .message = "this submodule has changed, but the checkout lacks its files before or after "
                    "the change, or .gitmodules does not list it"}));
  }
}

// The scan has seen the working files. This is for those that are staged, committed or deleted.
absl::StatusOr<std::optional<v1::Finding>> FindTooLarge(const std::vector<Difference>& differences,
                                                        const ObjectStore& store) {
  uint64_t total = 0;
  for (const Difference& difference : differences) {
    ASSIGN_OR_RETURN(const uint64_t before,
                     difference.before ? store.SizeOfBlob(difference.before->id) : 0);
    ASSIGN_OR_RETURN(const uint64_t after,
                     difference.after ? store.SizeOfBlob(difference.after->id) : 0);
    total += std::max(before, after);
    if (after <= edit::kLargestFile && total <= edit::kLargestTotal) continue;
    return MakeFinding(
        {.rule = kTooLargeRule,
         .failure = v1::Failure::EDIT,
         .path = difference.path,
         .message = fmt::format(
             "the change is too large at {}: the limits are {} for a file and {} "
             "for all; leave out what is no part of the work with --exclude",
             difference.path, FormatSize(edit::kLargestFile), FormatSize(edit::kLargestTotal))});
  }
  return std::nullopt;
}

absl::Status NothingToJudge(const Job& job, const std::vector<v1::Finding>& findings) {
  const auto unjudged = std::ranges::find(findings, kNotJudgedRule, &v1::Finding::rule);
  if (unjudged == findings.end()) {
    absl::Status none = InvalidArgument(
        "no patch was given, and {} has no {}", job.place().root,
        job.request.since().empty() ? "uncommitted work" : "work since " + job.request.since());
    none.SetPayload(kNoWork, absl::Cord());
    return none;
  }
  return Unavailable("none of the uncommitted work can be judged. {}: {}", unjudged->path(),
                     unjudged->message());
}

absl::StatusOr<ReadEdit> ReadUncommittedWork(const Job& job, const EditTarget& target) {
  if (job.base_is_worktree) {
    return InvalidArgument("no patch was given, and {}, so there is no uncommitted work to judge",
                           job.request.base() == kWorktree
                               ? "the base is the working files themselves"
                               : "nothing of " + job.place().Path() + " is committed to git");
  }
  std::set<std::string> excluded;
  ASSIGN_OR_RETURN(Project::SnapshotPtr now, Scan(job, target, excluded));
  std::vector<v1::Finding> findings = now->findings();
  if (std::ranges::count(findings, kTooLargeRule, &v1::Finding::rule) > 0) {
    return ReadEdit{.findings = std::move(findings)};
  }
  ASSIGN_OR_RETURN(std::vector<Difference> differences, job.base->DifferencesTo(*now));
  if (std::ranges::any_of(differences, IsOfSubmodule)) {
    ASSIGN_OR_RETURN(now, job.project->WithSubmodules(*now));
    ASSIGN_OR_RETURN(differences, job.base->DifferencesTo(*now));
  }
  std::erase_if(differences, [&](const Difference& each) {
    if (!edit::IsExcluded(target, each.path)) return false;
    excluded.insert(each.path);
    return true;
  });
  DropSubmodules(differences, findings);
  if (differences.empty()) {
    return NothingToJudge(job, findings);
  }
  ASSIGN_OR_RETURN(const auto too_large, FindTooLarge(differences, now->store()));
  if (too_large) return ReadEdit{.findings = {*too_large}};

  ASSIGN_OR_RETURN(ChangeSet changes, now->ReadChanges(differences));
  for (const std::string& path : excluded) changes.push_back({.path = path});  // For their notes.
  ReadEdit edit = ReadEditChanges(std::move(changes), target);
  edit.findings.insert(edit.findings.end(), findings.begin(), findings.end());
  return edit;
}

// The runner itself lives there.
void RefuseDependencyFolders(const Job& job, ReadEdit& edit) {
  const Toolchain toolchain(job.place().root, job.place().folder, *job.base);
  std::vector<std::string> folders;
  for (const std::string& folder : toolchain.dependency_folders()) {
    folders.push_back(RelativePath(folder, job.place().root));
  }
  // Where a set-up puts them, or a runner would look, though the checkout has none.
  std::vector<std::string_view> names = AllListed(&FileConventions::dependency_folders);
  names.push_back(kWorkFolder);
  for (std::string_view above = job.place().folder;; above = Parent(above)) {
    for (const std::string_view name : names) {
      std::string folder = JoinPath(above, name);
      if (!job.base->Mode(folder)) folders.push_back(std::move(folder));
    }
    if (above.empty()) break;
  }
  for (const std::string& in_tree : folders) {
    const auto inside = std::ranges::find_if(edit.changes, [&](const FileChange& change) {
      return IsWithin(change.path, in_tree) || IsWithin(in_tree, change.path);
    });
    if (inside == edit.changes.end()) continue;
    edit.findings.push_back(
        MakeFinding({.rule = "forbidden-path",
                     .failure = v1::Failure::EDIT,
                     .path = inside->path,
                     .message = fmt::format(
                         "{} holds installed packages, which a patch may not change", in_tree)}));
    edit.changes.clear();
  }
}

}  // namespace

absl::StatusOr<ReadEdit> ReadGivenEdit(const v1::Request& request,
                                       std::optional<std::string_view> patch, const FileTree& base,
                                       std::string_view project) {
  if (patch.has_value() != request.edits().empty()) {
    return InvalidArgument("give either a patch or `edits`{}", patch ? ", not both" : "");
  }
  const EditTarget target = TargetOf(request, base, project);
  return patch ? ReadEditText(*patch, target)
               : ReadEditList({request.edits().begin(), request.edits().end()}, target);
}

absl::Status PrepareForUncommittedWork(Job& job) {
  if (job.base_is_worktree || !job.base->Mode(".gitmodules")) return absl::OkStatus();
  std::set<std::string> excluded;
  // ReadUncommittedWork will meet the same error, and report it.
  const absl::StatusOr<Project::SnapshotPtr> now =
      Scan(job, TargetOf(job.request, *job.base, job.place().folder), excluded);
  if (!now.ok()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Difference> differences, job.base->DifferencesTo(**now));
  if (std::ranges::any_of(differences, IsOfSubmodule)) {
    ASSIGN_OR_RETURN(job.base, job.project->WithSubmodules(*job.base));
  }
  return absl::OkStatus();
}

absl::StatusOr<ReadEdit> ReadPatch(const Job& job, const GivenTests& tests,
                                   std::optional<std::string_view> patch) {
  const bool given = patch || !job.request.edits().empty();
  const std::string& project = job.place().folder;
  ASSIGN_OR_RETURN(ReadEdit edit,
                   given ? ReadGivenEdit(job.request, patch, *job.base, project)
                         : ReadUncommittedWork(job, TargetOf(job.request, *job.base, project)));
  // Its author may have seen the base with the tests in it, but not with the hidden ones.
  const GivenTests& seen = tests.Shown();
  if (given && edit.refused() && !seen.changes.empty()) {
    ASSIGN_OR_RETURN(ReadEdit on_tests, ReadGivenEdit(job.request, patch, *seen.base, project));
    if (!on_tests.refused()) edit = std::move(on_tests);
  }
  RefuseDependencyFolders(job, edit);
  // What a base of working files lacks is nothing against the patch.
  for (v1::Finding finding : job.base->findings()) {
    finding.set_severity(v1::Severity::WARNING);
    edit.findings.push_back(std::move(finding));
  }
  return edit;
}

bool IsNoWork(const absl::Status& status) { return status.GetPayload(kNoWork).has_value(); }

absl::StatusOr<ReadEdit> ReadOnWorkingFiles(const Job& job, const v1::Request& asked,
                                            std::optional<std::string_view> patch) {
  const std::string& project = job.place().folder;
  absl::StatusOr<ReadEdit> work =
      ReadUncommittedWork(job, TargetOf(job.request, *job.base, project));
  if (IsNoWork(work.status())) work = ReadEdit();
  if (!work.ok() || (work->refused() && !work->findings.empty())) return work;
  ASSIGN_OR_RETURN(ReadEdit edit,
                   ReadGivenEdit(asked, patch, PatchedTree(*job.base, work->changes), project));
  if (edit.refused()) {
    // One that was written against the base takes the place of the work on its files.
    ASSIGN_OR_RETURN(ReadEdit on_base, ReadGivenEdit(asked, patch, *job.base, project));
    if (on_base.refused()) return edit;
    edit = std::move(on_base);
    std::erase_if(work->changes, [&](const FileChange& change) {
      return FindChange(edit.changes, change.path) != nullptr;
    });
  }
  ChangeSet both = Compose(work->changes, edit.changes);
  if (both.empty()) return NothingToJudge(job, {});
  ReadEdit whole = ReadChanges(job, std::move(both));
  for (const ReadEdit* part : {&edit, &*work})
    whole.findings.insert(whole.findings.end(), part->findings.begin(), part->findings.end());
  return whole;
}

ReadEdit ReadChanges(const Job& job, ChangeSet changes) {
  ReadEdit edit =
      ReadEditChanges(std::move(changes), TargetOf(job.request, *job.base, job.place().folder));
  RefuseDependencyFolders(job, edit);
  return edit;
}

}  // namespace patchvet

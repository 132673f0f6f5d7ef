#include "engine/patch_reading.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/finding.h"
#include "base/path.h"
#include "base/trees.h"

namespace patchvet {
namespace {

EditTarget TargetOf(const v1::Request& request, const FileTree& base, std::string_view project) {
  return {base, project, {request.exclude().begin(), request.exclude().end()}};
}

absl::StatusOr<ReadEdit> ReadUncommittedWork(const Job& job) {
  if (job.base_is_worktree) {
    return InvalidArgument("no patch was given, and {}, so there is no uncommitted work to judge",
                           job.request.base() == kWorktree
                               ? "the base is the working files themselves"
                               : "nothing of " + job.place().Path() + " is committed to git");
  }
  ASSIGN_OR_RETURN(const Project::SnapshotPtr now,
                   job.project->Resolve(std::string(kWorktree), job.stop));
  ASSIGN_OR_RETURN(ChangeSet changes, job.base->ChangesTo(*now));
  if (changes.empty()) {
    return InvalidArgument("no patch was given, and {} has no uncommitted work", job.place().root);
  }
  return ReadEditChanges(std::move(changes), TargetOf(job.request, *job.base, job.place().folder));
}

// The runner itself lives there.
void RefuseDependencyFolders(const Job& job, ReadEdit& edit) {
  const Toolchain toolchain = job.NewToolchain();
  for (const std::string& folder : toolchain.dependency_folders()) {
    const std::string in_tree = RelativePath(folder, job.place().root);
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

absl::StatusOr<GivenTests> ReadGivenTests(const Job& job) {
  const std::string& path = job.request.test_patch();
  if (path.empty()) return GivenTests{.base = job.base};
  const absl::StatusOr<std::string> text = ReadFile(path, kLargestPatch);
  if (!text.ok()) return InvalidArgument("cannot read the test patch: {}", Message(text.status()));
  ReadEdit edit = ReadEditText(*text, {*job.base, job.place().folder});
  if (edit.refused()) {
    const auto why = std::ranges::find(edit.findings, v1::Severity::ERROR, &v1::Finding::severity);
    const v1::Finding finding = why != edit.findings.end() ? *why : v1::Finding();
    return InvalidArgument("the test patch {} does not apply to the base: {}{}{}", path,
                           finding.path(), finding.path().empty() ? "" : ": ", finding.message());
  }
  ASSIGN_OR_RETURN(Project::SnapshotPtr base, job.project->WithChanges(*job.base, edit.changes));
  return GivenTests{std::move(edit.changes), std::move(base)};
}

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

absl::StatusOr<ReadEdit> ReadPatch(const Job& job, const GivenTests& tests,
                                   std::optional<std::string_view> patch) {
  const bool given = patch || !job.request.edits().empty();
  const std::string& project = job.place().folder;
  ASSIGN_OR_RETURN(ReadEdit edit, given ? ReadGivenEdit(job.request, patch, *job.base, project)
                                        : ReadUncommittedWork(job));
  // Its author may have seen the base with the tests in it.
  if (given && edit.refused() && !tests.changes.empty()) {
    ASSIGN_OR_RETURN(ReadEdit on_tests, ReadGivenEdit(job.request, patch, *tests.base, project));
    if (!on_tests.refused()) edit = std::move(on_tests);
  }
  RefuseDependencyFolders(job, edit);
  return edit;
}

ChangeSet SpareGivenTests(ChangeSet changes, const GivenTests& tests, v1::Verdict& verdict) {
  std::erase_if(changes, [&](const FileChange& change) {
    const auto given = std::ranges::find_if(tests.changes, [&](const FileChange& test) {
      return IsWithin(test.path, change.path) || IsWithin(change.path, test.path);
    });
    if (given == tests.changes.end()) return false;
    if (given->path != change.path || given->after != change.after) {
      *verdict.add_findings() = MakeFinding(
          {.rule = "given-test-kept",
           .severity = v1::Severity::WARNING,
           .path = change.path,
           .message =
               "the given tests decide this file, so the patch's version of it was not run"});
    }
    return true;
  });
  return changes;
}

}  // namespace patchvet

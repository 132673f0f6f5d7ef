#include "verify/patch_reading.h"

#include <algorithm>

#include "base/finding.h"
#include "base/path.h"
#include "base/trees.h"
#include "project/file_conventions.h"
#include "verify/uncommitted_work.h"

namespace patchvet {
namespace {

EditTarget TargetOf(const v1::Request& request, const FileTree& base, std::string_view project) {
  return {base, project, {request.exclude().begin(), request.exclude().end()}};
}

// The runner itself lives there.
void RefuseDependencyFolders(const Job& job, ReadEdit& edit) {
  const Toolchain toolchain = job.NewToolchain();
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

ReadEdit ReadChanges(const Job& job, ChangeSet changes) {
  ReadEdit edit =
      ReadEditChanges(std::move(changes), TargetOf(job.request, *job.base, job.place().folder));
  RefuseDependencyFolders(job, edit);
  return edit;
}

}  // namespace patchvet

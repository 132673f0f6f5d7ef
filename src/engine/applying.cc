#include "engine/applying.h"

#include "base/finding.h"
#include "base/text.h"
#include "job/calls.h"
#include "patchvet/engine.h"
#include "snapshot/folder_tree.h"
#include "verify/patch_reading.h"
#include "verify/verdict.h"

namespace patchvet {
namespace {

void AddContents(const ChangeSet& changes, v1::Verdict& verdict) {
  for (const FileChange& change : changes) {
    v1::FileContent& file = *verdict.add_files();
    file.set_path(ToValidUtf8(change.path));
    file.set_deleted(!change.after);
    if (!change.after) continue;
    const std::string& content = change.after->content;
    *(IsValidUtf8(content) ? file.mutable_text() : file.mutable_data()) = content;
  }
}

}  // namespace

absl::StatusOr<v1::Verdict> Engine::Apply(const v1::Request& request,
                                          std::optional<std::string_view> patch, const Call& call) {
  RETURN_IF_ERROR(CheckApplyRequest(request));
  if (call.stop.stop_requested()) return Cancelled();
  return Guarded([&]() -> absl::StatusOr<v1::Verdict> {
    if (!request.base().empty() && request.base() != kWorktree) {
      return InvalidArgument("`apply` edits the working files, and takes no other base");
    }
    ASSIGN_OR_RETURN(const std::shared_ptr<Project> project, OpenProject(*resources_, request));
    const ProjectPlace& place = project->place();
    if (place.IsBare()) {
      return InvalidArgument("the bare repository {} has no working files", place.root);
    }
    return ApplyEdit(request, patch, FolderTree(*project), place.folder,
                     [&](const ChangeSet& changes) { return WriteChanges(place.root, changes); });
  });
}

absl::Status CheckApplyRequest(const v1::Request& request) {
  return CheckFields(request, v1::JobKind::APPLY);
}

absl::StatusOr<v1::Verdict> ApplyEdit(const v1::Request& request,
                                      std::optional<std::string_view> patch, const FileTree& files,
                                      std::string_view project,
                                      const std::function<absl::Status(const ChangeSet&)>& write) {
  ASSIGN_OR_RETURN(const ReadEdit edit, ReadGivenEdit(request, patch, files, project));
  StageResult result = ResultWith(edit.findings);
  if (edit.refused()) return MakeVerdict(std::move(result), project);
  ASSIGN_OR_RETURN(*result.found.mutable_diff(), RenderDiff(edit.changes));
  if (request.dry_run()) {
    AddContents(edit.changes, result.found);
  } else {
    result.status = write(edit.changes);
  }
  if (absl::IsFailedPrecondition(result.status)) {
    *result.found.add_findings() = MakeFinding(
        {.rule = "file-changed", .failure = v1::Failure::EDIT, .message = Message(result.status)});
    result.status = absl::OkStatus();
  }
  ASSIGN_OR_RETURN(v1::Verdict verdict, MakeVerdict(std::move(result), project));
  if (verdict.outcome() == v1::Outcome::ACCEPTED) {
    verdict.set_feedback(request.dry_run() ? "The edit applies. Nothing was written."
                                           : "The edit was applied.");
  }
  return verdict;
}

}  // namespace patchvet

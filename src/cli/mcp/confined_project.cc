#include "cli/mcp/confined_project.h"

#include <algorithm>
#include <span>
#include <string>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "edit/edit.h"
#include "engine/applying.h"
#include "job/calls.h"
#include "job/given_tests.h"
#include "job/job.h"
#include "job/request_fields.h"
#include "project/file_conventions.h"
#include "snapshot/folder_scan.h"
#include "snapshot/folder_tree.h"
#include "snapshot/project.h"
#include "solve/task_tests.h"
#include "verify/patch_reading.h"

namespace patchvet::mcp {
namespace {

// Ignored files hold secrets, and the installed packages that judge a patch.
bool IsOutOfSight(const std::string& path, const ProjectPlace& place, const FileTree& visible) {
  if (visible.Mode(path)) return false;
  const std::string on_disk = JoinPath(place.root, path);
  if (Exists(on_disk) || ReadLink(on_disk).ok()) return true;
  for (std::string_view folder = Parent(path); !folder.empty() && !visible.Mode(folder);
       folder = Parent(folder)) {
    const auto has = [&](std::string_view name) {
      return Exists(JoinPath(JoinPath(place.root, folder), name));
    };
    if (IsToolFolder(BaseName(folder)) ||
        std::ranges::any_of(AllListed(&FileConventions::dependency_markers), has)) {
      return true;
    }
  }
  return false;
}

bool OnlyIgnoresMore(const FileChange& change) {
  if (!change.after || change.after->mode == FileMode::kSymlink) return false;
  const std::string old_text = DecodeSavedText(change.before.value_or(File{}).content);
  const std::string new_text = DecodeSavedText(change.after->content);
  const std::vector<std::string_view> before = Lines(old_text);
  const std::vector<std::string_view> after = Lines(new_text);
  const auto [removed, added] = std::ranges::mismatch(before, after);
  return removed == before.end() && std::none_of(added, after.end(), [](std::string_view line) {
           return line.starts_with('!');
         });
}

// Empty if there is none.
std::string_view Objection(const FileChange& change, const ProjectPlace& place,
                           const FileTree& visible, std::span<const std::string> server_files) {
  const std::string name = AsciiLower(BaseName(change.path));
  const auto holds_it = [&](const std::string& file) {
    return IsWithin(JoinPath(place.root, change.path), file);
  };
  if (!IsWithin(change.path, place.folder)) return "it is outside the project's folder";
  if (name == kSettingsFileName || std::ranges::any_of(server_files, holds_it)) {
    return "it decides how patches are judged, so only the user may change it";
  }
  if (IsOutOfSight(change.path, place, visible)) {
    return "git ignores it, or it belongs to the installed packages";
  }
  if (name == ".gitignore" && !OnlyIgnoresMore(change)) {
    return "patterns may only be added at its end, and none with `!`, so that ignored files stay "
           "so";
  }
  return {};
}

// What an agent may not write, though `apply` on the command line may.
//
// InvalidArgument for a change outside the project's folder, to a file that the sandbox does not
// show, or to what confines the agent. `visible` is the working files as the sandbox has them, and
// `server_files` are the real paths that the server's flags name.
absl::Status GuardEdit(const ChangeSet& changes, const ProjectPlace& place, const FileTree& visible,
                       std::span<const std::string> server_files) {
  for (const FileChange& change : changes) {
    if (const auto why = Objection(change, place, visible, server_files); !why.empty()) {
      return InvalidArgument("nothing was written, because of {}: {}",
                             RelativePath(change.path, place.folder), why);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOutOfSight(const Job& job) {
  std::vector<std::string> visible = job.settings.read_only;
  visible.insert(visible.end(), {job.place().root, job.settings.rootfs});
  for (const std::string& holder : {job.request.hidden_tests(), job.resources.cache().root(),
                                    job.resources.options().store()}) {
    const std::string real = RealPath(holder).value_or(
        JoinPath(RealPath(JoinPath(Parent(holder), ".")).value_or(""), BaseName(holder)));
    for (const std::string& folder : visible) {
      if (holder.empty() || folder.empty()) continue;
      if (!IsWithin(real, RealPath(folder).value_or(folder))) continue;
      return InvalidArgument("the agent could read the hidden tests in {}; move that out of {}",
                             holder, folder);
    }
  }
  return absl::OkStatus();
}

// Only `feedback` is written for a model's eyes. Ids, messages and output may all hold hidden text.
v1::Verdict WithoutDetails(const v1::Verdict& verdict) {
  v1::Verdict told;
  told.set_outcome(verdict.outcome());
  told.set_failure(verdict.failure());
  told.set_scope(verdict.scope());
  told.set_feedback(verdict.feedback());
  told.set_run_id(verdict.run_id());
  return told;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ConfinedProject>> ConfinedProject::Open(Engine& engine,
                                                                       v1::Request given) {
  // Once resolved, no link that the agent makes can lead these elsewhere.
  ChangePaths(given, [](const std::string& path) { return RealPath(path).value_or(path); });
  std::vector files = {given.config(), given.test_patch(), given.hidden_tests(), given.rootfs()};
  std::erase(files, "");

  std::unique_ptr<ConfinedProject> project(new ConfinedProject(engine, std::move(given)));
  ASSIGN_OR_RETURN(const Job job, Job::OpenUngranted(ResourcesOf(engine), project->given_, {}));
  RETURN_IF_ERROR(ReadGivenTests(job).status());
  if (project->has_hidden_tests()) RETURN_IF_ERROR(CheckOutOfSight(job));
  project->is_bare_ = job.place().IsBare();
  project->has_work_ = !project->is_bare_ && !job.base_is_worktree;
  project->server_files_ = std::move(files);
  return project;
}

v1::Request ConfinedProject::ForJudging(const v1::Request& asked) const {
  v1::Request request = given_;
  *request.mutable_edits() = asked.edits();
  if (request.intent().empty()) request.set_intent(asked.intent());
  return request;
}

absl::StatusOr<v1::Verdict> ConfinedProject::Judge(const v1::Request& request, Patch patch,
                                                   Depth depth, const Call& call) {
  solve::TaskTests task_tests;
  PatchSource source{.text = patch, .task_check = task_tests.CheckFor(request)};
  v1::Request judging = request;
  if (has_work_ && (patch || !request.edits().empty())) {
    judging.clear_edits();
    source.text.reset();
    source.read = [&](const Job& job) { return ReadOnWorkingFiles(job, request, patch); };
  }
  const absl::StatusOr<Verification> result =
      Guarded([&] { return VerifyRequest(ResourcesOf(engine_), judging, source, depth, call); });
  if (result.ok()) return result->verdict;
  if (!IsNoWork(result.status())) return result.status();
  v1::Verdict none;
  none.set_outcome(v1::Outcome::INCONCLUSIVE);
  none.set_failure(v1::Failure::NONE);
  none.set_feedback("Nothing has changed since the base, so there is nothing to judge.");
  return none;
}

absl::StatusOr<v1::Verdict> ConfinedProject::Verify(const v1::Request& asked, Patch patch,
                                                    const Call& call) {
  v1::Request request = ForJudging(asked);
  if (!has_hidden_tests()) {
    request.mutable_require()->MergeFrom(asked.require());
    if (request.select().empty()) *request.mutable_select() = asked.select();
    request.set_affected(request.affected() || asked.affected());
    request.set_fail_fast(request.fail_fast() || asked.fail_fast());
    return Judge(request, patch, Depth::kTests, call);
  }
  Call discreet{.stop = call.stop};
  if (call.on_progress) {
    discreet.on_progress = [&](const v1::Progress& progress) {
      v1::Progress stage_only;
      stage_only.set_stage(progress.stage());
      call.on_progress(stage_only);
    };
  }
  const absl::StatusOr<v1::Verdict> verdict = Judge(request, patch, Depth::kTests, discreet);
  if (verdict.ok()) return WithoutDetails(*verdict);
  // The error may name or quote a hidden test. One that arises without them cannot.
  RETURN_IF_ERROR(Check(asked, patch, {.stop = call.stop, .record = false}).status());
  return InvalidArgument(
      "the tests that the server was started with do not fit the project. Ask the user to run "
      "`patchvet verify` with the same flags, which says why");
}

absl::StatusOr<v1::Verdict> ConfinedProject::Check(const v1::Request& asked, Patch patch,
                                                   const Call& call) {
  v1::Request request = ForJudging(asked);
  request.clear_hidden_tests();
  return Judge(request, patch, Depth::kStatic, call);
}

absl::StatusOr<v1::Verdict> ConfinedProject::Apply(const v1::Request& asked, Patch patch,
                                                   const Call& call) {
  if (is_bare_) return InvalidArgument("the project is a bare repository, with no files to edit");
  v1::Request request;
  request.set_repo(given_.repo());
  *request.mutable_edits() = asked.edits();
  const std::lock_guard one_at_a_time(applying_);
  ASSIGN_OR_RETURN(const std::shared_ptr<Project> project,
                   OpenProject(ResourcesOf(engine_), request));
  const ProjectPlace& place = project->place();
  ASSIGN_OR_RETURN(const Project::SnapshotPtr visible,
                   project->Resolve(std::string(kWorktree), call.stop));

  // An edit that does not fit is told so with an excerpt, so it is first tried where there is no
  // ignored file to quote.
  absl::StatusOr<v1::Verdict> trial = ApplyEdit(
      request, patch, *visible, place.folder,
      [&](const ChangeSet& changes) { return GuardEdit(changes, place, *visible, server_files_); });
  if (!trial.ok() || trial->outcome() != v1::Outcome::ACCEPTED) return trial;
  if (asked.dry_run()) {
    trial->set_feedback("The edit applies. Nothing was written.");
    return trial;
  }
  return ApplyEdit(request, patch, FolderTree(*project), place.folder,
                   [&](const ChangeSet& changes) {
                     RETURN_IF_ERROR(GuardEdit(changes, place, *visible, server_files_));
                     if (call.stop.stop_requested()) return Cancelled();
                     return WriteChanges(place.root, changes);
                   });
}

absl::StatusOr<v1::RunResult> ConfinedProject::Run(const v1::Request& asked, const Call& call) {
  v1::Request request =
      WithoutFields(given_, [](const v1::FieldUse& use) { return !Takes(v1::JobKind::RUN, use); });
  if (!is_bare_) {
    request.set_base(std::string(kWorktree));
    request.clear_since();
  }
  if (request.output().empty()) request.set_output("32KiB");  // It goes into a model's context.
  *request.mutable_command() = asked.command();
  request.set_stdin(asked.stdin());
  if (!asked.timeout().empty()) {
    ASSIGN_OR_RETURN(const auto wanted, ParseDuration(asked.timeout(), "`timeout`"));
    ASSIGN_OR_RETURN(const Job job, Job::Open(ResourcesOf(engine_), request, call.stop));
    if (wanted < job.settings.limits.wall) request.set_timeout(asked.timeout());
  }
  return engine_.Run(request, call);
}

}  // namespace patchvet::mcp

#include "cli/agents/hook.h"

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/agents/hook_session.h"
#include "job/job.h"
#include "job/time_limit.h"
#include "project/env_files.h"
#include "verify/patch_reading.h"

namespace patchvet::cli {
namespace {

constexpr uint32_t kMostBlocks = 3;
constexpr size_t kLongestMessage = 1500;

// An agent changes its folder as it works. The project is the nearest one above with settings, or
// else the whole checkout.
std::string ProjectAround(const ProjectPlace& place) {
  std::string_view folder = place.folder;
  while (!folder.empty() && !Exists(JoinPath(JoinPath(place.root, folder), kSettingsFileName)))
    folder = Parent(folder);
  return JoinPath(place.root, folder);
}

class Hook {
 public:
  Hook(Engine& engine, Project& project, HookSession::State& state, v1::Request request,
       const Call& call)
      : engine_(engine),
        project_(project),
        state_(state),
        request_(std::move(request)),
        call_(call) {}

  // A session that is resumed or compacted goes on from its first start.
  absl::Status Start() {
    if (!state_.base.empty() || !state_.judged.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(state_.base, WorkingFiles());
    return absl::OkStatus();
  }

  absl::StatusOr<HookAnswer> Stop(std::chrono::milliseconds time_limit) {
    const TimeLimit limit(call_.stop, time_limit);
    ASSIGN_OR_RETURN(files_, WorkingFiles());
    if (files_ == state_.judged) {
      if (state_.review.empty()) return SendBack();
      state_.breakage = {};  // The agent stands by it, so later work is not asked again.
      return Tell(state_.review);
    }
    state_.review.clear();
    state_.feedback.clear();
    state_.judged.clear();
    if (files_ == state_.base) {
      state_.breakage = {};
      return HookAnswer();
    }
    if (!state_.base.empty() && !project_.Resolve(state_.base, call_.stop).ok()) {
      state_.base = files_;
      return Tell(
          "did not judge this work: the files of the session's start have left the cache. "
          "It judges the work from here on.");
    }
    if (request_.base().empty() && request_.since().empty()) request_.set_base(NameOfBase());
    request_.set_fail_fast(true);
    request_.add_labels("hook");
    const absl::StatusOr<v1::Verdict> verdict =
        engine_.Verify(request_, std::nullopt, {.stop = limit.token()});
    if (IsNoWork(verdict.status())) return HookAnswer();
    if (absl::IsCancelled(verdict.status()) && !call_.stop.stop_requested()) {
      state_.judged = files_;
      return Tell(fmt::format(
          "did not judge this work: the tests were not through after {}. Run `patchvet verify`, "
          "or raise both the hook's `timeout` and its --time-limit.",
          FormatDuration(time_limit)));
    }
    if (!verdict.ok()) return Tell(fmt::format("has no verdict: {}", Message(verdict.status())));
    return Conclude(*verdict, limit.token());
  }

 private:
  // Their hash. New env files are never stored, so they are no part of the base or of the work.
  absl::StatusOr<std::string> WorkingFiles() {
    ASSIGN_OR_RETURN(Project::SnapshotPtr files,
                     project_.Resolve(std::string(kWorktree), call_.stop));
    ASSIGN_OR_RETURN(head_, project_.Head());
    ChangeSet put_back;
    for (const std::string& path : files->Paths()) {
      if (!IsEnvFile(path)) continue;
      ASSIGN_OR_RETURN(const File now, files->Read(path));
      FileChange change{.path = path, .before = now};
      if (head_ && head_->Mode(path)) change.after = head_->Read(path).value_or(File());
      if (change.after == change.before) continue;
      request_.add_exclude('/' + path);
      put_back.push_back(std::move(change));
    }
    ASSIGN_OR_RETURN(files, project_.WithChanges(*files, put_back));
    return git::Hex(files->id());
  }

  // As a commit where it is one, so that the recorded run can be dispatched.
  std::string NameOfBase() const {
    return head_ && git::Hex(head_->id()) == state_.base ? "" : state_.base;
  }

  HookAnswer Conclude(const v1::Verdict& verdict, const std::stop_token& stop) {
    // The host may be mended before the files change, so these are not taken as judged.
    if (verdict.outcome() == v1::Outcome::INCONCLUSIVE)
      return Tell("has no verdict. " + verdict.feedback());
    state_.judged = files_;
    if (verdict.outcome() == v1::Outcome::REJECTED || verdict.failure() == v1::Failure::TAMPERING) {
      if (const auto& broken = verdict.tests().broken(); !broken.empty())
        state_.breakage = {files_, {broken.begin(), broken.end()}, verdict.feedback()};
      state_.feedback = verdict.feedback();
      return SendBack();
    }
    const bool is_accepted = verdict.outcome() == v1::Outcome::ACCEPTED;
    const std::string doubt =
        DoubtOfTheRepair(engine_, request_, verdict, state_.breakage, {.stop = stop});
    std::string review = fmt::format("asks for your review (`patchvet report {}`). {}",
                                     verdict.run_id(), is_accepted ? doubt : verdict.feedback());
    if (doubt.empty()) {
      state_.breakage = {};
      return is_accepted ? HookAnswer() : Tell(review);
    }
    // The task may call for the change, so the agent is sent back only once for these files.
    state_.review = std::move(review);
    state_.feedback =
        doubt + "\n\nIf the task itself calls for this, say why and stop. A person will review it.";
    return SendBack();
  }

  HookAnswer SendBack() {
    if (state_.feedback.empty()) return {};
    if (state_.blocks < kMostBlocks) return {.feedback = state_.feedback};
    state_.told.clear();
    return Tell(
        fmt::format("sent the agent back {} times, and now lets it stop. The work is not "
                    "accepted. {}",
                    kMostBlocks, std::exchange(state_.feedback, "")));
  }

  // Once for the same files.
  HookAnswer Tell(const std::string& text) {
    const std::string key = KeyBuilder().Add(files_).Add(text).Key();
    if (std::exchange(state_.told, key) == key) return {};
    return {.message = "Patchvet " + Abbreviate(text, kLongestMessage)};
  }

  Engine& engine_;
  Project& project_;
  HookSession::State& state_;
  v1::Request request_;
  const Call& call_;
  Project::SnapshotPtr head_;
  std::string files_;
};

}  // namespace

absl::StatusOr<HookAnswer> AnswerEvent(Engine& engine, const HookEvent& event, v1::Request request,
                                       std::chrono::milliseconds time_limit, const Call& call) {
  Resources& resources = ResourcesOf(engine);
  const bool is_named = !request.repo().empty();
  if (!is_named) request.set_repo(event.folder);
  ASSIGN_OR_RETURN(std::shared_ptr<Project> project, OpenProject(resources, request));
  const ProjectPlace place = project->place();
  // A plain folder has no root by which its subfolders could be known.
  const bool by_session = place.git_folder.empty() && !event.session.empty();
  const std::string folder = JoinPath(resources.StateFolder(), "hooks");
  ASSIGN_OR_RETURN(
      HookSession session,
      HookSession::Open(folder,
                        KeyBuilder().Add(event.session).Add(by_session ? "" : place.root).Key()));
  HookSession::State& state = session.state;
  if (state.project.empty()) state.project = is_named ? place.Path() : ProjectAround(place);
  request.set_repo(state.project);
  ASSIGN_OR_RETURN(project, OpenProject(resources, request));

  Hook hook(engine, *project, state, std::move(request), call);
  absl::StatusOr<HookAnswer> answer = HookAnswer();
  if (event.kind == HookEvent::Kind::kStart) {
    ForgetOldSessions(folder);
    RETURN_IF_ERROR(hook.Start());
  } else {
    answer = hook.Stop(time_limit);
    state.blocks = answer.ok() && !answer->feedback.empty() ? state.blocks + 1 : 0;
  }
  // A block that is not counted could go on for ever.
  RETURN_IF_ERROR(session.Save());
  return answer;
}

}  // namespace patchvet::cli

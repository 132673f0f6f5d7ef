#include "patchvet/workspace.h"

#include <condition_variable>
#include <thread>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"
#include "edit/limits.h"
#include "engine/applying.h"
#include "history/recording.h"
#include "job/calls.h"
#include "verify/pipeline.h"
#include "workspace/workspace_origin.h"

namespace patchvet {
namespace {

using scratch::LayerStack;
using scratch::State;
using LastLink = LayerStack::LastLink;

// A limit that the caller's own data runs into.
absl::Status AsCallersFault(const absl::Status& status, std::string_view what) {
  return absl::IsResourceExhausted(status) ? InvalidArgument("{}: {}", what, Message(status))
                                           : status;
}

absl::Status MakeEdits(const scratch::Edits& edits, State& state) {
  absl::StatusOr<State> next = state.With(edits);
  RETURN_IF_ERROR(AsCallersFault(next.status(), "nothing was written"));
  state = *std::move(next);
  return absl::OkStatus();
}

void AddEntries(const LayerStack& stack, const LayerStack::Node& folder, std::string_view project,
                bool recursive, v1::Listing& listing) {
  for (const LayerStack::Node& node : stack.Children(folder)) {
    if (node.path == kWorkFolder) continue;
    v1::FolderEntry& entry = *listing.add_entries();
    entry.set_path(ToValidUtf8(node.path == project ? "." : RelativePath(node.path, project)));
    if (node.IsFolder()) {
      entry.set_kind(v1::EntryKind::FOLDER);
      if (recursive) AddEntries(stack, node, project, recursive, listing);
    } else if (node.Mode() == FileMode::kSymlink) {
      entry.set_kind(v1::EntryKind::LINK);
      entry.set_target(ToValidUtf8(stack.Read(node, SIZE_MAX).value_or(File()).content));
    } else {
      entry.set_kind(v1::EntryKind::FILE);
      entry.set_size(static_cast<double>(node.info.st_size));
      entry.set_executable(node.Mode() == FileMode::kExecutable);
    }
  }
}

}  // namespace

struct Workspace::Parts {
  Parts(std::shared_ptr<WorkspaceOrigin> shared, v1::RunBase its_base, State first)
      : origin(std::move(shared)), base(std::move(its_base)), state(std::move(first)) {}

  const ProjectPlace& place() const { return origin->job().place(); }

  State Present() const {
    const std::lock_guard lock(mutex);
    return state;
  }

  absl::StatusOr<State> Repaired(const std::stop_token& stop = {}) const {
    State present = Present();
    RETURN_IF_ERROR(origin->Repair(present, stop));
    return present;
  }

  template <typename Work>
  auto Change(const Call& call, Work work) {
    return InTurn(call, [&](State& next) -> decltype(work(next)) {
      RETURN_IF_ERROR(origin->Repair(next, call.stop));
      return work(next);
    });
  }

  // Waits for its turn, and lets `work` alter a copy of the state, which is kept if all goes well.
  template <typename Work>
  auto InTurn(const Call& call, Work work) -> decltype(work(std::declval<State&>())) {
    std::unique_lock lock(mutex);
    if (changing == std::this_thread::get_id()) {
      return InvalidArgument("a workspace cannot be changed from a callback of its own command");
    }
    turn.wait(lock, call.stop, [&] { return changing == std::thread::id(); });
    if (call.stop.stop_requested()) return Cancelled();
    State next = state;
    changing = std::this_thread::get_id();
    lock.unlock();
    auto result = Guarded([&] { return work(next); });
    lock.lock();
    // The old layers are removed with `next`, after the lock is let go.
    if (result.ok()) std::swap(state, next);
    changing = {};
    lock.unlock();
    turn.notify_all();
    return result;
  }

  absl::StatusOr<std::string> Resolve(const LayerStack& stack, std::string_view path,
                                      LastLink last) const {
    return stack.Resolve(path, place().folder, place().root, last);
  }

  absl::StatusOr<LayerStack::Node> Find(const LayerStack& stack, std::string_view path,
                                        LastLink last) const {
    ASSIGN_OR_RETURN(const std::string resolved, Resolve(stack, path, last));
    std::optional<LayerStack::Node> node = stack.Find(resolved);
    if (!node) return NotFound("the workspace has no {}", path);
    return *std::move(node);
  }

  absl::StatusOr<ChangeSet> Changes(const State& files, const v1::Request& request) const {
    return scratch::ChangesOf(files, *origin->job().base, origin->LeftOutBy(request));
  }

  absl::StatusOr<v1::Verdict> Judge(const v1::Request& request, Depth depth,
                                    const Call& call) const {
    RETURN_IF_ERROR(
        CheckFields(request, v1::JobKind::WORKSPACE, depth == Depth::kStatic ? "check" : "verify"));
    ASSIGN_OR_RETURN(const v1::Request whole, origin->Complete(request));
    ASSIGN_OR_RETURN(const State files, Repaired(call.stop));
    ASSIGN_OR_RETURN(Job job, origin->job().With(whole, call.stop));
    job.layered_folders.clear();
    job.plan = {};  // A verdict makes its own.
    job.gates.Add(call.gates);
    const auto read = [&](const Job& on) { return ReadDiff(files, on); };
    ASSIGN_OR_RETURN(Verification result, VerifyAndRecord(job, {.read = read}, depth, call, &base));
    return std::move(result.verdict);
  }

  absl::StatusOr<ReadEdit> ReadDiff(const State& files, const Job& job) const {
    absl::StatusOr<ChangeSet> changes = Changes(files, job.request);
    if (changes.ok() && !changes->empty()) return ReadChanges(job, *std::move(changes));
    if (!changes.ok() && !absl::IsResourceExhausted(changes.status())) return changes.status();
    const v1::Finding refusal =
        MakeFinding({.rule = changes.ok() ? "edit-no-change" : "edit-too-large",
                     .failure = v1::Failure::EDIT,
                     .message = changes.ok() ? "no file differs from the base, but for ignored ones"
                                             : Message(changes.status())});
    return ReadEdit{.findings = {refusal}};
  }

  const std::shared_ptr<WorkspaceOrigin> origin;
  const v1::RunBase base;
  mutable std::mutex mutex;
  std::condition_variable_any turn;
  std::thread::id changing;
  State state;
};

Workspace::Workspace(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Workspace::~Workspace() = default;

absl::StatusOr<std::unique_ptr<Workspace>> Workspace::Open(std::shared_ptr<Resources> resources,
                                                           const v1::Request& request,
                                                           const Call& call) {
  Announce(call, "workspace");
  ASSIGN_OR_RETURN(const std::shared_ptr<WorkspaceOrigin> origin,
                   WorkspaceOrigin::Open(std::move(resources), request, call.stop));
  return std::unique_ptr<Workspace>(
      new Workspace(std::make_unique<Parts>(origin, BaseOf(origin->job()), origin->first_state())));
}

absl::StatusOr<v1::RunResult> Workspace::Run(const v1::Request& request, const Call& call) {
  RETURN_IF_ERROR(CheckRunRequest(request));
  return parts_->Change(call, [&](State& state) -> absl::StatusOr<v1::RunResult> {
    WorkspaceOrigin& origin = *parts_->origin;
    ASSIGN_OR_RETURN(const v1::Request whole, origin.Complete(request));
    ASSIGN_OR_RETURN(const Job job, origin.job().With(whole, call.stop));
    Announce(call, "run");
    return origin.Run(
        job, {.stop = call.stop, .on_output = call.on_output, .more_input = call.input}, state);
  });
}

absl::StatusOr<v1::Verdict> Workspace::Apply(const v1::Request& request,
                                             std::optional<std::string_view> patch,
                                             const Call& call) {
  RETURN_IF_ERROR(CheckApplyRequest(request));
  return parts_->Change(call, [&](State& state) -> absl::StatusOr<v1::Verdict> {
    const WorkspaceOrigin& origin = *parts_->origin;
    RETURN_IF_ERROR(origin.Complete(request).status());
    const State before = state;
    const scratch::LeftOut left_out = origin.LeftOutBy(request);
    const scratch::StateTree tree(before, *origin.job().base, left_out);
    const std::string& project = parts_->place().folder;
    return ApplyEdit(request, patch, tree, project, [&](const ChangeSet& changes) {
      return MakeEdits(tree.EditsFor(changes, project), state);
    });
  });
}

absl::StatusOr<std::string> Workspace::Read(std::string_view path) const {
  return Guarded([&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const State state, parts_->Repaired());
    const LayerStack stack = state.Stack();
    ASSIGN_OR_RETURN(const LayerStack::Node node, parts_->Find(stack, path, LastLink::kFollow));
    if (node.IsFolder()) return InvalidArgument("{} is a folder", path.empty() ? "." : path);
    absl::StatusOr<File> file = stack.Read(node, edit::kLargestTotal);
    RETURN_IF_ERROR(AsCallersFault(file.status(), "cannot read"));
    return std::move(file->content);
  });
}

absl::StatusOr<v1::Listing> Workspace::List(std::string_view path, bool recursive) const {
  return Guarded([&]() -> absl::StatusOr<v1::Listing> {
    ASSIGN_OR_RETURN(const State state, parts_->Repaired());
    const LayerStack stack = state.Stack();
    ASSIGN_OR_RETURN(const LayerStack::Node node, parts_->Find(stack, path, LastLink::kFollow));
    if (!node.IsFolder()) return InvalidArgument("{} is a file, not a folder", path);
    v1::Listing listing;
    AddEntries(stack, node, parts_->place().folder, recursive, listing);
    return listing;
  });
}

absl::Status Workspace::Write(std::string_view path, std::string_view content,
                              std::optional<bool> executable, const Call& call) {
  return parts_->Change(call, [&](State& state) -> absl::Status {
    const LayerStack stack = state.Stack();
    ASSIGN_OR_RETURN(const std::string resolved, parts_->Resolve(stack, path, LastLink::kFollow));
    const std::optional<LayerStack::Node> old = stack.Find(resolved);
    if ((old && old->IsFolder()) || path.ends_with('/')) {
      return InvalidArgument("{} is a folder", path.empty() ? "." : path);
    }
    for (const std::string_view name : Split(resolved, '/')) {
      if (name.size() <= edit::kLongestName) continue;
      return InvalidArgument("a file's name may have {} bytes at most", edit::kLongestName);
    }
    const bool runs = executable.value_or(old && old->Mode() == FileMode::kExecutable);
    scratch::Edits edits;
    edits[resolved] = File{runs ? FileMode::kExecutable : FileMode::kRegular, std::string(content)};
    return MakeEdits(edits, state);
  });
}

absl::Status Workspace::Remove(std::string_view path, const Call& call) {
  return parts_->Change(call, [&](State& state) -> absl::Status {
    ASSIGN_OR_RETURN(const LayerStack::Node node,
                     parts_->Find(state.Stack(), path, LastLink::kKeep));
    if (IsWithin(parts_->place().folder, node.path)) {
      return InvalidArgument("the project's own folder cannot be removed");
    }
    return MakeEdits({{node.path, std::nullopt}}, state);
  });
}

absl::StatusOr<std::string> Workspace::Diff() const {
  return Guarded([&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const State state, parts_->Repaired());
    const absl::StatusOr<ChangeSet> changes = parts_->Changes(state, parts_->origin->job().request);
    RETURN_IF_ERROR(AsCallersFault(changes.status(), "there is no diff"));
    return changes->empty() ? std::string() : RenderDiff(*changes);
  });
}

absl::StatusOr<v1::Verdict> Workspace::Verify(const v1::Request& request, const Call& call) const {
  return Guarded([&] { return parts_->Judge(request, Depth::kTests, call); });
}

absl::StatusOr<v1::Verdict> Workspace::Check(const v1::Request& request, const Call& call) const {
  return Guarded([&] { return parts_->Judge(request, Depth::kStatic, call); });
}

std::unique_ptr<Workspace> Workspace::Branch() const {
  return std::unique_ptr<Workspace>(
      new Workspace(std::make_unique<Parts>(parts_->origin, parts_->base, parts_->Present())));
}

absl::Status Workspace::Restore(const Workspace& snapshot, const Call& call) {
  if (snapshot.parts_->origin != parts_->origin) {
    return InvalidArgument("that snapshot is of another workspace");
  }
  return parts_->InTurn(call, [&](State& state) {
    state = snapshot.parts_->Present();
    return absl::OkStatus();
  });
}

}  // namespace patchvet

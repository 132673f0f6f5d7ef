#include "runners/test_environment.h"

#include <set>

#include "base/path.h"
#include "base/trees.h"

namespace patchvet {

absl::Status TestEnvironment::AddLayer(const std::string& name) {
  ASSIGN_OR_RETURN(std::shared_ptr<const void> hold, cache.Hold({name}));
  held.push_back(std::move(hold));
  policy.layers.insert(policy.layers.begin(), name);
  return absl::OkStatus();
}

Command TestEnvironment::CommandOn(const ChangeSet& changes, std::vector<std::string> argv) const {
  Command command{.argv = std::move(argv), .env = env, .folder = JoinPath(root, project)};
  // A folder goes with its last file, as in git. Left there, Python would import it as a package.
  const PatchedTree patched(base, changes);
  std::set<std::string_view> removed;
  std::set<std::string_view> seen;
  for (const FileChange& change : changes) {
    if (change.after) continue;
    removed.insert(change.path);
    for (std::string_view folder = Parent(change.path);
         !IsWithin(project, folder) && seen.insert(folder).second && !patched.Mode(folder);
         folder = Parent(folder)) {
      removed.insert(folder);
    }
  }
  for (const FileChange& file : tool_files) {
    command.writes.push_back({file.path, &*file.after});
  }
  for (const FileChange& file : generated) {
    command.writes.push_back({JoinPath(root, file.path), &*file.after});
  }
  for (const std::string_view path : removed) command.writes.push_back({JoinPath(root, path)});
  for (const ChangeSet* files : {&changes, &checkout->For(base, changes)}) {
    for (const FileChange& change : *files) {
      if (change.after) command.writes.push_back({JoinPath(root, change.path), &*change.after});
    }
  }
  return command;
}

absl::StatusOr<v1::RunResult> TestEnvironment::Await(
    SandboxedProcess& process, std::function<void(std::string_view)> on_report,
    const std::stop_token& enough) const {
  std::stop_source either;
  const auto end = [&either] { either.request_stop(); };
  const std::stop_callback on_stop(stop, end);
  const std::stop_callback on_overdue(overdue, end);
  const std::stop_callback on_enough(enough, end);
  ASSIGN_OR_RETURN(v1::RunResult result, process.Wait({either.get_token(), std::move(on_report)}));
  if (result.stopped_by() == v1::StoppedBy::CANCELLED) {
    if (stop.stop_requested()) return Cancelled();
    result.set_stopped_by(enough.stop_requested() ? v1::StoppedBy::NONE : v1::StoppedBy::TIMEOUT);
  }
  if (after_run) after_run(process);
  return result;
}

}  // namespace patchvet

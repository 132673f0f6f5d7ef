// A scratch copy of a project, for agents that work by tools. See docs/guides/agents.md.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "patchvet/call.h"
#include "patchvet/v1/request.pb.h"
#include "patchvet/v1/run.pb.h"
#include "patchvet/v1/verdict.pb.h"
#include "patchvet/v1/workspace.pb.h"

namespace patchvet {

class Resources;

// Its files last from one sandboxed command to the next, and go when it is destroyed. The
// repository is never written to. It may outlive its engine.
//
// Safe to use from several threads; destroy it only when no call is under way. Calls that change
// files take turns. The others do not wait, and see the files as the last such call left them.
//
// Each `request` is laid over the one that opened the workspace. A `path` starts at the project's
// folder, or is absolute as commands see it. One that leads outside is an InvalidArgument, and one
// that leads to nothing is NotFound.
class Workspace {
 public:
  ~Workspace();

  // As Engine::Run. What the command wrote is kept, however it ended.
  absl::StatusOr<v1::RunResult> Run(const v1::Request& request, const Call& call = {});

  // Makes the edit to the present files, whole or not at all, without judging it.
  absl::StatusOr<v1::Verdict> Apply(const v1::Request& request,
                                    std::optional<std::string_view> patch, const Call& call = {});

  absl::StatusOr<std::string> Read(std::string_view path) const;
  absl::StatusOr<v1::Listing> List(std::string_view path, bool recursive = false) const;
  // Makes folders as needed. Without `executable`, a file stays as it was.
  absl::Status Write(std::string_view path, std::string_view content,
                     std::optional<bool> executable = std::nullopt, const Call& call = {});
  // A file, a link, or a folder with all that it holds.
  absl::Status Remove(std::string_view path, const Call& call = {});

  // Against the base, for `git apply`, without ignored files. Empty if nothing differs.
  absl::StatusOr<std::string> Diff() const;

  // Judge that diff in a fresh sandbox, which has nothing else of the workspace.
  absl::StatusOr<v1::Verdict> Verify(const v1::Request& request = {}, const Call& call = {}) const;
  absl::StatusOr<v1::Verdict> Check(const v1::Request& request = {}, const Call& call = {}) const;

  // Another workspace with the present files. Nothing is copied. Left alone, it is a snapshot.
  std::unique_ptr<Workspace> Branch() const;
  // Takes the files of `snapshot`, which must stem from the same Engine::OpenWorkspace.
  absl::Status Restore(const Workspace& snapshot, const Call& call = {});

 private:
  friend class Engine;
  struct Parts;

  static absl::StatusOr<std::unique_ptr<Workspace>> Open(std::shared_ptr<Resources> resources,
                                                         const v1::Request& request,
                                                         const Call& call);
  explicit Workspace(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace patchvet

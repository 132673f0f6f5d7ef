#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "job/job.h"
#include "workspace/changes.h"

namespace patchvet {

// What a workspace shares with its branches: the request that opened it, the base as it was then,
// and the toolchain. Safe to use from several threads.
class WorkspaceOrigin {
 public:
  static absl::StatusOr<std::shared_ptr<WorkspaceOrigin>> Open(std::shared_ptr<Resources> resources,
                                                               const v1::Request& request,
                                                               const std::stop_token& stop);

  const Job& job() const { return *job_; }
  const scratch::State& first_state() const { return *first_state_; }

  // `request` over the one that opened the workspace. InvalidArgument for what is settled by now.
  absl::StatusOr<v1::Request> Complete(const v1::Request& request) const;

  // Patchvet's own folder, and what `request` excludes. `request` must outlive the result.
  scratch::LeftOut LeftOutBy(const v1::Request& request) const;

  // Before `state` is used. If the cache was damaged, it makes the ground again and puts `state` on
  // that. Unavailable if the state's own files are damaged, which nothing can bring back.
  absl::Status Repair(scratch::State& state, const std::stop_token& stop);

  // Runs `job.request.command` on `state`, and puts what it wrote into `state`.
  absl::StatusOr<v1::RunResult> Run(const Job& job, const WaitOptions& options,
                                    scratch::State& state);

 private:
  WorkspaceOrigin(std::shared_ptr<Resources> resources, v1::Request request)
      : resources_(std::move(resources)), request_(std::move(request)) {}

  absl::Status PrepareImage(Job& job);
  bool IsImageWhole() const;
  absl::Status AddGit(TestEnvironment environment, const std::string& command,
                      scratch::State& state);

  const std::shared_ptr<Resources> resources_;
  const v1::Request request_;
  std::optional<Job> job_;
  std::shared_ptr<const scratch::Store> store_;
  std::optional<scratch::State> first_state_;

  std::mutex mutex_;
  // It only grows: what one command made with a program may need that program later.
  std::optional<Toolchain> toolchain_;
  std::vector<std::string> base_layers_;    // As any other run has them.
  std::vector<std::string> cached_ground_;  // Those, and the copies of dependency folders.
  std::shared_ptr<const scratch::Layer> first_files_;
  std::vector<std::shared_ptr<const void>> held_;
  std::string git_layer_;
};

}  // namespace patchvet

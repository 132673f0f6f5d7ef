#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "config/job_settings.h"
#include "job/resources.h"
#include "runners/test_runner.h"
#include "toolchain/toolchain.h"

namespace patchvet {

struct SetupFacts;

// A request with its repository, base and settings looked up. It does not change afterwards, so
// several patches can be judged by one.
struct Job {
  static absl::StatusOr<Job> Open(Resources& resources, const v1::Request& request,
                                  const std::stop_token& stop);

  // The same, even where the settings ask for what is not granted. For looking at them only.
  static absl::StatusOr<Job> OpenUngranted(Resources& resources, const v1::Request& request,
                                           const std::stop_token& stop);

  // The same project and base under another request, which must outlive the result. Settings are
  // read and granted anew.
  absl::StatusOr<Job> With(const v1::Request& other, const std::stop_token& other_stop) const;

  // The same job under another plan. It has a set-up of its own if the plan changes that.
  Job WithPlan(Plan other) const;

  // The job of one suite: `folder` starts at the tree's root, and `other` may differ from `request`
  // only in its names of tests. The default set-up installs that ecosystem's dependencies for that
  // folder, or all of the folder's if it is null. Any other set-up is shared with this job.
  absl::StatusOr<Job> ForSuite(std::string folder, const Ecosystem* of,
                               const v1::Request& other) const;

  const ProjectPlace& place() const { return suite_place ? *suite_place : project->place(); }

  // The folder and the one ecosystem that the set-up is for. A command of the user's is for the
  // whole project.
  const std::string& SetupFolder() const;
  const Ecosystem* SetupEcosystem() const;

  // Unpacks the image, chooses the tools and runs the set-up, where there are any and the cache
  // lacks them. Later calls give the same answer. `run` is set by the one call that runs the
  // set-up's command.
  absl::Status SetUp(std::optional<v1::RunResult>* run = nullptr) const;
  absl::StatusOr<BaseImage::Image> OpenImage() const;

  // The project's dependency folders, and no program yet. It calls SetUp, and leaves a failure for
  // Bench to report.
  Toolchain NewToolchain() const;

  // The runner for the tests of `tree`, which a patch makes `patched`. It adds what it needs to
  // `toolchain`, and runs nothing. NotFound if no command is set and none is detected.
  absl::StatusOr<std::unique_ptr<TestRunner>> FindRunner(
      const FileTree& tree, const FileTree& patched, Toolchain& toolchain,
      std::vector<std::string> changed = {}) const;

  // A place to run tests and the caller's commands on `tree`, or on an empty workspace if that is
  // null.
  absl::StatusOr<TestEnvironment> OpenEnvironment(
      const Snapshot* tree, const Toolchain& toolchain,
      const std::vector<std::string>& more_env = {}) const;

  // The same for linters and parsers, which reach no host and may always start programs.
  absl::StatusOr<TestEnvironment> ToolEnvironment(const Snapshot* tree,
                                                  const Toolchain& toolchain) const;

  Resources& resources;
  const v1::Request& request;
  std::stop_token stop;
  std::shared_ptr<Project> project;
  Project::SnapshotPtr base;
  bool base_is_worktree = false;
  std::string revision = "HEAD";  // Of the base's commit, or of the one that its files stem from.
  JobSettings settings;
  GateSet gates = resources.gates();
  // Dependency folders, absolute, that the caller brings as a layer in place of the host's.
  std::set<std::string> layered_folders;
  std::chrono::steady_clock::time_point opened = std::chrono::steady_clock::now();

  std::shared_ptr<const void> recipes;  // From KeepRecipes, for the base.
  Plan plan;
  const Ecosystem* ecosystem = nullptr;
  std::optional<ProjectPlace> suite_place;

  struct ImageState {
    std::once_flag once;
    absl::Status status;
    BaseImage ground;
    std::shared_ptr<SetupFacts> facts;
  };
  std::shared_ptr<ImageState> grounding = std::make_shared<ImageState>();  // Filled by SetUp.
};

// The project at `request.repo`. A folder of which its checkout has committed nothing is a project
// by itself, like a plain folder.
absl::StatusOr<std::shared_ptr<Project>> OpenProject(Resources& resources,
                                                     const v1::Request& request);

}  // namespace patchvet

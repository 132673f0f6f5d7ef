#include "engine/job.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "toolchain/generated_files.h"

namespace patchvet {

absl::StatusOr<std::shared_ptr<Project>> OpenProject(Resources& resources,
                                                     const v1::Request& request) {
  if (Contains(request.repo() + request.base() + request.config() + request.test_patch(),
               {"\0", 1})) {
    return InvalidArgument("a path or revision in the request holds a NUL byte");
  }
  ASSIGN_OR_RETURN(const ProjectPlace place,
                   ProjectPlace::Find(request.repo().empty() ? "." : request.repo()));
  ASSIGN_OR_RETURN(std::shared_ptr<Project> project, resources.ProjectAt(place));
  const bool names_a_commit =
      !request.base().empty() && request.base() != "HEAD" && request.base() != kWorktree;
  if (place.folder.empty() || names_a_commit) return project;
  ASSIGN_OR_RETURN(const Project::SnapshotPtr head, project->Head());
  if (head != nullptr && head->Mode(place.folder) == FileMode::kFolder) return project;
  return resources.ProjectAt({.root = place.Path()});
}

absl::StatusOr<Job> Job::Open(Resources& resources, const v1::Request& request,
                              const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Job job, OpenUngranted(resources, request, stop));
  RETURN_IF_ERROR(job.settings.refusal);
  return job;
}

absl::StatusOr<Job> Job::OpenUngranted(Resources& resources, const v1::Request& request,
                                       const std::stop_token& stop) {
  Job job{resources, request, stop};
  ASSIGN_OR_RETURN(job.project, OpenProject(resources, request));
  const std::string revision = request.base().empty() ? "HEAD" : request.base();
  if (revision == "HEAD") {
    ASSIGN_OR_RETURN(job.base, job.project->Head());
  }
  if (job.base == nullptr) {
    job.base_is_worktree = revision == "HEAD" || revision == kWorktree;
    ASSIGN_OR_RETURN(job.base, job.project->Resolve(revision, stop));
  }
  if (job.base->Mode(job.place().folder) != FileMode::kFolder) {
    return InvalidArgument("there is no folder {} in the revision `{}`", job.place().folder,
                           revision);
  }
  ASSIGN_OR_RETURN(job.settings,
                   ReadJobSettings(request, resources.options(), job.place(), *job.base));
  return job;
}

RunnerChoice Job::RunnerChoiceFor(const FileTree& tree, const FileTree& patched) const {
  return {settings.test_command,
          settings.file.test().before(),
          settings.env,
          tree,
          patched,
          place().root,
          place().folder,
          settings.test_reports};
}

absl::StatusOr<Workbench> Job::Bench(const Snapshot* tree, const Toolchain& toolchain,
                                     const std::vector<std::string>& more_env) const {
  HostView view{
      .workspace = place().root,
      .read_only = settings.read_only,
      .throw_away = {toolchain.dependency_folders().begin(), toolchain.dependency_folders().end()},
      .programs = toolchain.links()};
  view.read_only.insert(view.read_only.end(), toolchain.read_only().begin(),
                        toolchain.read_only().end());
  // Within the workspace, the host's copy would hide the patched one.
  for (const std::string& path : settings.read_only) {
    if (path == place().root ||
        (IsWithin(path, place().root) && base->Mode(RelativePath(path, place().root)))) {
      return InvalidArgument("{} is part of the project, so it cannot be a read-only host path",
                             path);
    }
  }

  std::vector<std::string> env = toolchain.Environment(kSandboxPath);
  env.insert(env.end(), settings.env.begin(), settings.env.end());
  env.insert(env.end(), more_env.begin(), more_env.end());
  const std::string variant =
      KeyBuilder().Add(toolchain.Fingerprint()).Add(place().folder).AddAll(env).Key();
  ChangeSet generated =
      tree != nullptr ? FindGeneratedFiles(place().root, place().folder, *tree) : ChangeSet();
  KeyBuilder host_key;
  host_key.Add(toolchain.SystemFingerprint());
  for (const FileChange& file : generated) host_key.Add(file.path).Add(file.after->content);
  Workbench bench{.cache = resources.cache(),
                  .base = tree != nullptr ? *tree : *base,
                  .policy = {.limits = settings.limits},
                  .root = place().root,
                  .project = tree != nullptr ? place().folder : "",
                  .env = std::move(env),
                  .host_key = host_key.Add(variant).AddAll(view.read_only).Key(),
                  .generated = std::move(generated),
                  .fast = !resources.options().cold(),
                  .stop = stop};
  ASSIGN_OR_RETURN(bench.sandbox, resources.SandboxFor(std::move(view), variant));
  if (tree != nullptr) {
    ASSIGN_OR_RETURN(const std::vector<std::string> layers, project->Layers(*tree, stop));
    for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer)
      RETURN_IF_ERROR(bench.AddLayer(*layer));
  }
  return bench;
}

}  // namespace patchvet

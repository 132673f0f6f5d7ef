#include "workspace/workspace_origin.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/whiteout.h"
#include "job/calls.h"
#include "job/git_layer.h"
#include "job/plan_search.h"
#include "project/file_conventions.h"
#include "runners/command_line.h"
#include "runners/test_environment.h"

namespace patchvet {
namespace {

constexpr uint64_t kLargestCopy = uint64_t{2} << 30;

// Changes whenever a file below a folder does.
struct Fingerprint {
  KeyBuilder key;
  uint64_t bytes = 0;

  // False as soon as the folder is too large to copy.
  bool Add(int folder) {
    for (const std::string& name : ListFolder(".", folder)) {
      struct stat info{};
      if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
      // The host's interpreters write bytecode all the time, and none of it is needed.
      if (S_ISDIR(info.st_mode) && BytecodeAt(name) != nullptr) continue;
      key.Add(name);
      if (S_ISDIR(info.st_mode)) {
        const absl::StatusOr<UniqueFd> inner = OpenBeneath(folder, name, O_RDONLY | O_DIRECTORY);
        if (!inner.ok() || !Add(inner->get())) return false;
        continue;
      }
      key.Add(fmt::format("{} {} {}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec,
                          info.st_ctim.tv_nsec));
      bytes += static_cast<uint64_t>(info.st_size);
      if (bytes > kLargestCopy) return false;
    }
    key.Add("/");
    return true;
  }
};

absl::Status AddCopy(const std::string& path, TestEnvironment& environment) {
  const std::string in_tree = RelativePath(path, environment.root);
  const UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  Fingerprint fingerprint;
  if (!folder || !fingerprint.Add(folder.get())) return Unavailable("{} cannot be copied", path);
  const std::string name = "copy-" + fingerprint.key.Add(path).Add(in_tree).Key();
  ASSIGN_OR_RETURN(const CacheLock lock, environment.cache.Lock(name, environment.stop));
  if (environment.AddLayer(name).ok()) return absl::OkStatus();
  const auto go_on = [&](const std::string& /*path*/) {
    return !environment.stop.stop_requested();
  };
  RETURN_IF_ERROR(environment.cache.AddLayer(name, [&](LayerWriter& layer) {
    const absl::Status copied = layer.AddWritten(folder.get(), go_on, in_tree);
    return environment.stop.stop_requested() ? Cancelled() : copied;
  }));
  return environment.AddLayer(name);
}

// A run's writes to the host's .venv or node_modules are thrown away. For them to last, this puts
// a copy of each of `folders` on `environment` as a layer, which is cached until a file in it
// changes. Returns those that it copied: a folder that is too large or unreadable is left as it is.
absl::StatusOr<std::set<std::string>> AddDependencyCopies(const std::set<std::string>& folders,
                                                          TestEnvironment& environment) {
  std::set<std::string> copied;
  for (const std::string& path : folders) {
    if (!IsWithin(path, environment.root)) continue;
    absl::Status status = AddCopy(path, environment);
    if (absl::IsCancelled(status)) return status;
    if (status.ok()) copied.insert(path);
  }
  return copied;
}

// Within the workspace, so that what tools install or cache there lasts.
std::string HomeIn(std::string_view root) { return JoinPath(JoinPath(root, kWorkFolder), "home"); }

void MoveHome(TestEnvironment& environment) {
  const std::string home = HomeIn(environment.root);
  environment.env.insert(environment.env.begin(), "HOME=" + home);
  // Some tools find their settings by $HOME, and others by a variable that names the usual one.
  for (FileChange file : ChangeSet(environment.tool_files)) {
    if (!IsWithin(file.path, kSandboxHome)) continue;
    file.path = JoinPath(home, RelativePath(file.path, kSandboxHome));
    environment.tool_files.push_back(std::move(file));
  }
}

// Later calls read these files again, and the host may have changed its folder by then.
v1::Request WithAbsolutePaths(v1::Request request) {
  ChangePaths(request, [](const std::string& path) {
    return path.starts_with('~') ? path : std::filesystem::absolute(path).string();
  });
  return request;
}

absl::Status WriteFirstFiles(const ChangeSet& generated, LayerWriter& layer) {
  for (const FileChange& file : generated) {
    if (file.after)
      RETURN_IF_ERROR(layer.AddFile(file.path, file.after->mode, file.after->content));
  }
  RETURN_IF_ERROR(layer.AddFolder(HomeIn("")));
  return layer.AddFile(JoinPath(kWorkFolder, ".gitignore"), FileMode::kRegular, "*\n");
}

// The command cannot have known, so its result must not look like success.
void ReportLoss(const absl::Status& why, v1::RunResult& result) {
  const std::string message =
      ToValidUtf8(fmt::format("wrote files that were not kept: {}", Message(why)));
  v1::Violation& violation = *result.add_violations();
  violation.set_rule("disk");
  violation.set_message(message);
  violation.set_count(1);
  result.mutable_stderr()->append(fmt::format("patchvet: the command {}\n", message));
  if (result.exit_code() == 0) result.set_exit_code(1);
}

}  // namespace

absl::StatusOr<std::shared_ptr<WorkspaceOrigin>> WorkspaceOrigin::Open(
    std::shared_ptr<Resources> resources, const v1::Request& request, const std::stop_token& stop) {
  RETURN_IF_ERROR(CheckFields(request, v1::JobKind::WORKSPACE));
  if (stop.stop_requested()) return Cancelled();
  std::shared_ptr<WorkspaceOrigin> origin(
      new WorkspaceOrigin(std::move(resources), WithAbsolutePaths(request)));
  ASSIGN_OR_RETURN(const Job opened, Job::Open(*origin->resources_, origin->request_, stop));
  Job& job = origin->job_.emplace(*SetUpByPlan(opened).job);
  ResolveArguments({"/bin/sh"}, origin->toolchain_.emplace(job.NewToolchain()));
  ASSIGN_OR_RETURN(origin->store_, scratch::Store::Create(origin->resources_->cache()));
  RETURN_IF_ERROR(origin->PrepareImage(job));
  const Limits& limits = job.settings.limits;
  origin->first_state_ =
      scratch::State(origin->store_, origin->cached_ground_, limits.disk.value_or(limits.memory))
          .OnImage(origin->first_files_->name);
  return origin;
}

absl::Status WorkspaceOrigin::PrepareImage(Job& job) {
  job.layered_folders = toolchain_->dependency_folders();
  ASSIGN_OR_RETURN(TestEnvironment environment, job.OpenEnvironment(job.base.get(), *toolchain_));
  base_layers_ = environment.policy.layers;
  ASSIGN_OR_RETURN(job.layered_folders,
                   AddDependencyCopies(toolchain_->dependency_folders(), environment));
  ASSIGN_OR_RETURN(first_files_,
                   store_->NewLayer([&](LayerWriter& layer, const std::string& /*folder*/) {
                     return WriteFirstFiles(environment.generated, layer);
                   }));
  cached_ground_ = std::exchange(environment.policy.layers, base_layers_);
  if (!git_layer_.empty()) {
    RETURN_IF_ERROR(AddGitIfNeeded(environment, "git"));
    git_layer_ = environment.policy.layers == base_layers_ ? "" : environment.policy.layers.front();
  }
  held_ = std::move(environment.held);
  return absl::OkStatus();
}

bool WorkspaceOrigin::IsImageWhole() const {
  const auto is_whole = [&](const std::string& name) { return resources_->cache().HasLayer(name); };
  return !held_.empty() && first_files_->Check().ok() &&
         std::ranges::all_of(cached_ground_, is_whole) &&
         (git_layer_.empty() || is_whole(git_layer_));
}

absl::Status WorkspaceOrigin::Repair(scratch::State& state, const std::stop_token& stop) {
  RETURN_IF_ERROR(state.CheckOwnLayers());
  const std::lock_guard lock(mutex_);
  if (!IsImageWhole()) {
    held_.clear();
    RETURN_IF_ERROR(resources_->cache().Restore());
    ASSIGN_OR_RETURN(Job job, job_->With(request_, stop));
    RETURN_IF_ERROR(PrepareImage(job));
  }
  // Else the topmost is that of the first files.
  const bool has_git = !IsWithin(state.ground_names().front(), kLiveLayersFolder);
  state = state.WithImage(cached_ground_).OnImage(first_files_->name);
  if (has_git && !git_layer_.empty()) state = state.OnImage(git_layer_);
  return absl::OkStatus();
}

absl::StatusOr<v1::Request> WorkspaceOrigin::Complete(const v1::Request& request) const {
  if (const std::string field = FirstField(request, &v1::FieldUse::fixed); !field.empty())
    return InvalidArgument("`an open workspace` has no use for `{}`", field);
  v1::Request whole = request_;
  whole.MergeFrom(request);
  return whole;
}

scratch::LeftOut WorkspaceOrigin::LeftOutBy(const v1::Request& request) const {
  return [&request, &project = job_->place().folder](const std::string& path) {
    const auto matches = [&](const std::string& glob) {
      return GlobMatches(glob, path) ||
             (IsWithin(path, project) && GlobMatches(glob, RelativePath(path, project)));
    };
    return IsWithin(path, kWorkFolder) || std::ranges::any_of(request.exclude(), matches);
  };
}

// From the first command that needs it: making it takes time in proportion to the base.
absl::Status WorkspaceOrigin::AddGit(TestEnvironment environment, const std::string& command,
                                     scratch::State& state) {
  std::unique_lock lock(mutex_);
  if (git_layer_.empty()) {
    const std::vector<std::string> base_layers = environment.policy.layers = base_layers_;
    lock.unlock();
    RETURN_IF_ERROR(AddGitIfNeeded(environment, command));
    if (environment.policy.layers == base_layers) return absl::OkStatus();
    lock.lock();
    git_layer_ = environment.policy.layers.front();
    held_.push_back(environment.held.back());
  }
  state = state.OnImage(git_layer_);
  return absl::OkStatus();
}

absl::StatusOr<v1::RunResult> WorkspaceOrigin::Run(const Job& job, const WaitOptions& options,
                                                   scratch::State& state) {
  std::vector<std::string> argv(job.request.command().begin(), job.request.command().end());
  std::unique_lock lock(mutex_);
  argv = ResolveArguments(std::move(argv), *toolchain_);
  const Toolchain toolchain = *toolchain_;
  lock.unlock();
  ASSIGN_OR_RETURN(TestEnvironment environment, job.OpenEnvironment(job.base.get(), toolchain));
  RETURN_IF_ERROR(AddGit(environment, Join(argv, " "), state));
  environment.policy.layers = state.LayerNames();
  environment.policy.build_ahead = false;
  environment.policy.copy_workspace |= IsOnOverlay(environment.cache.LayerFolder());
  environment.generated.clear();
  MoveHome(environment);
  Command command = environment.CommandOn({}, std::move(argv));
  command.input = job.request.stdin();
  // A command may have removed it.
  if (!state.Stack().Find(environment.project)) command.folder = environment.root;

  state.AwaitLaterTime();
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   environment.sandbox->get().Start(environment.policy, command));
  ASSIGN_OR_RETURN(v1::RunResult result, process.Wait(options));
  absl::StatusOr<scratch::State> next = state.WithWritten(process.WrittenFolder());
  if (absl::IsResourceExhausted(next.status())) {
    ReportLoss(next.status(), result);
    return result;
  }
  ASSIGN_OR_RETURN(state, std::move(next));
  return result;
}

}  // namespace patchvet

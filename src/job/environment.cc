#include "job/environment.h"

#include <algorithm>

#include "base/hash.h"
#include "base/path.h"
#include "setup/package_settings.h"

namespace patchvet {
namespace {

template <typename Range>
void Append(std::vector<std::string>& list, const Range& more) {
  list.insert(list.end(), more.begin(), more.end());
}

Policy PolicyFor(const JobSettings& settings, EnvironmentUse use) {
  Policy policy{.limits = settings.limits, .copy_workspace = settings.copy_workspace};
  if (use == EnvironmentUse::kTests) {
    policy.allow_hosts = settings.allow_hosts;
    policy.no_exec = settings.no_exec;
  }
  if (use == EnvironmentUse::kSetup || use == EnvironmentUse::kRebuild) {
    // Limits that suit the tests are often too tight for an installer. With more disk than
    // memory, its files go to disk.
    constexpr uint64_t kLeastDisk = uint64_t{20} << 30;
    const Limits usual;
    policy.limits = {.wall = settings.setup.timeout,
                     .memory = std::max(usual.memory, settings.limits.memory),
                     .disk = std::max(kLeastDisk, settings.limits.disk.value_or(0)),
                     .processes = std::max(usual.processes, settings.limits.processes)};
    if (use == EnvironmentUse::kSetup) policy.allow_hosts = settings.setup.allow_hosts;
    policy.build_ahead = false;
  }
  return policy;
}

absl::StatusOr<HostView> ViewFor(const Job& job, const Toolchain& toolchain,
                                 const PackageSettings& caches) {
  const std::string& root = job.place().root;
  // Within the workspace, the host's copy would hide the patched one.
  for (const std::string& path : job.settings.read_only) {
    if (path == root || (IsWithin(path, root) && job.base->Mode(RelativePath(path, root)))) {
      return InvalidArgument("{} is part of the project, so it cannot be a read-only host path",
                             path);
    }
  }
  HostView view{.workspace = root,
                .read_only = job.settings.read_only,
                .throw_away = caches.throw_away,
                .programs = toolchain.links(),
                .rootfs = toolchain.files().ground().image.folder,
                .proxy_env = caches.proxy_env,
                .certificate_variables = caches.certificate_variables};
  Append(view.read_only, toolchain.read_only());
  Append(view.read_only, caches.read_only);
  for (const std::string& folder : toolchain.dependency_folders()) {
    if (!job.layered_folders.contains(folder)) view.throw_away.push_back(folder);
  }
  return view;
}

absl::Status CheckIsolation(const JobSettings& settings, const Sandbox& sandbox) {
  if (!settings.needs_namespaces || sandbox.HasNamespaces()) return absl::OkStatus();
  const absl::Status& refusal = sandbox.NamespaceRefusal();
  return Unavailable("`isolation` demands namespaces, but {}",
                     refusal.ok() ? "the process level was chosen" : Message(refusal));
}

// Those under the workspace, topmost first.
absl::StatusOr<std::vector<std::string>> LayersFor(const Job& job,
                                                   const EnvironmentOptions& order) {
  std::vector<std::string> layers;
  if (order.tree != nullptr) {
    ASSIGN_OR_RETURN(layers, job.project->Layers(*order.tree, job.stop));
  }
  // At the bottom, where it can hide no file that a later commit has added.
  const BaseImage& ground = order.toolchain.files().ground();
  if (!ground.layer.name.empty()) layers.push_back(ground.layer.name);
  return layers;
}

}  // namespace

absl::StatusOr<TestEnvironment> MakeEnvironment(const Job& job, const EnvironmentOptions& order) {
  const ProjectPlace& place = job.place();
  const Toolchain& toolchain = order.toolchain;
  Policy policy = PolicyFor(job.settings, order.use);
  // A copy that is made ahead would wait in the cache, where nothing checks it for damage.
  policy.build_ahead &= !job.resources.options().one_shot() && !policy.copy_workspace;
  const bool is_setup = order.use == EnvironmentUse::kSetup;
  PackageSettings caches = ConfigurePackageManagers({.toolchain = toolchain,
                                                     .has_project = order.tree != nullptr,
                                                     .filling = is_setup,
                                                     .online = !policy.allow_hosts.empty()});
  ASSIGN_OR_RETURN(HostView view, ViewFor(job, toolchain, caches));

  std::vector<std::string> env = toolchain.Environment(kSandboxPath);
  Append(env, order.defaults);
  Append(env, caches.env);
  if (order.use == EnvironmentUse::kTests) Append(env, job.plan.env);
  Append(env, job.settings.env);
  Append(env, order.more_env);
  const std::string variant =
      KeyBuilder().Add(toolchain.Fingerprint()).Add(place.folder).AddAll(env).Key();
  ChangeSet generated =
      order.tree != nullptr && !is_setup ? toolchain.GeneratedFiles(*order.tree) : ChangeSet();

  KeyBuilder host_key;
  host_key.Add(variant).Add(toolchain.SystemFingerprint()).Add(view.rootfs);
  host_key.AddAll(view.read_only).AddAll(view.throw_away).AddAll(policy.allow_hosts);
  for (const FileChange& file : generated) host_key.Add(file.path).Add(file.after->content);
  if (order.use == EnvironmentUse::kTests) host_key.Add(caches.Fingerprint());
  // Before the sandbox is chosen: if a layer is found damaged, it must be a new one.
  const Cache& cache = job.resources.cache();
  ASSIGN_OR_RETURN(policy.layers, LayersFor(job, order));
  std::vector<std::string> used = policy.layers;
  if (!view.rootfs.empty() && Parent(view.rootfs) == cache.LayerFolder()) {
    used.emplace_back(BaseName(view.rootfs));
  }
  ASSIGN_OR_RETURN(std::shared_ptr<const void> hold, cache.Hold(used));
  ASSIGN_OR_RETURN(std::shared_ptr<SharedSandbox> sandbox,
                   job.resources.SandboxFor(std::move(view), variant));
  RETURN_IF_ERROR(CheckIsolation(job.settings, sandbox->get()));
  host_key.Add(fmt::format("{} {} {}", policy.no_exec, policy.copy_workspace,
                           sandbox->get().HasNamespaces()));

  TestEnvironment environment{.cache = cache,
                              .sandbox = std::move(sandbox),
                              .base = order.tree != nullptr ? *order.tree : *job.base,
                              .policy = std::move(policy),
                              .root = place.root,
                              .project = order.tree != nullptr ? place.folder : "",
                              .env = std::move(env),
                              .host_key = host_key.Key(),
                              .generated = std::move(generated),
                              .tool_files = std::move(caches.files),
                              .fast = !job.resources.options().cold(),
                              .stop = job.stop};
  environment.checkout = std::make_shared<CheckoutFiles>(place.git_folder, job.request.base());
  environment.held.push_back(std::move(hold));
  return environment;
}

}  // namespace patchvet

#include "engine/bench.h"

#include "base/hash.h"
#include "base/path.h"
#include "toolchain/generated_files.h"
#include "toolchain/package_caches.h"

namespace patchvet {
namespace {

template <typename Range>
void Append(std::vector<std::string>& list, const Range& more) {
  list.insert(list.end(), more.begin(), more.end());
}

Policy PolicyFor(const JobSettings& settings, BenchUse use) {
  Policy policy{.limits = settings.limits, .copy_workspace = settings.copy_workspace};
  if (use == BenchUse::kTests) {
    policy.allow_hosts = settings.allow_hosts;
    policy.no_exec = settings.no_exec;
  }
  return policy;
}

absl::StatusOr<HostView> ViewFor(const Job& job, const Toolchain& toolchain,
                                 const PackageCaches& caches) {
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
                .programs = toolchain.links()};
  Append(view.read_only, toolchain.read_only());
  Append(view.read_only, caches.read_only);
  for (const std::string& folder : toolchain.dependency_folders()) {
    if (!job.layered_folders.contains(folder)) view.throw_away.push_back(folder);
  }
  return view;
}

absl::Status CheckIsolation(const JobSettings& settings, const Sandbox& sandbox) {
  if (!settings.needs_namespaces || sandbox.HasNamespaces()) return absl::OkStatus();
  return Unavailable("`isolation` demands namespaces, which this host does not allow");
}

}  // namespace

absl::StatusOr<Workbench> MakeBench(const Job& job, const BenchOrder& order) {
  const ProjectPlace& place = job.place();
  const Toolchain& toolchain = order.toolchain;
  Policy policy = PolicyFor(job.settings, order.use);
  PackageCaches caches = FindPackageCaches(
      {.kinds = order.tree != nullptr ? toolchain.package_managers() : std::set<PackageKind>(),
       .online = !policy.allow_hosts.empty()});
  ASSIGN_OR_RETURN(HostView view, ViewFor(job, toolchain, caches));

  std::vector<std::string> env = toolchain.Environment(kSandboxPath);
  Append(env, caches.env);
  Append(env, job.settings.env);
  Append(env, order.more_env);
  const std::string variant =
      KeyBuilder().Add(toolchain.Fingerprint()).Add(place.folder).AddAll(env).Key();
  ChangeSet generated = order.tree != nullptr
                            ? FindGeneratedFiles(place.root, place.folder, *order.tree)
                            : ChangeSet();

  KeyBuilder host_key;
  host_key.Add(variant).Add(toolchain.SystemFingerprint()).Add(view.rootfs);
  host_key.AddAll(view.read_only).AddAll(view.throw_away).AddAll(policy.allow_hosts);
  for (const FileChange& file : generated) host_key.Add(file.path).Add(file.after->content);
  if (order.use == BenchUse::kTests) host_key.Add(caches.Fingerprint());
  ASSIGN_OR_RETURN(std::shared_ptr<SharedSandbox> sandbox,
                   job.resources.SandboxFor(std::move(view), variant));
  RETURN_IF_ERROR(CheckIsolation(job.settings, sandbox->get()));
  host_key.Add(fmt::format("{} {} {}", policy.no_exec, policy.copy_workspace,
                           sandbox->get().HasNamespaces()));

  Workbench bench{.cache = job.resources.cache(),
                  .sandbox = std::move(sandbox),
                  .base = order.tree != nullptr ? *order.tree : *job.base,
                  .policy = std::move(policy),
                  .root = place.root,
                  .project = order.tree != nullptr ? place.folder : "",
                  .env = std::move(env),
                  .host_key = host_key.Key(),
                  .generated = std::move(generated),
                  .home_files = std::move(caches.home_files),
                  .fast = !job.resources.options().cold(),
                  .stop = job.stop};
  if (order.tree == nullptr) return bench;
  ASSIGN_OR_RETURN(const std::vector<std::string> layers,
                   job.project->Layers(*order.tree, job.stop));
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    RETURN_IF_ERROR(bench.AddLayer(*layer));
  }
  return bench;
}

}  // namespace patchvet

#include "job/setup.h"

#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "job/environment.h"
#include "job/git_layer.h"
#include "job/job_secrets.h"
#include "job/setup_advice.h"
#include "setup/output.h"

namespace patchvet {
namespace {

// Errors go to the output, to keep their place in it.
constexpr std::string_view kSetupScript = R"sh(
command=$1 workspace=$2 deps=$3 helpers=${{0%/*}}
exec 2>&1
{}
PATH="$deps/bin:$PATH" /bin/sh -ec "$command" || exit
{}
)sh";

std::string SetupScriptPath() { return JoinPath(kSandboxRunFolder, "setup.sh"); }

// Each program that the command starts, and those of the project's manifests, for its scripts.
void AddPrograms(const std::string& command, Toolchain& toolchain) {
  static const LazyRE2 kProgram = {
      R"([\n;&|({]\s*(?:(?:env|exec|then|else|do)\s+)?(?:\w+=\S*\s+)*([\w./+-]+))"};
  const std::string lines = '\n' + command;
  re2::StringPiece rest(lines);
  for (std::string program; RE2::FindAndConsume(&rest, *kProgram, &program);)
    toolchain.Add(program);
  toolchain.AddByManifests();
}

std::vector<std::string> WordsOf(const std::string& command) {
  std::vector<std::string> words;
  for (ShellToken& token : SplitShell(command)) words.push_back(std::move(token.value));
  return words;
}

}  // namespace

Setup Setup::Of(const Job& job, const Snapshot& tree, const BaseImage::Image& image, bool patched) {
  const ProjectPlace& place = job.place();
  SetupPlan plan{.project = {tree, place.folder},
                 .toolchain = {place.root, place.folder, tree, {.image = image, .clean = true}},
                 .command = job.settings.setup.command,
                 .is_default = job.settings.setup.command == kDefaultSetup};
  if (plan.is_default) {
    plan.command = DefaultSetupCommand(plan.project, plan.toolchain);
  } else if (!plan.command.empty()) {
    AddPrograms(plan.command, plan.toolchain);
  }
  for (const PackageManager* manager : PackageManagers()) {
    if (manager->prepare != nullptr && !plan.command.empty()) manager->prepare(plan);
  }
  return {job, tree, std::move(plan), patched};
}

Setup::Setup(const Job& job, const Snapshot& tree, SetupPlan plan, bool patched)
    : job_(job),
      tree_(tree),
      plan_(std::move(plan)),
      inputs_(plan_.project, WordsOf(plan_.command), job.settings.setup.inputs) {
  scripts_[SetupScriptPath()].content = fmt::format(kSetupScript, plan_.before, plan_.after);
  for (const std::string_view helper : plan_.helpers) {
    scripts_[JoinPath(kSandboxRunFolder, BaseName(helper))].content = EmbeddedFile(helper);
  }
  KeyBuilder key;
  for (const auto& [path, script] : scripts_) key.Add(script.content);
  key.Add(plan_.command).Add(job.place().root).Add(job.place().folder);
  key.Add(plan_.toolchain.Fingerprint()).Add(plan_.toolchain.SystemFingerprint());
  // What a grant let the command see may be in the layer, which a call without it must not get.
  key.AddAll(job.settings.env).AddAll(job.settings.read_only);
  key.Add(patched ? git::Hex(tree.id()) : "");
  for (const std::string& path : tree.Paths()) {
    if (inputs_.RoleOf(path) == SetupInputs::Role::kNone) continue;
    if (const auto entry = tree.Find(path)) key.Add(path).Add(git::Hex(entry->id));
  }
  layer_name_ = "setup-" + key.Key();
}

std::optional<BaseImage::Layer> Setup::Find() const {
  const Cache& cache = job_.resources.cache();
  absl::StatusOr<std::shared_ptr<const void>> hold = cache.Hold({layer_name_});
  if (!hold.ok()) return std::nullopt;
  BaseImage::Layer layer{.name = layer_name_,
                         .folder = JoinPath(cache.LayerFolder(), layer_name_),
                         .shown = plan_.toolchain.read_only(),
                         .hold = *std::move(hold)};
  for (const auto& [name, interpreter] : plan_.toolchain.interpreters()) {
    if (interpreter) layer.package_folders[name] = interpreter->package_folders;
  }
  return layer;
}

absl::StatusOr<BaseImage::Layer> Setup::FindOrMake(std::optional<v1::RunResult>& run) const {
  if (std::optional<BaseImage::Layer> layer = Find()) return *std::move(layer);
  ASSIGN_OR_RETURN(const CacheLock lock, job_.resources.cache().Lock(layer_name_, job_.stop));
  if (!job_.resources.cache().HasLayer(layer_name_)) RETURN_IF_ERROR(Run(/*keep=*/true, run));
  if (std::optional<BaseImage::Layer> layer = Find()) return *std::move(layer);
  return Unavailable("the set-up's layer was removed from the cache as soon as it was made");
}

absl::Status Setup::Try() const {
  std::optional<v1::RunResult> run;
  return Run(/*keep=*/false, run);
}

absl::Status Setup::Run(bool keep, std::optional<v1::RunResult>& run) const {
  const SandboxFiles& files = plan_.toolchain.files();
  std::vector<std::string> env = VariablesOfAll(&PackageManager::setup_env, files);
  env.emplace_back("CI=true");
  for (const PackageManager* manager : PackageManagers()) {
    const Registry registry = FindRegistry(*manager, UserSettingsOf(job_.request));
    env.insert(env.end(), registry.env.begin(), registry.env.end());
  }
  ASSIGN_OR_RETURN(TestEnvironment environment,
                   MakeEnvironment(job_, {.use = EnvironmentUse::kSetup,
                                          .tree = &tree_,
                                          .toolchain = plan_.toolchain,
                                          .defaults = std::move(env)}));
  RETURN_IF_ERROR(AddGitIfNeeded(environment, plan_.needs_git ? "git" : plan_.command));
  Command command = environment.CommandOn(
      {}, {"/bin/sh", SetupScriptPath(), plan_.command, environment.root, files.InSetupFolder("")});
  for (const auto& [path, script] : scripts_) command.writes.push_back({path, &script});
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   environment.sandbox->get().Start(environment.policy, command));
  ASSIGN_OR_RETURN(v1::RunResult result, environment.Await(process));
  SecretsOf(job_).MaskOutput(result);
  const bool failed = result.exit_code() != 0 || result.stopped_by() != v1::StoppedBy::NONE;
  const absl::Status status = failed
                                  ? SetupFailure(plan_.command, result, environment.policy.limits)
                              : keep ? Keep(process.WrittenFolder())
                                     : absl::OkStatus();
  run = std::move(result);
  return status;
}

absl::Status Setup::Keep(int written) const {
  const SetupOutput output = SortSetupOutput(WrittenFiles(written), tree_, inputs_);
  const auto keep = [&](const std::string& path) {
    const FileMode tracked = tree_.Mode(path).value_or(FileMode::kFolder);
    return !output.dropped.contains(path) &&
           (tracked == FileMode::kFolder || tracked == FileMode::kSubmodule);
  };
  const absl::Status kept = job_.resources.cache().AddLayer(layer_name_, [&](LayerWriter& layer) {
    RETURN_IF_ERROR(layer.AddWritten(written, keep));
    for (const auto& [path, source] : output.links) {
      RETURN_IF_ERROR(layer.AddFile(path, FileMode::kSymlink, source));
    }
    return layer.AddFile(kSetupLeftOut, FileMode::kRegular, Join(output.build_output, "\n"));
  });
  return kept.ok() ? kept : Unavailable("cannot keep what the set-up wrote: {}", Message(kept));
}

}  // namespace patchvet

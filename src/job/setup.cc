#include "job/setup.h"

#include <algorithm>
#include <ctime>
#include <set>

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
#include "job/setup_git.h"
#include "setup/output.h"

namespace patchvet {
namespace {

// Errors go to the output, to keep their place in it.
constexpr std::string_view kSetupScript = R"sh(
command=$1 workspace=$2 deps=$3 lenient=$4 helpers=${{0%/*}}
exec 2>&1
{}
PATH="$deps/bin:$PATH" /bin/sh -ec "$command" || exit
{}
)sh";

std::string SetupScriptPath() { return JoinPath(kSandboxRunFolder, "setup.sh"); }

std::vector<std::string> WordsOf(const std::string& command) {
  std::vector<std::string> words;
  for (ShellToken& token : SplitShell(command)) words.push_back(std::move(token.value));
  return words;
}

// The managers' command, as the plan changes it. Its steps find what that has installed.
std::string PlannedCommand(const Plan& plan, const ManagerList& managers, SetupPlan& setup) {
  std::string command = DefaultSetupCommand(setup.project, setup.toolchain, managers);
  if (!plan.setup_command.empty()) {
    command = plan.setup_command;
    AddPrograms(command, setup.toolchain);
  }
  if (plan.setup_steps.empty()) return command;
  std::string path;
  for (const ToolchainKind* kind : ToolchainKinds()) {
    const ToolchainKind::Dependencies& its = kind->dependencies;
    if (!its.programs.empty()) path += fmt::format("$PWD/{}/{}:", its.folders[0], its.programs);
  }
  command = fmt::format("({}) && PATH={}$PATH", command.empty() ? ":" : command, path);
  for (const std::string& step : plan.setup_steps) {
    command += fmt::format(" && ({})", step);
    AddPrograms(step, setup.toolchain);
  }
  return command;
}

}  // namespace

void AddPrograms(const std::string& command, Toolchain& toolchain) {
  static const LazyRE2 kProgram = {
      R"([\n;&|({]\s*(?:(?:env|exec|then|else|do)\s+)?(?:\w+=\S*\s+)*([\w./+-]+))"};
  const std::string lines = '\n' + command;
  re2::StringPiece rest(lines);
  for (std::string program; RE2::FindAndConsume(&rest, *kProgram, &program);)
    toolchain.Add(program);
  toolchain.AddByManifests();
}

std::string WhatIsLacking(const Job& job) {
  const SetupFacts& facts = *job.grounding->facts;
  std::vector<std::string> sentences = facts.missing;
  sentences.insert(sentences.end(), facts.notes.begin(), facts.notes.end());
  const std::string& layer = job.grounding->ground.layer.folder;
  constexpr size_t kMostNamed = 3;
  size_t named = 0;
  for (const AbsentSubmodule& one : AbsentSubmodules(job, *job.base)) {
    if (IsFetched(one, layer) || named++ >= kMostNamed) continue;
    const std::string flags =
        fmt::format(", or let a set-up fetch it: `{}--setup-allow-host {}`",
                    job.settings.setup.command.empty() ? "--setup auto " : "", one.host);
    sentences.push_back(
        fmt::format("The submodule {} is not checked out. If it is needed, run `git submodule "
                    "update --init`{}.",
                    one.path, one.host.empty() || one.is_allowed ? "" : flags));
  }
  return Join(sentences, "\n");
}

absl::Status WithWhatIsLacking(const Job& job, const absl::Status& trouble) {
  const std::string lacking = absl::IsUnavailable(trouble) ? WhatIsLacking(job) : "";
  if (Contains(Message(trouble), lacking)) return trouble;
  // Not last, where it would pass for a part of some output.
  const auto [first, rest] = SplitOnce(Message(trouble), " Its output ends:\n");
  absl::Status longer =
      Unavailable("{}\n{}{}{}", first, lacking, rest.empty() ? "" : "\nIts output ends:\n", rest);
  trouble.ForEachPayload(
      [&](absl::string_view type, const absl::Cord& payload) { longer.SetPayload(type, payload); });
  return longer;
}

Setup Setup::Of(const Job& job, const Snapshot& tree, BaseImage ground, bool patched) {
  const ProjectFolder project{tree, job.SetupFolder()};
  const std::string& chosen = job.settings.setup.command;
  const bool is_default = chosen == kDefaultSetup;
  const ManagerList managers =
      chosen.empty() ? ManagerList() : ManagersOf(project, job.SetupEcosystem());
  // The plan's own lines are for the project's folder.
  const bool at_root = is_default && job.plan.setup_command.empty() && job.plan.setup_steps.empty();
  const std::string folder = at_root ? InstallFolder(project, managers) : project.folder;
  ground.layer = {};
  ground.clean = true;
  ground.plan = job.plan;
  SetupPlan plan{.project = {tree, folder},
                 .toolchain = {job.place().root, folder, tree, std::move(ground)},
                 .command = chosen,
                 .is_default = is_default};
  if (is_default) {
    plan.command = PlannedCommand(job.plan, managers, plan);
  } else if (!plan.command.empty()) {
    AddPrograms(plan.command, plan.toolchain);
  }
  std::vector<std::string> programs;
  for (ToolRequest& request : ToolsOf(project, managers)) {
    if (is_default) plan.toolchain.Add(request.program);
    programs.push_back(std::move(request.program));
  }
  for (const PackageManager* manager : PackageManagers()) {
    if (manager->prepare != nullptr && !plan.command.empty()) manager->prepare(plan);
  }
  const std::string submodules = chosen.empty() ? "" : FetchSubmodules(AbsentSubmodules(job, tree));
  plan.before.insert(0, submodules);
  Rebuilds rebuilds(project, managers);
  // The layer may be needed for these alone.
  if (plan.command.empty() && !(submodules.empty() && rebuilds.Command(false).empty()))
    plan.command = "true";
  Setup setup(job, tree, std::move(plan), std::move(rebuilds), patched);
  setup.programs_ = std::move(programs);
  setup.fetches_submodules_ = !submodules.empty();
  return setup;
}

Setup::Setup(const Job& job, const Snapshot& tree, SetupPlan plan, Rebuilds rebuilds, bool patched)
    : job_(job),
      tree_(tree),
      plan_(std::move(plan)),
      inputs_(plan_.project, WordsOf(plan_.command), job.settings.setup.inputs,
              std::move(rebuilds)) {
  if (plan_.command.empty()) return;
  scripts_[SetupScriptPath()].content = fmt::format(kSetupScript, plan_.before, plan_.after);
  for (const std::string_view helper : plan_.helpers) {
    scripts_[JoinPath(kSandboxRunFolder, BaseName(helper))].content = EmbeddedFile(helper);
  }
  KeyBuilder key;
  bool is_dated = Contains(plan_.command, kDateVariable);
  for (const auto& [path, script] : scripts_) {
    key.Add(script.content);
    is_dated |= Contains(script.content, kDateVariable);
  }
  if (is_dated && !job.plan.HasHint("setup:undated")) date_ = ResolutionDate(job, inputs_);
  key.Add(plan_.command).Add(job.place().root).Add(plan_.project.folder);
  key.Add(plan_.toolchain.Fingerprint()).Add(plan_.toolchain.SystemFingerprint());
  key.Add(date_).AddAll(job.plan.setup_env).AddAll(job.plan.hints);
  // What a grant let the command see may be in the layer, which a call without it must not get.
  key.AddAll(job.settings.env).AddAll(job.settings.read_only);
  // A default set-up goes on without some of what it cannot reach, so one more host may add to it.
  std::set<std::string> hosts(job.request.setup_allow_hosts().begin(),
                              job.request.setup_allow_hosts().end());
  hosts.insert(job.settings.file.setup().allow_hosts().begin(),
               job.settings.file.setup().allow_hosts().end());
  hosts.erase(std::string(kDefaultSetup));
  if (plan_.is_default) key.AddAll(hosts);
  key.Add(patched ? git::Hex(tree.id()) : "");
  for (const std::string& path : tree.Paths()) {
    if (inputs_.RoleOf(path) == SetupInputs::Role::kNone) continue;
    if (const auto entry = tree.Find(path)) key.Add(path).Add(git::Hex(entry->id));
  }
  key_ = key.Key();
}

// What had to be given up is tried again each week, since the cause may have passed.
std::string Setup::LayerName(Concessions without) const {
  if (!without.date && !without.submodules) return "setup-" + key_;
  constexpr time_t kWeek = time_t{7} * 24 * 3600;
  return fmt::format("setup-{}-{}-{:d}{:d}", key_, std::time(nullptr) / kWeek, without.submodules,
                     without.date);
}

void Setup::Describe(const BaseImage::Layer& layer, SetupFacts& facts) const {
  facts.inputs = inputs_;
  facts.rebuilds = inputs_.rebuilds();
  facts.programs = programs_;
  facts.needs_git = plan_.needs_git;
  if (const auto flags = job_.resources.cache().Get("denied-" + layer.name)) {
    facts.missing.push_back(fmt::format(
        "The set-up went on without a host. If the tests need what is there, add `{}`.", *flags));
  }
  if (layer.name == LayerName({true, false}) || layer.name == LayerName({true, true})) {
    facts.notes.push_back(fmt::format(
        "The set-up failed with the versions of {}, so it installed the newest.", date_));
  }
}

std::optional<BaseImage::Layer> Setup::Find() const {
  const Cache& cache = job_.resources.cache();
  for (const Concessions without : {Concessions(), {true, false}, {false, true}, {true, true}}) {
    const std::string name = LayerName(without);
    absl::StatusOr<std::shared_ptr<const void>> hold = cache.Hold({name});
    if (!hold.ok()) continue;
    BaseImage::Layer layer{.name = name,
                           .folder = JoinPath(cache.LayerFolder(), name),
                           .shown = plan_.toolchain.read_only(),
                           .hold = *std::move(hold)};
    for (const auto& [kind, interpreter] : plan_.toolchain.interpreters()) {
      if (interpreter) layer.package_folders[kind] = interpreter->package_folders;
    }
    return layer;
  }
  return std::nullopt;
}

absl::StatusOr<BaseImage::Layer> Setup::FindOrMake(std::optional<v1::RunResult>& run) const {
  if (std::optional<BaseImage::Layer> layer = Find()) return *std::move(layer);
  ASSIGN_OR_RETURN(const CacheLock lock, job_.resources.cache().Lock(LayerName({}), job_.stop));
  if (std::optional<BaseImage::Layer> layer = Find()) return *std::move(layer);
  RETURN_IF_ERROR(Run(/*keep=*/true, run));
  if (std::optional<BaseImage::Layer> layer = Find()) return *std::move(layer);
  return Unavailable("the set-up's layer was removed from the cache as soon as it was made");
}

absl::Status Setup::Try() const {
  std::optional<v1::RunResult> run;
  return Run(/*keep=*/false, run);
}

absl::Status Setup::Run(bool keep, std::optional<v1::RunResult>& run) const {
  for (Concessions without;;) {
    run.reset();
    absl::Status status = RunOnce(keep, without, run);
    if (!run || run->exit_code() == 0 || run->stopped_by() != v1::StoppedBy::NONE) return status;
    if (fetches_submodules_ && !without.submodules && run->exit_code() == kSubmoduleFailed) {
      without.submodules = true;
    } else if (!date_.empty() && !without.date) {
      without.date = true;
    } else {
      return status;
    }
  }
}

absl::Status Setup::RunOnce(bool keep, Concessions without,
                            std::optional<v1::RunResult>& run) const {
  const SandboxFiles& files = plan_.toolchain.files();
  std::vector<std::string> env = VariablesOfAll(&PackageManager::setup_env, files);
  const auto add = [&](const std::vector<std::string>& more) {
    env.insert(env.end(), more.begin(), more.end());
  };
  add({"CI=true", fmt::format("{}={}", kDateVariable, without.date ? "" : date_)});
  add(GitOverHttps(job_.settings.setup.allow_hosts));
  for (const PackageManager* manager : PackageManagers())
    add(FindRegistry(*manager, UserSettingsOf(job_.request)).env);
  // A chosen version must stay, whatever the user's settings say of switching.
  for (const ChosenTool& tool : files.ground().tools) add({tool.env.begin(), tool.env.end()});
  add(job_.plan.setup_env);
  ASSIGN_OR_RETURN(TestEnvironment environment,
                   MakeEnvironment(job_, {.use = EnvironmentUse::kSetup,
                                          .tree = &tree_,
                                          .toolchain = plan_.toolchain,
                                          .defaults = std::move(env)}));
  environment.project = plan_.project.folder;
  RETURN_IF_ERROR(AddGitIfNeeded(environment, plan_.needs_git ? "git" : plan_.command));
  Command command =
      environment.CommandOn({}, {"/bin/sh", SetupScriptPath(), plan_.command, environment.root,
                                 files.InSetupFolder(""), without.submodules ? "yes" : ""});
  for (const auto& [path, script] : scripts_) command.writes.push_back({path, &script});
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   environment.sandbox->get().Start(environment.policy, command));
  ASSIGN_OR_RETURN(v1::RunResult result, environment.Await(process));
  SecretsOf(job_).MaskOutput(result);
  const bool failed = result.exit_code() != 0 || result.stopped_by() != v1::StoppedBy::NONE;
  const absl::Status status = failed
                                  ? SetupFailure(plan_.command, result, environment.policy.limits)
                              : keep ? Keep(process.WrittenFolder(), LayerName(without))
                                     : absl::OkStatus();
  const std::string flags = FlagsForDeniedHosts(result);
  if (status.ok() && keep && plan_.is_default && !flags.empty())
    job_.resources.cache().Put("denied-" + LayerName(without), flags).IgnoreError();
  run = std::move(result);
  return status;
}

absl::Status Setup::Keep(int written, const std::string& name) const {
  const SetupOutput output = SortSetupOutput(WrittenFiles(written), tree_, inputs_);
  const auto keep = [&](const std::string& path) {
    const FileMode tracked = tree_.Mode(path).value_or(FileMode::kFolder);
    return !output.dropped.contains(path) &&
           (tracked == FileMode::kFolder || tracked == FileMode::kSubmodule);
  };
  const absl::Status kept = job_.resources.cache().AddLayer(name, [&](LayerWriter& layer) {
    RETURN_IF_ERROR(layer.AddWritten(written, keep));
    for (const auto& [path, source] : output.links) {
      RETURN_IF_ERROR(layer.AddFile(path, FileMode::kSymlink, source));
    }
    return layer.AddFile(kSetupLeftOut, FileMode::kRegular, Join(output.build_output, "\n"));
  });
  return kept.ok() ? kept : Unavailable("cannot keep what the set-up wrote: {}", Message(kept));
}

}  // namespace patchvet

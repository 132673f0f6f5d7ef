#include "job/job.h"

#include <algorithm>

#include "base/text.h"
#include "job/environment.h"
#include "job/kept_recipes.h"
#include "job/plan_candidates.h"
#include "job/rebuild.h"
#include "job/setup.h"
#include "job/tools.h"
#include "snapshot/git_program.h"
#include "snapshot/image.h"

namespace patchvet {
namespace {

bool HasOwnCommand(const SetupChoice& setup) {
  return !setup.command.empty() && setup.command != kDefaultSetup;
}

void GrantRegistriesOfSuite(Job& job) {
  SetupChoice& setup = job.settings.setup;
  if (!job.suite_place || !setup.has_default_hosts || HasOwnCommand(setup)) return;
  for (std::string& host :
       DefaultSetupHosts({*job.base, job.place().folder}, UserSettingsOf(job.request))) {
    if (std::ranges::count(setup.allow_hosts, host) == 0)
      setup.allow_hosts.push_back(std::move(host));
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<Project>> OpenProject(Resources& resources,
                                                     const v1::Request& request) {
  if (Contains(request.repo() + request.base() + request.since() + request.config() +
                   request.test_patch(),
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
  std::string revision = request.base().empty() ? "HEAD" : request.base();
  if (!request.since().empty()) {
    if (!request.base().empty()) return InvalidArgument("give either `base` or `since`, not both");
    ASSIGN_OR_RETURN(revision, ForkPoint(job.place().git_folder, request.since()));
  }
  if (revision == "HEAD") {
    ASSIGN_OR_RETURN(job.base, job.project->Head());
  }
  if (job.base == nullptr) {
    job.base_is_worktree = revision == "HEAD" || revision == kWorktree;
    ASSIGN_OR_RETURN(job.base, job.project->Resolve(revision, stop));
    if (!job.base_is_worktree && !job.project->CommitOf(revision, nullptr).empty())
      job.revision = revision;
  }
  if (job.base->Mode(job.place().folder) != FileMode::kFolder) {
    return InvalidArgument("there is no folder {} in the revision `{}`", job.place().folder,
                           revision);
  }
  job.recipes = KeepRecipes(resources.cache(), job.base);
  ASSIGN_OR_RETURN(job.settings,
                   ReadJobSettings(request, resources.options(), job.place(), *job.base));
  return job;
}

absl::StatusOr<Job> Job::With(const v1::Request& other, const std::stop_token& other_stop) const {
  Job job{resources, other, other_stop, project, base, base_is_worktree, revision};
  ASSIGN_OR_RETURN(job.settings,
                   ReadJobSettings(other, resources.options(), project->place(), *base));
  RETURN_IF_ERROR(job.settings.refusal);
  job.gates = gates;
  job.plan = plan;
  job.ecosystem = ecosystem;
  job.suite_place = suite_place;
  GrantRegistriesOfSuite(job);
  job.layered_folders = layered_folders;
  return job;
}

Job Job::WithPlan(Plan other) const {
  const auto of_setup = [](const Plan& it) {
    return std::tie(it.setup_steps, it.setup_command, it.setup_env, it.tools, it.hints);
  };
  Job job = *this;
  if (of_setup(other) != of_setup(plan)) job.grounding = std::make_shared<ImageState>();
  job.plan = std::move(other);
  return job;
}

absl::StatusOr<Job> Job::ForSuite(std::string folder, const Ecosystem* of,
                                  const v1::Request& other) const {
  Job job{resources, other, stop, project, base, base_is_worktree, revision, settings, gates};
  job.layered_folders = layered_folders;
  job.opened = opened;
  job.ecosystem = of;
  job.suite_place = place();
  job.suite_place->folder = std::move(folder);
  GrantRegistriesOfSuite(job);
  const bool is_the_same = job.SetupFolder() == SetupFolder() &&
                           job.SetupEcosystem() == SetupEcosystem() && plan == Plan();
  if (is_the_same) job.grounding = grounding;
  return job;
}

const std::string& Job::SetupFolder() const {
  return (HasOwnCommand(settings.setup) ? project->place() : place()).folder;
}

const Ecosystem* Job::SetupEcosystem() const {
  if (HasOwnCommand(settings.setup)) return nullptr;
  // One runner needs no other language's packages, but a line of several commands may.
  const std::string& command = settings.test_command;
  if (ecosystem != nullptr || settings.setup.command.empty() || command.empty() ||
      command.find_first_of(";&|\n") != std::string::npos)
    return ecosystem;
  // So may a build tool that has no packages of its own.
  const Ecosystem* runner = EcosystemOfCommand(command);
  return runner != nullptr && runner->managers != nullptr ? runner : nullptr;
}

absl::StatusOr<BaseImage::Image> Job::OpenImage() const {
  if (settings.rootfs.empty()) return BaseImage::Image{};
  ASSIGN_OR_RETURN(Image image, UnpackImage(resources.cache(), settings.rootfs, stop));
  return BaseImage::Image{std::move(image.folder), std::move(image.env), std::move(image.key),
                          std::move(image.hold)};
}

absl::Status Job::SetUp(std::optional<v1::RunResult>* run) const {
  const auto set_up = [&](BaseImage& ground, SetupFacts& facts) -> absl::Status {
    ASSIGN_OR_RETURN(ground.image, OpenImage());
    ASSIGN_OR_RETURN(ProjectTools tools, ChooseTools(*this, *base, /*may_fetch=*/true));
    ground.tools = std::move(tools.chosen);
    facts.notes = std::move(tools.notes);
    facts.missing = std::move(tools.missing);
    facts.outdated = std::move(tools.outdated);
    if (settings.setup.command.empty()) return absl::OkStatus();
    const Setup setup = Setup::Of(*this, *base, ground);
    std::optional<v1::RunResult> unwanted;
    if (!setup.command().empty()) {
      absl::StatusOr<BaseImage::Layer> layer = setup.FindOrMake(run != nullptr ? *run : unwanted);
      if (!layer.ok()) return WithWhatIsLacking(*this, layer.status());
      ground.layer = *std::move(layer);
    }
    setup.Describe(ground.layer, facts);
    return absl::OkStatus();
  };
  std::call_once(grounding->once, [&] {
    grounding->facts = std::make_shared<SetupFacts>();
    grounding->status = set_up(grounding->ground, *grounding->facts);
  });
  return grounding->status;
}

Toolchain Job::NewToolchain() const {
  SetUp().IgnoreError();
  BaseImage ground = grounding->ground;
  ground.plan = plan;
  return {place().root, place().folder, *base, std::move(ground)};
}

absl::StatusOr<std::unique_ptr<TestRunner>> Job::FindRunner(
    const FileTree& tree, const FileTree& patched, Toolchain& toolchain,
    std::vector<std::string> changed) const {
  std::string before = settings.file.test().before();
  before += (before.empty() || plan.before.empty() ? "" : "\n") + plan.before;
  std::vector<std::string> env = plan.env;
  env.insert(env.end(), settings.env.begin(), settings.env.end());
  return ChooseRunner(
      {settings.test_command, std::move(before), std::move(env), tree, patched, place().root,
       place().folder, settings.test_reports, plan.command, ecosystem, std::move(changed)},
      toolchain);
}

absl::StatusOr<TestEnvironment> Job::OpenEnvironment(
    const Snapshot* tree, const Toolchain& toolchain,
    const std::vector<std::string>& more_env) const {
  RETURN_IF_ERROR(SetUp());
  ASSIGN_OR_RETURN(TestEnvironment environment,
                   MakeEnvironment(*this, {.use = EnvironmentUse::kTests,
                                           .tree = tree,
                                           .toolchain = toolchain,
                                           .more_env = more_env}));
  if (tree != nullptr)
    RETURN_IF_ERROR(AddRebuilds(*this, *tree, toolchain.files().ground(), environment));
  return environment;
}

absl::StatusOr<TestEnvironment> Job::ToolEnvironment(const Snapshot* tree,
                                                     const Toolchain& toolchain) const {
  RETURN_IF_ERROR(SetUp());
  return MakeEnvironment(*this,
                         {.use = EnvironmentUse::kTools, .tree = tree, .toolchain = toolchain});
}

}  // namespace patchvet

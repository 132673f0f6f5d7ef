#include "job/rebuild.h"

#include <algorithm>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "job/environment.h"
#include "job/git_layer.h"
#include "job/job_secrets.h"
#include "job/setup.h"
#include "project/test_names.h"

namespace patchvet {
namespace {

constexpr std::string_view kBuiltLayer = "built-";

std::string BuildFailure(const std::string& command, const v1::RunResult& run) {
  constexpr size_t kLongestCommand = 200;
  constexpr size_t kLongestOutput = 1500;
  std::string_view output = Trim(run.stdout());
  if (output.size() > kLongestOutput) output.remove_prefix(output.size() - kLongestOutput);
  return fmt::format("`{}` {}:\n{}", Abbreviate(command, kLongestCommand),
                     run.stopped_by() == v1::StoppedBy::NONE ? "fails" : "reaches a limit",
                     Printable(ToValidUtf8(output)));
}

class Builder {
 public:
  Builder(const Job& job, const Snapshot& tree, const BaseImage& ground)
      : job_(job), tree_(tree), ground_(ground), facts_(*job.grounding->facts) {}

  absl::StatusOr<Rebuilt> Build(const std::string& command, const ChangeSet& changes) const {
    KeyBuilder key;
    key.Add(ground_.layer.name)
        .Add(git::Hex(tree_.id()))
        .Add(facts_.rebuilds.folder())
        .Add(command);
    for (const FileChange& change : changes) {
      key.Add(change.path).Add(ContentOf(change.after));
      key.Add(change.after ? std::to_string(static_cast<uint32_t>(change.after->mode)) : "");
    }
    const std::string name = std::string(kBuiltLayer) + key.Key();
    const Cache& cache = job_.resources.cache();
    if (cache.HasLayer(name)) return Rebuilt{name};
    ASSIGN_OR_RETURN(const CacheLock lock, cache.Lock(name, job_.stop));
    if (cache.HasLayer(name)) return Rebuilt{name};
    {
      const std::lock_guard guard(facts_.mutex);
      const auto known = facts_.failed_builds.find(name);
      if (known != facts_.failed_builds.end()) return Rebuilt{.failure = known->second};
    }
    ASSIGN_OR_RETURN(Rebuilt rebuilt, Run(name, command, changes));
    const std::lock_guard guard(facts_.mutex);
    if (rebuilt.layer.empty()) facts_.failed_builds[name] = rebuilt.failure;
    return rebuilt;
  }

 private:
  absl::StatusOr<Rebuilt> Run(const std::string& name, const std::string& line,
                              const ChangeSet& changes) const {
    Toolchain toolchain(job_.place().root, facts_.rebuilds.folder(), *job_.base, ground_);
    toolchain.AddForCommand({line});
    AddPrograms(line, toolchain);
    for (const std::string& program : facts_.programs) toolchain.Add(program);
    ASSIGN_OR_RETURN(TestEnvironment environment,
                     MakeEnvironment(job_, {.use = EnvironmentUse::kRebuild,
                                            .tree = &tree_,
                                            .toolchain = toolchain,
                                            .defaults = {"CI=true"}}));
    RETURN_IF_ERROR(AddGitIfNeeded(environment, facts_.needs_git ? "git" : line));
    Command command = environment.CommandOn(changes, {"/bin/sh", "-ec", "exec 2>&1\n" + line});
    command.folder = JoinPath(environment.root, facts_.rebuilds.folder());
    ASSIGN_OR_RETURN(SandboxedProcess process,
                     environment.sandbox->get().Start(environment.policy, command));
    ASSIGN_OR_RETURN(v1::RunResult run, environment.Await(process));
    SecretsOf(job_).MaskOutput(run);
    if (run.exit_code() != 0 || run.stopped_by() != v1::StoppedBy::NONE) {
      return Rebuilt{.failure = BuildFailure(line, run), .run = run};
    }
    const auto keep = [&](const std::string& path) {
      const FileMode tracked = tree_.Mode(path).value_or(FileMode::kFolder);
      return path != ".git" && FindChange(changes, path) == nullptr &&
             (tracked == FileMode::kFolder || tracked == FileMode::kSubmodule);
    };
    RETURN_IF_ERROR(environment.cache.AddLayer(
        name, [&](LayerWriter& layer) { return layer.AddWritten(process.WrittenFolder(), keep); }));
    return Rebuilt{.layer = name, .run = std::move(run)};
  }

  const Job& job_;
  const Snapshot& tree_;
  const BaseImage& ground_;
  SetupFacts& facts_;
};

// Right above the set-up's layer, in place of any other build.
absl::Status UseBuild(const std::string& name, TestEnvironment& environment) {
  ASSIGN_OR_RETURN(std::shared_ptr<const void> hold, environment.cache.Hold({name}));
  environment.held.push_back(std::move(hold));
  std::vector<std::string>& layers = environment.policy.layers;
  std::erase_if(layers, [](const std::string& layer) { return layer.starts_with(kBuiltLayer); });
  layers.insert(layers.end() - 1, name);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Rebuilt> RebuildFor(const Job& job, const Snapshot& tree, const BaseImage& ground,
                                   const ChangeSet& changes) {
  const Rebuilds& rebuilds = job.grounding->facts->rebuilds;
  const auto is_source = [&](const FileChange& change) {
    return rebuilds.AreMadeFrom(change.path);
  };
  if (std::ranges::none_of(changes, is_source)) return Rebuilt();
  // Without the tests, in which the runs of one patch differ.
  ChangeSet built;
  std::ranges::copy_if(changes, std::back_inserter(built), [&](const FileChange& change) {
    return is_source(change) || !IsNamedAsTest(change.path);
  });
  const Builder builder(job, tree, ground);
  const std::string command = rebuilds.Command(/*for_base=*/false);
  ASSIGN_OR_RETURN(Rebuilt rebuilt, builder.Build(command, built));
  if (rebuilt.layer.empty()) {
    ASSIGN_OR_RETURN(const Rebuilt base, builder.Build(command, {}));
    rebuilt.base_builds = !base.layer.empty();
  }
  return rebuilt;
}

absl::Status AddRebuilds(const Job& job, const Snapshot& tree, const BaseImage& ground,
                         TestEnvironment& environment) {
  const Rebuilds& rebuilds = job.grounding->facts->rebuilds;
  if (ground.layer.name.empty() || rebuilds.Command(/*for_base=*/false).empty())
    return absl::OkStatus();
  if (const std::string command = rebuilds.Command(/*for_base=*/true); !command.empty()) {
    // A base that does not build is one whose tests fail.
    ASSIGN_OR_RETURN(const Rebuilt base, Builder(job, tree, ground).Build(command, {}));
    if (!base.layer.empty()) RETURN_IF_ERROR(UseBuild(base.layer, environment));
  }
  environment.rebuild = [job = std::make_shared<const Job>(job), &tree, ground](
                            const ChangeSet& changes,
                            TestEnvironment& of_run) -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const Rebuilt rebuilt, RebuildFor(*job, tree, ground, changes));
    if (!rebuilt.layer.empty()) RETURN_IF_ERROR(UseBuild(rebuilt.layer, of_run));
    return rebuilt.base_builds ? rebuilt.failure : "";
  };
  return absl::OkStatus();
}

}  // namespace patchvet

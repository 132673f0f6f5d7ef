#include "job/tools.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/text.h"
#include "job/tool_cache.h"
#include "toolchain/installed_tools.h"
#include "toolchain/tool_choice.h"

namespace patchvet {
namespace {

const Tool& ToolOfTheFlag() {
  for (const ToolchainKind* kind : ToolchainKinds()) {
    for (const Tool& tool : kind->tools) {
      if (!tool.flag.empty()) return tool;
    }
  }
  static const Tool kNone;
  return kNone;
}

ToolRequests OverridesOf(const Job& job) {
  ToolRequests overrides;
  for (const std::string& wish : job.plan.tools) {
    const auto [name, versions] = SplitOnce(wish, " ");
    overrides.push_back({std::string(name), std::string(versions), "", "the plan"});
  }
  if (const std::string& named = job.settings.interpreter; !named.empty()) {
    const Tool& tool = ToolOfTheFlag();
    overrides.push_back({std::string(tool.program), named.starts_with('/') ? "" : named, "",
                         std::string(tool.flag)});
  }
  return overrides;
}

// A manager runs on the host, with its network. So a set-up that a repository names by itself, and
// that needs no grant, must not start one.
bool GrantsManagers(const SetupChoice& setup) {
  return setup.has_default_hosts || (setup.command == kDefaultSetup && !setup.allow_hosts.empty());
}

class ToolChooser {
 public:
  ToolChooser(const Job& job, const FileTree& tree, bool may_fetch)
      : job_(job),
        has_setup_(!job.settings.setup.command.empty()),
        may_fetch_(may_fetch),
        host_(job.place().root, job.SetupFolder(), tree, {.clean = has_setup_}) {}

  absl::Status Choose(const ToolNeed& need, ProjectTools& tools) const {
    const Tool& tool = need.tool;
    const bool is_forced = !tool.flag.empty() && !job_.settings.interpreter.empty();
    if (is_forced && job_.settings.interpreter.starts_with('/')) return UseNamed(need, tools);
    if (!job_.settings.rootfs.empty()) {
      return is_forced ? InvalidArgument("with an image, {} takes a path in it", tool.flag)
                       : absl::OkStatus();
    }
    const std::string usual = tool.is_language ? host_.Locate(tool.program)
                                               : Toolchain(host_).Add(tool.program).value_or("");
    const bool asks_for_any = need.range_text.empty() && need.pin_text.empty();
    if (!usual.empty() && !is_forced && (asks_for_any || IsUsersEnvironment(need, usual)))
      return absl::OkStatus();

    ToolCache cache(job_.resources.cache(), tool, job_.place().root, job_.stop);
    auto effort = may_fetch_ ? ToolCache::Effort::kFetch : ToolCache::Effort::kLookOnly;
    const bool is_needed = need.is_requested || job_.SetupEcosystem() == nullptr ||
                           job_.SetupEcosystem() == need.ecosystem;
    const bool may_get =
        has_setup_ && is_needed && (is_forced || GrantsManagers(job_.settings.setup));
    ToolSources sources{.installed = [&] { return Installed(need, is_forced); },
                        .fetch =
                            [&](const VersionRange& versions, const std::string& channel) {
                              return may_get ? cache.Get(versions, channel, effort) : std::nullopt;
                            }};
    if (!usual.empty()) sources.usual = ToolAt(tool, usual);
    ToolChoice choice = ChooseVersion(need, sources);
    const bool is_stuck = !choice.tool || (is_forced && !choice.unmet.empty());
    if (is_stuck && may_fetch_ && cache.remembered_a_failure()) {
      effort = ToolCache::Effort::kFetchAgain;
      choice = ChooseVersion(need, sources);
    }
    if (job_.stop.stop_requested()) return Cancelled();

    if (is_needed && (!choice.tool || !choice.unmet.empty())) {
      std::string text = Shortfall(need, choice, cache, is_forced);
      if (is_forced && (may_fetch_ || !has_setup_)) return Unavailable("{}", text);
      if (choice.tool && tool.is_language &&
          VersionRange::Parse(choice.tool->version).Lowest() < need.range.Lowest()) {
        tools.outdated[need.ecosystem] = text;
      }
      (choice.tool ? tools.notes : tools.missing).push_back(std::move(text));
    }
    // The default needs no choosing, unless it would go by the pin itself.
    if (choice.tool &&
        (is_forced || !sources.usual || choice.tool->path != sources.usual->path ||
         (!need.pin_text.empty() && (choice.tool->path != usual || !tool.env.empty())))) {
      choice.tool->is_forced = is_forced;
      tools.chosen.push_back(*std::move(choice.tool));
    }
    return absl::OkStatus();
  }

 private:
  // Without a set-up, what the user made for the project has its dependencies.
  bool IsUsersEnvironment(const ToolNeed& need, const std::string& program) const {
    const auto is_it = need.kind != nullptr ? need.kind->dependencies.is_environment : nullptr;
    return !has_setup_ && is_it != nullptr &&
           is_it(host_.files(), std::string(Parent(Parent(program))));
  }

  std::vector<ChosenTool> Installed(const ToolNeed& need, bool is_forced) const {
    std::vector<ChosenTool> found = InstalledVersions(need.tool, job_.place().root);
    if (need.kind == nullptr || need.kind->interpreters.program != need.tool.program) return found;
    const ToolchainKind::Interpreters& its = need.kind->interpreters;
    std::erase_if(found, [&](const ChosenTool& tool) {
      const std::optional<Interpreter> it = its.inspect(host_.files(), tool.path);
      // Without a set-up, nothing will install the tests' runner for it.
      return !it ||
             (!has_setup_ && !is_forced && its.is_preferred != nullptr && !its.is_preferred(*it));
    });
    return found;
  }

  absl::Status UseNamed(const ToolNeed& need, ProjectTools& tools) const {
    std::string path = job_.settings.interpreter;
    if (job_.settings.rootfs.empty()) {
      if (IsFolder(path)) path = fmt::format("{}/bin/{}", path, need.tool.program);
      // A set-up does not see the checkout's own environments.
      if (has_setup_ && IsWithin(path, job_.place().root)) path = RealPath(path).value_or(path);
      if (!need.kind->interpreters.inspect(host_.files(), path)) {
        return InvalidArgument("{} names {}, which is no such interpreter", need.tool.flag, path);
      }
    }
    tools.chosen.emplace_back(ToolAt(need.tool, path)).is_forced = true;
    return absl::OkStatus();
  }

  std::string Shortfall(const ToolNeed& need, const ToolChoice& choice, const ToolCache& cache,
                        bool is_forced) const {
    const std::string asked =
        fmt::format("`{}`{}{}", need.tool.program, choice.unmet.empty() ? "" : " in the version ",
                    choice.unmet);
    std::string text =
        choice.tool && !is_forced
            ? fmt::format("The project asks for {}, but {} is used.", asked, choice.tool->version)
            : fmt::format("{} is needed, but not installed.", asked);
    text += " Install it";
    if (!need.tool.package.empty()) text += fmt::format(" (the package `{}`)", need.tool.package);
    const NameList managers = cache.Managers(/*installed=*/true);
    if (!cache.failure().empty()) return fmt::format("{}; {}", text, cache.failure());
    if (managers.empty()) {
      const NameList known = cache.Managers(/*installed=*/false);
      return known.empty() ? text + '.'
                           : fmt::format("{}, or one of {}, with which `--setup auto` gets it.",
                                         text, Join(known, ", "));
    }
    return has_setup_ && may_fetch_ && GrantsManagers(job_.settings.setup)
               ? text + '.'
               : fmt::format("{}, or let `--setup auto` get it with {}.", text, managers[0]);
  }

  const Job& job_;
  bool has_setup_;
  bool may_fetch_;
  Toolchain host_;
};

}  // namespace

absl::StatusOr<ProjectTools> ChooseTools(const Job& job, const FileTree& tree, bool may_fetch) {
  const ProjectFolder project{tree, job.SetupFolder()};
  const ToolRequests requests = ToolsOf(project, ManagersOf(project, job.SetupEcosystem()));
  const ToolRequests overrides = OverridesOf(job);
  const std::vector<ToolNeed> needs = ToolNeedsOf(tree, project.folder, requests, overrides);
  ProjectTools tools;
  if (needs.empty()) return tools;
  const ToolChooser chooser(job, tree, may_fetch);
  for (const ToolNeed& need : needs) RETURN_IF_ERROR(chooser.Choose(need, tools));
  return tools;
}

}  // namespace patchvet

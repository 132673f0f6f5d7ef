#include "ecosystems/node/install.h"

#include <algorithm>

#include "base/shell.h"
#include "base/status.h"
#include "base/text.h"
#include "ecosystems/node/manager_choice.h"
#include "ecosystems/node/packages.h"
#include "ecosystems/node/test_plan.h"

namespace patchvet::node {
namespace {

// Outside the project, whose settings may refuse npm or name another registry.
std::string GetPrograms(const std::vector<std::string>& packages) {
  return fmt::format("(cd / && npm install --global --no-audit --no-fund {}) && hash -r",
                     Join(packages, " "));
}

std::string PackageOf(const ManagerChoice& choice, const ProjectFolder& root) {
  if (choice.manager == Manager::kBerry) {
    // Yarn 1 starts the release that the project has committed.
    if (Contains(root.Text(".yarnrc.yml"), "yarnPath:")) return "yarn@1";
    return QuoteForShell("@yarnpkg/cli-dist@" + choice.version);
  }
  const std::string program(choice.Program());
  return choice.version.empty() ? program : QuoteForShell(program + '@' + choice.version);
}

// The other managers have no date for their versions, but a least age.
std::string AgeOfDate(int unit_in_seconds) {
  return fmt::format(R"sh($((($(date +%s) - $(date -d "${}" +%s)) / {})))sh", kDateVariable,
                     unit_in_seconds);
}

std::string IfDated(const std::string& words) {
  return fmt::format(" ${{{}:+{}}}", kDateVariable, words);
}

std::string NpmInstall(bool locked, const Plan& plan) {
  const bool frozen = locked && !plan.HasHint(kLooseLock);
  std::string line = fmt::format("npm {} --no-audit --no-fund", frozen ? "ci" : "install");
  if (!frozen) line += IfDated(fmt::format("--before=${}", kDateVariable));
  return plan.HasHint(kLoosePeers) ? line + " --legacy-peer-deps --force" : line;
}

std::string BerryInstall(const ManagerChoice& choice, bool frozen, const Plan& plan) {
  // The hooks, the linters and the scripts all look for packages in node_modules.
  std::string line = "env YARN_NODE_LINKER=node-modules YARN_ENABLE_TELEMETRY=0";
  line += " YARN_NPM_REGISTRY_SERVER=$PATCHVET_NPM_REGISTRY";
  // A mirror's address is the user's own choice, but Yarn refuses plain HTTP.
  line += " YARN_UNSAFE_HTTP_WHITELIST='*'";
  if (!frozen) line += " YARN_ENABLE_IMMUTABLE_INSTALLS=0";
  // A release that lacks the setting refuses it, and the set-up then goes without the date.
  if (!choice.locked) line += IfDated("YARN_NPM_MINIMAL_AGE_GATE=" + AgeOfDate(60));
  line += " yarn install";
  if (plan.HasHint(kNoScripts))
    line += choice.Major() > 2 ? " --mode=skip-build" : " --skip-builds";
  return line;
}

std::string Install(const ManagerChoice& choice, const Plan& plan) {
  const bool frozen = choice.locked && !plan.HasHint(kLooseLock);
  std::string line;
  switch (choice.manager) {
    case Manager::kBerry:
      return BerryInstall(choice, frozen, plan);
    case Manager::kPnpm:
      line = fmt::format("pnpm install --{}frozen-lockfile", frozen ? "" : "no-");
      if (!choice.locked) line += IfDated("--config.minimum-release-age=" + AgeOfDate(60));
      if (plan.HasHint(kLoosePeers)) line += " --no-strict-peer-dependencies";
      break;
    case Manager::kBun:
      line = frozen ? "bun install --frozen-lockfile" : "bun install";
      if (!choice.locked) line += IfDated("--minimum-release-age=" + AgeOfDate(1));
      break;
    case Manager::kYarn1:
      // It cannot resolve by date, and npm reads the same manifests.
      if (!choice.locked) {
        line = NpmInstall(/*locked=*/false, plan) + " --legacy-peer-deps";
        break;
      }
      // Its lock file spells out each address. What a set-up does to tracked files is not kept.
      line = R"(sed -Ei "s,https://registry.(yarnpkg.com|npmjs.org),${PATCHVET_NPM_REGISTRY%/},")";
      line += " yarn.lock && YARN_REGISTRY=$PATCHVET_NPM_REGISTRY yarn install --ignore-engines";
      if (frozen) line += " --frozen-lockfile";
      break;
    case Manager::kNpm:
      line = NpmInstall(choice.locked, plan);
  }
  return plan.HasHint(kNoScripts) ? line + " --ignore-scripts" : line;
}

bool TestsNeedBun(const ProjectFolder& root) {
  const auto starts_it = [](const PlannedStep& step) { return step.words[0] == "bun"; };
  return !DependsOn(root.tree, root.folder, "bun") &&
         std::ranges::any_of(PlanTests("npm test", root.tree, root.folder).steps, starts_it);
}

}  // namespace

std::string InstallCommand(const ProjectFolder& root, Toolchain& toolchain) {
  const Plan& plan = toolchain.plan();
  const ManagerChoice choice = ChooseManager(root);
  std::vector<std::string> packages;
  if (choice.manager != Manager::kNpm || !choice.version.empty())
    packages.push_back(PackageOf(choice, root));
  const auto add = [&](std::string_view program, const char* package, bool is_wanted) {
    if (is_wanted && choice.Program() != program) packages.emplace_back(package);
  };
  add("bun", "bun", plan.HasHint(kWithBun) || TestsNeedBun(root));
  add("pnpm", "pnpm@10", plan.HasHint(kWithPnpm));
  add("yarn", "yarn@1", plan.HasHint(kWithYarn));
  std::string install;
  for (const std::string& hint : plan.hints) {
    if (!hint.starts_with(kWithout)) continue;
    const std::string key = fmt::format("devDependencies[{}]", hint.substr(kWithout.size()));
    install += fmt::format("npm pkg delete {} && ", QuoteForShell(key));
  }
  install += Install(choice, plan);
  return packages.empty() ? install : fmt::format("{} && {}", GetPrograms(packages), install);
}

ToolRequests NodeOfManager(const ProjectFolder& project) {
  struct Need {
    Manager manager;
    unsigned since;
    const char* range;
  };
  constexpr Need kNeeds[] = {{Manager::kPnpm, 11, ">=22.13"},
                             {Manager::kPnpm, 9, ">=18.12"},
                             {Manager::kBerry, 4, ">=18.12"},
                             {Manager::kNpm, 12, ">=22.22"},
                             {Manager::kNpm, 11, ">=20.17"}};
  const ManagerChoice choice = ChooseManager({project.tree, WorkspaceRoot(project)});
  for (const Need& need : kNeeds) {
    if (need.manager != choice.manager || choice.Major() < need.since) continue;
    return {{.program = "node",
             .range = need.range,
             .source = fmt::format("{} {}", choice.Program(), choice.Major())}};
  }
  return {};
}

}  // namespace patchvet::node

// Other ways to set up and test a project, for when the detected one fails on the base.
#include "plan/planner.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/shell.h"
#include "base/status.h"
#include "base/text.h"
#include "ecosystems/node/builds.h"
#include "ecosystems/node/install.h"
#include "ecosystems/node/manager_choice.h"
#include "ecosystems/node/packages.h"
#include "ecosystems/node/test_plan.h"
#include "runners/captures.h"
#include "syntax/language.h"

namespace patchvet::node {
namespace {

// The scripts that start a runner. Those with the shortest names mostly run the unit tests.
std::vector<Step> ScriptCandidates(const FileTree& base, std::string_view project) {
  static const LazyRE2 kUnfit = {"^(pre|post)|watch|e2e|browser|debug|update|perf|bench|ui$|dev$"};
  const Document package = ReadPackage(base, project);
  std::vector<Step> steps;
  for (const Document& script : package["scripts"].items) {
    const Step step{.words = {"npm", "run", script.key},
                    .folder = std::string(project),
                    .source = JoinPath(project, "package.json")};
    constexpr size_t kMostScripts = 20;
    if (steps.size() < kMostScripts && script.key != "test" &&
        !RE2::PartialMatch(script.key, *kUnfit) &&
        PlanTests(step.CommandLine(), base, step.folder).HasRunner()) {
      steps.push_back(step);
    }
  }
  std::ranges::sort(steps, {}, [](const Step& step) {
    return std::tuple(!Contains(step.words[2], "unit"), step.words[2].size(), step.words[2]);
  });
  return steps;
}

// The runner follows scripts itself. So this only drops the calls that come to nothing but checks.
std::optional<std::vector<Step>> WithoutChecks(const Step& step, const FileTree& base) {
  if (!syntax::IsOneOf(step.words[0], "npm pnpm yarn bun")) return std::nullopt;
  // CI may also test a project that it has checked out beside this one.
  if (!base.Mode(JoinPath(step.folder, "package.json")) || step.words.size() == 1 ||
      syntax::IsOneOf(step.words[1], "ci i"))
    return std::vector<Step>();
  const TestPlan plan = PlanTests(step.CommandLine(), base, step.folder);
  return plan.steps.empty() ? std::optional(std::vector<Step>()) : std::nullopt;
}

bool Shows(const Trouble& trouble, const RE2& sign) {
  return RE2::PartialMatch({trouble.output.data(), trouble.output.size()}, sign);
}

void AddHint(const Trouble& trouble, std::string_view hint, std::string reason,
             std::vector<Remedy>& remedies) {
  if (trouble.may_set_up && !trouble.plan.HasHint(hint))
    remedies.push_back({std::move(reason), {.hints = {std::string(hint)}}});
}

void AddOtherNode(const Trouble& trouble, std::vector<Remedy>& remedies) {
  static const LazyRE2 kNeedsNewer = {
      R"(ERR_(UNKNOWN_BUILTIN_MODULE|REQUIRE_ESM|PNPM_UNSUPPORTED_ENGINE|PNPM_BAD_ENGINE)|)"
      R"(code EBAD(DEV)?ENGINES?|node: (bad option|--[\w-]+ is not allowed)|No such built-in module|)"
      R"(Unknown file extension "\.[cm]?ts"|module 'node:\S+' does not provide|)"
      R"((?i:requires (at least )?node)|Could not find '[^']*\*|Invalid regular expression flags|)"
      R"((withResolvers|groupBy|fromAsync|Promise\.try|globSync|styleText|registerHooks|)"
      R"(markAsUncloneable|\.(union|intersection|difference|toSorted)) is not a function|)"
      R"((navigator|WebSocket|Iterator|Float16Array) is not defined)"};
  static const LazyRE2 kNeedsOlder = {
      R"(ERR_OSSL_EVP_UNSUPPORTED|primordials is not defined|Unexpected identifier 'assert'|)"
      R"(util\.is[A-Z]\w+ is not a function)"};
  const auto use = [&](const char* versions) {
    if (std::ranges::count(trouble.plan.tools, fmt::format("node {}", versions)) > 0) return;
    remedies.push_back(
        {fmt::format("use Node {}", versions), {.tools = {fmt::format("node {}", versions)}}});
  };
  if (Shows(trouble, *kNeedsNewer)) use("24");
  if (Shows(trouble, *kNeedsOlder)) use("16");
}

void AddSetupRemedies(const Trouble& trouble, std::vector<Remedy>& remedies) {
  static const LazyRE2 kPeers = {"ERESOLVE|ERR_PNPM_PEER_DEP_ISSUES|EBADPLATFORM"};
  static const LazyRE2 kStaleLock = {
      "are in sync|with an existing package-lock|ERR_PNPM_\\w*LOCKFILE|lockfile needs to be "
      "updated|YN0028|lockfile is frozen"};
  static const LazyRE2 kScript = {
      "(?i)command failed|ELIFECYCLE|ERR_PNPM_IGNORED_BUILDS|YN0009|script from .* exited|"
      "script .* exited with|gyp ERR"};
  if (Shows(trouble, *kPeers))
    AddHint(trouble, kLoosePeers, "install in spite of conflicting peer dependencies", remedies);
  if (Shows(trouble, *kStaleLock))
    AddHint(trouble, kLooseLock, "install what the lock file lacks", remedies);
  if (Shows(trouble, *kScript))
    AddHint(trouble, kNoScripts, "install without the packages' scripts", remedies);

  // Many such packages serve other work than the tests.
  const Document package = ReadPackage(trouble.base, trouble.project);
  for (const Document& tool : package["devDependencies"].items) {
    const RE2 gone(fmt::format(R"((?m)^(.*\b40[134]\b.*/{0}(/-/| |$)|.*/{0}(/-/|:).*\b40[134]\b))",
                               RE2::QuoteMeta(tool.key)));
    if (!Shows(trouble, gone)) continue;
    remedies.push_back({fmt::format("leave out {}, which the registry does not give", tool.key),
                        {.hints = {std::string(kWithout) + tool.key, std::string(kLooseLock)}}});
  }
}

void AddMissingManagers(const Trouble& trouble, std::vector<Remedy>& remedies) {
  for (const auto& [program, hint] :
       {std::pair("bun", kWithBun), {"pnpm", kWithPnpm}, {"yarn", kWithYarn}}) {
    const RE2 sign(fmt::format(R"(\b{}`?(: (command )?not found| is missing| ENOENT))", program));
    if (Shows(trouble, sign))
      AddHint(trouble, hint, fmt::format("install {}, which a script starts", program), remedies);
  }
}

// For the modules that are missing, and that are the project's own.
void AddBuilds(const Trouble& trouble, std::vector<Remedy>& remedies) {
  static const LazyRE2 kMissing = {
      R"((?:Cannot find (?:module|package)|Could not (?:resolve:?|locate module)|)"
      R"(Failed to (?:resolve (?:import|entry for package)|load url)|ENOENT: [^\n']*) ['"]?([^'"\s]+))"};
  static const LazyRE2 kOutput = {R"((^|/)(dist|build|lib|out|esm|cjs|es|gen|generated)\b)"};
  const ProjectFolder project{trouble.base, std::string(trouble.project)};
  const std::string root = WorkspaceRoot(project);
  std::vector<std::string> siblings = WorkspacesOf(trouble.base, root);
  siblings.push_back(root);
  std::vector<std::string> named;
  bool is_own = false;
  const std::string output(trouble.output);
  for (const auto& [module] : AllMatches<1>(output, *kMissing)) {
    const bool is_path = module.starts_with('.') || module.starts_with('/') || IsScriptFile(module);
    is_own |= is_path && !Contains(module, "node_modules/") &&
              (RE2::PartialMatch(module, *kOutput) || Extension(module).empty());
    for (const std::string& folder : siblings) {
      if (std::ranges::count(named, folder) > 0) continue;
      const std::string name = ReadPackage(trouble.base, folder)["name"].text;
      if ((!name.empty() &&
           (IsWithin(module, name) || Contains(module, "modules/" + name + '/'))) ||
          (folder != root && Contains(module, folder + '/'))) {
        named.push_back(folder);
      }
    }
  }
  if (named.empty() && !is_own) return;
  const auto build = [&](const char* reason, const std::vector<std::string>& folders) {
    std::string command = BuildCommand(project, folders);
    if (!command.empty() && !Contains(trouble.plan.before, command))
      remedies.push_back({reason, {.before = std::move(command)}});
  };
  build("first build the packages that the tests import", named);
  build("first run the build script", {project.folder});
  if (root != project.folder) build("first run the workspace's build script", {root});
}

std::vector<Remedy> NodeRemedies(const Trouble& trouble) {
  std::vector<Remedy> remedies;
  if (!trouble.base.Mode(JoinPath(trouble.project, "package.json"))) return remedies;
  AddOtherNode(trouble, remedies);
  AddMissingManagers(trouble, remedies);
  if (trouble.kind == Trouble::Kind::kSetup) {
    AddSetupRemedies(trouble, remedies);
  } else {
    AddBuilds(trouble, remedies);
  }
  return remedies;
}

}  // namespace

std::span<const Planner> Planners() {
  static constexpr Planner kPlanners[] = {
      {.candidates = ScriptCandidates, .unwrap = WithoutChecks, .remedies = NodeRemedies}};
  return kPlanners;
}

}  // namespace patchvet::node

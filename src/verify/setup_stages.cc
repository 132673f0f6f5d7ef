#include "verify/setup_stages.h"

#include <algorithm>

#include "base/finding.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "gates/dependencies/declared.h"
#include "job/rebuild.h"
#include "job/setup.h"
#include "job/setup_git.h"
#include "job/test_suite.h"
#include "job/tools.h"
#include "judge/withheld.h"
#include "project/file_conventions.h"

namespace patchvet {
namespace {

using Role = SetupInputs::Role;

void AddStage(const char* name, const Stopwatch& stopwatch, const std::optional<v1::RunResult>& run,
              v1::Verdict& verdict) {
  v1::Stage& stage = *verdict.add_stages();
  stage.set_name(name);
  stage.set_seconds(stopwatch.Seconds());
  if (run) *stage.mutable_run() = *run;
}

v1::Finding SourceUntested(const std::string& path, std::string_view why) {
  return MakeFinding(
      {.rule = "setup-source-untested",
       .severity = v1::Severity::REVIEW,
       .failure = v1::Failure::DEPENDENCY,
       .path = path,
       .message = fmt::format("the set-up reads this file, but the tests ran on what it made from "
                              "the base's version; {}",
                              why)});
}

v1::Finding NotRepeated(const std::string& path) {
  return MakeFinding({.rule = "setup-not-repeated",
                      .severity = v1::Severity::NOTE,
                      .failure = v1::Failure::DEPENDENCY,
                      .path = path,
                      .message =
                          "the set-up reads this file, but the tests ran on what it installed "
                          "for the base; `--install-dependencies` repeats it for the patch"});
}

absl::Status RebuildPatch(const Job& job, const Snapshot& tree, const BaseImage& ground,
                          const ChangeSet& changes, const StageCallback& announce,
                          v1::Verdict& verdict) {
  const Rebuilds& rebuilds = job.grounding->facts->rebuilds;
  const auto source = std::ranges::find_if(
      changes, [&](const FileChange& change) { return rebuilds.AreMadeFrom(change.path); });
  if (source == changes.end()) return absl::OkStatus();
  announce("rebuild");
  const Stopwatch stopwatch;
  ASSIGN_OR_RETURN(const Rebuilt rebuilt, RebuildFor(job, tree, ground, changes));
  AddStage("rebuild", stopwatch, rebuilt.run, verdict);
  if (rebuilt.base_builds) {
    *verdict.add_findings() = MakeFinding({.rule = "build-error",
                                           .failure = v1::Failure::BUILD,
                                           .path = source->path,
                                           .message = "with this change, " + rebuilt.failure});
  } else if (rebuilt.layer.empty()) {
    *verdict.add_findings() =
        SourceUntested(source->path, "without a network, and on the base too, " + rebuilt.failure);
  }
  return absl::OkStatus();
}

// Empty, with a finding, if the change to `changed` or another breaks it.
absl::StatusOr<std::optional<BaseImage>> SetUpAgain(const Job& job, const ChangeSet& changes,
                                                    const std::string& changed,
                                                    v1::Verdict& verdict) {
  const Stopwatch stopwatch;
  // Without the caller's tests, which may be hidden: the patch's code gets a network here.
  ASSIGN_OR_RETURN(const Project::SnapshotPtr patched,
                   job.project->WithChanges(*job.base, changes));
  ASSIGN_OR_RETURN(ProjectTools tools, ChooseTools(job, *patched, /*may_fetch=*/true));
  BaseImage ground{
      .image = job.grounding->ground.image, .plan = job.plan, .tools = std::move(tools.chosen)};
  const Setup setup = Setup::Of(job, *patched, ground, /*patched=*/true);
  if (setup.command().empty()) return std::optional(std::move(ground));
  std::optional<v1::RunResult> run;
  absl::StatusOr<BaseImage::Layer> layer = setup.FindOrMake(run);
  AddStage("patched setup", stopwatch, run, verdict);
  if (layer.ok()) {
    ground.layer = *std::move(layer);
    return std::optional(std::move(ground));
  }
  // The base's layer may be old, so only a new try tells the patch's fault from the network's.
  const auto is_denied_host = [](const v1::Violation& one) { return one.rule() == "connection"; };
  if (!run || run->exit_code() == 0 || std::ranges::any_of(run->violations(), is_denied_host))
    return layer.status();
  if (const Setup base = Setup::Of(job, *job.base, job.grounding->ground); !base.command().empty())
    RETURN_IF_ERROR(base.Try());
  *verdict.add_findings() =
      MakeFinding({.rule = "setup-broken",
                   .failure = v1::Failure::DEPENDENCY,
                   .path = changed,
                   .message = fmt::format("with this change, {}", Message(layer.status()))});
  return std::optional<BaseImage>();
}

// What the errors say, and the tests that fail.
std::string TextOfFailures(const v1::Verdict& verdict, bool blocking_only) {
  std::string text;
  for (const v1::Finding& finding : verdict.findings()) {
    if (finding.severity() == v1::Severity::ERROR) text.append(finding.message()).push_back('\n');
  }
  const auto& blocking = verdict.tests().blocking();
  for (const v1::TestResult& row : verdict.tests().results()) {
    if (row.status() != v1::TestStatus::FAILED) continue;
    if (blocking_only && std::ranges::count(blocking, row.id()) == 0) continue;
    text.append(row.exception()).append(" ").append(row.message()).push_back('\n');
  }
  return text;
}

bool SaysSomethingIsMissing(const std::string& text) {
  NameList signs = {"cannot find", "can't find",        "not find",       "not found",
                    "no such",     "not installed",     "unresolved",     "not resolve",
                    "offline",     "failed to resolve", "failed to load", "does not exist",
                    "missing"};
  for (const PackageManager* manager : PackageManagers()) {
    signs.insert(signs.end(), manager->missing_signs.begin(), manager->missing_signs.end());
  }
  const std::string lower = AsciiLower(text);
  return std::ranges::any_of(signs, [&](std::string_view sign) { return Contains(lower, sign); });
}

bool MayComeOfADependency(const v1::Finding& finding) {
  switch (finding.failure()) {
    case v1::Failure::BUILD:
    case v1::Failure::TYPE_CHECK:
    case v1::Failure::EXCEPTION:
    case v1::Failure::ASSERTION:
    case v1::Failure::CRASH:
    case v1::Failure::UNPROVEN:
      return true;
    case v1::Failure::LINT:
      return SaysSomethingIsMissing(finding.message());
    default:
      // Of the gate's own findings, none is about what is installed.
      return finding.failure() == v1::Failure::DEPENDENCY &&
             (finding.rule().starts_with("test-") || finding.rule() == "build-error");
  }
}

}  // namespace

absl::Status SetUpBase(const Job& job, const StageCallback& announce, v1::Verdict& verdict) {
  const bool is_a_stage = !job.settings.setup.command.empty();
  if (is_a_stage) announce("setup");
  const Stopwatch stopwatch;
  std::optional<v1::RunResult> run;
  absl::Status status = job.SetUp(&run);
  if (is_a_stage) AddStage("setup", stopwatch, run, verdict);
  for (const std::string& note : job.grounding->facts->notes) {
    *verdict.add_findings() = MakeFinding({.rule = "other-version",
                                           .severity = v1::Severity::NOTE,
                                           .failure = v1::Failure::ENVIRONMENT,
                                           .message = note});
  }
  return status;
}

absl::StatusOr<std::optional<TestEnvironment>> SetUpPatch(const Job& job, const Snapshot& tree,
                                                          const ChangeSet& changes,
                                                          const StageCallback& announce,
                                                          v1::Verdict& verdict) {
  RETURN_IF_ERROR(job.SetUp());
  const SetupFacts& facts = *job.grounding->facts;
  const SetupChoice& choice = job.settings.setup;
  if (!facts.inputs) return std::optional<TestEnvironment>();
  const auto repeats_it = [&](const FileChange& change) {
    const Role role = facts.inputs->RoleOf(change.path);
    return choice.for_patches &&
           (role == Role::kManifest || (role == Role::kSource && !choice.for_manifests_only));
  };
  const auto changed = std::ranges::find_if(changes, repeats_it);
  if (changed == changes.end()) {
    for (const FileChange& change : changes) {
      const Role role = facts.inputs->RoleOf(change.path);
      if (role == Role::kManifest) *verdict.add_findings() = NotRepeated(change.path);
      if (role != Role::kSource || facts.rebuilds.AreMadeFrom(change.path)) continue;
      *verdict.add_findings() =
          SourceUntested(change.path, "`for_patches` under [setup] repeats it for a patch");
    }
    RETURN_IF_ERROR(RebuildPatch(job, tree, job.grounding->ground, changes, announce, verdict));
    return std::optional<TestEnvironment>();
  }

  announce("patched setup");
  ASSIGN_OR_RETURN(std::optional<BaseImage> ground,
                   SetUpAgain(job, changes, changed->path, verdict));
  if (!ground) return std::optional<TestEnvironment>();
  RETURN_IF_ERROR(RebuildPatch(job, tree, *ground, changes, announce, verdict));
  Toolchain toolchain(job.place().root, job.place().folder, *job.base, *std::move(ground));
  ASSIGN_OR_RETURN(const auto suite, TestSuite::Open(job, tree, changes, std::move(toolchain)));
  return std::optional<TestEnvironment>(suite->environment());
}

void ExplainBySetup(const Job& job, StageResult& tested) {
  if (tested.status.ok() && (HasErrors(tested.found) || tested.found.tests().failed() > 0)) {
    const std::string of_base = TextOfFailures(tested.found, /*blocking_only=*/false);
    const std::string of_patch = TextOfFailures(tested.found, /*blocking_only=*/true);
    for (const AbsentSubmodule& submodule : AbsentSubmodules(job, *job.base)) {
      const std::string folder = fmt::format("{}/", BaseName(submodule.path));
      if (IsFetched(submodule, job.grounding->ground.layer.folder) || !Contains(of_base, folder))
        continue;
      if (Contains(of_patch, folder) && tested.found.tests().broken().empty()) {
        tested.status = Unavailable("a test that decides needs the files in {}", submodule.path);
      } else {
        *tested.found.add_findings() = MakeFinding({.rule = "submodule-absent",
                                                    .severity = v1::Severity::WARNING,
                                                    .failure = v1::Failure::ENVIRONMENT,
                                                    .message = WhatIsLacking(job)});
      }
      break;
    }
  }
  tested.status = WithWhatIsLacking(job, tested.status);
}

absl::Status DoubtSyntaxErrors(const Job& job, const std::vector<v1::Finding>& findings) {
  if (job.grounding->facts == nullptr) return absl::OkStatus();
  const auto& outdated = job.grounding->facts->outdated;
  absl::Status doubt;
  for (const v1::Finding& finding : findings) {
    if (finding.severity() != v1::Severity::ERROR) continue;
    const auto note = outdated.find(EcosystemOfFile(finding.path()));
    if (finding.failure() != v1::Failure::SYNTAX || note == outdated.end()) return absl::OkStatus();
    doubt.Update(Unavailable("{}:{} may be right in a later version: {}\n{}", finding.path(),
                             finding.line(), finding.message(), note->second));
  }
  return doubt;
}

void ExcuseUninstalled(const Job& job, const ChangeSet& changes, StageResult& result) {
  v1::Verdict& verdict = result.found;
  // The judge takes an absent package for the host's fault, whoever has declared it.
  const bool is_held_up = absl::IsUnavailable(result.status) &&
                          Contains(Message(result.status), kDeclaredButAbsent) &&
                          std::ranges::count(verdict.tests().results(), v1::TestStatus::PASSED,
                                             &v1::TestResult::base_status) > 0;
  if ((!HasErrors(verdict) && !is_held_up) ||
      (job.settings.setup.for_patches && !job.settings.setup.command.empty()))
    return;
  std::vector<DeclaredDependency> declared = DeclaredDependencies(changes, job.place().folder);
  // Another version can make a test fail in any way, but an absent package says so.
  if (!is_held_up && !SaysSomethingIsMissing(TextOfFailures(verdict, /*blocking_only=*/true)))
    std::erase_if(declared, [](const DeclaredDependency& one) { return one.is_new; });
  if (declared.empty()) return;
  if (is_held_up) result.status = absl::OkStatus();
  bool excused = is_held_up;
  for (v1::Finding& finding : *verdict.mutable_findings()) {
    if (finding.severity() != v1::Severity::ERROR || !MayComeOfADependency(finding)) continue;
    finding.set_severity(v1::Severity::REVIEW);
    excused = true;
  }
  if (!excused) return;
  *verdict.add_findings() =
      MakeFinding({.rule = "dependency-not-installed",
                   .severity = v1::Severity::REVIEW,
                   .failure = v1::Failure::DEPENDENCY,
                   .path = declared[0].path,
                   .line = declared[0].line,
                   .message = fmt::format(
                       "`{}` was not installed as the patch declares it, which may be why it "
                       "fails. `--install-dependencies` installs it and runs the tests.",
                       declared[0].name)});
}

}  // namespace patchvet

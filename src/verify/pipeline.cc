#include "verify/pipeline.h"

#include <algorithm>
#include <map>

#include "base/background_task.h"
#include "base/finding.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "feedback/showable.h"
#include "history/recording.h"
#include "job/calls.h"
#include "job/job_secrets.h"
#include "job/kept_recipes.h"
#include "job/setup_advice.h"
#include "job/test_suite.h"
#include "judge/judge.h"
#include "snapshot/cache_use.h"
#include "verify/plan_stages.h"
#include "verify/sandbox_tools.h"
#include "verify/setup_stages.h"
#include "verify/suites.h"
#include "verify/verdict.h"

namespace patchvet {
namespace {

struct EditResult : StageResult {
  ChangeSet changes;  // Empty if the edit is refused.
};

absl::Status Replanned() { return absl::FailedPreconditionError("the plan has changed"); }

Job StoppedBy(Job job, std::stop_token stop) {
  job.stop = std::move(stop);
  return job;
}

// For the gates, which do without the packages of a suite that could not be set up.
Job WithSetUpOf(const Job& suite, Job job) {
  job.grounding = suite.grounding;
  job.plan = suite.plan;
  if (suite.SetUp().ok()) return job;
  job.grounding = std::make_shared<Job::ImageState>();
  job.settings.setup.command.clear();
  return job;
}

absl::StatusOr<std::unique_ptr<TestSuite>> OpenSuite(const Job& job, const GivenTests& tests,
                                                     const ChangeSet& changes) {
  return TestSuite::Open(job, *tests.base, SpareGivenTests(changes, tests), job.NewToolchain());
}

// Not where a gate or linter of the user's may be there to keep code from running, nor where a run
// can leave a trace outside its sandbox.
bool MayLintBesideTheTests(const Job& job) {
  const auto is_users = [](const v1::LinterSettings& linter) {
    return !Trim(linter.command()).empty();
  };
  return !job.resources.options().cold() && !job.gates.HasCallersGates() &&
         std::ranges::none_of(job.settings.file.linters(), is_users) &&
         job.settings.allow_hosts.empty() && !job.settings.setup.for_patches;
}

// The report that running the linters in their turn would have given.
void AddLinters(const GateSet::Report& linted, GateSet::Report& report) {
  report.findings.insert(report.findings.begin() + static_cast<ptrdiff_t>(*report.linters_at),
                         linted.findings.begin(), linted.findings.end());
  report.stages.insert(report.stages.end(), linted.stages.begin(), linted.stages.end());
}

void AddEnvironment(const Job& job, const std::vector<std::string>& env, v1::Verdict& found) {
  std::map<std::string_view, std::string_view> last;
  for (const std::string_view variable : env) {
    last[variable.substr(0, variable.find('='))] = variable;
  }
  for (const auto& [name, variable] : last) {
    const bool is_private = std::ranges::count(job.settings.private_variables, name) > 0;
    found.add_environment(ToValidUtf8(is_private ? name : variable));
  }
}

// The stages share nothing but what does not change: each returns what it found.
class Pipeline {
 public:
  static absl::StatusOr<Pipeline> For(const Job& job, const GivenTests& tests,
                                      const OnProgress& on_progress) {
    if (job.stop.stop_requested()) return Cancelled();
    Pipeline pipeline(job, tests, on_progress);
    ASSIGN_OR_RETURN(pipeline.intent_, ReadIntent(job.request.intent()));
    ASSIGN_OR_RETURN(pipeline.evidence_options_,
                     evidence::ReadEvidenceOptions(job.request, job.settings.file.evidence()));
    pipeline.evidence_options_.same_results = pipeline.intent_ == Intent::kRefactor;
    ASSIGN_OR_RETURN(pipeline.policy_, ReviewPolicy::Read(job));
    return pipeline;
  }

  absl::StatusOr<Verification> Run(const PatchSource& patch, Depth depth) const {
    EditResult edit = ReadEditStage(patch);
    const ChangeSet changes = std::move(edit.changes);
    std::vector<StageResult> checks;
    checks.push_back(std::move(edit));
    if (changes.empty() || !checks.back().status.ok()) return Finish(std::move(checks), {}, {});
    Suites suites(job_, tests_, changes);
    ASSIGN_OR_RETURN(const Job detected, suites.FirstJob());
    StageResult& setup = checks.emplace_back();
    const SetUpJob set_up = SetUpWithRemedies(detected, announce_, setup.found);
    const Job& first = *set_up.job;
    setup.status = set_up.status;
    // Of several suites, each answers for its own set-up.
    if (!suites.IsPlain() && !absl::IsCancelled(setup.status)) setup.status = absl::OkStatus();
    if (!setup.status.ok()) return Finish(std::move(checks), {}, {});

    // Where no earlier call has done so. Whatever fails here fails again in its turn.
    std::optional<BackgroundTask<void>> warm_up;
    const v1::EngineOptions& options = job_.resources.options();
    if (depth == Depth::kTests && options.one_shot() && !options.cold()) {
      warm_up.emplace(job_.stop, [&](std::stop_token stop) {
        const Job job = StoppedBy(first, std::move(stop));
        if (const auto suite = OpenSuite(job, tests_, changes); suite.ok()) (*suite)->WarmUp();
      });
    }
    return GateAndTest(std::move(checks), WithSetUpOf(first, job_), suites, changes, depth,
                       patch.task_check);
  }

  absl::StatusOr<Verification> RunTestsOnly(const ChangeSet& changes) const {
    Suites suites(job_, tests_, changes);
    return Finish({StageResult()}, TestSuites(suites, job_.stop, tests_, {}), {});
  }

 private:
  Pipeline(const Job& job, const GivenTests& tests, const OnProgress& on_progress)
      : job_(job), tests_(tests), on_progress_(on_progress) {}

  absl::Status Timed(const char* name, v1::Verdict& found,
                     const std::function<absl::Status()>& work) const {
    announce_(name);
    const Stopwatch stopwatch;
    absl::Status status = work();
    v1::Stage& stage = *found.add_stages();
    stage.set_name(name);
    stage.set_seconds(stopwatch.Seconds());
    return status;
  }

  bool Rejects(const auto& findings) const {
    return std::ranges::any_of(findings, [this](const v1::Finding& finding) {
      return policy_.SeverityOf(finding) == v1::Severity::ERROR;
    });
  }

  EditResult ReadEditStage(const PatchSource& patch) const {
    EditResult result;
    v1::Verdict& found = result.found;
    result.status = Timed("edit", found, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(ReadEdit edit,
                       patch.read ? patch.read(job_) : ReadPatch(job_, tests_, patch.text));
      found.mutable_findings()->Add(edit.findings.begin(), edit.findings.end());
      if (edit.refused()) {
        return HasErrors(found) ? absl::OkStatus()
                                : absl::InternalError("the edit was refused without a reason");
      }
      result.changes = std::move(edit.changes);
      ASSIGN_OR_RETURN(*found.mutable_diff(), RenderDiff(result.changes));
      if (!job_.settings.file_is_uncommitted) return absl::OkStatus();
      *found.add_findings() =
          MakeFinding({.rule = "settings-not-in-base",
                       .severity = v1::Severity::WARNING,
                       .path = JoinPath(job_.place().folder, kSettingsFileName),
                       .message = "settings are taken from the base, which lacks this file; commit "
                                  "it, or name it with --config"});
      return absl::OkStatus();
    });
    return result;
  }

  // The linters may run beside the tests. The verdict is the one that running them first would
  // give.
  absl::StatusOr<Verification> GateAndTest(std::vector<StageResult> checks, const Job& tools_job,
                                           Suites& suites, const ChangeSet& changes, Depth depth,
                                           const TaskCheck& task_check) const {
    SandboxTools tools(tools_job, changes);
    const GateSet::Patch patch{changes, *job_.base,    job_.place().folder, job_.settings.file,
                               tools,   tests_.changes};
    const bool lint_later = depth == Depth::kTests && MayLintBesideTheTests(job_);
    absl::StatusOr<GateSet::Report> report = job_.gates.Check(
        patch, announce_, lint_later ? GateSet::Linters::kLater : GateSet::Linters::kNow);
    if (!report.ok()) {
      checks.push_back({.status = report.status()});
      return Finish(std::move(checks), {}, {});
    }
    if (job_.stop.stop_requested()) return Cancelled();

    LinkedStop stop_tests(job_.stop);
    std::optional<BackgroundTask<absl::StatusOr<GateSet::Report>>> linters;
    if (report->linters_at) {
      linters.emplace(job_.stop, [&](const std::stop_token& /*stop*/) {
        auto linted = Guarded([&] { return job_.gates.Lint(patch, *report); });
        if (!linted.ok() || Rejects(linted->findings)) stop_tests.request_stop();
        return linted;
      });
    }
    const auto rejects = [this](const StageResult& check) {
      return Rejects(check.found.findings());
    };
    TestsResult tested;
    if (depth == Depth::kTests && !Rejects(report->findings) &&
        std::ranges::none_of(checks, rejects)) {
      tested = TestSuites(suites, stop_tests.get_token(), tests_, evidence_options_);
    }
    const absl::StatusOr<GateSet::Report> linted = linters ? linters->Await() : GateSet::Report();
    if (!linted.ok() || Rejects(linted->findings)) tested = {};
    if (linters && linted.ok()) AddLinters(*linted, *report);
    if (task_check && tested.suite && tested.status.ok() && !Rejects(tested.found.findings())) {
      tested.status = Timed("task tests", tested.found, [&]() -> absl::Status {
        ASSIGN_OR_RETURN(const auto findings, task_check(job_, tests_, changes, on_progress_));
        tested.found.mutable_findings()->Add(findings.begin(), findings.end());
        return absl::OkStatus();
      });
    }

    const absl::Status status =
        linted.ok() ? DoubtSyntaxErrors(tools_job, report->findings) : linted.status();
    v1::Verdict& gated = checks.emplace_back(ResultWith(report->findings, status)).found;
    gated.mutable_stages()->Add(report->stages.begin(), report->stages.end());
    *gated.mutable_isolation() = tools.isolation();
    *gated.mutable_analysis() = report->analysis;
    return Finish(std::move(checks), std::move(tested), changes);
  }

  // The names that the caller gave need not exist in a run that is only `for_feedback`.
  TestsResult TestSuites(Suites& suites, const std::stop_token& stop, const GivenTests& tests,
                         const evidence::EvidenceOptions& evidence_options,
                         bool for_feedback = false) const {
    return suites.Judge(stop, [&](const SuiteTask& task) {
      return TestStage(task, tests, evidence_options, for_feedback);
    });
  }

  TestsResult TestStage(const SuiteTask& task, const GivenTests& tests,
                        const evidence::EvidenceOptions& evidence_options,
                        bool for_feedback) const {
    TestsResult result;
    v1::Verdict earlier;
    const SetUpJob set_up = task.was_set_up || for_feedback
                                ? SetUpByPlan(task.job)
                                : SetUpWithRemedies(task.job, announce_, earlier);
    result.status = set_up.status;
    if (result.status.ok()) {
      TestPlanning planning(*set_up.job, *tests.base, SpareGivenTests(task.patch, tests),
                            announce_);
      result = JudgeByPlan(task, planning, tests, evidence_options, for_feedback);
      if (result.status == Replanned()) {
        earlier.mutable_stages()->MergeFrom(result.found.stages());
        result = JudgeByPlan(task, planning, tests, evidence_options, for_feedback);
      }
      result.held.push_back(planning.job());
      if (!for_feedback) {
        NotePlan(planning.record(), earlier);
        DoubtBareCommand(planning.job()->plan, result.found);
        result.status =
            WithFailedTries(WithSetupAdvice(*planning.job(), result.status), planning.record());
      }
      ExplainBySetup(*planning.job(), result);
    }
    earlier.MergeFrom(result.found);
    result.found = std::move(earlier);
    return result;
  }

  // Ends with Replanned, before the patch has run, if the base's results lead to a better plan.
  TestsResult JudgeByPlan(const SuiteTask& task, TestPlanning& planning, const GivenTests& tests,
                          const evidence::EvidenceOptions& evidence_options,
                          bool for_feedback) const {
    const ChangeSet& patch = task.patch;
    TestsResult result;
    v1::Verdict& found = result.found;
    const auto run = [&]() -> absl::Status {
      std::unique_ptr<TestSuite> suite;
      RETURN_IF_ERROR(Timed("workspace", found, [&]() -> absl::Status {
        auto opened = planning.Open();
        result.found_no_tests =
            absl::IsNotFound(opened.status()) && job_.settings.test_command.empty();
        if (result.found_no_tests) return Unavailable("{}", Message(opened.status()));
        ASSIGN_OR_RETURN(suite, std::move(opened));
        return absl::OkStatus();
      }));
      const Job& job = *planning.job();
      found.set_test_command(ToValidUtf8(suite->runner().CommandLine()));
      AddEnvironment(job, suite->environment().env, found);

      std::vector<std::string> dropped;
      const ChangeSet changes = SpareGivenTests(patch, tests, &suite->runner(), &dropped);
      for (const std::string& path : dropped) {
        *found.add_findings() = MakeFinding(
            {.rule = "given-test-kept",
             .severity = v1::Severity::WARNING,
             .path = path,
             .message =
                 "the given tests decide this file, so the patch's version of it was not run"});
      }
      ASSIGN_OR_RETURN(const std::optional<TestEnvironment> patched_environment,
                       SetUpPatch(job, *tests.base, changes, announce_, found));
      if (HasErrors(found)) return absl::OkStatus();

      ChangeSet undo_given_tests = tests.changes;
      for (FileChange& change : undo_given_tests) std::swap(change.before, change.after);
      Trial trial = suite->TrialOf(changes, undo_given_tests);
      trial.names_must_exist = !for_feedback;
      trial.on_progress = on_progress_;
      trial.patched_environment = patched_environment ? &*patched_environment : nullptr;
      trial.evidence = evidence_options;
      trial.share = task.share;
      trial.vet_base = [&](const Results& base) -> absl::Status {
        ASSIGN_OR_RETURN(const bool changed, planning.Improve(base));
        return changed ? Replanned() : absl::OkStatus();
      };
      Judgement judgement = Judge(trial);
      const v1::Tests& counts = judgement.found.tests();
      result.found_no_tests = !judgement.status.ok() && judgement.found.has_tests() &&
                              counts.passed() + counts.failed() + counts.skipped() == 0;
      result.ran_patch_tests = judgement.ran_patch_tests;
      result.suite = std::move(suite);
      found.MergeFrom(judgement.found);
      return judgement.status;
    };
    result.status = run();
    return result;
  }

  // `checks` are the stages before the tests. `changes` is empty unless the gates have run on them.
  absl::StatusOr<Verification> Finish(std::vector<StageResult> checks, TestsResult tested,
                                      const ChangeSet& changes) const {
    const std::string& project = job_.place().folder;
    Verification verification{{}, tested.found_no_tests, tested.ran_patch_tests};
    const bool checks_ended = checks.back().status.ok();
    int static_findings = 0;
    for (const StageResult& check : checks) static_findings += check.found.findings_size();
    const std::unique_ptr<TestSuite> suite = std::move(tested.suite);
    std::optional<IntentInput> intent;
    if (!changes.empty() && (suite || !HasErrors(tested.found))) {
      intent.emplace(intent_, changes, *job_.base, project, suite ? &suite->runner() : nullptr);
    }
    checks.push_back(std::move(tested));
    StageResult all = Combine(checks, policy_, intent);
    ExcuseUninstalled(job_, changes, all);

    std::optional<v1::Verdict> showable;
    if (tests_.without_hidden && checks_ended && !absl::IsInvalidArgument(all.status)) {
      ASSIGN_OR_RETURN(showable, WithoutHiddenTests(all, static_findings, changes));
      all.found.mutable_stages()->MergeFrom(showable->stages());
      showable->clear_stages();
    }
    ASSIGN_OR_RETURN(verification.verdict,
                     MakeVerdict(std::move(all), project, std::move(showable)));
    MaskSecretsIn(verification.verdict, job_);
    return verification;
  }

  // What the feedback may tell of `all`, and the stages of the runs that were made to find out.
  absl::StatusOr<v1::Verdict> WithoutHiddenTests(const StageResult& all, int static_findings,
                                                 const ChangeSet& patch) const {
    const GivenTests& shown = tests_.Shown();
    const ChangeSet changes = SpareGivenTests(patch, shown);
    const PatchedTree shown_tree(*shown.base, changes);
    HiddenTrial hidden{all.found, static_findings, {}, shown_tree};
    for (const ChangeSet* given : {&tests_.changes, &shown.changes}) {
      for (const FileChange& change : *given) {
        const FileChange* in_all = FindChange(tests_.changes, change.path);
        const FileChange* in_shown = FindChange(shown.changes, change.path);
        if (in_all == nullptr || in_shown == nullptr || *in_all != *in_shown) {
          hidden.hidden_files.insert(change.path);
        }
      }
    }
    StageResult open;
    if (!all.status.ok() || NeedsOpenTrial(hidden)) {
      Suites suites(job_, shown, patch);
      open = Combine({TestSuites(suites, job_.stop, shown, {}, /*for_feedback=*/true)}, policy_);
    }
    if (absl::IsCancelled(open.status)) return open.status;
    v1::Verdict showable = Showable(hidden, open.found);
    for (const v1::Stage& stage : open.found.stages()) {
      (*showable.add_stages() = stage).set_name(stage.name() + ", for the feedback");
    }
    if (!all.status.ok()) {
      *showable.add_findings() = MakeFinding(
          {.rule = "environment",
           .message = open.status.ok() ? "The hidden tests could not be run. The verdict's "
                                         "findings say why."
                                       : Message(open.status)});
    }
    return showable;
  }

  const Job& job_;
  const GivenTests& tests_;
  const OnProgress& on_progress_;
  const StageCallback announce_ = [&on_progress = on_progress_](std::string_view stage) {
    v1::Progress progress;
    progress.set_stage(ToValidUtf8(stage));
    if (on_progress) on_progress(progress);
  };
  std::optional<Intent> intent_;
  ReviewPolicy policy_;
  evidence::EvidenceOptions evidence_options_;
};

// Runs the pipeline again if the cache was damaged meanwhile, since its runs may have lacked files.
absl::StatusOr<Verification> OnWholeCache(
    const Job& job, const GivenTests& tests, const OnProgress& on_progress,
    const std::function<absl::StatusOr<Verification>(const Pipeline&)>& run) {
  constexpr int kMostTries = 3;
  const Cache& cache = job.resources.cache();
  const LayerChecks& checks = cache.use().checks();
  const auto recipes = tests.base != job.base ? KeepRecipes(cache, tests.base) : nullptr;
  std::optional<Job> fresh;  // Which looks for its image and set-up anew.
  for (int tries = 0; tries < kMostTries; ++tries) {
    const uint64_t spoiled_uses = checks.spoiled_uses();
    const uint64_t generation = checks.generation();
    ASSIGN_OR_RETURN(const Pipeline pipeline,
                     Pipeline::For(fresh ? *fresh : job, tests, on_progress));
    absl::StatusOr<Verification> result = run(pipeline);
    const bool concluded = result.ok() && result->verdict.outcome() != v1::Outcome::INCONCLUSIVE;
    const bool spoiled = checks.spoiled_uses() != spoiled_uses;
    if ((concluded && !spoiled) || job.stop.stop_requested() || !cache.Restore().ok() ||
        checks.generation() == generation) {
      if (!concluded || !spoiled) return result;
      break;
    }
    ASSIGN_OR_RETURN(Job again, job.With(job.request, job.stop));
    fresh.emplace(std::move(again));
  }
  const absl::Status damage = Unavailable(
      "files of the cache {} were changed or removed while tests ran on them", cache.root());
  return Verification{*MakeVerdict({.status = damage}, job.place().folder)};
}

}  // namespace

absl::StatusOr<Verification> Verify(const Job& job, const GivenTests& tests,
                                    const PatchSource& patch, Depth depth,
                                    const OnProgress& on_progress) {
  return OnWholeCache(job, tests, on_progress,
                      [&](const Pipeline& pipeline) { return pipeline.Run(patch, depth); });
}

absl::StatusOr<Verification> VerifyTestsOnly(const Job& job, const GivenTests& tests,
                                             const ChangeSet& changes,
                                             const OnProgress& on_progress) {
  return OnWholeCache(job, tests, on_progress,
                      [&](const Pipeline& pipeline) { return pipeline.RunTestsOnly(changes); });
}

absl::StatusOr<Verification> VerifyAndRecord(const Job& job, const PatchSource& patch, Depth depth,
                                             const Call& call, const v1::RunBase* base) {
  ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(job));
  Recorder recorder(job, tests, call,
                    depth == Depth::kStatic ? v1::RunKind::CHECK : v1::RunKind::VERIFY, base);
  ASSIGN_OR_RETURN(Verification result, Verify(job, tests, patch, depth, call.on_progress));
  ASSIGN_OR_RETURN(result.verdict,
                   recorder.Record(std::move(result.verdict), patch.text, job.opened));
  return result;
}

absl::StatusOr<Verification> VerifyRequest(Resources& resources, const v1::Request& request,
                                           const PatchSource& patch, Depth depth,
                                           const Call& call) {
  RETURN_IF_ERROR(
      CheckFields(request, v1::JobKind::VERIFY, depth == Depth::kStatic ? "check" : "verify"));
  ASSIGN_OR_RETURN(Job job, Job::Open(resources, request, call.stop));
  job.gates.Add(call.gates);
  if (!patch.text && request.edits().empty()) RETURN_IF_ERROR(PrepareForUncommittedWork(job));
  return VerifyAndRecord(job, patch, depth, call);
}

}  // namespace patchvet

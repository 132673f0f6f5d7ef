#include "verify/vetting.h"

#include <algorithm>
#include <map>

#include "base/finding.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/trees.h"
#include "feedback/showable.h"
#include "job/git_layer.h"
#include "job/job_secrets.h"
#include "job/setup_advice.h"
#include "judge/judge.h"
#include "verify/conclude.h"
#include "verify/intent.h"
#include "verify/late_linters.h"
#include "verify/review_policy.h"
#include "verify/sandbox_tools.h"
#include "verify/setup_stages.h"
#include "verify/warm_up.h"

namespace patchvet {
namespace {

using Clock = std::chrono::steady_clock;

using EditReader = std::function<absl::StatusOr<ReadEdit>()>;

class Vetting {
 public:
  Vetting(const Job& job, const GivenTests& tests,
          const std::function<void(const v1::Progress&)>& on_progress)
      : job_(job), tests_(tests), on_progress_(on_progress) {}

  absl::StatusOr<v1::Verdict> Run(const EditReader& read, Depth depth) && {
    if (job_.stop.stop_requested()) return Cancelled();
    const std::string& project = job_.place().folder;
    gated_ = depth != Depth::kTestsUngated;
    absl::Status trouble = Check(read, depth);
    int static_findings = verdict_.findings_size();
    if (!trouble.ok()) return Conclude(std::move(verdict_), project, trouble);
    bool tested = depth != Depth::kStatic && !changes_.empty() && !HasErrors(verdict_);
    if (tested) {
      trouble = WithSetupAdvice(
          job_, RunTests(linters_ ? linters_->tests_job() : job_, tests_, verdict_));
    }
    if (linters_) {
      const absl::StatusOr<LateLinters::Outcome> linted = linters_->Finish(verdict_);
      if (!linted.ok()) return Conclude(std::move(verdict_), project, linted.status());
      if (verdict_.isolation().level().empty()) *verdict_.mutable_isolation() = tools_.isolation();
      static_findings += linted->findings;
      tested &= linted->tests_count;
    }
    if (!tested) {
      trouble = absl::OkStatus();
      if (!changes_.empty()) WeighIntent(nullptr, verdict_);
    }
    std::optional<v1::Verdict> showable;
    if (tests_.without_hidden && !absl::IsInvalidArgument(trouble)) {
      ASSIGN_OR_RETURN(showable, WithoutHiddenTests(static_findings, trouble));
    }
    return Conclude(std::move(verdict_), project, trouble, std::move(showable));
  }

 private:
  absl::Status Check(const EditReader& read, Depth depth) {
    ASSIGN_OR_RETURN(intent_, ReadIntent(job_.request.intent()));
    ASSIGN_OR_RETURN(wishes_, evidence::ReadWishes(job_.request, job_.settings.file.evidence()));
    ASSIGN_OR_RETURN(policy_, ReviewPolicy::Read(job_.request, job_.settings.file,
                                                 job_.resources.gates().HasCallersGates()));
    RETURN_IF_ERROR(Timed("edit", verdict_, [&] { return TakeEdit(read); }));
    if (changes_.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(SetUpBase(job_, announce_, verdict_));
    const v1::EngineOptions& options = job_.resources.options();
    if (depth == Depth::kTests && options.one_shot() && !options.cold()) {
      warm_up_.emplace(job_, tests_, changes_);
    }
    if (gated_) RETURN_IF_ERROR(RunGates(depth));
    return job_.stop.stop_requested() ? Cancelled() : absl::OkStatus();
  }

  void ReportStage(std::string_view stage) const {
    if (!on_progress_) return;
    v1::Progress progress;
    progress.set_stage(ToValidUtf8(stage));
    on_progress_(progress);
  }

  absl::Status Timed(const char* name, v1::Verdict& verdict,
                     const std::function<absl::Status()>& work) const {
    announce_(name);
    const Clock::time_point started = Clock::now();
    absl::Status status = work();
    v1::Stage& stage = *verdict.add_stages();
    stage.set_name(name);
    stage.set_seconds(std::chrono::duration<double>(Clock::now() - started).count());
    return status;
  }

  absl::Status TakeEdit(const EditReader& read) {
    ASSIGN_OR_RETURN(ReadEdit edit, read());
    verdict_.mutable_findings()->Add(edit.findings.begin(), edit.findings.end());
    if (edit.refused()) {
      return HasErrors(verdict_) ? absl::OkStatus()
                                 : absl::InternalError("the edit was refused without a reason");
    }
    changes_ = std::move(edit.changes);
    ASSIGN_OR_RETURN(*verdict_.mutable_diff(), RenderDiff(changes_));
    const std::string settings_file = JoinPath(job_.place().folder, kSettingsFileName);
    if (job_.settings.file_is_uncommitted) {
      *verdict_.add_findings() =
          MakeFinding({.rule = "settings-not-in-base",
                       .severity = v1::Severity::WARNING,
                       .path = settings_file,
                       .message = "settings are taken from the base, which lacks this file; commit "
                                  "it, or name it with --config"});
    }
    return absl::OkStatus();
  }

  absl::Status RunGates(Depth depth) {
    const GateSet::Patch patch{changes_,           *job_.base, job_.place().folder,
                               job_.settings.file, tools_,     tests_.changes};
    const bool lint_later = depth == Depth::kTests && LateLinters::Suit(job_);
    ASSIGN_OR_RETURN(
        GateSet::Report report,
        job_.resources.gates().Check(
            patch, announce_, lint_later ? GateSet::Linters::kLater : GateSet::Linters::kNow));
    verdict_.mutable_findings()->Add(report.findings.begin(), report.findings.end());
    verdict_.mutable_stages()->Add(report.stages.begin(), report.stages.end());
    *verdict_.mutable_isolation() = tools_.isolation();
    *verdict_.mutable_analysis() = report.analysis;
    policy_.Apply(verdict_);
    if (report.linters_at) linters_.emplace(job_, patch, policy_, std::move(report), verdict_);
    return absl::OkStatus();
  }

  void RecordEnvironment(const std::vector<std::string>& env, v1::Verdict& verdict) const {
    std::map<std::string_view, std::string_view> last;
    for (const std::string_view variable : env) {
      last[variable.substr(0, variable.find('='))] = variable;
    }
    for (const auto& [name, variable] : last) {
      const bool is_private = std::ranges::count(job_.settings.private_variables, name) > 0;
      verdict.add_environment(ToValidUtf8(is_private ? name : variable));
    }
  }

  void WeighIntent(const TestRunner* runner, v1::Verdict& verdict) const {
    if (gated_) HoldToIntent({intent_, changes_, *job_.base, job_.place().folder, runner}, verdict);
  }

  ChangeSet OnTopOf(const GivenTests& tests, const TestRunner& runner, v1::Verdict& verdict) const {
    std::vector<std::string> dropped;
    ChangeSet changes = SpareGivenTests(changes_, tests, &runner, dropped);
    for (const std::string& path : dropped) {
      *verdict.add_findings() = MakeFinding(
          {.rule = "given-test-kept",
           .severity = v1::Severity::WARNING,
           .path = path,
           .message =
               "the given tests decide this file, so the patch's version of it was not run"});
    }
    return changes;
  }

  absl::Status RunTests(const Job& job, const GivenTests& tests, v1::Verdict& verdict) const {
    std::vector<std::string> dropped;
    const ChangeSet beside_the_tests = SpareGivenTests(changes_, tests, nullptr, dropped);
    const PatchedTree patched(*tests.base, beside_the_tests);
    std::unique_ptr<TestRunner> runner;
    std::optional<Workbench> bench;
    const std::string& before = job.settings.file.test().before();
    RETURN_IF_ERROR(Timed("workspace", verdict, [&]() -> absl::Status {
      Toolchain toolchain = job.NewToolchain();
      ASSIGN_OR_RETURN(runner, ChooseRunner(job.RunnerChoiceFor(*tests.base, patched), toolchain));
      ASSIGN_OR_RETURN(Workbench made,
                       job.Bench(tests.base.get(), toolchain, runner->Environment()));
      bench.emplace(std::move(made));
      return AddGitIfNeeded(*bench, runner->CommandLine() + '\n' + before);
    }));
    verdict.set_test_command(ToValidUtf8(runner->CommandLine()));
    RecordEnvironment(bench->env, verdict);

    const ChangeSet changes = OnTopOf(tests, *runner, verdict);
    ASSIGN_OR_RETURN(const std::optional<Workbench> patched_bench,
                     SetUpPatch(job, *tests.base, changes, announce_, verdict));
    if (HasErrors(verdict)) return absl::OkStatus();
    ChangeSet undo_given_tests = tests.changes;
    for (FileChange& change : undo_given_tests) std::swap(change.before, change.after);
    const v1::Request& request = job.request;
    const bool decides = &tests == &tests_;  // Else it is only for the feedback.
    const absl::Status status =
        Judge({.bench = *bench,
               .runner = *runner,
               .changes = changes,
               .undo_given_tests = undo_given_tests,
               .require = {request.require().begin(), request.require().end()},
               .select = {request.select().begin(), request.select().end()},
               .may_change = {request.may_change().begin(), request.may_change().end()},
               .names_must_exist = decides,
               .fail_fast = request.fail_fast(),
               .affected = request.affected(),
               .accepts_on_affected = request.task().empty(),
               .on_progress = on_progress_,
               .runner_settings = {before, Join(job.settings.test_reports, "\n")},
               .patched_bench = patched_bench ? &*patched_bench : nullptr,
               .evidence = gated_ && decides ? wishes_ : evidence::Wishes(),
               .is_ignored = [&](const std::string& path) { return job.project->IsIgnored(path); },
               .secrets = SecretsOf(job)},
              verdict);
    if (status.ok() && decides) WeighIntent(runner.get(), verdict);
    policy_.Apply(verdict);
    return status;
  }

  // What the feedback may tell of, given the `trouble` that the trial with hidden tests ended in.
  absl::StatusOr<v1::Verdict> WithoutHiddenTests(int static_findings, const absl::Status& trouble) {
    const GivenTests& shown = tests_.Shown();
    std::vector<std::string> dropped;
    const ChangeSet changes = SpareGivenTests(changes_, shown, nullptr, dropped);
    const PatchedTree shown_tree(*shown.base, changes);
    HiddenTrial hidden{verdict_, static_findings, {}, shown_tree};
    for (const ChangeSet* given : {&tests_.changes, &shown.changes}) {
      for (const FileChange& change : *given) {
        const FileChange* in_all = FindChange(tests_.changes, change.path);
        const FileChange* in_shown = FindChange(shown.changes, change.path);
        if (in_all == nullptr || in_shown == nullptr || *in_all != *in_shown) {
          hidden.hidden_files.insert(change.path);
        }
      }
    }
    v1::Verdict open;
    absl::Status open_trouble;
    if (!trouble.ok() || NeedsOpenTrial(hidden)) open_trouble = RunTests(job_, shown, open);
    if (absl::IsCancelled(open_trouble)) return open_trouble;
    for (v1::Stage& stage : *open.mutable_stages()) {
      stage.set_name(stage.name() + ", for the feedback");
      *verdict_.add_stages() = std::move(stage);
    }
    v1::Verdict showable = Showable(hidden, open);
    if (!trouble.ok()) {
      *showable.add_findings() = MakeFinding(
          {.rule = "environment",
           .message = open_trouble.ok() ? "The hidden tests could not be run. The verdict's "
                                          "findings say why."
                                        : Message(open_trouble)});
    }
    return showable;
  }

  const Job& job_;
  const GivenTests& tests_;
  const std::function<void(const v1::Progress&)>& on_progress_;
  const StageCallback announce_ = [this](std::string_view stage) { ReportStage(stage); };
  bool gated_ = true;
  std::optional<Intent> intent_;
  ReviewPolicy policy_;
  evidence::Wishes wishes_;
  ChangeSet changes_;
  v1::Verdict verdict_;
  SandboxTools tools_{job_, changes_};
  // These two come after all that they read.
  std::optional<WarmUp> warm_up_;
  std::optional<LateLinters> linters_;
};

}  // namespace

absl::StatusOr<v1::Verdict> Vet(const Job& job, const GivenTests& tests,
                                std::optional<std::string_view> patch, Depth depth,
                                const std::function<void(const v1::Progress&)>& on_progress) {
  return Masked(
      job,
      Vetting(job, tests, on_progress).Run([&] { return ReadPatch(job, tests, patch); }, depth));
}

absl::StatusOr<v1::Verdict> VetChanges(
    const Job& job, const GivenTests& tests, ChangeSet changes, Depth depth,
    const std::function<void(const v1::Progress&)>& on_progress) {
  return Masked(job, Vetting(job, tests, on_progress)
                         .Run([&] { return ReadChanges(job, std::move(changes)); }, depth));
}

}  // namespace patchvet

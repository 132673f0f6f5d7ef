#include "engine/vetting.h"

#include <algorithm>
#include <map>

#include "base/finding.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/trees.h"
#include "engine/conclude.h"
#include "engine/git_layer.h"
#include "engine/sandbox_tools.h"
#include "judge/judge.h"

namespace patchvet {
namespace {

using Clock = std::chrono::steady_clock;

class Vetting {
 public:
  Vetting(const Job& job, const GivenTests& tests,
          const std::function<void(const v1::Progress&)>& on_progress)
      : job_(job), tests_(tests), on_progress_(on_progress) {}

  absl::Status Run(std::optional<std::string_view> patch, Depth depth) {
    RETURN_IF_ERROR(Timed("edit", [&] { return ReadChanges(patch); }));
    if (changes_.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(RunGates());
    if (job_.stop.stop_requested()) return Cancelled();
    return depth == Depth::kStatic || HasErrors(verdict_) ? absl::OkStatus() : RunTests();
  }

  v1::Verdict TakeVerdict() { return std::move(verdict_); }

 private:
  void Announce(std::string_view stage) const {
    if (!on_progress_) return;
    v1::Progress progress;
    progress.set_stage(ToValidUtf8(stage));
    on_progress_(progress);
  }

  absl::Status Timed(const char* name, const std::function<absl::Status()>& work) {
    Announce(name);
    const Clock::time_point started = Clock::now();
    absl::Status status = work();
    v1::Stage& stage = *verdict_.add_stages();
    stage.set_name(name);
    stage.set_seconds(std::chrono::duration<double>(Clock::now() - started).count());
    return status;
  }

  absl::Status ReadChanges(std::optional<std::string_view> patch) {
    ASSIGN_OR_RETURN(ReadEdit edit, ReadPatch(job_, tests_, patch));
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

  absl::Status RunGates() {
    SandboxTools tools(job_, changes_);
    ASSIGN_OR_RETURN(const GateSet::Report report,
                     job_.resources.gates().Check(
                         {changes_, *job_.base, job_.place().folder, job_.settings.file, tools},
                         [this](std::string_view gate) { Announce(gate); }));
    verdict_.mutable_findings()->Add(report.findings.begin(), report.findings.end());
    verdict_.mutable_stages()->Add(report.stages.begin(), report.stages.end());
    *verdict_.mutable_isolation() = tools.isolation();
    return absl::OkStatus();
  }

  void RecordEnvironment(const std::vector<std::string>& env) {
    std::map<std::string_view, std::string_view> last;
    for (const std::string_view variable : env) {
      last[variable.substr(0, variable.find('='))] = variable;
    }
    for (const auto& [name, variable] : last) {
      const bool is_private = std::ranges::count(job_.settings.private_variables, name) > 0;
      verdict_.add_environment(ToValidUtf8(is_private ? name : variable));
    }
  }

  absl::Status RunTests() {
    const ChangeSet changes = SpareGivenTests(std::move(changes_), tests_, verdict_);
    const PatchedTree patched(*tests_.base, changes);
    std::unique_ptr<TestRunner> runner;
    std::optional<Workbench> bench;
    RETURN_IF_ERROR(Timed("workspace", [&]() -> absl::Status {
      Toolchain toolchain = job_.NewToolchain();
      ASSIGN_OR_RETURN(runner,
                       ChooseRunner(job_.RunnerChoiceFor(*tests_.base, patched), toolchain));
      ASSIGN_OR_RETURN(Workbench made,
                       job_.Bench(tests_.base.get(), toolchain, runner->Environment()));
      bench.emplace(std::move(made));
      return AddGitIfNeeded(*bench,
                            runner->CommandLine() + '\n' + job_.settings.file.test().before());
    }));
    verdict_.set_test_command(ToValidUtf8(runner->CommandLine()));
    RecordEnvironment(bench->env);

    ChangeSet undo_given_tests = tests_.changes;
    for (FileChange& change : undo_given_tests) std::swap(change.before, change.after);
    const v1::Request& request = job_.request;
    return Judge({.bench = *bench,
                  .runner = *runner,
                  .changes = changes,
                  .undo_given_tests = undo_given_tests,
                  .require = {request.require().begin(), request.require().end()},
                  .select = {request.select().begin(), request.select().end()},
                  .fail_fast = request.fail_fast(),
                  .on_progress = on_progress_},
                 verdict_);
  }

  const Job& job_;
  const GivenTests& tests_;
  const std::function<void(const v1::Progress&)>& on_progress_;
  ChangeSet changes_;
  v1::Verdict verdict_;
};

}  // namespace

absl::StatusOr<v1::Verdict> Vet(const Job& job, const GivenTests& tests,
                                std::optional<std::string_view> patch, Depth depth,
                                const std::function<void(const v1::Progress&)>& on_progress) {
  if (job.stop.stop_requested()) return Cancelled();
  Vetting vetting(job, tests, on_progress);
  const absl::Status trouble = vetting.Run(patch, depth);
  return Conclude(vetting.TakeVerdict(), job.place().folder, trouble);
}

}  // namespace patchvet

#include <sys/utsname.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "job/calls.h"
#include "job/plan_attempt.h"
#include "job/plan_search.h"
#include "job/setup_advice.h"
#include "job/time_limit.h"
#include "patchvet/engine.h"
#include "verify/suites.h"

namespace patchvet {
namespace {

using v1::Health;

// For the tests of each suite.
constexpr std::chrono::minutes kDoctorsPatience(2);

// Older releases are known only by the date that they all give as the kernel's.
bool IsUnderGvisor() {
  utsname kernel{};
  uname(&kernel);
  return Contains(kernel.release, "gvisor") ||
         Contains(kernel.version, "Sun Jan 10 15:06:54 PST 2016");
}

class Doctor {
 public:
  Doctor(Resources& resources, const Call& call)
      : resources_(resources),
        stop_(call.stop),
        announce_([&call](std::string_view stage) { Announce(call, ToValidUtf8(stage).c_str()); }) {
  }

  v1::Diagnosis Examine(const v1::Request& request) && {
    Note("cache", Health::OK, resources_.cache().root());
    ProbeSandbox();
    const absl::StatusOr<Job> job = Job::Open(resources_, request, stop_);
    if (job.ok()) {
      ProbeProject(*job);
    } else {
      Note("project", Health::FAILED, Message(job.status()));
    }
    return std::move(diagnosis_);
  }

 private:
  // On a workspace of our own, so that it says the same whatever is wrong with the project.
  absl::StatusOr<v1::RunResult> TrySandbox() {
    const std::string layer = "doctor";
    RETURN_IF_ERROR(resources_.cache().AddLayer(layer, [](LayerWriter& writer) {
      return writer.AddFile("folder/file", FileMode::kRegular, "");
    }));
    ASSIGN_OR_RETURN(const auto sandbox, resources_.SandboxFor({.workspace = "/project"}, layer));
    refusal_ = sandbox->get().NamespaceRefusal();
    ASSIGN_OR_RETURN(SandboxedProcess process,
                     sandbox->get().Start(
                         {{layer}}, {.argv = {"/bin/sh", "-c", "rm -r folder && mkdir folder"}}));
    return process.Wait({stop_});
  }

  void ProbeLevel(const v1::Isolation& isolation) {
    if (isolation.level() == "namespaces")
      return Note("level", Health::OK, "namespaces: " + Join(isolation.namespaces(), ", "));
    Note("level", Health::LIMITED,
         fmt::format("process: Landlock {}, and a copy of the workspace for each run",
                     isolation.landlock()),
         refusal_.ok() ? "Leave out --process-level."
                       : fmt::format("For namespaces: {}", Message(refusal_)));
  }

  void ProbeAudit(const v1::Isolation& isolation) {
    if (isolation.audited()) return Note("audit", Health::OK, resources_.AuditLog());
    Note("audit", Health::LIMITED, "denied system calls are not recorded, and --no-exec is refused",
         "Run Patchvet outside the seccomp supervisor that this process is under.");
  }

  void ProbeSandbox() {
    const absl::StatusOr<v1::RunResult> run = TrySandbox();
    if (!run.ok() && IsUnderGvisor()) {
      return Note("level", Health::FAILED,
                  "neither level of isolation can start: this is gVisor, which has no Landlock and "
                  "no seccomp listener",
                  "Run Patchvet on a Linux kernel: under runc, or in a virtual machine such as "
                  "Firecracker or Kata.");
    }
    if (!run.ok()) return Note("level", Health::FAILED, Message(run.status()));
    sandbox_works_ = true;
    const v1::Isolation& isolation = run->isolation();
    ProbeLevel(isolation);
    if (isolation.landlock() == 1) {
      Note("landlock", Health::LIMITED,
           "no file can be renamed into another folder (EXDEV), which some build tools need",
           "Use Linux 5.19 or later.");
    }
    Note("system calls", Health::OK, "seccomp allow-list");
    ProbeAudit(isolation);

    if (isolation.memory_limit() == "supervisor") {
      Note("limits", Health::LIMITED, "no cgroup can be made, so memory and CPU time are sampled",
           "For limits kept by the kernel, pass --cgroup with an empty cgroup v2 folder that is "
           "delegated to this user (systemd's Delegate=yes).");
    } else {
      Note("limits", Health::OK, "memory, CPU time and processes by " + isolation.memory_limit());
    }
    if (isolation.workspace() == "copy") return;
    if (run->exit_code() != 0) {
      Note("overlay", Health::LIMITED,
           fmt::format("a folder of the base cannot be removed ({})", Trim(run->stderr())),
           "Put PATCHVET_HOME on a local file system such as ext4, or use Linux 6.6 or later.");
    } else if (isolation.disk_limit() == "supervisor") {
      Note("overlay", Health::LIMITED, "files go to disk, where their size is sampled",
           "From Linux 6.6 on they stay in memory, under a limit kept by the kernel.");
    } else {
      Note("overlay", Health::OK, "files stay in memory, under a limit kept by the kernel");
    }
  }

  void ProbeSetup(const SetupDescription& setup) {
    for (const ChosenTool& tool : setup.toolchain.files().ground().tools) {
      Note("version", Health::OK, fmt::format("{} {}: {}", tool.program, tool.version, tool.path));
    }
    for (const std::string& text : setup.lacking) Note("version", Health::LIMITED, text);
    const std::string hosts = setup.hosts.empty() ? "" : ", from " + Join(setup.hosts, ", ");
    if (!setup.command.empty()) {
      Note("set-up", setup.left_out.empty() ? Health::OK : Health::LIMITED,
           fmt::format("`{}`{}; {}", setup.command, hosts, setup.cached ? "cached" : "not run yet"),
           setup.left_out.empty()
               ? ""
               : "Build these under `[test] before`, since they are made from the source: " +
                     Join(setup.left_out, ", "));
    } else if (!setup.offered.empty()) {
      Note("set-up", Health::OK,
           fmt::format("none; `--setup auto` would run `{}`{}", setup.offered, hosts));
    }
  }

  void ProbeProject(const Job& job) {
    const ProjectPlace& place = job.place();
    Note("project", Health::OK,
         fmt::format("{}: {} files in {}", place.Path(), job.base->Paths().size(),
                     job.base_is_worktree ? "the folder as it is" : "the base commit"));
    if (job.settings.file_is_uncommitted) {
      Note("settings", Health::LIMITED, "patchvet.toml is not in the base, so it is not used",
           "Commit it, or name it with --config.");
    }

    if (!job.settings.read_only.empty())
      Note("granted", Health::OK, Join(job.settings.read_only, ", "));
    const GivenTests tests{.base = job.base};
    const ChangeSet none;
    Suites suites(job, tests, none);
    // With no patch, all of them are reached.
    suites.Judge(stop_, [&](const SuiteTask& task) {
      if (!suites.IsPlain()) {
        const Ecosystem* ecosystem = task.job.ecosystem;
        Note("suite", Health::OK,
             task.job.place().Path() + (ecosystem ? fmt::format(" ({})", ecosystem->name) : ""));
      }
      ProbeSuite(task.job);
      return TestsResult();
    });
  }

  // By the same operations as a verdict, which then finds their results in the cache.
  void ProbeSuite(const Job& detected) {
    if (!sandbox_works_) return ProbeUntried(detected);
    if (!detected.settings.setup.command.empty()) announce_("setup");
    const SetUpJob set_up = SetUpByPlan(detected, announce_);
    if (!set_up.status.ok()) {
      Note("set-up", Health::FAILED, Message(set_up.status));
      return Note("runner", Health::LIMITED, "not tried, since the set-up failed");
    }
    announce_("base");
    const TimeLimit limit(stop_, kDoctorsPatience);
    Job job = *set_up.job;
    job.stop = limit.token();
    TestPlanning planning(job, *job.base, {}, announce_);
    const auto settled = planning.Settle();
    Job planned = *planning.job();
    planned.stop = stop_;
    const absl::StatusOr<SetupDescription> setup = DescribeSetup(planned);
    if (!setup.ok()) return Note("set-up", Health::FAILED, Message(setup.status()));
    ProbeSetup(*setup);

    std::vector<std::string> reasons = set_up.record.reasons;
    reasons.insert(reasons.end(), planning.record().reasons.begin(),
                   planning.record().reasons.end());
    if (!reasons.empty()) Note("plan", Health::OK, "changed to " + Join(reasons, "; "));
    Toolchain toolchain = planned.NewToolchain();
    const auto runner = planned.FindRunner(*job.base, *job.base, toolchain);
    const std::string command = runner.ok() ? Describe(planned, **runner) + "; " : "";
    if (settled.ok()) {
      ProbeResults(planned, command, planning.record(), *settled->first, settled->second);
    } else if (absl::IsCancelled(settled.status())) {
      Note("runner", Health::LIMITED,
           fmt::format("{}not known to work: the base's tests were stopped after {}", command,
                       FormatDuration(kDoctorsPatience)),
           "`verify` runs them to their end.");
    } else {
      Note("runner", Health::FAILED,
           fmt::format("{}{}{}", command, Message(WithSetupAdvice(planned, settled.status())),
                       planning.record().Failures()));
    }
    ProbeToolchain(toolchain);
  }

  void ProbeUntried(const Job& job) {
    absl::StatusOr<SetupDescription> setup = DescribeSetup(job);
    if (!setup.ok()) return Note("set-up", Health::FAILED, Message(setup.status()));
    const auto runner = job.FindRunner(*job.base, *job.base, setup->toolchain);
    Note("runner", Health::LIMITED,
         (runner.ok() ? Describe(job, **runner) + "; " : "") +
             "not tried, since no sandbox can start");
    ProbeToolchain(setup->toolchain);
  }

  static std::string Describe(const Job& job, const TestRunner& runner) {
    const char* source = !job.request.test_command().empty()  ? "from --test-command"
                         : !job.settings.test_command.empty() ? "from the settings"
                         : !job.plan.command.empty()          ? "from the plan"
                                                              : "detected";
    return fmt::format("`{}` ({})", runner.CommandLine(), source);
  }

  void ProbeResults(const Job& job, const std::string& command, const PlanRecord& record,
                    const TestSuite& suite, const Results& base) {
    const PlanAttempt run = PlanAttempt::OfRun(suite.runner().CommandLine(), base);
    if (run.passed == 0) {
      const absl::Status trouble = Unavailable("no test passes on the base: {}", run.summary);
      return Note("runner", Health::FAILED,
                  fmt::format("{}{}{}", command, Message(WithSetupAdvice(job, trouble)),
                              record.Failures()));
    }
    if (base.OnlyTheCommand() != nullptr) {
      return Note("runner", Health::LIMITED,
                  command + "it passes on the base, as one test, by its exit code",
                  "For a result for each test, have it write JUnit XML or TAP.");
    }
    std::string detail = fmt::format("{}on the base, {} passed", command, run.passed);
    if (run.failed > 0) detail += fmt::format(" and {} failed: {}", run.failed, run.summary);
    // A test that fails is often the very one that a patch is to mend.
    const bool is_whole =
        run.failed == 0 || (run.LacksNothing() && (run.failed < run.passed || run.FailsHonestly()));
    Note("runner", is_whole ? Health::OK : Health::LIMITED, detail);
  }

  void ProbeToolchain(const Toolchain& toolchain) {
    for (const auto& [name, interpreter] : toolchain.interpreters()) {
      if (interpreter) Note(name, Health::OK, interpreter->executable);
    }
    const auto list = [](const auto& paths) { return paths.empty() ? "none" : Join(paths, ", "); };
    Note("toolchains", Health::OK, "shown beside /usr: " + list(toolchain.read_only()));
    Note("dependencies", Health::OK,
         "folders in the project: " + list(toolchain.dependency_folders()));
  }

  void Note(std::string_view name, Health::Value health, std::string_view detail,
            std::string_view remedy = "") {
    v1::Probe& probe = *diagnosis_.add_probes();
    probe.set_name(std::string(name));
    probe.set_health(health);
    probe.set_detail(ToValidUtf8(detail));
    probe.set_remedy(ToValidUtf8(remedy));
    diagnosis_.set_health(std::max(diagnosis_.health(), health));
  }

  Resources& resources_;
  std::stop_token stop_;
  OnPlanTry announce_;
  bool sandbox_works_ = false;
  absl::Status refusal_;
  v1::Diagnosis diagnosis_;
};

}  // namespace

absl::StatusOr<v1::Diagnosis> Engine::Doctor(const v1::Request& request, const Call& call) {
  return Guarded([&]() -> absl::StatusOr<v1::Diagnosis> {
    v1::Diagnosis diagnosis = patchvet::Doctor(*resources_, call).Examine(request);
    if (call.stop.stop_requested()) return Cancelled();
    return diagnosis;
  });
}

}  // namespace patchvet

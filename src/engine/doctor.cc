#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"
#include "job/calls.h"
#include "job/job.h"
#include "job/setup_advice.h"
#include "patchvet/engine.h"
#include "runners/test_runner.h"

namespace patchvet {
namespace {

using v1::Health;

// Older releases are known only by the date that they all give as the kernel's.
bool IsUnderGvisor() {
  utsname kernel{};
  uname(&kernel);
  return Contains(kernel.release, "gvisor") ||
         Contains(kernel.version, "Sun Jan 10 15:06:54 PST 2016");
}

class Doctor {
 public:
  Doctor(Resources& resources, std::stop_token stop)
      : resources_(resources), stop_(std::move(stop)) {}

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

    absl::StatusOr<SetupDescription> setup = DescribeSetup(job);
    if (!setup.ok()) return Note("set-up", Health::FAILED, Message(setup.status()));
    ProbeSetup(*setup);
    Toolchain& toolchain = setup->toolchain;
    const auto runner = job.FindRunner(*job.base, *job.base, toolchain);
    if (runner.ok()) {
      Note("runner", (*runner)->CanSelect() ? Health::OK : Health::LIMITED,
           fmt::format(
               "`{}`, {}", (*runner)->CommandLine(),
               (*runner)->CanSelect()
                   ? "with a result for each test"
                   : "by the reports that it writes, or else as one test, by its exit code"));
    } else if (!setup->command.empty() && !setup->cached) {
      Note("runner", Health::LIMITED, "not known until the set-up has run");
    } else {
      Note("runner", Health::FAILED, Message(runner.status()));
    }
    for (const auto& [name, interpreter] : toolchain.interpreters()) {
      if (interpreter) Note(name, Health::OK, interpreter->executable);
    }
    const auto list = [](const auto& paths) { return paths.empty() ? "none" : Join(paths, ", "); };
    Note("toolchains", Health::OK, "shown beside /usr: " + list(toolchain.read_only()));
    Note("dependencies", Health::OK,
         "folders in the project: " + list(toolchain.dependency_folders()));
    if (!job.settings.read_only.empty()) Note("granted", Health::OK, list(job.settings.read_only));
    // What a run would be refused for, such as too low a level.
    if (!setup->command.empty() || diagnosis_.health() == Health::FAILED) return;
    if (const auto environment = job.OpenEnvironment(nullptr, toolchain); !environment.ok()) {
      Note("settings", Health::FAILED, Message(environment.status()));
    }
  }

  void Note(std::string_view name, Health::Value health, std::string_view detail,
            std::string_view remedy = "") {
    v1::Probe& probe = *diagnosis_.add_probes();
    probe.set_name(std::string(name));
    probe.set_health(health);
    probe.set_detail(ToValidUtf8(detail));
    probe.set_remedy(std::string(remedy));
    diagnosis_.set_health(std::max(diagnosis_.health(), health));
  }

  Resources& resources_;
  std::stop_token stop_;
  absl::Status refusal_;
  v1::Diagnosis diagnosis_;
};

}  // namespace

absl::StatusOr<v1::Diagnosis> Engine::Doctor(const v1::Request& request, const Call& call) {
  return Guarded([&]() -> absl::StatusOr<v1::Diagnosis> {
    v1::Diagnosis diagnosis = patchvet::Doctor(*resources_, call.stop).Examine(request);
    if (call.stop.stop_requested()) return Cancelled();
    return diagnosis;
  });
}

}  // namespace patchvet

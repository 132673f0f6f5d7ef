#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/agents/init_plan.h"
#include "cli/commands/commands.h"
#include "cli/session.h"
#include "edit/edit.h"
#include "job/job.h"
#include "job/setup_advice.h"

namespace patchvet::cli {
namespace {

struct InitArguments : Arguments {
  std::vector<std::string> agents;
  std::string ci;
  bool yes = false;
  bool undo = false;
};

// Empty if it is not there.
std::string OnThePath(std::string_view program) {
  const std::string folders = HostVariable("PATH");
  for (const std::string_view folder : Split(folders, ':')) {
    std::string path = JoinPath(folder, program);
    if (path.starts_with('/') && IsExecutableFile(path)) return path;
  }
  return "";
}

class Init {
 public:
  Init(Engine& engine, const InitArguments& arguments, const Call& call, ProjectPlace place)
      : engine_(engine), arguments_(arguments), call_(call), place_(std::move(place)) {}

  absl::StatusOr<int> Run() {
    if (!arguments_.undo) {
      RETURN_IF_ERROR(TryTests());
      if (result_.diagnosis().health() == v1::Health::FAILED) {
        return Finish(
            "Nothing was written, since the tests cannot run yet. The lines above say "
            "why; --setup and --test-command say how.",
            kExitInconclusive);
      }
    }
    InitPlan plan(place_.root, JoinPath(ResourcesOf(engine_).StateFolder(),
                                        "init/" + KeyBuilder().Add(place_.Path()).Key()));
    for (const SettingsFile& file : Files()) arguments_.undo ? plan.Remove(file) : plan.Add(file);
    const ChangeSet changes = plan.Changes();
    for (const FileChange& change : changes) result_.add_files(ToValidUtf8(change.path));
    for (const std::string& note : plan.notes()) result_.add_notes(ToValidUtf8(note));
    ASSIGN_OR_RETURN(const std::string diff, RenderDiff(changes));
    result_.set_diff(Secrets::OfHost().Mask(diff, TextKind::kPatch));
    Say(Printable('\n' + result_.diff()));
    if (changes.empty()) return Finish("There is nothing to change.");
    if (!Agrees("Write these changes?")) return Finish("Nothing was written. --yes writes it.");
    // Only what `init` itself has put there is granted without a look.
    const bool is_all_ours = !Exists(JoinPath(place_.Path(), kSettingsFileName));
    RETURN_IF_ERROR(plan.Write(arguments_.undo));
    result_.set_written(true);
    if (arguments_.undo) return Finish("Undone.");
    RETURN_IF_ERROR(Grant(is_all_ours));
    return Finish("Written. Commit these files; `patchvet init --undo` takes them back.");
  }

 private:
  void Say(std::string_view text) const {
    if (!arguments_.json()) Print(text).IgnoreError();
  }

  bool Agrees(std::string_view question) const {
    if (arguments_.yes || arguments_.json() || isatty(STDIN_FILENO) != 1) return arguments_.yes;
    Say(fmt::format("\n{} [y/N] ", question));
    // Ctrl-C comes as a stop, and interrupts no read.
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, 100) <= 0) {
      if (call_.stop.stop_requested()) return false;
    }
    std::string line;
    std::getline(std::cin, line);
    return AsciiLower(Trim(line)).starts_with('y');
  }

  absl::Status Diagnose() {
    ASSIGN_OR_RETURN(*result_.mutable_diagnosis(), WithProgress(call_, [&](const Call& shown) {
      return engine_.Doctor(request_, shown);
    }));
    Say(Summarise(result_.diagnosis(), WantsColour(STDOUT_FILENO)));
    return absl::OkStatus();
  }

  absl::Status TryTests() {
    // Settings that an earlier `init` wrote may not be committed yet.
    if (Exists(JoinPath(place_.Path(), kSettingsFileName)))
      request_.set_base(std::string(kWorktree));
    ASSIGN_OR_RETURN(const Job job, Job::Open(ResourcesOf(engine_), request_, call_.stop));
    has_own_setup_ = !job.settings.file.setup().command().empty();
    RETURN_IF_ERROR(Diagnose());
    const bool all_run = std::ranges::none_of(result_.diagnosis().probes(), [](const auto& probe) {
      return probe.name() == "runner" && probe.health() != v1::Health::OK;
    });
    if (all_run || !job.settings.setup.command.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const SetupDescription setup, DescribeSetup(job));
    if (setup.offered.empty() ||
        !Agrees(fmt::format("Install the dependencies in the sandbox, from {}, and try again?",
                            Printable(Join(setup.hosts, ", "))))) {
      return absl::OkStatus();
    }
    request_.set_setup("auto");
    Say("\nWith --setup auto:\n");
    return Diagnose();
  }

  bool Wants(const Agent& agent) const {
    if (arguments_.undo) return true;
    if (!arguments_.agents.empty()) return std::ranges::count(arguments_.agents, agent.name) > 0;
    return IsFolder(JoinPath(place_.Path(), agent.folder)) || !OnThePath(agent.name).empty();
  }

  bool Wants(std::string_view forge) const {
    if (arguments_.undo) return true;
    if (!arguments_.ci.empty()) return arguments_.ci == forge;
    const std::string remotes = ReadFile(JoinPath(place_.git_folder, "config")).value_or("");
    return Exists(
               JoinPath(place_.root, forge == "github" ? ".github/workflows" : ".gitlab-ci.yml")) ||
           (!place_.git_folder.empty() && Contains(remotes, fmt::format("{}.com", forge)));
  }

  std::vector<SettingsFile> Files() {
    Installation installation{place_.folder, "patchvet", request_.setup(), request_.test_command(),
                              has_own_setup_};
    if (OnThePath("patchvet").empty()) {
      installation.program = RealPath("/proc/self/exe").value_or("patchvet");
    }
    std::vector files = {ProjectSettings(installation)};
    const auto add = [&](const std::vector<SettingsFile>& more) {
      files.insert(files.end(), more.begin(), more.end());
    };
    for (const Agent& agent : Agents()) {
      if (Wants(agent)) add(FilesOf(agent, installation));
    }
    if (files.size() == 1 && arguments_.agents.empty()) {
      result_.add_notes("No coding agent was found. Name one with --agent.");
    } else if (files.size() > 1 && installation.program != "patchvet" && !arguments_.undo) {
      result_.add_notes("`patchvet` is not on the PATH, so the hooks name a path of this machine.");
    }
    for (const std::string_view forge : {"github", "gitlab"}) {
      if (!Wants(forge)) continue;
      add(FilesOfCi(forge, installation));
      if (!arguments_.undo)
        result_.add_notes("Set the CI variable PATCHVET_WHEEL to the URL of Patchvet's wheel.");
    }
    return files;
  }

  absl::Status Grant(bool is_all_ours) {
    if (request_.setup().empty()) return absl::OkStatus();
    result_.add_notes(
        fmt::format("The set-up needs its registries. {} grants them with `patchvet trust`.",
                    is_all_ours ? "They are granted here; each teammate" : "Each user"));
    if (!is_all_ours) return absl::OkStatus();
    v1::Request request;
    request.set_repo(place_.Path());
    request.set_base(std::string(kWorktree));
    return engine_.Trust(request, call_).status();
  }

  absl::StatusOr<int> Finish(std::string_view ending, int exit_code = 0) const {
    std::string text = "\n";
    for (const std::string& note : result_.notes()) text += Printable(note) + '\n';
    return Answer(arguments_, result_, fmt::format("{}{}\n", text, ending), exit_code);
  }

  Engine& engine_;
  const InitArguments& arguments_;
  const Call& call_;
  const ProjectPlace place_;
  v1::Request request_ = arguments_.request;
  bool has_own_setup_ = false;
  v1::Initialization result_;
};

absl::Status CheckAgents(InitArguments& arguments) {
  for (std::string& name : arguments.agents) {
    name = AsciiLower(name);
    if (name != "none" && std::ranges::count(Agents(), name, &Agent::name) == 0)
      return InvalidArgument("--agent takes claude, codex, gemini, cursor or none, not `{}`", name);
  }
  arguments.options.set_one_shot(true);
  return absl::OkStatus();
}

absl::StatusOr<int> RunInit(Engine& engine, const InitArguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const auto project, OpenProject(ResourcesOf(engine), arguments.request));
  if (project->place().IsBare()) return InvalidArgument("a bare repository has no files to set up");
  return Init(engine, arguments, call, project->place()).Run();
}

}  // namespace

void AddInitCommand(const flags::Command& program) {
  const flags::Command job = program.Add("init", "Set the project up for its coding agents and CI");
  InitArguments& out = Define(job, RunInit, CheckAgents);
  job.Fields(out.request, {{"--repo DIR", "The project (default: .)"},
                           {"--setup CMD", "How to install dependencies; `auto` for the usual way"},
                           {"--test-command CMD", "How to run the tests (default: detected)"}});
  job.Each(
      "--agent", "NAME", [&out](const std::string& name) { out.agents.push_back(name); },
      "claude, codex, gemini, cursor or none (default: those that are found)");
  job.Choice("--ci", "FORGE", &out.ci, {"github", "gitlab", "none"},
             "github, gitlab or none (default: the one that is found)");
  job.Switch("-y,--yes", [&out] { out.yes = true; }, "Install and write without asking");
  job.Switch("--undo", [&out] { out.undo = true; }, "Take out what it has written");
  job.Footer("Without a terminal or --yes, it only shows what it would write.");
}

}  // namespace patchvet::cli

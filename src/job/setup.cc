#include "job/setup.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "job/bench.h"
#include "job/git_layer.h"
#include "job/job_secrets.h"
#include "job/setup_advice.h"
#include "runners/command_line.h"
#include "toolchain/setup_output.h"
#include "toolchain/usual_setup.h"

namespace patchvet {
namespace {

// Errors go to the output, to keep their place in it.
constexpr const char* kScript = R"sh(
command=$1 python=$2 virtualenv=$3 prepare=$4 workspace=$5 helper=${0%.sh}.py
exec 2>&1
if [ -n "$python" ] && [ -n "$prepare" ]; then
  "$python" "$helper" prepare "$virtualenv" || exit
  export PATH="$virtualenv/bin:$PATH" PYTHONUSERBASE="$virtualenv" PIP_BREAK_SYSTEM_PACKAGES=1
fi
PATH="$workspace/.patchvet/deps/bin:$PWD/node_modules/.bin:$PATH" /bin/sh -ec "$command" || exit
[ -z "$python" ] || exec "$python" -I -S "$helper" finish "$virtualenv" "$workspace"
)sh";

// What would go to the home folder, and so be lost, goes to these folders of kSetupFolder.
constexpr std::pair<std::string_view, std::string_view> kInstallFolders[] = {
    {"npm_config_prefix", ""},
    {"CARGO_INSTALL_ROOT", ""},
    {"GOBIN", "/bin"},
    {"UV_TOOL_BIN_DIR", "/bin"},
    {"UV_TOOL_DIR", "/uv-tools"},
    {"UV_PYTHON_INSTALL_DIR", "/uv-python"},
};

constexpr const char* kVariables[] = {
    "CI=true",
    "PIP_DISABLE_PIP_VERSION_CHECK=1",
    "PIP_NO_INPUT=1",
    "PIP_NO_CACHE_DIR=1",
    "PIPENV_VENV_IN_PROJECT=1",
    "POETRY_VIRTUALENVS_IN_PROJECT=true",
    "UV_COMPILE_BYTECODE=1",  // Or every run would compile what it imports.
    "UV_LINK_MODE=copy",
    "GOFLAGS=-modcacherw",
};

bool NeedsPython(const std::string& command, const FileTree& tree, const std::string& project) {
  static const LazyRE2 kTool = {R"(\b(python|pip|uv|poetry|pdm|pipenv|hatch|tox|nox)[\d.]*\b)"};
  return RE2::PartialMatch(command, *kTool) || HasPythonManifest(tree, project);
}

// Each program that the command starts, and those of the project's manifests, for its scripts.
void AddPrograms(const std::string& command, const FileTree& tree, const std::string& project,
                 Toolchain& toolchain) {
  static const LazyRE2 kProgram = {
      R"([\n;&|({]\s*(?:(?:env|exec|then|else|do)\s+)?(?:\w+=\S*\s+)*([\w./+-]+))"};
  const std::string lines = '\n' + command;
  re2::StringPiece rest(lines);
  for (std::string program; RE2::FindAndConsume(&rest, *kProgram, &program);)
    toolchain.Add(program);
  toolchain.AddByManifests();
  if (!NeedsPython(command, tree, project)) return;
  toolchain.AddPython("pytest");
  toolchain.Add("uv");
}

std::vector<std::string> WordsOf(const std::string& command) {
  absl::StatusOr<ShellCommand> parsed = ShellCommand::Parse(command);
  return parsed.ok() ? std::move(parsed->words) : std::vector<std::string>();
}

// Such a project cannot be built without a repository to ask.
bool TakesVersionFromGit(const FileTree& tree, const std::string& project) {
  static const LazyRE2 kPlugin = {R"(setuptools[_-]scm|hatch-vcs|flit_scm|versioning|pbr|"scm")"};
  return std::ranges::any_of(std::array{"pyproject.toml", "setup.py", "setup.cfg"}, [&](auto name) {
    return RE2::PartialMatch(tree.Read(JoinPath(project, name)).value_or(File{}).content, *kPlugin);
  });
}

}  // namespace

Setup Setup::Of(const Job& job, const Snapshot& tree, const Ground::Image& image, bool patched) {
  const std::string& project = job.place().folder;
  Toolchain toolchain(job.place().root, project, tree, {.image = image, .clean = true});
  std::string command = job.settings.setup.command;
  if (command == kUsualSetup) {
    command = UsualSetupCommand(tree, project, toolchain);
  } else if (!command.empty()) {
    AddPrograms(command, tree, project, toolchain);
  }
  return {job, tree, std::move(toolchain), std::move(command), patched};
}

Setup::Setup(const Job& job, const Snapshot& tree, Toolchain toolchain, std::string command,
             bool patched)
    : job_(job),
      tree_(tree),
      toolchain_(std::move(toolchain)),
      command_(std::move(command)),
      inputs_(tree, job.place().folder, WordsOf(command_), job.settings.setup.inputs) {
  KeyBuilder key;
  key.Add(command_).Add(kScript).Add(EmbeddedFile("ecosystems/python/patchvet_setup.py"));
  key.Add(job.place().root).Add(job.place().folder);
  key.Add(toolchain_.Fingerprint()).Add(toolchain_.SystemFingerprint());
  // What a grant let the command see may be in the layer, which a call without it must not get.
  key.AddAll(job.settings.env).AddAll(job.settings.read_only);
  key.Add(patched ? git::Hex(tree.id()) : "");
  for (const std::string& path : tree.Paths()) {
    if (inputs_.RoleOf(path) == SetupInputs::Role::kNone) continue;
    if (const auto entry = tree.Find(path)) key.Add(path).Add(git::Hex(entry->id));
  }
  layer_name_ = "setup-" + key.Key();
}

std::optional<Ground::Layer> Setup::Find() const {
  const Cache& cache = job_.resources.cache();
  absl::StatusOr<std::shared_ptr<const void>> hold = cache.Hold({layer_name_});
  if (!hold.ok()) return std::nullopt;
  const std::optional<Python>& python = toolchain_.python();
  return Ground::Layer{
      .name = layer_name_,
      .folder = JoinPath(cache.LayerFolder(), layer_name_),
      .shown = toolchain_.read_only(),
      .python_packages = python ? python->package_folders : std::vector<std::string>(),
      .hold = *std::move(hold)};
}

absl::StatusOr<Ground::Layer> Setup::FindOrMake(std::optional<v1::RunResult>& run) const {
  if (std::optional<Ground::Layer> layer = Find()) return *std::move(layer);
  ASSIGN_OR_RETURN(const CacheLock lock, job_.resources.cache().Lock(layer_name_, job_.stop));
  if (!job_.resources.cache().HasLayer(layer_name_)) RETURN_IF_ERROR(Run(/*keep=*/true, run));
  if (std::optional<Ground::Layer> layer = Find()) return *std::move(layer);
  return Unavailable("the set-up's layer was removed from the cache as soon as it was made");
}

absl::Status Setup::Try() const {
  std::optional<v1::RunResult> run;
  return Run(/*keep=*/false, run);
}

Command Setup::CommandIn(const Workbench& bench) const {
  static const auto* const kStarter = new File{.content = kScript};
  static const auto* const kHelper =
      new File{.content = std::string(EmbeddedFile("ecosystems/python/patchvet_setup.py"))};
  const std::string starter = JoinPath(kSandboxRunFolder, "setup.sh");
  const std::optional<Python>& python = toolchain_.python();
  // The usual command makes a virtualenv of its own.
  const bool prepares = job_.settings.setup.command != kUsualSetup;
  Command command = bench.CommandOn(
      {}, {"/bin/sh", starter, command_, python ? python->executable : "",
           JoinPath(bench.root, kSetupVirtualenv), prepares ? "prepare" : "", bench.root});
  command.writes.push_back({starter, kStarter});
  command.writes.push_back({JoinPath(kSandboxRunFolder, "setup.py"), kHelper});
  return command;
}

absl::Status Setup::Run(bool keep, std::optional<v1::RunResult>& run) const {
  std::vector<std::string> env(std::begin(kVariables), std::end(kVariables));
  for (const auto& [name, folder] : kInstallFolders) {
    env.push_back(fmt::format("{}={}{}", name, JoinPath(job_.place().root, kSetupFolder), folder));
  }
  ASSIGN_OR_RETURN(Workbench bench, MakeBench(job_, {.use = BenchUse::kSetup,
                                                     .tree = &tree_,
                                                     .toolchain = toolchain_,
                                                     .defaults = std::move(env)}));
  RETURN_IF_ERROR(
      AddGitIfNeeded(bench, TakesVersionFromGit(tree_, bench.project) ? "git" : command_));
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   bench.sandbox->get().Start(bench.policy, CommandIn(bench)));
  ASSIGN_OR_RETURN(v1::RunResult result, bench.Await(process));
  SecretsOf(job_).MaskOutput(result);
  const bool failed = result.exit_code() != 0 || result.stopped_by() != v1::StoppedBy::NONE;
  const absl::Status status = failed ? SetupFailure(command_, result, bench.policy.limits)
                              : keep ? Keep(process.WrittenFolder())
                                     : absl::OkStatus();
  run = std::move(result);
  return status;
}

absl::Status Setup::Keep(int written) const {
  const SetupOutput output = SortSetupOutput(written, tree_, inputs_);
  const auto keep = [&](const std::string& path) {
    const FileMode tracked = tree_.Mode(path).value_or(FileMode::kFolder);
    return !output.dropped.contains(path) &&
           (tracked == FileMode::kFolder || tracked == FileMode::kSubmodule);
  };
  const absl::Status kept = job_.resources.cache().AddLayer(layer_name_, [&](LayerWriter& layer) {
    RETURN_IF_ERROR(layer.AddWritten(written, keep));
    for (const auto& [path, source] : output.links) {
      RETURN_IF_ERROR(layer.AddFile(path, FileMode::kSymlink, source));
    }
    return layer.AddFile(kSetupLeftOut, FileMode::kRegular, Join(output.products, "\n"));
  });
  return kept.ok() ? kept : Unavailable("cannot keep what the set-up wrote: {}", Message(kept));
}

}  // namespace patchvet

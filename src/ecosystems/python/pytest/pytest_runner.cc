#include <endian.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "ecosystems/python/project/django.h"
#include "ecosystems/python/pytest/python_tree.h"
#include "ecosystems/python/runners.h"
#include "ecosystems/python/toolchain.h"
#include "runners/command_runner.h"
#include "runners/test_environment.h"
#include "runners/tool_run.h"

namespace patchvet::python {
namespace {

constexpr std::string_view kHashSeed = "PYTHONHASHSEED";
constexpr int kNoTestsCollected = 5;
constexpr size_t kLargestBytecode = 64 << 20;

bool IsPytestName(std::string_view word) {
  const std::string_view name = BaseName(word);
  return name == "pytest" || name == "py.test" || name == "pytest-3";
}

bool HasPython(const FileTree& tree, const std::string& folder) {
  return std::ranges::any_of(PathsBelow(tree.Paths(), folder),
                             [](const std::string& path) { return path.ends_with(".py"); });
}

// As for `from src.types import X`. On the path, it would hide the standard library's `types`.
bool IsItselfAPackage(const FileTree& tree, const std::string& source,
                      const std::optional<Interpreter>& python) {
  return std::ranges::any_of(PathsBelow(tree.Paths(), source), [&](const std::string& path) {
    const std::string module(BaseName(path) == "__init__.py" ? Parent(path) : path);
    if (module == source) return true;
    if (!python || !path.ends_with(".py") || Parent(module) != source) return false;
    const std::string_view name = BaseName(module);
    const std::string standard = JoinPath(python->standard_library, name.substr(0, name.find('.')));
    return Exists(standard + ".py") || Exists(standard + "/__init__.py");
  });
}

// Takes `name` out of `env` and returns its value.
std::string TakeVariable(std::vector<std::string>& env, const std::string& name) {
  std::string value;
  std::erase_if(env, [&](const std::string& variable) {
    if (!variable.starts_with(name + '=')) return false;
    value = variable.substr(name.size() + 1);
    return true;
  });
  return value;
}

// The header is four words: magic, flags, and either the time and size of the source or its hash.
// Some flags mean that the source is not looked at.
bool IsStaleOncePatched(std::string_view bytecode) {
  constexpr uint32_t kCheckedByHash = 3;
  std::array<uint32_t, 4> header{};
  if (bytecode.size() < sizeof header) return false;
  std::memcpy(header.data(), bytecode.data(), sizeof header);
  return header[1] == 0 ? le32toh(header[2]) == kLayerTime : le32toh(header[1]) == kCheckedByHash;
}

absl::Status KeepFolder(const TestEnvironment& environment, int written,
                        std::string_view source_folder, LayerWriter& layer) {
  const std::string folder = JoinPath(source_folder, "__pycache__");
  const absl::StatusOr<UniqueFd> opened = OpenBeneath(written, folder, O_RDONLY | O_DIRECTORY);
  if (!opened.ok()) return absl::OkStatus();
  for (const std::string& name : ListFolder(".", opened->get())) {
    const std::string source = JoinPath(source_folder, name.substr(0, name.find('.')) + ".py");
    if (!name.ends_with(".pyc") || !environment.base.Mode(source)) continue;
    const absl::StatusOr<UniqueFd> file = OpenBeneath(opened->get(), name, O_RDONLY | O_NONBLOCK);
    struct stat info{};
    if (!file.ok() || fstat(file->get(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
    const std::string bytecode = ReadAll(file->get(), kLargestBytecode).value_or("");
    if (!IsStaleOncePatched(bytecode)) continue;
    RETURN_IF_ERROR(layer.AddFile(JoinPath(folder, name), FileMode::kRegular, bytecode));
  }
  return absl::OkStatus();
}

// Makes the layer `name` of the bytecode that an unpatched run left in its `written` folder. Only
// files made from the base's own source are kept; Python ignores each once that source changes.
absl::Status KeepBytecode(const TestEnvironment& environment, int written,
                          const std::string& name) {
  std::set<std::string_view> folders;
  for (const std::string& path : environment.base.Paths()) {
    if (path.ends_with(".py")) folders.insert(folders.end(), Parent(path));
  }
  return environment.cache.AddLayer(name, [&](LayerWriter& layer) {
    for (const std::string_view folder : folders) {
      RETURN_IF_ERROR(KeepFolder(environment, written, folder, layer));
    }
    return absl::OkStatus();
  });
}

class PytestRunner final : public CommandRunner {
 public:
  PytestRunner(const RunnerChoice& choice, const ShellCommand& command, Invocation invocation,
               const std::optional<Interpreter>& python)
      : CommandRunner(choice, command.text, std::move(invocation)) {
    SetVariables(choice, python);
    if (python && invocation_.direct) PlanFork(JoinPath(choice.root, project_), *python);
  }

  bool IdsArePaths() const override { return true; }
  bool TracesOnlyReruns() const override { return true; }
  bool IsSerial() const override { return true; }
  bool CanTraceCalls() const override { return true; }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return WithBasePytestSettings(change);
  }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return PytestRoleOf(change, project_, base);
  }

  void WarmUp(const TestEnvironment& environment, const ChangeSet& changes) const override {
    ForkingSandbox(environment, PatchedTree(environment.base, changes), /*seed=*/0);
  }

  absl::StatusOr<SuiteRun> Run(const TestEnvironment& environment,
                               const RunRequest& request) const override {
    ProtocolRun run(environment, request);
    const FileTree& patched = run.collector.tree();
    AddOrders(run, import_roots_);
    // A command that runs first could write tests anywhere.
    const bool tree_is_as_seen = environment.fast && !forked_argv_.empty();
    run.orders.update({
        {"shortcuts", environment.fast},
        {"barren", tree_is_as_seen ? BarrenFolders(patched, project_) : std::vector<std::string>()},
        {"calls", request.tracing == Tracing::kNone       ? ""
                  : request.tracing == Tracing::kAllCalls ? "all"
                                                          : "first"},
    });
    const bool has_bytecode = environment.fast && environment.cache.HasLayer(request.build_output);
    if (has_bytecode && !AltersCompiling(request.changes)) {
      run.policy.layers.insert(run.policy.layers.begin(), request.build_output);
    }

    const auto start = [&](const Command& command) {
      return Start(environment, run.policy, command, patched, request.seed);
    };
    ASSIGN_OR_RETURN(const SandboxedProcess process, run.Run(invocation_.argv, {}, start));
    if (environment.fast && request.keep_build_output && !has_bytecode) {
      // Without it, later runs are only slower.
      KeepBytecode(environment, process.WrittenFolder(), request.build_output).IgnoreError();
    }
    RefineFailures(run.collector);
    return std::move(run).Finish({.started = false, .no_tests_code = kNoTestsCollected});
  }

 private:
  void SetVariables(const RunnerChoice& choice, const std::optional<Interpreter>& python) {
    std::vector<std::string>& env = invocation_.env;
    import_roots_ = {project_};
    std::vector<std::string> path = {std::string(kSandboxLibraryFolder)};
    const std::string given = TakeVariable(env, "PYTHONPATH");
    for (const std::string_view folder : Split(given, ':')) {
      if (folder.empty()) continue;
      path.emplace_back(folder);
      const std::string in_tree =
          folder.starts_with('/') ? RelativePath(folder, choice.root) : JoinPath(project_, folder);
      import_roots_.push_back(NormalPath(in_tree));
    }
    // Also ahead of an installed copy, which the patch would not reach.
    if (std::string source = SourceFolder(choice, python); !source.empty()) {
      path.push_back(std::move(source));
      import_roots_.push_back(JoinPath(project_, "src"));
    }
    const std::string plugins = TakeVariable(env, "PYTEST_PLUGINS");
    env.push_back("PYTHONPATH=" + Join(path, ":"));
    env.push_back("PYTEST_PLUGINS=patchvet_pytest" + (plugins.empty() ? "" : "," + plugins));
  }

  // Only for `python -m pytest ...` and `pytest ...`, with nothing in between.
  void PlanFork(const std::string& folder, const Interpreter& python) {
    const std::vector<std::string>& argv = invocation_.argv;
    if (argv.size() >= 3 && argv[0] == python.executable && argv[1] == "-m" &&
        argv[2] == "pytest") {
      forked_argv_ = {folder, "-m"};
      forked_argv_.insert(forked_argv_.end(), argv.begin() + 3, argv.end());
    } else if (IsPytestName(argv[0]) && Parent(argv[0]) == Parent(python.executable)) {
      forked_argv_ = {std::string(Parent(argv[0]))};
      forked_argv_.insert(forked_argv_.end(), argv.begin(), argv.end());
    }
    interpreter_ = python.executable;
  }

  // Starts the seed's fork server if need be. Null where the run must start afresh.
  std::shared_ptr<SharedSandbox> ForkingSandbox(const TestEnvironment& environment,
                                                const FileTree& patched, int seed) const {
    if (!environment.fast || forked_argv_.empty() || !environment.sandbox->get().HasNamespaces()) {
      return nullptr;
    }
    // The user may ask for random seeds, and all the forks of a server would share one.
    const std::string given = ValueIn(environment.env, kHashSeed).value_or("");
    if (given.empty() || given == "random") return nullptr;
    // One call has too few runs under the other seeds to pay for their servers.
    if (seed != 0 && !environment.policy.build_ahead) return nullptr;
    std::shared_ptr<SharedSandbox> sandbox =
        seed == 0 ? environment.sandbox : environment.sandbox->ForSeed(seed);
    if (!sandbox) return nullptr;
    std::vector<std::string> server = {interpreter_,
                                       JoinPath(kSandboxLibraryFolder, "patchvet_pytest_server.py"),
                                       environment.root, "shortcuts"};
    const bool all_plugins_load =
        !DisablesPlugins(Join(invocation_.argv, " ") + Join(environment.env, " ")) &&
        !SettingsDisablePlugins(patched, project_);
    // These steps pay only over several calls.
    if (environment.policy.build_ahead) server.emplace_back("rehearse");
    if (environment.policy.build_ahead && all_plugins_load) server.emplace_back("plugins");
    const SharedSandbox::Names* preloaded = sandbox->ForkServer(
        {.layers = environment.policy.layers, .limits = {.wall = std::chrono::seconds(30)}},
        environment.CommandOn({}, std::move(server)), environment.stop);
    const bool fits = preloaded != nullptr &&
                      (all_plugins_load || !preloaded->contains("plugins")) &&
                      !MayShadow(patched, *preloaded, import_roots_);
    return fits ? sandbox : nullptr;
  }

  absl::StatusOr<SandboxedProcess> Start(const TestEnvironment& environment, const Policy& policy,
                                         const Command& command, const FileTree& patched,
                                         int seed) const {
    if (const std::shared_ptr<SharedSandbox> forking = ForkingSandbox(environment, patched, seed)) {
      Command forked = command;
      forked.forked = true;
      forked.argv = forked_argv_;
      if (auto process = forking->get().Start(policy, forked); process.ok()) return process;
    }
    return environment.sandbox->get().Start(policy, command);
  }

  std::vector<std::string> import_roots_;  // Within the tree; the project's folder is first.
  std::string interpreter_;
  std::vector<std::string> forked_argv_;  // As patchvet_pytest_server.py takes it.
};

std::string DetectPytest(const RunnerChoice& choice, Toolchain& toolchain) {
  if (!HasPython(choice.base, choice.project) && !HasPython(choice.patched, choice.project)) {
    return "";
  }
  toolchain.AddInterpreter("python");
  return "python3 -m pytest";
}

absl::StatusOr<std::unique_ptr<TestRunner>> MakePytestRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain) {
  const bool detected = choice.command.empty();
  if (detected) toolchain.AddInterpreter("python");
  const std::optional<Interpreter>& python = toolchain.interpreter("python");
  if (detected && (!python || !python::HasPackage(*python, "pytest"))) {
    return Unavailable(
        "pytest is missing: no Python in the project's .venv or on the PATH has it. Install it "
        "there, or name another command with --test-command");
  }
  ShellCommand resolved = command;
  UseInterpreter(choice, toolchain, resolved);
  // Without settings, the plugin skips every test that needs Django.
  std::vector<std::string> env;
  if (detected && python::HasPackage(*python, "pytest_django") &&
      !PytestSetsUpDjango(choice.base, choice.project)) {
    env = DjangoVariables(choice.base, choice.project);
  }
  env.insert(env.end(), choice.env.begin(), choice.env.end());
  ASSIGN_OR_RETURN(Invocation invocation, PlanInvocation(resolved, choice.before, env, toolchain));
  return std::make_unique<PytestRunner>(choice, command, std::move(invocation), python);
}

}  // namespace

std::string SourceFolder(const RunnerChoice& choice, const std::optional<Interpreter>& python) {
  const std::string source = JoinPath(choice.project, "src");
  if ((!HasPython(choice.base, source) && !HasPython(choice.patched, source)) ||
      IsItselfAPackage(choice.base, source, python)) {
    return "";
  }
  // PYTHONPATH cannot hold a colon, which the checkout's own path might.
  return Contains(choice.root, ":") ? "src" : JoinPath(choice.root, source);
}

bool RunsPytest(const ShellCommand& command) {
  // The plugin reaches pytest by PYTHONPATH, so not where that is replaced or ignored.
  if (command.needs_shell && Contains(command.text, "PYTHONPATH=")) return false;
  const auto pytest = std::ranges::find_if(command.words, IsPytestName);
  return pytest != command.words.end() &&
         std::none_of(command.words.begin(), pytest, [](const std::string& word) {
           return word == "-I" || word == "-E" || word.starts_with("PYTHONPATH=");
         });
}

RunnerKind PytestKind() {
  return {.precedence = 1,
          .hash_seed = kHashSeed,
          .detect = DetectPytest,
          .understands = RunsPytest,
          .make = MakePytestRunner};
}

}  // namespace patchvet::python

#include "ecosystems/python/pytest/pytest_runner.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/python/pytest/bytecode.h"
#include "ecosystems/python/pytest/python_tree.h"
#include "ecosystems/python/pytest/report.h"
#include "ecosystems/python/toolchain.h"

namespace patchvet {
namespace {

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

// As the user may ask. All the forks of a server would share one.
bool HasRandomSeed(const std::vector<std::string>& env) {
  const auto last = std::find_if(env.rbegin(), env.rend(), [](const std::string& variable) {
    return variable.starts_with(kHashSeed);
  });
  return last == env.rend() || *last == kHashSeed || last->ends_with("=random");
}

class PytestRunner final : public TestRunner {
 public:
  PytestRunner(const RunnerChoice& choice, const ShellCommand& command, Invocation invocation,
               const std::optional<Interpreter>& python)
      : text_(command.text),
        argv_(std::move(invocation.argv)),
        project_(choice.project),
        env_(std::move(invocation.env)) {
    SetVariables(choice, python);
    if (python && invocation.direct) PlanFork(JoinPath(choice.root, project_), *python);
  }

  const std::string& CommandLine() const override { return text_; }
  std::vector<std::string> Environment() const override { return env_; }
  bool CanSelect() const override { return true; }
  bool TracesOnlyReruns() const override { return true; }
  bool CanTraceCalls() const override { return true; }

  std::optional<File> WithBaseParts(const FileChange& change) const override {
    return WithBasePytestSettings(change);
  }

  FileRole RoleOf(const FileChange& change, const FileTree& base) const override {
    return PytestRoleOf(change, project_, base);
  }

  void WarmUp(const Workbench& bench, const ChangeSet& changes) const override {
    ForkingSandbox(bench, PatchedTree(bench.base, changes), /*seed=*/0);
  }

  absl::StatusOr<SuiteRun> Run(const Workbench& bench, const RunRequest& request) const override {
    const PatchedTree patched(bench.base, request.changes);
    // A command that runs first could write tests anywhere.
    const bool tree_is_as_seen = bench.fast && !forked_argv_.empty();
    const File orders{
        .content = PytestOrders(
            bench, request, ChangedModules(request.changes, patched, import_roots_),
            tree_is_as_seen ? BarrenFolders(patched, project_) : std::vector<std::string>())};
    Command command = bench.CommandOn(request.changes, argv_);
    command.writes.push_back({OrdersPath(), &orders});

    Policy policy = bench.policy;
    policy.limits.wall = request.timeout.value_or(policy.limits.wall);
    const bool has_bytecode = bench.fast && bench.cache.HasLayer(request.products);
    if (has_bytecode && !AltersCompiling(request.changes)) {
      policy.layers.insert(policy.layers.begin(), request.products);
    }

    ASSIGN_OR_RETURN(SandboxedProcess process,
                     Start(bench, policy, command, patched, request.seed));
    PytestReport report(bench, request, patched);
    ASSIGN_OR_RETURN(v1::RunResult run,
                     bench.Await(process, [&](std::string_view bytes) { report.Read(bytes); }));
    if (bench.fast && request.keep_products && !has_bytecode) {
      // Without it, later runs are only slower.
      KeepBytecode(bench, process.WrittenFolder(), request.products).IgnoreError();
    }
    return std::move(report).Finish(std::move(run), policy.limits);
  }

 private:
  static std::string OrdersPath() { return JoinPath(kSandboxRunFolder, "orders.json"); }

  void SetVariables(const RunnerChoice& choice, const std::optional<Interpreter>& python) {
    import_roots_ = {project_};
    std::vector<std::string> path = {std::string(kSandboxLibraryFolder)};
    const std::string given = TakeVariable(env_, "PYTHONPATH");
    for (const std::string_view folder : Split(given, ':')) {
      if (folder.empty()) continue;
      path.emplace_back(folder);
      const std::string in_tree =
          folder.starts_with('/') ? RelativePath(folder, choice.root) : JoinPath(project_, folder);
      import_roots_.push_back(NormalPath(in_tree));
    }
    // Also ahead of an installed copy, which the patch would not reach.
    const std::string source = JoinPath(project_, "src");
    if ((HasPython(choice.base, source) || HasPython(choice.patched, source)) &&
        !IsItselfAPackage(choice.base, source, python)) {
      // PYTHONPATH cannot hold a colon, which the checkout's own path might.
      path.push_back(Contains(choice.root, ":") ? "src" : JoinPath(choice.root, source));
      import_roots_.push_back(source);
    }
    const std::string plugins = TakeVariable(env_, "PYTEST_PLUGINS");
    env_.push_back("PYTHONPATH=" + Join(path, ":"));
    env_.push_back("PYTEST_PLUGINS=patchvet_pytest" + (plugins.empty() ? "" : "," + plugins));
    env_.push_back("PATCHVET_ORDERS=" + OrdersPath());
  }

  // Only for `python -m pytest ...` and `pytest ...`, with nothing in between.
  void PlanFork(const std::string& folder, const Interpreter& python) {
    if (argv_.size() >= 3 && argv_[0] == python.executable && argv_[1] == "-m" &&
        argv_[2] == "pytest") {
      forked_argv_ = {folder, "-m"};
      forked_argv_.insert(forked_argv_.end(), argv_.begin() + 3, argv_.end());
    } else if (IsPytestName(argv_[0]) && Parent(argv_[0]) == Parent(python.executable)) {
      forked_argv_ = {std::string(Parent(argv_[0]))};
      forked_argv_.insert(forked_argv_.end(), argv_.begin(), argv_.end());
    }
    interpreter_ = python.executable;
  }

  // Starts the seed's fork server if need be. Null where the run must start afresh.
  std::shared_ptr<SharedSandbox> ForkingSandbox(const Workbench& bench, const FileTree& patched,
                                                int seed) const {
    if (!bench.fast || forked_argv_.empty() || !bench.sandbox->get().HasNamespaces()) {
      return nullptr;
    }
    if (HasRandomSeed(bench.env)) return nullptr;
    // One call has too few runs under the other seeds to pay for their servers.
    if (seed != 0 && !bench.policy.build_ahead) return nullptr;
    std::shared_ptr<SharedSandbox> sandbox =
        seed == 0 ? bench.sandbox : bench.sandbox->ForSeed(seed);
    if (!sandbox) return nullptr;
    std::vector<std::string> server = {interpreter_,
                                       JoinPath(kSandboxLibraryFolder, "patchvet_pytest_server.py"),
                                       bench.root, "shortcuts"};
    const bool all_plugins_load = !DisablesPlugins(Join(argv_, " ") + Join(bench.env, " ")) &&
                                  !SettingsDisablePlugins(patched, project_);
    // These steps pay only over several calls.
    if (bench.policy.build_ahead) server.emplace_back("rehearse");
    if (bench.policy.build_ahead && all_plugins_load) server.emplace_back("plugins");
    const SharedSandbox::Names* preloaded = sandbox->ForkServer(
        {.layers = bench.policy.layers, .limits = {.wall = std::chrono::seconds(30)}},
        bench.CommandOn({}, std::move(server)), bench.stop);
    const bool fits = preloaded != nullptr &&
                      (all_plugins_load || !preloaded->contains("plugins")) &&
                      !MayShadow(patched, *preloaded, import_roots_);
    return fits ? sandbox : nullptr;
  }

  absl::StatusOr<SandboxedProcess> Start(const Workbench& bench, const Policy& policy,
                                         const Command& command, const FileTree& patched,
                                         int seed) const {
    if (const std::shared_ptr<SharedSandbox> forking = ForkingSandbox(bench, patched, seed)) {
      Command forked = command;
      forked.forked = true;
      forked.argv = forked_argv_;
      if (auto process = forking->get().Start(policy, forked); process.ok()) return process;
    }
    return bench.sandbox->get().Start(policy, command);
  }

  std::string text_;
  std::vector<std::string> argv_;
  std::string project_;
  std::vector<std::string> env_;
  std::vector<std::string> import_roots_;  // Within the tree; the project's folder is first.
  std::string interpreter_;
  std::vector<std::string> forked_argv_;  // As patchvet_pytest_server.py takes it.
};

}  // namespace

std::string DetectPytest(const RunnerChoice& choice, Toolchain& toolchain) {
  if (!HasPython(choice.base, choice.project) && !HasPython(choice.patched, choice.project)) {
    return "";
  }
  toolchain.AddInterpreter("python");
  return "python3 -m pytest";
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

absl::StatusOr<std::unique_ptr<TestRunner>> MakePytestRunner(const RunnerChoice& choice,
                                                             const ShellCommand& command,
                                                             Toolchain& toolchain) {
  const bool detected = choice.command.empty();
  const std::optional<Interpreter>& python = toolchain.interpreter("python");
  if (detected && (!python || !python::HasPackage(*python, "pytest"))) {
    return Unavailable(
        "pytest is missing: no Python in the project's .venv or on the PATH has it. Install it "
        "there, or name another command with --test-command");
  }
  ShellCommand resolved = command;
  if (detected) resolved.words[0] = python->executable;
  ASSIGN_OR_RETURN(Invocation invocation,
                   PlanInvocation(resolved, choice.before, choice.env, toolchain));
  return std::make_unique<PytestRunner>(choice, command, std::move(invocation), python);
}

}  // namespace patchvet

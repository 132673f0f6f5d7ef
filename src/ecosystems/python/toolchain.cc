#include "ecosystems/python/toolchain.h"

#include <sys/stat.h>

#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "toolchain/installed_tools.h"

namespace patchvet::python {
namespace {

constexpr size_t kLargestSmallFile = 64 << 10;
constexpr size_t kLargestGeneratedFile = 256 << 10;
constexpr const char* kVersionModules[] = {"_version.py", "version.py", "__version__.py"};
constexpr const char* kMetadata[] = {"PKG-INFO", "entry_points.txt", "top_level.txt"};

std::string PrefixOf(std::string_view executable) {
  return std::string(Parent(Parent(executable)));
}

// "PREFIX/lib/python3.X", preferring the version in the executable's own name.
std::string FindStandardLibrary(const SandboxFiles& files, const std::string& prefix,
                                std::string_view executable_name) {
  for (const char* lib : {"lib", "lib64"}) {
    const std::string folder = JoinPath(prefix, lib);
    const auto is_library = [&](std::string_view name) {
      return (name.starts_with("python3.") || name.starts_with("pypy3")) &&
             files.Exists(JoinPath(JoinPath(folder, name), "os.py"));
    };
    if (is_library(executable_name)) return JoinPath(folder, executable_name);
    for (const std::string& name : files.List(folder)) {
      if (is_library(name)) return JoinPath(folder, name);
    }
  }
  return "";
}

std::string_view SettingIn(std::string_view config, std::string_view key) {
  for (const std::string_view line : Lines(config)) {
    const size_t equals = line.find('=');
    if (equals != std::string_view::npos && Trim(line.substr(0, equals)) == key) {
      return Trim(line.substr(equals + 1));
    }
  }
  return "";
}

// Not the whole prefix, which may be a home folder or hold pip's and conda's credentials.
void ShowPrefix(const std::string& prefix, Interpreter& python) {
  if (IsWithin(prefix, "/usr") || prefix == "/") return;
  const std::string real_prefix = RealPath(prefix).value_or(prefix);
  std::vector<const char*> parts = {"bin", "lib", "lib64", "include", "pyvenv.cfg"};
  if (IsFolder(prefix + "/conda-meta")) parts.insert(parts.end(), {"share", "ssl", "libexec"});
  for (const char* part : parts) {
    // A link could lead anywhere, and the folder may be a stranger's.
    std::string path = JoinPath(prefix, part);
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0) continue;
    if (!S_ISLNK(info.st_mode) || IsWithin(RealPath(path).value_or(""), real_prefix)) {
      python.host_paths.push_back(std::move(path));
    }
  }
}

// Each link on the way to the interpreter must be there too.
void ShowLinks(const SandboxFiles& files, std::string path, const std::string& real,
               Interpreter& python) {
  constexpr int kMostLinks = 16;
  for (int i = 0; i < kMostLinks; ++i) {
    const absl::StatusOr<std::string> target = ReadLink(path);
    if (!target.ok()) return;
    path = NormalPath(target->starts_with('/') ? *target : JoinPath(Parent(path), *target));
    // Folding ".." as text can name a place that the link does not lead to at all.
    if (RealPath(path).value_or("") != real) return;
    const std::string prefix = PrefixOf(path);
    if (Exists(prefix + "/pyvenv.cfg") ||
        !FindStandardLibrary(files, prefix, BaseName(path)).empty()) {
      ShowPrefix(prefix, python);
    } else {
      python.host_paths.push_back(path);
    }
  }
}

void AddPackageFolder(const SandboxFiles& files, const std::string& folder, Interpreter& python) {
  if (files.IsFolder(folder)) python.package_folders.push_back(files.OnHost(folder));
}

void AddSystemPackages(const SandboxFiles& files, const std::string& prefix, Interpreter& python) {
  const std::string_view version = BaseName(python.standard_library);
  const std::string user_base = JoinPath(HostVariable("HOME"), ".local");
  const std::string user_packages = fmt::format("{}/lib/{}/site-packages", user_base, version);
  if (!files.HasImage() && user_base.starts_with('/') && IsFolder(user_packages)) {
    python.package_folders.push_back(user_packages);
    python.host_paths.push_back(user_packages);
    python.env.push_back("PYTHONUSERBASE=" + user_base);
  }
  for (const char* lib : {"local/lib", "local/lib64", "lib", "lib64"}) {
    for (const char* name : {"site-packages", "dist-packages"}) {
      AddPackageFolder(files, fmt::format("{}/{}/{}/{}", prefix, lib, version, name), python);
    }
  }
  AddPackageFolder(files, prefix + "/lib/python3/dist-packages", python);
}

// Empty unless the set-up installed something there.
std::string FilledVirtualenv(const SandboxFiles& files) {
  const std::string virtualenv = files.InSetupFolder(kSetupVirtualenv);
  return files.InLayer(virtualenv + "/used") ? virtualenv : "";
}

// The set-up's own virtualenv is also the user's folder of packages, and it leads on to those of
// the interpreter that it was made from.
void AddSetupPackages(const SandboxFiles& files, bool is_virtualenv, Interpreter& python) {
  const std::string filled = FilledVirtualenv(files);
  if (filled.empty() || (is_virtualenv && !IsWithin(python.executable, filled))) return;
  const std::string own = files.OnHost(
      fmt::format("{}/lib/{}/site-packages", filled, BaseName(python.standard_library)));
  if (own.empty()) return;
  python.package_folders.push_back(own);
  for (const auto& [name, folders] : files.ground().layer.package_folders) {
    if (name == "python") std::ranges::copy(folders, std::back_inserter(python.package_folders));
  }
  python.env = {"PYTHONUSERBASE=" + filled};
}

// A virtualenv or a conda environment.
bool IsEnvironment(const SandboxFiles& files, const std::string& folder) {
  return files.Exists(folder + "/pyvenv.cfg") || files.IsFolder(folder + "/conda-meta");
}

bool IsInterpreterName(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_first_of("0123456789"));
  return (stem == "python" || stem == "pypy") &&
         name.find_first_not_of("0123456789.t", stem.size()) == std::string_view::npos;
}

// Empty unless `executable` is a Python 3 interpreter or a virtualenv's link to one.
std::optional<Interpreter> Inspect(const SandboxFiles& files, const std::string& executable) {
  const std::string real = files.Real(executable);
  if (!IsInterpreterName(BaseName(real)) || !files.IsExecutable(real)) return std::nullopt;
  const std::string own_prefix = PrefixOf(executable);
  // Not resolved: a virtualenv is known by the path that it is run by.
  Interpreter python{.executable = executable};
  const bool is_virtualenv = files.Exists(own_prefix + "/pyvenv.cfg");
  const std::string config = files.Start(own_prefix + "/pyvenv.cfg", kLargestSmallFile);

  std::string prefix = PrefixOf(real);
  std::string library = FindStandardLibrary(files, prefix, BaseName(real));
  if (library.empty() && is_virtualenv) {  // It holds a copy, not a link.
    prefix = Parent(NormalPath(SettingIn(config, "home")));
    if (prefix.starts_with('/')) library = FindStandardLibrary(files, prefix, "");
  }
  if (library.empty()) return std::nullopt;
  python.standard_library = files.OnHost(library);

  if (is_virtualenv) {
    for (const std::string& version : files.List(own_prefix + "/lib")) {
      AddPackageFolder(files, fmt::format("{}/lib/{}/site-packages", own_prefix, version), python);
    }
  } else if (own_prefix != prefix) {
    python.executable = real;
  }
  if (!is_virtualenv || SettingIn(config, "include-system-site-packages") == "true") {
    AddSystemPackages(files, prefix, python);
  }
  AddSetupPackages(files, is_virtualenv, python);

  // What an image or a layer says is no reason to show more of the host.
  if (files.HasImage() || files.InLayer(executable)) {
    python.host_paths.clear();
    return python;
  }
  ShowPrefix(prefix, python);
  if (is_virtualenv) {
    ShowPrefix(own_prefix, python);
    ShowLinks(files, executable, real, python);
  }
  return python;
}

bool SaysItIsGenerated(std::string_view text) {
  const std::string head = AsciiLower(text.substr(0, 300));
  return Contains(head, "generated by") || Contains(head, "auto-generated");
}

// A version module from setuptools-scm or hatch-vcs, and the project's own metadata.
ChangeSet FindGeneratedFiles(const std::string& root, const std::string& project,
                             const FileTree& tree) {
  const UniqueFd checkout(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  ChangeSet found;
  const auto take = [&](const std::string& path, bool is_module) {
    if (tree.Mode(path)) return;
    const absl::StatusOr<UniqueFd> file = OpenBeneath(checkout.get(), path, O_RDONLY | O_NONBLOCK);
    const absl::StatusOr<std::string> text =
        file.ok() ? ReadAll(file->get(), kLargestGeneratedFile) : file.status();
    if (text.ok() && (!is_module || SaysItIsGenerated(*text))) {
      found.push_back({.path = path, .after = File{.content = *text}});
    }
  };
  for (const std::string& folder : {project, JoinPath(project, "src")}) {
    if (tree.Mode(folder) != FileMode::kFolder) continue;
    for (const std::string& name : ListFolder(JoinPath(root, folder))) {
      const std::string path = JoinPath(folder, name);
      if (name.ends_with(".egg-info") && !tree.Mode(path)) {
        for (const char* file : kMetadata) take(JoinPath(path, file), false);
      } else if (tree.Mode(path + "/__init__.py")) {
        for (const char* file : kVersionModules) take(JoinPath(path, file), true);
      }
    }
  }
  return found;
}

// PyPy's has its name at the end, and so is chosen last.
std::string VersionOfPython(const InstalledProgram& program) {
  static const LazyRE2 kSeries = {R"((3\.\d+)t?$)"};
  static const LazyRE2 kWhole = {R"(#define PY_VERSION\s+"([\d.]+))"};
  std::string version;
  if (!RE2::PartialMatch(program.path, *kSeries, &version)) {
    for (const std::string& library : PathsMatching(program.prefix, "lib/py*3.*"))
      RE2::PartialMatch(library, *kSeries, &version);
  }
  const std::string glob = fmt::format("include/python{}*/patchlevel.h", version);
  for (const std::string& header : PathsMatching(program.prefix, glob)) {
    if (!version.empty()) RE2::PartialMatch(ReadFile(header).value_or(""), *kWhole, &version);
  }
  return BaseName(program.path).starts_with("pypy") ? version + "-pypy" : version;
}

ToolRequests RequestedPython(const FileTree& tree, const std::string& folder) {
  static const LazyRE2 kInScript = {R"(\bpython_requires["']?\s*[=:]\s*["']([^"']*))"};
  static const LazyRE2 kInSettings = {R"((?m)^python[_-]requires\s*[=:]([^#;\n]*))"};
  ToolRequests requests;
  const auto read = [&](const char* name) {
    return DecodeSavedText(ContentOf(tree, JoinPath(folder, name)));
  };
  // A package of a workspace may leave it to the root.
  for (std::string_view above = folder;; above = Parent(above)) {
    const std::string text = ContentOf(tree, JoinPath(above, "pyproject.toml"));
    const Document toml = ParseToml(text).value_or(Document());
    for (const Document* entry :
         {&toml["project"]["requires-python"], &toml["tool"]["poetry"]["dependencies"]["python"]}) {
      requests.push_back({.range = entry->text, .source = "pyproject.toml"});
    }
    if (above.empty()) break;
  }
  for (const auto& [name, pattern] :
       {std::pair{"setup.py", &kInScript}, {"setup.cfg", &kInSettings}}) {
    if (std::string range; RE2::PartialMatch(read(name), **pattern, &range))
      requests.push_back({.range = std::string(Trim(range)), .source = name});
  }
  const Document pipfile = ParseToml(read("Pipfile")).value_or(Document());
  for (const char* key : {"python_full_version", "python_version"})
    requests.push_back({.pin = pipfile["requires"][key].text, .source = "Pipfile"});
  return requests;
}

// Nothing goes into the user's own folder of programs.
constexpr std::string_view kInstallWithUv = R"sh(
case $range in *'|'*) range=$version;; esac
UV_PYTHON_INSTALL_DIR=$prefix UV_PYTHON_BIN_DIR=$prefix/.links \
  "$manager" python install --no-config "${range:-3}"
)sh";

Tool PythonVersions() {
  return {.program = "python3",
          .package = "python",
          .names = {"python"},
          .places = {"$PYENV_ROOT/versions/*", "~/.pyenv/versions/*", "$UV_PYTHON_INSTALL_DIR/*",
                     "$XDG_DATA_HOME/uv/python/*", "~/.local/share/uv/python/*", "~/miniconda3",
                     "~/anaconda3", "~/miniforge3", "/opt/conda", "$RUNNER_TOOL_CACHE/Python/*/*"},
          .version = VersionOfPython,
          .series = 2,
          .is_language = true,
          .marks = {"pyproject.toml", "setup.py", "Pipfile", "requirements.txt"},
          .pin_files = {".python-version"},
          .requests = RequestedPython,
          .installers = {{"uv", kInstallWithUv, {"cpython-*.*.*/bin"}}},
          .flag = "--python"};
}

}  // namespace

bool HasPackage(const Interpreter& python, std::string_view name) {
  return std::ranges::any_of(python.package_folders, [&](const std::string& folder) {
    // One that is installed in place has only its record here.
    const auto is_its_record = [&](std::string_view entry) {
      return entry.ends_with(".dist-info") && SplitOnce(entry, "-").first == name;
    };
    return IsFolder(JoinPath(folder, name)) || Exists(JoinPath(folder, name) + ".py") ||
           std::ranges::any_of(ListFolder(folder), is_its_record);
  });
}

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kToolchains[] = {{
      .name = "python",
      .programs = {"pytest", "uv"},
      .interpreters = {.program = "python3",
                       .is_name = IsInterpreterName,
                       .inspect = Inspect,
                       .is_preferred =
                           [](const Interpreter& it) { return HasPackage(it, "pytest"); },
                       .in_every_project = true,
                       // As pip writes a path that is long or has spaces.
                       .named_in_script = R"re(\A.*\n'''exec' ["']?(/.*?)["']? "\$0")re",
                       .launcher_text = "sys.exit(",
                       .version_variable = "PYENV_VERSION",
                       .version_file = ".python-version"},
      .dependencies = {.folders = {".venv", "venv", "env"},
                       .programs = "bin",
                       .is_environment = IsEnvironment,
                       .active_variables = {"VIRTUAL_ENV", "CONDA_PREFIX"},
                       .of_setup = FilledVirtualenv},
      .translations = {{{"_pb2.py", "_pb2_grpc.py"}, {".proto"}}},
      .archives = {".whl"},
      .build_scripts = {"conftest.py", "setup.py", "_version.py"},
      .generated_files = FindGeneratedFiles,
      .tools = {PythonVersions()},
  }};
  return kToolchains;
}

}  // namespace patchvet::python

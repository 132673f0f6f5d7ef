#include "toolchain/toolchain.h"

#include <sys/stat.h>

#include <algorithm>
#include <functional>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "patchvet/sandbox.h"
#include "toolchain/installations.h"

namespace patchvet {
namespace {

struct DependencyKind {
  std::string_view name;
  std::string_view programs;
  bool is_virtualenv;
};

constexpr DependencyKind kDependencyKinds[] = {{".venv", "bin", true},
                                               {"venv", "bin", true},
                                               {"env", "bin", true},
                                               {"node_modules", ".bin", false}};

// Makefiles and scripts start these without the command naming them.
constexpr std::pair<std::string_view, std::string_view> kProgramOfManifest[] = {
    {"Cargo.toml", "cargo"}, {"go.mod", "go"}, {"package.json", "npm"}, {"pom.xml", "mvn"}};

constexpr std::pair<std::string_view, PackageKind> kPackageManagers[] = {
    {"cargo", PackageKind::kCargo}, {"go", PackageKind::kGo},    {"mvn", PackageKind::kMaven},
    {"mvnw", PackageKind::kMaven},  {"node", PackageKind::kNpm}, {"npm", PackageKind::kNpm}};

constexpr size_t kLongestStub = 768;

// The interpreter of a script as pip writes it: in "#!", or after "exec" where the path is odd.
std::string PythonOfScript(std::string_view start) {
  const std::vector<std::string_view> lines = Lines(start);
  if (lines.empty() || !lines[0].starts_with("#!")) return "";
  std::string_view named = Trim(lines[0].substr(2));
  named = named.substr(0, named.find(' '));
  constexpr std::string_view kExec = "'''exec' ";
  if (lines.size() > 1 && lines[1].starts_with(kExec)) {
    named = lines[1].substr(kExec.size(), lines[1].find(" \"$0\"") - kExec.size());
    if (named.size() > 2 && !named.starts_with('/')) named = named.substr(1, named.size() - 2);
  }
  return named.starts_with('/') && IsPythonName(BaseName(named)) ? std::string(named) : "";
}

std::string FingerprintOf(const std::set<std::string>& paths) {
  KeyBuilder key;
  for (const std::string& path : paths) {
    struct stat info{};
    stat(path.c_str(), &info);
    key.Add(
        fmt::format("{} {} {}.{}", path, info.st_ino, info.st_ctim.tv_sec, info.st_ctim.tv_nsec));
  }
  return key.Key();
}

}  // namespace

Toolchain::Toolchain(std::string root, const std::string& project_folder, const FileTree& tree,
                     Ground ground)
    : root_(std::move(root)),
      project_(JoinPath(root_, project_folder)),
      tree_(&tree),
      files_(root_, tree, std::move(ground)) {
  const Ground& under = files_.ground();
  // Either may be evicted and made anew under the same name.
  if (files_.HasImage()) watched_.insert(under.image.folder + "/usr");
  if (!under.layer.folder.empty()) {
    watched_.insert(JoinPath(under.layer.folder, kSetupLeftOut));
    read_only_ = under.layer.shown;
    AddDependencyFolders(project_folder, /*in_layer=*/true);
    const std::string virtualenv = JoinPath(root_, kSetupVirtualenv);
    if (files_.InLayer(virtualenv + "/used")) {
      setup_virtualenv_ = virtualenv;
      dependency_programs_.push_back(virtualenv + "/bin");
    }
    const std::string programs = JoinPath(root_, JoinPath(kSetupFolder, "bin"));
    if (files_.InLayer(programs)) dependency_programs_.push_back(programs);
  }
  if (!under.clean) AddDependencyFolders(project_folder, /*in_layer=*/false);
}

void Toolchain::AddDependencyFolders(const std::string& project_folder, bool in_layer) {
  for (std::string_view folder = project_folder;; folder = Parent(folder)) {
    for (const DependencyKind& kind : kDependencyKinds) {
      const std::string in_tree = JoinPath(folder, kind.name);
      const std::string path = JoinPath(root_, in_tree);
      if (files_.InLayer(path) != in_layer || !files_.IsFolder(path) || tree_->Mode(in_tree))
        continue;
      // A virtualenv of the host's belongs to the host's Python.
      if (kind.is_virtualenv && !in_layer && files_.HasImage()) continue;
      // It may be a link, which another commit could have pointed anywhere.
      const std::string real = files_.Real(path);
      if (kind.is_virtualenv ? !IsPythonEnvironment(files_, real) : BaseName(real) != kind.name)
        continue;
      dependency_programs_.push_back(JoinPath(path, kind.programs));
      if (!in_layer) UseHostFolder(path);
    }
    if (folder.empty()) return;
  }
}

// The packages of a monorepo have some of their own.
void Toolchain::AddNestedNodeModules() {
  for (const std::string& path : tree_->Paths()) {
    if (BaseName(path) != "package.json") continue;
    const std::string folder = JoinPath(root_, JoinPath(Parent(path), "node_modules"));
    if (IsFolder(folder)) AdoptDependencyFolderOf(folder + "/.bin/program");
  }
}

void Toolchain::UseHostFolder(const std::string& folder) {
  dependency_folders_.insert(folder);
  watched_.insert({folder, folder + "/.package-lock.json"});
}

std::vector<std::string> Toolchain::SearchPath() const {
  std::vector<std::string> folders;
  const std::string path = files_.Variable("PATH");
  for (const std::string_view folder : Split(path, ':')) {
    if (folder.starts_with('/')) folders.push_back(NormalPath(folder));
  }
  folders.insert(folders.end(), {"/usr/local/bin", "/usr/bin", "/bin"});
  return folders;
}

std::vector<std::string> Toolchain::Candidates(std::string_view name) const {
  if (Contains(name, "/")) {
    return {NormalPath(name.starts_with('/') ? std::string(name) : JoinPath(project_, name))};
  }
  std::vector<std::string> folders = dependency_programs_;
  // An environment that is active, or else an interpreter already chosen, comes before the PATH.
  folders.insert(folders.begin(), path_.begin(), path_.end());
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const std::string active = files_.Variable(variable); active.starts_with('/')) {
      folders.push_back(NormalPath(active + "/bin"));
    }
  }
  for (std::string& folder : SearchPath()) folders.push_back(std::move(folder));

  std::vector<std::string> found;
  for (const std::string& folder : folders) {
    std::optional<std::string> path = JoinPath(folder, name);
    if (!files_.IsExecutable(*path)) continue;
    if (BaseName(folder) == "shims") path = ResolvePyenvShim(files_, *path, project_);
    if (path && std::ranges::count(found, *path) == 0) found.push_back(*std::move(path));
  }
  return found;
}

std::optional<std::string> Toolchain::Add(std::string_view program) {
  if (program.empty()) return std::nullopt;
  for (const auto& [name, kind] : kPackageManagers) {
    if (name != BaseName(program) || !package_managers_.insert(kind).second) continue;
    if (kind == PackageKind::kNpm) AddNestedNodeModules();
  }
  for (const std::string& path : Candidates(program)) {
    if (std::optional<std::string> usable = Recognise(path)) {
      (IsSystemPath(path) ? system_programs_ : watched_).insert(files_.OnHost(path));
      return usable;
    }
  }
  // Debian has no `python`, and projects' commands mostly mean Python 3 by it.
  if (program != "python") return std::nullopt;
  std::optional<std::string> python3 = Add("python3");
  if (python3) links_["python"] = *python3;
  return python3;
}

std::optional<Python> Toolchain::Inspect(const std::string& interpreter) {
  const auto [known, is_new] = inspected_.try_emplace(interpreter);
  if (is_new) known->second = InspectPython(files_, interpreter);
  return known->second;
}

void Toolchain::AddPython(std::string_view package) {
  if (python_) return;
  std::vector<std::string> others;
  std::vector<std::string> candidates = Candidates("python3");
  // Another interpreter may have the package, but not the project's dependencies.
  const auto in_layer = [&](const std::string& path) { return files_.InLayer(path); };
  if (std::ranges::any_of(candidates, in_layer)) std::erase_if(candidates, std::not_fn(in_layer));
  for (const std::string& path : candidates) {
    std::optional<Python> python = Inspect(path);
    if (python) AddSetupPackages(*python);
    if (python && python->HasPackage(package) && Recognise(path)) return;
    if (python) others.push_back(path);
  }
  for (const std::string& path : others) {
    if (Recognise(path)) return;
  }
}

void Toolchain::AddByManifests() {
  for (const auto& [manifest, program] : kProgramOfManifest) {
    if (tree_->Mode(JoinPath(RelativePath(project_, root_), manifest))) Add(program);
  }
}

// One further down, or under a name of its own. It must be the user's: not committed, and really
// there and not behind a link.
void Toolchain::AdoptDependencyFolderOf(const std::string& program) {
  const std::string folder(Parent(Parent(program)));
  if (files_.ground().clean || !IsWithin(folder, root_) || IsVisible(folder) ||
      files_.InLayer(folder) || tree_->Mode(RelativePath(folder, root_)) ||
      RealPath(folder).value_or("") != folder) {
    return;
  }
  if (Parent(program).ends_with("/node_modules/.bin") ||
      (!files_.HasImage() && IsPythonEnvironment(files_, folder))) {
    UseHostFolder(folder);
  }
}

// A program of the image or the layer is there already, with all that it needs.
std::optional<std::string> Toolchain::RecogniseInPlace(const std::string& path) {
  const bool hidden = IsWithin(path, root_) && !IsVisible(path) && !files_.InLayer(path);
  if (hidden || !files_.IsExecutable(path)) return std::nullopt;
  const bool is_python = IsPythonName(BaseName(path));
  std::optional<Python> python =
      Inspect(is_python ? path : PythonOfScript(files_.Start(path, kLongestStub)));
  std::string usable = python && is_python ? python->executable : path;
  // A script's first line may name any interpreter on the host.
  if (python && (is_python || files_.HasImage() || files_.InLayer(python->executable)))
    UsePython(*std::move(python));
  if (HasComponent(files_.Real(path), "node_modules") && BaseName(path) != "node") Add("node");
  PutOnPath(Parent(path));
  return usable;
}

std::optional<std::string> Toolchain::Recognise(const std::string& path) {
  AdoptDependencyFolderOf(path);
  if (files_.HasImage() || files_.InLayer(path)) return RecogniseInPlace(path);
  const absl::StatusOr<std::string> real = RealPath(path);
  if ((IsWithin(path, root_) && !IsVisible(path)) || !real.ok() || !IsExecutableFile(*real)) {
    return std::nullopt;
  }
  if (std::optional<Python> python = IsPythonName(BaseName(path)) ? Inspect(path) : std::nullopt) {
    std::string executable = python->executable;
    UsePython(*std::move(python));
    return executable;
  }

  // A repository can name any path, so a file by itself is shown only if it is on the user's own
  // PATH, and is compiled or pip's stub: another script there may hold anything.
  const bool on_path = std::ranges::count(SearchPath(), Parent(path)) > 0;
  const std::string start = files_.Start(*real, kLongestStub);
  RecogniseInstallation(path, *real, on_path);
  std::optional<Python> python = Inspect(PythonOfScript(start));
  const bool is_stub = python && start.size() < kLongestStub && Contains(start, "sys.exit(");
  if (python) UsePython(*std::move(python));
  if (on_path && (is_stub || start.starts_with("\177ELF"))) Show(*real);
  if (!IsVisible(*real) && !IsVisible(path)) return std::nullopt;
  if (!IsVisible(path)) {
    links_[std::string(BaseName(path))] = *real;
    return *real;
  }
  PutOnPath(Parent(path));
  return path;
}

void Toolchain::RecogniseInstallation(const std::string& path, const std::string& real,
                                      bool on_path) {
  const std::optional<Installation> installation = FindInstallation(real);
  // Packages that are not on the PATH are another project's, not a toolchain.
  if (!installation || (installation->program_folder.empty() && !on_path && !IsVisible(real))) {
    return;
  }
  if (IsWithin(real, root_) && !IsVisible(real)) return;
  for (const std::string& host_path : installation->host_paths) Show(host_path);
  if (!installation->program_folder.empty()) PutOnPath(installation->program_folder);
  env_.insert(installation->env.begin(), installation->env.end());
  for (const std::string& needed : installation->needs) {
    if (needed != BaseName(path)) Add(needed);
  }
}

// The set-up's own virtualenv is also the user's folder of packages, and it leads on to those of
// the interpreter that it was made from.
void Toolchain::AddSetupPackages(Python& python) const {
  if (setup_virtualenv_.empty() ||
      (python.is_virtualenv && !IsWithin(python.executable, setup_virtualenv_))) {
    return;
  }
  const std::string own = files_.OnHost(
      fmt::format("{}/lib/{}/site-packages", setup_virtualenv_, BaseName(python.standard_library)));
  if (own.empty()) return;
  const std::vector<std::string>& more = files_.ground().layer.python_packages;
  python.package_folders.push_back(own);
  python.package_folders.insert(python.package_folders.end(), more.begin(), more.end());
  python.env = {"PYTHONUSERBASE=" + setup_virtualenv_};
}

void Toolchain::UsePython(Python python) {
  AddSetupPackages(python);
  for (const std::string& path : python.host_paths) Show(path);
  watched_.insert(files_.OnHost(python.executable));
  watched_.insert(python.package_folders.begin(), python.package_folders.end());
  if (python_) return;
  env_.insert(python.env.begin(), python.env.end());
  PutOnPath(Parent(python.executable));
  // Or an interpreter in /usr/local/bin would win over this one.
  if (IsSystemPath(python.executable)) links_["python3"] = python.executable;
  python_ = std::move(python);
}

void Toolchain::Show(const std::string& path) {
  // The checkout's own files come from the snapshot, where a link cannot lead to the host.
  if (IsVisible(path) || IsWithin(path, root_)) return;
  if (!IsWithin(RealPath(std::string(Parent(path))).value_or(root_), root_)) {
    read_only_.insert(path);
  }
}

void Toolchain::PutOnPath(std::string_view folder) {
  const bool standard = folder == "/usr/bin" || folder == "/usr/local/bin" || folder == "/bin" ||
                        (files_.HasImage() && std::ranges::count(SearchPath(), folder) > 0);
  if (!standard && std::ranges::count(path_, folder) == 0) path_.emplace_back(folder);
}

bool Toolchain::IsVisible(const std::string& path) const {
  const auto holds = [&](const std::string& folder) { return IsWithin(path, folder); };
  return (IsSystemPath(path) && !IsWithin(path, root_)) ||
         std::ranges::any_of(dependency_folders_, holds) || std::ranges::any_of(read_only_, holds);
}

std::vector<std::string> Toolchain::Environment(std::string_view default_path) const {
  std::vector<std::string> folders = path_;
  const auto add = [&](const std::string& folder) {
    if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  };
  for (const std::string& folder : dependency_programs_) add(folder);
  const std::vector<std::string> search_path = SearchPath();
  if (files_.HasImage()) {
    add(std::string(kSandboxProgramFolder));
    std::ranges::for_each(search_path, add);
  }
  for (const std::string_view folder : Split(default_path, ':')) add(std::string(folder));
  for (const std::string& folder : search_path) {
    if (IsSystemPath(folder)) add(folder);
  }
  std::vector<std::string> env = files_.ground().image.env;
  std::erase_if(env, [](const std::string& variable) {
    return variable.starts_with("PATH=") || variable.starts_with("HOME=");
  });
  env.insert(env.end(), env_.begin(), env_.end());
  // Or `uv run` would install the project again.
  if (!files_.ground().layer.name.empty()) env.emplace_back("UV_NO_SYNC=1");
  // LeakSanitizer needs ptrace, and would fail every sanitized program at its exit.
  env.emplace_back("LSAN_OPTIONS=detect_leaks=0");
  env.push_back("PATH=" + Join(folders, ":"));
  return env;
}

std::string Toolchain::Fingerprint() const {
  return FingerprintOf(watched_) + files_.ground().image.key;
}

std::string Toolchain::SystemFingerprint() const { return FingerprintOf(system_programs_); }

}  // namespace patchvet

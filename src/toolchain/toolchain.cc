#include "toolchain/toolchain.h"

#include <sys/stat.h>

#include <algorithm>
#include <functional>

#include <re2/re2.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "patchvet/sandbox.h"
#include "toolchain/version_managers.h"

namespace patchvet {
namespace {

constexpr size_t kLongestLauncher = 768;

// Null unless the last part of `path` is an interpreter's name.
const ToolchainKind* KindOfInterpreter(std::string_view path) {
  for (const ToolchainKind* kind : ToolchainKinds()) {
    const auto is_name = kind->interpreters.is_name;
    if (is_name != nullptr && is_name(BaseName(path))) return kind;
  }
  return nullptr;
}

// The absolute path that a script's first lines name. Empty if there is none.
std::string InterpreterOfScript(const std::string& start) {
  if (!start.starts_with("#!")) return "";
  const std::string_view line = Trim(Lines(start)[0].substr(2));
  std::string named(line.substr(0, line.find(' ')));
  for (const ToolchainKind* kind : ToolchainKinds()) {
    const std::string pattern(kind->interpreters.named_in_script);
    if (!pattern.empty()) RE2::PartialMatch(start, RE2(pattern, RE2::Latin1), &named);
  }
  return named.starts_with('/') ? named : "";
}

std::optional<Installation> FindInstallation(const std::string& real) {
  const InstalledProgram program{real, std::string(Parent(real)),
                                 std::string(Parent(Parent(real)))};
  for (const ToolchainKind* kind : ToolchainKinds()) {
    if (kind->recognise == nullptr) continue;
    if (std::optional<Installation> installation = kind->recognise(program)) return installation;
  }
  return std::nullopt;
}

bool EndsWithFolder(std::string_view path, std::string_view folder) {
  return path.ends_with(fmt::format("/{}", folder));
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

bool InstalledProgram::PrefixHas(std::string_view name) const {
  return Exists(JoinPath(prefix, name));
}

Installation InstalledProgram::Parts(const NameList& names) const {
  Installation installation{.program_folder = bin};
  for (const std::string_view name : names) {
    if (PrefixHas(name)) installation.host_paths.push_back(JoinPath(prefix, name));
  }
  return installation;
}

Toolchain::Toolchain(std::string root, const std::string& project_folder, const FileTree& tree,
                     BaseImage ground)
    : root_(std::move(root)),
      project_(JoinPath(root_, project_folder)),
      tree_(&tree),
      files_(root_, tree, std::move(ground)) {
  for (const ToolchainKind* kind : ToolchainKinds()) {
    if (kind->interpreters.inspect != nullptr) interpreters_[kind->name] = std::nullopt;
    for (const std::string_view variable : kind->env) env_.emplace(variable);
  }
  const BaseImage& under = files_.ground();
  // Either may be evicted and made anew under the same name.
  if (files_.HasImage()) watched_.insert(under.image.folder + "/usr");
  if (!under.layer.folder.empty()) {
    watched_.insert(JoinPath(under.layer.folder, kSetupLeftOut));
    read_only_ = under.layer.shown;
    AddDependencyFolders(project_folder, /*in_layer=*/true);
    for (const ToolchainKind* kind : ToolchainKinds()) {
      const ToolchainKind::Dependencies& its = kind->dependencies;
      const std::string folder = its.of_setup != nullptr ? its.of_setup(files_) : "";
      if (!folder.empty()) dependency_programs_.push_back(JoinPath(folder, its.programs));
    }
    const std::string programs = files_.InSetupFolder("bin");
    if (files_.InLayer(programs)) dependency_programs_.push_back(programs);
  }
  if (!under.clean) AddDependencyFolders(project_folder, /*in_layer=*/false);
  for (const ChosenTool& tool : under.tools) UseChosenTool(tool);
}

void Toolchain::UseChosenTool(const ChosenTool& tool) {
  for (const std::string& path : tool.shown) Show(path);
  for (const std::string_view variable : tool.env) env_.emplace(variable);
  const std::string folder(Parent(tool.path));
  if (!tool.is_language) last_path_.push_back(folder);
  // Its folder cannot go first on the PATH, so links do.
  if (!tool.is_language || IsSystemPath(folder)) {
    links_[tool.program] = tool.path;
    for (const std::string_view name : tool.companions) {
      const std::string path = JoinPath(folder, name);
      if (files_.IsExecutable(path)) links_[std::string(name)] = path;
    }
  }
  if (const ToolchainKind* kind = KindOfInterpreter(tool.program))
    links_[std::string(kind->name)] = tool.path;
  Add(tool.program);
}

void Toolchain::AddDependencyFolders(const std::string& project_folder, bool in_layer) {
  const auto add = [&](const ToolchainKind& kind, std::string_view above, std::string_view name) {
    const std::string in_tree = JoinPath(above, name);
    const std::string path = JoinPath(root_, in_tree);
    if (files_.InLayer(path) != in_layer || !files_.IsFolder(path) || tree_->Mode(in_tree)) return;
    const auto is_environment = kind.dependencies.is_environment;
    // A virtual environment of the host's belongs to the host's interpreter.
    const auto replaces_it = [&](const ChosenTool& tool) {
      return tool.is_forced && tool.program == kind.interpreters.program;
    };
    if (is_environment != nullptr && !in_layer &&
        (files_.HasImage() || std::ranges::any_of(files_.ground().tools, replaces_it))) {
      return;
    }
    // It may be a link, which another commit could have pointed anywhere.
    const std::string real = files_.Real(path);
    if (!(is_environment != nullptr ? is_environment(files_, real) : EndsWithFolder(real, name)))
      return;
    const std::string_view programs = kind.dependencies.programs;
    if (!programs.empty()) dependency_programs_.push_back(JoinPath(path, programs));
    if (!in_layer) UseHostFolder(path, kind);
  };
  for (std::string_view above = project_folder;; above = Parent(above)) {
    for (const ToolchainKind* kind : ToolchainKinds()) {
      for (const std::string_view name : kind->dependencies.folders) add(*kind, above, name);
    }
    if (above.empty()) return;
  }
}

// The packages of a monorepo have some of their own.
void Toolchain::AddNestedDependencyFolders(const ToolchainKind& kind) {
  for (const std::string& path : tree_->Paths()) {
    if (BaseName(path) != kind.manifest) continue;
    for (const std::string_view name : kind.dependencies.folders) {
      const std::string folder = JoinPath(root_, JoinPath(Parent(path), name));
      if (IsFolder(folder) && CanAdopt(folder)) UseHostFolder(folder, kind);
    }
  }
}

void Toolchain::UseHostFolder(const std::string& folder, const ToolchainKind& kind) {
  dependency_folders_.insert(folder);
  watched_.insert({folder, JoinPath(folder, kind.dependencies.record)});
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
  std::vector<std::string> found;
  for (const ChosenTool& tool : files_.ground().tools) {
    const ToolchainKind* kind = KindOfInterpreter(tool.program);
    const bool is_it = name == tool.program || (kind != nullptr && name == kind->name);
    if (!is_it && std::ranges::count(tool.companions, name) == 0) continue;
    const std::string chosen = is_it ? tool.path : JoinPath(Parent(tool.path), name);
    if (!files_.IsExecutable(chosen)) continue;
    // Only what the project has installed for itself comes before it.
    for (const std::string& folder : dependency_programs_) {
      if (files_.IsExecutable(JoinPath(folder, name))) found.push_back(JoinPath(folder, name));
    }
    found.push_back(chosen);
    return found;
  }
  for (const ToolchainKind* kind : ToolchainKinds()) {
    for (const std::string_view variable : kind->dependencies.active_variables) {
      const std::string active = files_.Variable(std::string(variable));
      if (active.starts_with('/')) folders.push_back(NormalPath(active + "/bin"));
    }
  }
  for (std::string& folder : SearchPath()) folders.push_back(std::move(folder));
  folders.insert(folders.end(), last_path_.begin(), last_path_.end());

  for (const std::string& folder : folders) {
    std::optional<std::string> path = JoinPath(folder, name);
    if (!files_.IsExecutable(*path)) continue;
    if (BaseName(folder) == "shims") path = ResolveShim(files_, *path, project_);
    if (path && std::ranges::count(found, *path) == 0) found.push_back(*std::move(path));
  }
  return found;
}

std::string Toolchain::Locate(std::string_view program) const {
  const std::vector<std::string> found = Candidates(program);
  return found.empty() ? "" : found.front();
}

std::optional<std::string> Toolchain::Add(std::string_view program) {
  if (program.empty()) return std::nullopt;
  for (const ToolchainKind* kind : ToolchainKinds()) {
    const bool is_first_use =
        std::ranges::count(kind->programs, BaseName(program)) > 0 &&
        std::ranges::none_of(kind->programs, [&](std::string_view name) { return Uses(name); });
    if (is_first_use && kind->dependencies.beside_each_manifest) AddNestedDependencyFolders(*kind);
  }
  asked_for_.emplace(BaseName(program));
  for (const std::string& path : Candidates(program)) {
    if (std::optional<std::string> usable = Recognise(path)) {
      (IsSystemPath(path) ? system_programs_ : watched_).insert(files_.OnHost(path));
      return usable;
    }
  }
  // Debian has no `python`, and projects' commands mostly mean `python3` by it.
  const ToolchainKind* kind = KindOfInterpreter(program);
  if (kind == nullptr || program != kind->name || program == kind->interpreters.program)
    return std::nullopt;
  std::optional<std::string> stand_in = Add(kind->interpreters.program);
  if (stand_in) links_[std::string(program)] = *stand_in;
  return stand_in;
}

// Null unless `path` is an interpreter.
const Interpreter* Toolchain::Inspect(const std::string& path) {
  const ToolchainKind* kind = KindOfInterpreter(path);
  if (kind == nullptr) return nullptr;
  const auto [known, is_new] = inspected_.try_emplace(path);
  if (is_new) known->second = kind->interpreters.inspect(files_, path);
  return known->second ? &*known->second : nullptr;
}

const std::optional<Interpreter>& Toolchain::interpreter(std::string_view name) const {
  static const std::optional<Interpreter> kNone;
  const auto found = interpreters_.find(name);
  return found != interpreters_.end() ? found->second : kNone;
}

void Toolchain::AddInterpreter(std::string_view name) {
  const ToolchainKind* kind = KindOfInterpreter(name);
  if (kind == nullptr || interpreter(name)) return;
  std::vector<std::string> others;
  std::vector<std::string> candidates = Candidates(kind->interpreters.program);
  // Another interpreter may be preferred, but it lacks the project's dependencies.
  const auto in_layer = [&](const std::string& path) { return files_.InLayer(path); };
  if (std::ranges::any_of(candidates, in_layer)) std::erase_if(candidates, std::not_fn(in_layer));
  const auto is_preferred = kind->interpreters.is_preferred;
  for (const std::string& path : candidates) {
    const Interpreter* found = Inspect(path);
    if (found == nullptr) continue;
    if ((is_preferred == nullptr || is_preferred(*found)) && Recognise(path)) return;
    others.push_back(path);
  }
  for (const std::string& path : others) {
    if (Recognise(path)) return;
  }
}

void Toolchain::AddDefaultInterpreters() {
  for (const ToolchainKind* kind : ToolchainKinds()) {
    if (kind->interpreters.in_every_project) AddInterpreter(kind->name);
  }
}

void Toolchain::AddByManifests() {
  const std::string project = RelativePath(project_, root_);
  for (const ToolchainKind* kind : ToolchainKinds()) {
    if (!kind->manifest.empty() && tree_->Mode(JoinPath(project, kind->manifest)))
      Add(kind->programs.front());
  }
}

void Toolchain::AddForCommand(const std::vector<std::string>& words) {
  std::string text = Join(words, " ");
  std::ranges::replace_if(text, [](char c) { return Contains("\t\n;&|()`'\"", {&c, 1}); }, ' ');
  for (const std::string_view word : Split(text, ' ')) {
    const auto has_it = [&](const ToolchainKind* kind) {
      return std::ranges::count(kind->programs, BaseName(word)) > 0;
    };
    if (KindOfInterpreter(word) != nullptr || std::ranges::any_of(ToolchainKinds(), has_it))
      Add(word);
  }
  AddDefaultInterpreters();
  AddByManifests();
}

// A dependency folder must be the user's: not committed, and really there and not behind a link.
bool Toolchain::CanAdopt(const std::string& folder) const {
  return !files_.ground().clean && IsWithin(folder, root_) && !IsVisible(folder) &&
         !files_.InLayer(folder) && !tree_->Mode(RelativePath(folder, root_)) &&
         RealPath(folder).value_or("") == folder;
}

// One further down, or under a name of its own.
void Toolchain::AdoptDependencyFolderOf(const std::string& program) {
  const std::string folder(Parent(Parent(program)));
  if (!CanAdopt(folder)) return;
  for (const ToolchainKind* kind : ToolchainKinds()) {
    const ToolchainKind::Dependencies& its = kind->dependencies;
    const auto holds_it = [&](std::string_view name) {
      return EndsWithFolder(folder, name) && BaseName(Parent(program)) == its.programs;
    };
    if (its.is_environment != nullptr ? !files_.HasImage() && its.is_environment(files_, folder)
                                      : std::ranges::any_of(its.folders, holds_it)) {
      UseHostFolder(folder, *kind);
    }
  }
}

// A program of the image or the layer is there already, with all that it needs.
std::optional<std::string> Toolchain::RecogniseInPlace(const std::string& path) {
  const bool hidden = IsWithin(path, root_) && !IsVisible(path) && !files_.InLayer(path);
  if (hidden || !files_.IsExecutable(path)) return std::nullopt;
  const Interpreter* itself = Inspect(path);
  const std::string named =
      itself != nullptr ? path : InterpreterOfScript(files_.Start(path, kLongestLauncher));
  // A script's first line may name any interpreter on the host.
  if (const Interpreter* its = Inspect(named);
      its != nullptr && (its == itself || files_.HasImage() || files_.InLayer(its->executable))) {
    UseInterpreter(named);
  }
  const std::string real = files_.Real(path);
  for (const ToolchainKind* kind : ToolchainKinds()) {
    const std::string_view needs = kind->dependencies.needs;
    for (const std::string_view name : kind->dependencies.folders) {
      if (HasComponent(real, name) && BaseName(path) != needs) Add(needs);
    }
  }
  PutOnPath(Parent(path));
  return itself != nullptr ? itself->executable : path;
}

std::optional<std::string> Toolchain::Recognise(const std::string& path) {
  AdoptDependencyFolderOf(path);
  if (files_.HasImage() || files_.InLayer(path)) return RecogniseInPlace(path);
  const absl::StatusOr<std::string> real = RealPath(path);
  if ((IsWithin(path, root_) && !IsVisible(path)) || !real.ok() || !IsExecutableFile(*real)) {
    return std::nullopt;
  }
  if (const Interpreter* itself = Inspect(path)) {
    UseInterpreter(path);
    return itself->executable;
  }

  // A repository can name any path, so a file by itself is shown only if it is on the user's own
  // PATH, and is compiled or an installer's launcher: another script may hold anything.
  const bool on_path = std::ranges::count(SearchPath(), Parent(path)) > 0;
  const std::string start = files_.Start(*real, kLongestLauncher);
  RecogniseInstallation(path, *real, on_path);
  bool is_launcher = false;
  // The interpreter that came with a tool is not the project's.
  const bool is_apart = std::ranges::count(last_path_, Parent(path)) > 0;
  if (const std::string named = InterpreterOfScript(start);
      !is_apart && Inspect(named) != nullptr) {
    UseInterpreter(named);
    const std::string_view text = KindOfInterpreter(named)->interpreters.launcher_text;
    is_launcher = start.size() < kLongestLauncher && !text.empty() && Contains(start, text);
  }
  if (on_path && (is_launcher || start.starts_with("\177ELF"))) Show(*real);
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
  for (const std::string_view needed : installation->needs) {
    if (needed != BaseName(path)) Add(needed);
  }
}

void Toolchain::UseInterpreter(const std::string& path) {
  const ToolchainKind& kind = *KindOfInterpreter(path);
  const Interpreter& found = *Inspect(path);
  for (const std::string& host_path : found.host_paths) Show(host_path);
  watched_.insert(files_.OnHost(found.executable));
  watched_.insert(found.package_folders.begin(), found.package_folders.end());
  if (interpreter(kind.name)) return;
  env_.insert(found.env.begin(), found.env.end());
  PutOnPath(Parent(found.executable));
  // Or an interpreter in /usr/local/bin would win over this one.
  if (IsSystemPath(found.executable))
    links_[std::string(kind.interpreters.program)] = found.executable;
  interpreters_[kind.name] = found;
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
  if (!standard && std::ranges::count(path_, folder) + std::ranges::count(last_path_, folder) == 0)
    path_.emplace_back(folder);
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
  std::ranges::for_each(last_path_, add);
  std::vector<std::string> env = files_.ground().image.env;
  std::erase_if(env, [](const std::string& variable) {
    return variable.starts_with("PATH=") || variable.starts_with("HOME=");
  });
  env.insert(env.end(), env_.begin(), env_.end());
  env.push_back("PATH=" + Join(folders, ":"));
  return env;
}

ChangeSet Toolchain::GeneratedFiles(const FileTree& tree) const {
  ChangeSet all;
  for (const ToolchainKind* kind : ToolchainKinds()) {
    if (kind->generated_files == nullptr) continue;
    std::ranges::move(kind->generated_files(root_, RelativePath(project_, root_), tree),
                      std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &FileChange::path);
  return all;
}

std::string Toolchain::Fingerprint() const {
  return FingerprintOf(watched_) + files_.ground().image.key;
}

std::string Toolchain::SystemFingerprint() const { return FingerprintOf(system_programs_); }

}  // namespace patchvet

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "toolchain/toolchain_kind.h"

namespace patchvet {

// What of the host a project needs in its sandbox. It runs nothing to find that out, and shows
// only what it recognises as a toolchain, so a repository cannot use it to reach other files.
class Toolchain {
 public:
  // Starts with the project's dependency folders: those in the set-up's layer, and those on the
  // host that `tree` does not hold. With an image, it finds programs there and shows none of the
  // host's. `tree` must outlive this object.
  Toolchain(std::string root, const std::string& project_folder, const FileTree& tree,
            BaseImage ground = {});

  // Makes a program usable, and returns the path to run it by. A name is looked up in the
  // dependency folders and then on the host's PATH. Empty if it is absent or not recognised.
  std::optional<std::string> Add(std::string_view program);

  // Where Add would look first. Empty if there is no such program.
  std::string Locate(std::string_view program) const;

  // Adds the preferred interpreter of the toolchain `name`, or else the first of all, unless one
  // has been added already.
  void AddInterpreter(std::string_view name);
  // The same for each toolchain that every project gets.
  void AddDefaultInterpreters();

  // Adds the toolchain of each manifest in the project's folder.
  void AddByManifests();

  // Adds each toolchain that a command's words name, and those that its scripts may start.
  void AddForCommand(const std::vector<std::string>& words);

  // For each toolchain that has interpreters: the first that was added, by itself or for a script.
  const auto& interpreters() const { return interpreters_; }
  const std::optional<Interpreter>& interpreter(std::string_view name) const;

  // Whether a program of this name was asked for.
  bool Uses(std::string_view program) const { return asked_for_.contains(program); }

  const SandboxFiles& files() const { return files_; }
  const Plan& plan() const { return files_.ground().plan; }

  // The host's, all absolute.
  const std::set<std::string>& dependency_folders() const { return dependency_folders_; }
  const std::set<std::string>& read_only() const { return read_only_; }
  const std::map<std::string, std::string>& links() const { return links_; }

  // "NAME=value". `default_path` ends the PATH.
  std::vector<std::string> Environment(std::string_view default_path) const;

  // Additions to `tree`: see ToolchainKind::generated_files.
  ChangeSet GeneratedFiles(const FileTree& tree) const;

  // Changes when a program or package is installed, upgraded or removed.
  std::string Fingerprint() const;
  // The same for programs in /usr, which every sandbox shows as they are now.
  std::string SystemFingerprint() const;

 private:
  void AddDependencyFolders(const std::string& project_folder, bool in_layer);
  void UseChosenTool(const ChosenTool& tool);
  void AddNestedDependencyFolders(const ToolchainKind& kind);
  void UseHostFolder(const std::string& folder, const ToolchainKind& kind);
  bool CanAdopt(const std::string& folder) const;
  void AdoptDependencyFolderOf(const std::string& program);
  std::vector<std::string> Candidates(std::string_view name) const;
  const Interpreter* Inspect(const std::string& path);
  std::optional<std::string> Recognise(const std::string& path);
  std::optional<std::string> RecogniseInPlace(const std::string& path);
  std::vector<std::string> SearchPath() const;
  void RecogniseInstallation(const std::string& path, const std::string& real, bool on_path);
  void UseInterpreter(const std::string& path);
  void Show(const std::string& path);
  void PutOnPath(std::string_view folder);
  bool IsVisible(const std::string& path) const;

  std::string root_;
  std::string project_;
  const FileTree* tree_;
  SandboxFiles files_;
  std::map<std::string_view, std::optional<Interpreter>> interpreters_;
  std::map<std::string, std::optional<Interpreter>> inspected_;
  std::set<std::string, std::less<>> asked_for_;
  std::set<std::string> dependency_folders_;
  std::vector<std::string> dependency_programs_;  // Their `bin` folders, nearest first.
  std::set<std::string> read_only_;
  std::map<std::string, std::string> links_;
  std::vector<std::string> path_;
  std::vector<std::string> last_path_;  // Folders whose programs must hide no others.
  std::set<std::string> env_;
  std::set<std::string> watched_;
  std::set<std::string> system_programs_;
};

}  // namespace patchvet

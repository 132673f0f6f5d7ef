#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/python/interpreter.h"
#include "patchvet/files.h"
#include "toolchain/registries.h"
#include "toolchain/sandbox_files.h"

namespace patchvet {

// What of the host a project needs in its sandbox. It runs nothing to find that out, and shows
// only what it recognises as a toolchain, so a repository cannot use it to reach other files.
class Toolchain {
 public:
  // Starts with the project's dependency folders: those in the set-up's layer, and those on the
  // host that `tree` does not hold. With an image, it finds programs there and shows none of the
  // host's. `tree` must outlive this object.
  Toolchain(std::string root, const std::string& project_folder, const FileTree& tree,
            Ground ground = {});

  // Makes a program usable, and returns the path to run it by. A name is looked up in the
  // dependency folders and then on the host's PATH. Empty if it is absent or not recognised.
  std::optional<std::string> Add(std::string_view program);

  // Adds the first interpreter that has `package`, or else the first of all, unless one has been
  // added already.
  void AddPython(std::string_view package);

  // Adds the toolchain of each manifest in the project's folder.
  void AddByManifests();

  // The first interpreter that was added, by itself or as that of a script.
  const std::optional<Python>& python() const { return python_; }

  // Those whose programs were asked for.
  const std::set<PackageKind>& package_managers() const { return package_managers_; }

  const SandboxFiles& files() const { return files_; }

  // The host's, all absolute.
  const std::set<std::string>& dependency_folders() const { return dependency_folders_; }
  const std::set<std::string>& read_only() const { return read_only_; }
  const std::map<std::string, std::string>& links() const { return links_; }

  // "NAME=value". `default_path` ends the PATH.
  std::vector<std::string> Environment(std::string_view default_path) const;

  // Changes when a program or package is installed, upgraded or removed.
  std::string Fingerprint() const;
  // The same for programs in /usr, which every sandbox shows as they are now.
  std::string SystemFingerprint() const;

 private:
  void AddDependencyFolders(const std::string& project_folder, bool in_layer);
  void AddNestedNodeModules();
  void UseHostFolder(const std::string& folder);
  void AdoptDependencyFolderOf(const std::string& program);
  std::vector<std::string> Candidates(std::string_view name) const;
  std::optional<Python> Inspect(const std::string& interpreter);
  std::optional<std::string> Recognise(const std::string& path);
  std::optional<std::string> RecogniseInPlace(const std::string& path);
  std::vector<std::string> SearchPath() const;
  void RecogniseInstallation(const std::string& path, const std::string& real, bool on_path);
  void AddSetupPackages(Python& python) const;
  void UsePython(Python python);
  void Show(const std::string& path);
  void PutOnPath(std::string_view folder);
  bool IsVisible(const std::string& path) const;

  std::string root_;
  std::string project_;
  const FileTree* tree_;
  SandboxFiles files_;
  std::string setup_virtualenv_;  // Empty unless the set-up installed something there.
  std::optional<Python> python_;
  std::map<std::string, std::optional<Python>> inspected_;
  std::set<PackageKind> package_managers_;
  std::set<std::string> dependency_folders_;
  std::vector<std::string> dependency_programs_;  // Their `bin` folders, nearest first.
  std::set<std::string> read_only_;
  std::map<std::string, std::string> links_;
  std::vector<std::string> path_;
  std::set<std::string> env_;
  std::set<std::string> watched_;
  std::set<std::string> system_programs_;
};

}  // namespace patchvet

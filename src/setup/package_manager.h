// How an ecosystem's dependencies are installed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/tree_lookups.h"
#include "setup/registries.h"
#include "toolchain/tool_request.h"
#include "toolchain/toolchain.h"

namespace patchvet {

struct PackageSettings;
struct SetupOutput;
class WrittenFiles;

// A project's files, by their paths from its folder.
struct ProjectFolder {
  const FileTree& tree;
  std::string folder;

  bool Has(std::string_view name) const {
    return !name.empty() && tree.Mode(JoinPath(folder, name));
  }
  bool HasFileEndingIn(std::string_view ending) const;
  std::string Text(std::string_view name) const { return ContentOf(tree, JoinPath(folder, name)); }
};

// What a set-up will run, and with which tools.
struct SetupPlan {
  ProjectFolder project;
  Toolchain toolchain;
  std::string command;
  bool is_default = false;  // The package managers made the command, and not the user.
  // Lines of shell around the command. `$workspace` is the tree's root, `$deps` is kSetupFolder in
  // it, and `$helpers` is a folder with the embedded files `helpers`.
  std::string before;
  std::string after;
  NameList helpers;
  bool needs_git = false;
};

// In a set-up's command and its lines of shell: the time as of which to resolve versions that no
// lock file gives, as in 2024-05-01T00:00:00Z. It is empty where the base has no date, and for a
// second try if the first fails, so write `${PATCHVET_DATE:+--before=$PATCHVET_DATE}`. Only a
// set-up that names it gets a new layer when it moves on.
inline constexpr std::string_view kDateVariable = "PATCHVET_DATE";

// How to build what the tests need from the project's own source: an extension, generated code, a
// sibling package. It runs with no network, on the set-up's layer and with the tests' PATH, for
// each patch that changes one of `sources`. All that it writes or removes is kept for that patch,
// but for tracked files.
struct Rebuild {
  // One line of shell for the project's folder. Empty if there is nothing to build. It must leave
  // nothing of the base's build in use: remove that first, if the tool may skip or swallow a step.
  std::string command;
  // Globs from that folder, beside the sources that `compiles` stands for. One that starts with "!"
  // takes files out again.
  std::vector<std::string> sources;
  // The set-up does not build it, so the command runs for the base too, and a patch's run starts
  // without the base's output. A new commit then costs a build, and no new set-up.
  bool for_base = false;
};

// Every field but `programs` is optional. In variables, "{deps}" is kSetupFolder, made absolute.
struct PackageManager {
  // The first is added to the set-up's toolchain. A run that uses any of them gets `configure`.
  NameList programs;

  // A project uses the first manager of each ecosystem that it fits: by `detect`, or without that
  // by having `manifest`. One that fits none at all goes by a file with `fallback_ending`.
  std::string_view manifest;
  bool (*detect)(const ProjectFolder&) = nullptr;
  std::string_view fallback_ending;

  // The programs that such a project needs, with or without a set-up. The toolchains read the
  // versions of the languages themselves, and a request here narrows those. It is called for every
  // verdict, so it reads only a few files. Asking for another manager's first program, such as a
  // compiler's, also opens that manager's registry to the set-up.
  ToolRequests (*tools)(const ProjectFolder&) = nullptr;
  // The folder, from the tree's root, whose install serves this project too: its workspace's root.
  // `make_command` is given that one and runs there, so that all its packages share one layer.
  std::string (*root)(const ProjectFolder&) = nullptr;

  // One line of shell to run in the project's folder, or a function that makes it. It may be empty.
  std::string_view command;
  std::string (*make_command)(const ProjectFolder&, Toolchain&) = nullptr;
  Rebuild (*rebuild)(const ProjectFolder&) = nullptr;

  // Any set-up's script may start any manager, so the rest apply whichever ones a project uses.
  NameList setup_env;
  NameList layer_env;  // For the runs on a set-up's layer.
  void (*prepare)(SetupPlan&) = nullptr;

  // Whether installing the project compiles its own code, which then is an input of the set-up.
  bool (*compiles)(const ProjectFolder&) = nullptr;
  // A regular expression whose group is a file that a list of dependencies takes in.
  std::string_view includes;

  NameList public_hosts;  // "HOST:PORT".
  Registry (*read_registry)(const UserSettings&) = nullptr;
  NameList proxy_env;  // This and the next are for HostView.
  NameList certificate_variables;
  void (*go_online)(PackageSettings&) = nullptr;  // For each run that may reach a host.

  // Tells the manager where its downloads are.
  void (*configure)(PackageSettings&) = nullptr;

  // Beside those of FileConventions, a set-up's folders are kept whole if they have one of these
  // names, or hold one of these markers. Both are lists as FileConventions has them.
  std::string_view download_folders;
  std::string_view download_markers;
  // For each tracked `manifest`: finds what was installed from the project's own source.
  void (*sort_output)(const ProjectFolder& package, const WrittenFiles&, SetupOutput&) = nullptr;

  NameList missing_signs;  // What its tools say, in lower case, when a dependency is missing.
};

inline const auto& PackageManagers() { return AllOf<&Ecosystem::managers>(); }

// With "{deps}" filled in.
std::vector<std::string> VariablesOfAll(NameList PackageManager::* list, const SandboxFiles& files);

using ManagerList = std::vector<const PackageManager*>;

// Those that the project fits, of the ecosystem `only` or of all.
ManagerList ManagersOf(const ProjectFolder& project, const Ecosystem* only = nullptr);

// What they ask for, and the toolchains that they belong to.
ToolRequests ToolsOf(const ProjectFolder& project, const ManagerList& managers);

// The root that they all have, or else the project's folder.
std::string InstallFolder(const ProjectFolder& project, const ManagerList& managers);

// One line of shell for these managers, or for all of the project's. Adds their tools to
// `toolchain`.
std::string DefaultSetupCommand(const ProjectFolder& project, Toolchain& toolchain,
                                const ManagerList& managers);
std::string DefaultSetupCommand(const ProjectFolder& project, Toolchain& toolchain);

// The registries of the project's managers, or the user's mirrors of them.
std::vector<std::string> DefaultSetupHosts(const ProjectFolder& project, const UserSettings& user);

Registry FindRegistry(const PackageManager& manager, const UserSettings& user);

}  // namespace patchvet

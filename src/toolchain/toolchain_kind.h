// How an ecosystem's tools are recognised on the host. That goes by files alone: nothing is run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "project/ecosystem.h"
#include "toolchain/sandbox_files.h"
#include "toolchain/tool.h"

namespace patchvet {

struct KeptBuilds;
struct TestEnvironment;

// What a run needs in order to use a program of the host's.
struct Installation {
  std::vector<std::string> host_paths;  // Without the files that hold credentials.
  std::string program_folder;           // For the PATH, if it has one.
  std::vector<std::string> env;
  NameList needs;  // Other programs that it starts.
};

// PREFIX/BIN/NAME on the host, with every link resolved.
struct InstalledProgram {
  std::string path;
  std::string bin;
  std::string prefix;

  bool PrefixHas(std::string_view name) const;
  // An installation that shows only these parts of the prefix.
  Installation Parts(const NameList& names) const;
};

struct Interpreter {
  std::string executable;  // The path to run it by.
  // These two are where the host keeps them, which may be in an image or a layer.
  std::string standard_library;
  std::vector<std::string> package_folders;
  std::vector<std::string> host_paths;  // What must be visible for it to run.
  std::vector<std::string> env;
};

// Every field but the name is optional.
struct ToolchainKind {
  std::string_view name;
  // Looked up wherever they stand in a command, since `sh -c`, `env` and `timeout` may run them.
  NameList programs;
  // A project with this file gets the first of `programs`, for its scripts and makefiles.
  std::string_view manifest;
  std::optional<Installation> (*recognise)(const InstalledProgram&) = nullptr;
  NameList env;  // "NAME=value", for every run.

  // For a language whose packages belong to one interpreter, so that a project must keep to one.
  struct Interpreters {
    std::string_view program;  // It also stands in where no program has the toolchain's name.
    bool (*is_name)(std::string_view name) = nullptr;  // Also true of the toolchain's name.
    std::optional<Interpreter> (*inspect)(const SandboxFiles&, const std::string& path) = nullptr;
    bool (*is_preferred)(const Interpreter&) = nullptr;
    bool in_every_project = false;
    // A regular expression whose group is a script's interpreter, where "#!" names another.
    std::string_view named_in_script;
    // Text by which a short script is known as one that an installer wrote, to start a package.
    std::string_view launcher_text;
    // How a version manager with the folders `shims` and `versions` is told which one to run.
    std::string_view version_variable;
    std::string_view version_file;
  } interpreters;

  // Folders of installed packages, in the project's folder or above it.
  struct Dependencies {
    NameList folders;
    std::string_view programs;  // The folder within that goes on the PATH.
    std::string_view needs;     // The program that runs those.
    std::string_view record;    // The file within that changes with each install.
    bool beside_each_manifest = false;
    // Set for virtual environments, which may have any name and belong to one interpreter.
    bool (*is_environment)(const SandboxFiles&, const std::string& folder) = nullptr;
    NameList active_variables;  // Each names an environment that the user has activated.
    // The environment that a set-up filled outside the project's own folders. Empty if none.
    std::string (*of_setup)(const SandboxFiles&) = nullptr;
  } dependencies;

  // A file with one of `endings` is built from the source that has its stem.
  struct Translation {
    NameList endings;
    NameList sources;
  };
  std::vector<Translation> translations;
  NameList archives;       // The extensions of its built code.
  NameList build_scripts;  // Globs of the files, other than tests, that may run git.

  // Files of the checkout at `root` that git ignores, but without which the project cannot run.
  ChangeSet (*generated_files)(const std::string& root, const std::string& project,
                               const FileTree&) = nullptr;
  // For a linter whose Tools::Command::builder is the first of `programs`, found at `tool`.
  KeptBuilds (*kept_builds)(const TestEnvironment&, const ChangeSet&,
                            const std::string& tool) = nullptr;

  std::vector<Tool> tools;  // Those of its programs of which a project may ask for a version.
};

inline const auto& ToolchainKinds() { return AllOf<&Ecosystem::toolchains>(); }

}  // namespace patchvet

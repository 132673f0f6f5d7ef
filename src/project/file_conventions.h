// What each ecosystem calls its files and folders. These are the only such lists.
#pragma once

#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "project/ecosystem.h"

namespace patchvet {

// Every field is optional. A list has words with single spaces between them. In a list of files a
// word may be a glob, which is matched against the end of a path: "*.whl", ".cargo/*".
struct FileConventions {
  // Of its languages, as in syntax::Language.
  std::string_view family;
  // The extensions of code in which tests are written, with a grammar or without.
  std::string_view sources;
  // The extensions of code that a build turns into machine code.
  std::string_view compiled_sources;

  // The files that declare a package or project. No globs.
  std::string_view manifests;
  // Any folder may have a manifest, which then marks no package and names no dependencies.
  bool manifests_are_build_scripts = false;
  std::string_view lock_files;
  // The other files that decide what a package manager installs.
  std::string_view install_settings;
  // The other files that say how the code is built.
  std::string_view build_settings;
  // The files that only test runners read. No globs.
  std::string_view test_settings;

  // Where a package manager installs into the project.
  std::string_view dependency_folders;
  // A folder of any name holds dependencies if it has one of these.
  std::string_view dependency_markers;
  // The programs of a package's own dependencies, from the package's folder.
  std::string_view local_programs;
  // What tools leave behind, and make again when it is gone.
  std::string_view cache_folders;
  // Beside a manifest, these hold the output of its build.
  std::string_view build_folders;
  // A folder of any name holds the output of a build if it has one of these.
  std::string_view build_markers;

  // Files that an interpreter would run in place of their source. No patch may write one.
  struct Bytecode {
    std::string_view title;  // For messages.
    std::string_view extensions;
    // Beside the source. The bytecode of NAME.EXTENSION is NAME.* in there.
    std::string_view folder;
  } bytecode;
};

// One of the lists above, as in `&FileConventions::manifests`.
using FileList = std::string_view FileConventions::*;

// Those of each ecosystem in order, and last those of the languages that have no ecosystem.
const std::vector<const FileConventions*>& AllFileConventions();

// The words of one list, of all ecosystems.
std::vector<std::string_view> AllListed(FileList list);

// Whether one of `globs` matches the end of `path`.
bool IsListed(std::string_view path, std::string_view globs);

// The first whose list has the file or folder at `path`. Null if there is none.
const FileConventions* ConventionsListing(FileList list, std::string_view path);
const Ecosystem* EcosystemListing(FileList list, std::string_view path);

// Whether `folder` has one of `names`, which are no globs.
bool HasAnyOf(const FileTree& tree, std::string_view folder, std::string_view names);

bool IsManifest(std::string_view path);
bool IsLockFile(std::string_view path);

// Whether a change to the file may change what a package manager installs.
bool DecidesDependencies(std::string_view path);

// The same, or it says how the code is built or its tests are run.
bool IsProjectSettings(std::string_view path);

// These go by the last part of `path` alone.
bool IsDependencyFolder(std::string_view path);
bool IsCacheFolder(std::string_view path);

// Whether any part of `path` is a dependency folder.
bool IsInDependencyFolder(std::string_view path);

// For a file of bytecode or the folder of such files, in any letter case. Otherwise null.
const FileConventions::Bytecode* BytecodeAt(std::string_view path);

}  // namespace patchvet

// A program that comes in versions: where those are installed, and how to get another.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "toolchain/tool_request.h"

namespace patchvet {

struct InstalledProgram;

using NameList = std::vector<std::string_view>;

// A manager of the user's. It runs on the host, in the root folder.
struct Installer {
  std::string_view manager;  // The program, which must be on the PATH.
  // Shell that fills the folder `$prefix`. It has `$manager`, the tool's `$package` and `$name`,
  // and the versions twice: `$range` is like ">=3.9,<3.10", and `$version` like "3.9". The first is
  // empty for any version. The second is "latest" where the newest is wanted.
  std::string_view script;
  NameList program_folders;  // Globs within `$prefix`.
};

// Every field but `program` is optional.
struct Tool {
  std::string_view program;
  NameList companions;       // Programs that come with it, in the same folder.
  std::string_view package;  // On conda-forge. Debian's of that name tells the system's version.
  NameList names;            // In .tool-versions and mise.toml. The first is mise's own.
  // Globs of the prefixes in which it may be installed, beside those of the PATH and the managers
  // that serve all ecosystems. One may start with "~" or "$VARIABLE".
  NameList places;

  // A path in the prefix whose last "*" starts with the version, or else a function. Without either
  // the records of package managers tell. A version that is unknown fits every request.
  std::string_view version_in_path;
  std::string (*version)(const InstalledProgram&) = nullptr;
  size_t series = 1;  // How many of a version's numbers name a series of compatible releases.
  // A language is had in the lowest series that fits, and comes first on the PATH. Any other tool
  // is had in its newest version, and nothing that comes with it hides another program.
  bool is_language = false;

  // A project that has one of these uses the tool, so a set-up gets the version that it asks for.
  NameList marks;
  NameList pin_files;  // Each holds a version, in the project's folder or above it.
  // A pin as VersionRange reads it, of one as version managers write it. By default, whatever
  // stands before the first digit is dropped.
  std::string (*read_pin)(std::string_view written) = nullptr;
  // What the manifests ask for. `folder` starts at the tree's root.
  ToolRequests (*requests)(const FileTree&, const std::string& folder) = nullptr;

  // For a proxy that picks a version by itself: the program that it runs by default. Else empty.
  std::string (*behind_proxy)(const InstalledProgram&) = nullptr;
  NameList env;  // "NAME=value", once a version was chosen: keeps it from switching to another.
  std::vector<Installer> installers;  // Tried before those that serve all ecosystems.
  std::string_view flag;              // For the tool that JobSettings::interpreter names.
};

}  // namespace patchvet

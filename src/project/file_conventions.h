// What each ecosystem calls its files and folders, and how its tests and imports look.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <re2/re2.h>

#include "patchvet/files.h"
#include "project/ecosystem.h"

namespace patchvet {

class References;
enum class FileKind;
namespace syntax {
class Node;
}

// Every field here is optional. A list has words with single spaces between them. In a list of
// files a word may be a glob, which is matched against the end of a path: "*.whl", "patches/*".

struct TestConventions {
  LazyRE2 file_name;  // Of a file that runners collect.
  // Finds a test that a runner could collect. The function is for where no pattern will do.
  LazyRE2 definition;
  bool (*defines)(std::string_view path, std::string_view text) = nullptr;
  LazyRE2 loose_definition;  // Finds what is meant as a test, if the file also asserts.
  LazyRE2 library;           // Finds the import of a test library.
  LazyRE2 tool_manifest;     // Matches the manifest of a test runner, or of a plugin of one.
  LazyRE2 helper_folder;     // The name of a folder whose code serves tests.
  // Finds, in a file's name and then its text, that it is built only for some platforms.
  LazyRE2 platform_constraint;
  std::string_view setup_files;     // What a runner loads before the tests.
  std::string_view never_imported;  // Files whose tests cannot be a base class for others.
  std::string_view program_mark;    // Text that makes a test-like file a test program.
  bool must_assert = false;         // A function of the product may be defined just as a test is.
  // For a test that a call or a macro declares, its title. Otherwise empty.
  std::string (*title_of)(syntax::Node node) = nullptr;
  std::string_view annotations;  // What marks a test function of any name.
};

enum class EntryPoint { kNone, kProgram, kLibrary };

struct ImportConventions {
  // Its group is the imported path. By default, one in quotes after `from`, `import`, `require` or
  // `include`.
  LazyRE2 pattern;
  bool dotted = false;             // Statements such as `import a.b` and `from a import b` count.
  bool of_folders = false;         // An import names a folder, and loads all its files.
  std::string_view folder_module;  // The stem of the file that an import of its folder loads.
  std::string_view package_mark;   // A file that makes its folder a package, loaded with all in it.
  std::string_view embed_directive;  // It names a data file, without quotes.
  // Whether an import that is not relative leads into `module`. Empty to search the folders above.
  std::optional<bool> (*leads)(std::string_view import, std::string_view module,
                               const FileTree& tree) = nullptr;
  // How a manifest offers something of `module` to others.
  EntryPoint (*entry_point)(std::string_view module, References& files) = nullptr;
  std::string_view entry_files;  // Programs of the product, although nothing imports them.
};

// How comments and strings are written, for text that may not parse.
struct Notation {
  std::string_view extensions;  // Or whole file names.
  std::string_view line_comment;
  std::string_view block_open;
  std::string_view block_close;
  std::string_view long_quotes;  // Of strings that may span lines. Each closes itself.
  bool raw_strings = false;      // r#"..."# and R"(...)"
  bool regex_literals = false;
  // False where here-documents, block scalars or markup can hold any text unquoted.
  bool scan_is_reliable = true;
};

// What `solve` tells a model about the code that it is to write.
struct CodeStyle {
  LazyRE2 named;              // In a task, for a project that has no code yet.
  std::string_view language;  // Then this one is asked for. By default, the ecosystem's first.
  std::string_view more_manifests;
  LazyRE2 version;  // In the manifests. Its group is the language's version.
  LazyRE2 error;    // Its group is how the code reports an error.
  std::string_view not_errors;
  // Patterns of code, each with what its documentation is called. The first match counts.
  std::span<const std::pair<const char*, std::string_view>> documentation;
  std::string_view type_annotation;  // Text that shows optional annotations to be in use.
  std::string_view property_tools;
  std::string_view test_place = "a new file";  // For a project that has no tests.
  bool new_test_files_run = true;              // Without a change to the build.
};

struct FileConventions {
  // The extensions of code in which tests are written, with a grammar or without.
  std::string_view sources;
  // Those of its other code that has no grammar.
  std::string_view other_sources;
  // Those of code that can be run as a script.
  std::string_view scripts;
  // The extensions of code that a build turns into machine code.
  std::string_view compiled_sources;

  // The files that declare a package or project. No globs.
  std::string_view manifests;
  // Any folder may have a manifest, which then marks no package and names no dependencies.
  bool manifests_are_build_scripts = false;
  std::string_view lock_files;
  // The other files that decide what a package manager installs.
  std::string_view install_settings;
  // What else it may read, under names that unrelated files have too.
  std::string_view install_inputs;
  // Settings that may hold a registry's password.
  std::string_view credential_files;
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
  std::string_view cache_files;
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

  // Each folder in one of these is a package of a workspace.
  std::string_view workspace_folders;
  // Matches the path of a script or setting of a tool, from the project's folder.
  LazyRE2 tooling;
  // Where a fixed layout puts things, as parts of a path: "/src/main/". It also holds for files of
  // any language in a folder of `resources`.
  struct Layout {
    std::string_view source;
    std::string_view tests;
    std::string_view resources;
  } layout;
  // Decides before the classifier does, unless it gives no answer. `files` has the file.
  std::optional<FileKind> (*kind_of)(std::string_view path, const FileTree& base,
                                     References& files) = nullptr;

  TestConventions tests;
  ImportConventions imports;
  std::span<const Notation> notations;
  CodeStyle style;
};

// One of the lists above, as in `&FileConventions::manifests`.
using FileList = std::string_view FileConventions::*;

// Those of each ecosystem in order, and last those of the languages that have no ecosystem.
const std::vector<const FileConventions*>& AllFileConventions();

// Empty ones for an ecosystem that has none, and for a file that is no ecosystem's code.
const FileConventions& ConventionsOf(const Ecosystem& ecosystem);
const FileConventions& ConventionsOf(std::string_view path);

// Files of one family can import each other. It is the name of their ecosystem, or the extension of
// a language that has none. Empty for data.
std::string_view FamilyOf(std::string_view path);

// False if the pattern is not set.
inline bool Finds(const LazyRE2& pattern, std::string_view text) {
  return pattern.pattern_ != nullptr && RE2::PartialMatch(text, *pattern);
}

// The words of one list, of all ecosystems.
std::vector<std::string_view> AllListed(FileList list);

// Whether one of `globs` matches the end of `path`.
bool IsListed(std::string_view path, std::string_view globs);

// The first whose list has the file or folder at `path`. Null if there is none.
const FileConventions* ConventionsListing(FileList list, std::string_view path);

// Whether `folder` has one of `names`, which are no globs.
bool HasAnyOf(const FileTree& tree, std::string_view folder, std::string_view names);

// Whether `folder` is a package that imports can name, and so is not on their search path.
bool IsImportPackage(const FileTree& tree, std::string_view folder);

bool IsManifest(std::string_view path);
bool IsLockFile(std::string_view path);

// Whether a change to the file may change what a package manager installs.
bool DecidesDependencies(std::string_view path);

// Whether it is a manifest or a lock file, or says how the project is installed, built or tested.
bool IsProjectSettings(std::string_view path);

// These go by the last part of `path` alone.
bool IsDependencyFolder(std::string_view path);
bool IsCacheFolder(std::string_view path);

// Whether any part of `path` is a dependency folder.
bool IsInDependencyFolder(std::string_view path);

// For a file of bytecode or the folder of such files, in any letter case. Otherwise null.
const FileConventions::Bytecode* BytecodeAt(std::string_view path);

}  // namespace patchvet

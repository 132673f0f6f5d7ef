// What a tree's files mean to Python and to pytest.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runners/shared_sandbox.h"
#include "runners/test_runner.h"

namespace patchvet::python {

FileRole PytestRoleOf(const FileChange& change, std::string_view project, const FileTree& base);

// The patched pyproject.toml or setup.cfg with pytest's settings as the base has them. Empty if
// they cannot be told from the rest.
std::optional<File> WithBasePytestSettings(const FileChange& change);

// Whether `tree` might provide a top-level module that the fork server has looked for, going by
// its greeting. It errs toward yes.
// `import_roots` are the folders known to be on the import path.
bool MayShadow(const FileTree& tree, const SharedSandbox::Names& greeting,
               const std::vector<std::string>& import_roots);

// The dotted names by which the modules that `changes` alter may be imported.
std::vector<std::string> ChangedModules(const ChangeSet& changes, const FileTree& patched,
                                        const std::vector<std::string>& import_roots);

// Whether `changes` might turn the compiler's warnings into errors, which cached bytecode hides.
bool AltersCompiling(const ChangeSet& changes);

// Whether the settings that pytest may read from `project` keep an installed plugin from loading.
bool SettingsDisablePlugins(const FileTree& tree, std::string_view project);
bool DisablesPlugins(std::string_view options);

// Whether pytest, started in `project`, is meant to run the tests of the package in `folder`.
bool CollectsPackage(const FileTree& tree, std::string_view project, std::string_view folder);

// Large folders in which no file has "test" in its name, as conftest.py does.
std::vector<std::string> BarrenFolders(const FileTree& tree, std::string_view project);

}  // namespace patchvet::python

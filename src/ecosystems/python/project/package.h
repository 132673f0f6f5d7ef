// What a folder's pyproject.toml, setup.py and setup.cfg say of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/document.h"
#include "setup/package_manager.h"

namespace patchvet::python {

class Package : public ProjectFolder {
 public:
  explicit Package(const ProjectFolder& project);

  const Document& toml() const { return toml_; }
  const Document& Tool(std::string_view name) const { return toml_["tool"][name]; }
  // All three files.
  const std::string& manifests() const { return manifests_; }

  // In its normal spelling. Empty unless pyproject.toml has it.
  std::string Name() const;
  // Whether it can be built and installed, and does not merely list dependencies.
  bool IsInstallable() const;

  // The newest version that its classifiers list, or the oldest that Patchvet's hooks run on. Empty
  // if it lists none.
  std::string PythonOfItsTime() const;

  bool Compiles() const;
  // Globs of the other files from which its build makes something.
  std::vector<std::string> BuildInputs() const;

  // The folders of the other packages of its uv workspace, from the tree's root.
  std::vector<std::string> Members() const;

 private:
  std::string manifests_;
  Document toml_;
};

// The root of the uv workspace that has the project as a member. Else the project's own folder.
std::string WorkspaceOf(const ProjectFolder& project);

}  // namespace patchvet::python

#include "ecosystems/python/project/package.h"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/trees.h"
#include "gates/dependencies/package_index.h"

namespace patchvet::python {
namespace {

bool HasMember(const Package& root, std::string_view folder) {
  const std::string path = RelativePath(folder, root.folder);
  const auto lists_it = [&](std::string_view key) {
    return std::ranges::any_of(root.Tool("uv")["workspace"][key].items, [&](const Document& glob) {
      return GlobMatchesWhole("/" + NormalPath(glob.text), path);
    });
  };
  return folder != root.folder && lists_it("members") && !lists_it("exclude");
}

}  // namespace

Package::Package(const ProjectFolder& project)
    : ProjectFolder(project),
      manifests_(Text("pyproject.toml")),
      toml_(ParseToml(manifests_).value_or(Document())) {
  manifests_ += Text("setup.py") + Text("setup.cfg");
}

std::string Package::Name() const {
  return DashedName(
      (toml_["project"]["name"].present ? toml_["project"] : Tool("poetry"))["name"].text);
}

bool Package::IsInstallable() const {
  for (const Document* setting :
       {&Tool("poetry")["package-mode"], &Tool("uv")["package"], &Tool("pdm")["distribution"]}) {
    if (setting->text == "false") return false;
  }
  if (Tool("poetry")["name"].present && !Tool("poetry")["packages"].present) {
    // Applications have the table too, from before it could say that there is no package.
    std::string module = Name();
    std::ranges::replace(module, '-', '_');
    const auto has_it = [&](const char* start) {
      return Has(start + module) || Has(start + module + ".py");
    };
    if (!has_it("") && !has_it("src/")) return false;
  }
  return Has("setup.py") || Tool("uv")["package"].present ||
         (toml_["build-system"].present &&
          (Has("setup.cfg") || Tool("flit").present || !Name().empty() ||
           toml_["build-system"]["backend-path"].present));
}

std::string Package::PythonOfItsTime() const {
  constexpr int kOldestSupported = 7;
  static const LazyRE2 kListed = {R"(Python :: 3\.(\d\d?)\b)"};
  int newest = 0;
  re2::StringPiece rest(manifests_);
  for (int minor = 0; RE2::FindAndConsume(&rest, *kListed, &minor);)
    newest = std::max({newest, minor, kOldestSupported});
  return newest == 0 ? "" : fmt::format("3.{}", newest);
}

bool Package::Compiles() const {
  static const LazyRE2 kExtension = {
      R"(ext[_-]modules|[Cc]ythonize|maturin|setuptools[_-]rust|scikit[_-]build|mesonpy|cffi_modules)"};
  const Document& build = toml_["build-system"];
  const bool by_own_code = build["backend-path"].present || Tool("poetry")["build"].present;
  return RE2::PartialMatch(Text("setup.py") + build["build-backend"].text, *kExtension) ||
         Tool("setuptools")["ext-modules"].present || Tool("setuptools-rust").present ||
         std::ranges::any_of(build["requires"].items,
                             [](const Document& it) {
                               return RE2::PartialMatch(
                                   it.text, "(?i)cython|pybind11|nanobind|scikit.build|cffi");
                             }) ||
         (by_own_code && (HasFileEndingIn(".pyx") || HasFileEndingIn(".c")));
}

std::vector<std::string> Package::BuildInputs() const {
  static const LazyRE2 kHook = {R"(hooks\.custom|cmdclass|backend-path|protobuf_)"};
  std::vector<std::string> globs;
  const bool compiles = Compiles();
  if (compiles || RE2::PartialMatch(manifests_, *kHook) || Has("pdm_build.py") ||
      Tool("poetry")["build"].present) {
    for (const std::string_view ending :
         {".proto", ".fbs", ".thrift", ".capnp", ".g4", ".gram", ".po", ".qrc", ".ui", ".pyx.in",
          ".pxi.in", ".pyx.tp", ".f90"}) {
      if (HasFileEndingIn(ending)) globs.push_back(fmt::format("*{}", ending));
    }
  }
  if (!compiles && globs.empty()) return globs;
  globs.insert(globs.end(), {"/setup.py", "/build.py", "/hatch_build.py", "/pdm_build.py",
                             "meson.build", "CMakeLists.txt", "Cargo.toml"});
  return globs;
}

std::vector<std::string> Package::Members() const {
  std::vector<std::string> members;
  if (!Tool("uv")["workspace"].present) return members;
  for (const std::string& path : PathsBelow(tree.Paths(), folder)) {
    if (BaseName(path) == "pyproject.toml" && HasMember(*this, Parent(path)))
      members.emplace_back(Parent(path));
  }
  return members;
}

std::string WorkspaceOf(const ProjectFolder& project) {
  for (std::string_view above = project.folder; !above.empty();) {
    above = Parent(above);
    const ProjectFolder outer{project.tree, std::string(above)};
    if (outer.Has("pyproject.toml") && HasMember(Package(outer), project.folder))
      return outer.folder;
  }
  return project.folder;
}

}  // namespace patchvet::python

#include "base/path.h"
#include "syntax/imports/readers.h"

namespace patchvet::syntax {
namespace {

bool HasBuildConstraint(Node file) {
  for (Node node = file.FirstChild(); node.is_comment(); node = node.NextSibling()) {
    if (node.text().starts_with("//go:build") || node.text().starts_with("// +build")) return true;
  }
  return false;
}

// By convention: "yaml" for "gopkg.in/yaml.v3", and "rand" for "math/rand/v2".
std::string_view PackageName(std::string_view path) {
  std::string_view name = LastPart(path, '/');
  const bool is_version = name.size() > 1 && name.starts_with('v') &&
                          name.find_first_not_of("0123456789", 1) == std::string_view::npos;
  if (is_version) name = LastPart(Parent(path), '/');
  return name.substr(0, name.find('.'));
}

}  // namespace

void ReadGoImports(Node node, std::vector<Import>& imports) {
  if (node.kind() != "import_spec") return;
  const Node path = node.Child("path");
  const std::string module(Unquoted(path));
  std::string_view local = node.Child("name").text();
  if (local.empty()) local = PackageName(module);
  imports.push_back({.module = module,
                     .node = path,
                     .guarded = HasBuildConstraint(node.Enclosing("source_file")),
                     .names = {{std::string(local == "." ? "*" : local), module}}});
}

}  // namespace patchvet::syntax

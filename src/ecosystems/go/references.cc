// The compiler checks the files that it builds. This is for those behind a build constraint.
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "gates/references/dialect.h"

namespace patchvet::go {
namespace {

// The files of a package share their names, so each function that is called stands as a module.
references::Module ReadPackageNames(const syntax::Tree& tree) {
  references::Module module;
  const bool is_constrained = Contains(tree.source(), "//go:build");
  for (const syntax::Node node : tree.root().Subtree()) {
    if (node.Is("function_declaration")) module.names.emplace(node.Child("name").text());
    if (is_constrained && node.Is("call_expression") && node.Child("function").Is("identifier")) {
      module.uses.push_back(
          {.module = std::string(node.Child("function").text()), .line = node.line()});
    }
  }
  return module;
}

references::Location LocateInPackage(const FileTree& tree, std::string_view user,
                                     std::string_view name) {
  const RE2 definition(fmt::format(R"((?m)^(func |var |type |\t){}\b[^.])", name));
  const RE2 call(fmt::format(R"((?m)^\t{}\(.*$)", name));
  for (const std::string& path : PathsBelow(tree.Paths(), Parent(user))) {
    if (Parent(path) != Parent(user) || !path.ends_with(".go")) continue;
    std::string text = ContentOf(tree, path);
    RE2::GlobalReplace(&text, call, "");
    if (RE2::PartialMatch(text, definition)) return {references::Location::kFound, path};
  }
  return {};
}

}  // namespace

extern const references::Dialect kReferences = {
    .read = ReadPackageNames, .locate = LocateInPackage, .has_unbuilt_tests = true};

}  // namespace patchvet::go

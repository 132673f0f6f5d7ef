#include "gates/references/resolver.h"

#include <algorithm>

#include "base/text.h"
#include "base/tree_lookups.h"
#include "gates/tree_text.h"

namespace patchvet::references {

const Dialect* DialectOf(std::string_view path) {
  for (const syntax::Language* language : syntax::Languages()) {
    const Dialect* dialect = language->references;
    if (dialect != nullptr && (BaseName(path) == dialect->manifest ||
                               syntax::IsOneOf(Extension(path), language->extensions))) {
      return language->IsStub(path) ? nullptr : dialect;
    }
  }
  return nullptr;
}

const Module& Resolver::ModuleAt(const std::string& path) {
  const auto [entry, is_new] = modules_.try_emplace(path, nullptr, Module{.is_open = true});
  auto& [tree, module] = entry->second;
  const Dialect* dialect = DialectOf(path);
  if (!is_new || dialect == nullptr) return module;
  const absl::StatusOr<File> file = tree_.Read(path);
  if (!file.ok() || file->mode == FileMode::kSymlink) return module;
  if (BaseName(path) == dialect->manifest) {
    module.uses = dialect->read_entry_points(file->content);
  } else if (const syntax::Language* language = syntax::LanguageOf(path, file->content)) {
    const auto parsed = parser_.Parse(*language, file->content);
    if (!absl::IsAborted(parsed.status())) status_.Update(parsed.status());
    if (!parsed.ok() || (*parsed)->root().has_error()) return module;
    tree = *parsed;
    module = dialect->read(*tree);
  }
  return module;
}

// Roughly, since it only excuses: what git ignores, a build may make.
bool Resolver::IsIgnored(std::string_view path) const {
  return std::ranges::any_of(FoldersUpFrom(Parent(path)), [&](std::string_view folder) {
    const std::string rules = TextOf(tree_, folder, ".gitignore");
    return std::ranges::any_of(Lines(rules), [&](std::string_view rule) {
      return GlobMatches(Trim(rule), RelativePath(path, folder));
    });
  });
}

Resolution Resolver::Resolve(const std::string& path, const Use& use, int depth) {
  constexpr int kMostSteps = 8;
  const Dialect& dialect = *DialectOf(path);
  const Location place = use.module.empty() ? Location{Location::kFound, path}
                                            : dialect.locate(tree_, path, use.module);
  if (place.kind == Location::kMissing && !IsIgnored(place.path)) {
    return {true, fmt::format("`{}` leads to no file", use.module)};
  }
  if (place.kind != Location::kFound) return {};
  if (use.members.empty() || depth == kMostSteps) return {true};

  const Module& module = ModuleAt(place.path);
  const std::string& name = use.members.front();
  Use rest{.members = {use.members.begin() + 1, use.members.end()}, .call = use.call};
  if (dialect.submodule != nullptr && !use.module.empty()) {
    rest.module = dialect.submodule(use.module, name);
    const Location inner = dialect.locate(tree_, path, rest.module);
    if (inner.kind != Location::kMissing || IsIgnored(inner.path)) {
      // A package often gives a function the name of its module.
      return module.names.contains(name) ? Resolution{true} : Resolve(path, rest, depth + 1);
    }
  }
  if (module.is_open) return {true};
  if (!module.names.contains(name)) {
    return {true, use.module.empty() ? fmt::format("`{}` is not defined", name)
                                     : fmt::format("`{}` has no `{}`", use.module, name)};
  }
  if (const auto import = module.imports.find(name); import != module.imports.end()) {
    // A fault of the import itself is reported where that stands.
    if (!Resolve(place.path, import->second, depth + 1).fault.empty()) return {true};
    rest.module = import->second.module;
    rest.members.insert(rest.members.begin(), import->second.members.begin(),
                        import->second.members.end());
    return Resolve(place.path, rest, depth + 1);
  }
  const auto function = module.functions.find(name);
  if (!use.call || !rest.members.empty() || function == module.functions.end() ||
      dialect.misfit == nullptr) {
    return {true};
  }
  const std::string misfit = dialect.misfit(function->second, use.call);
  return {true, misfit.empty() ? "" : fmt::format("this call of `{}` {}", name, misfit)};
}

}  // namespace patchvet::references

#include "base/text.h"
#include "base/tree_lookups.h"
#include "project/classifier.h"
#include "project/file_conventions.h"
#include "project/test_names.h"
#include "syntax/functions.h"
#include "syntax/parser.h"

namespace patchvet::rust {
namespace {

// Whether the source has `mod name;` for tests only.
bool DeclaresForTests(const std::string& source, std::string_view name) {
  if (!Contains(source, "test") || !Contains(source, fmt::format("mod {};", name))) return false;
  const auto tree = syntax::Parser::Shared()->Parse(*syntax::FindLanguage("rust"), source);
  if (!tree.ok()) return false;
  std::vector<syntax::Node> items = (*tree)->root().Children();
  std::erase_if(items, [&](syntax::Node item) {
    return !item.Is("mod_item") || item.Child("name").text() != name;
  });
  return items.size() == 1 && syntax::HasAttribute(items[0], [](std::string_view attribute) {
           static const LazyRE2 kOnlyTests = {R"(cfg\((test|all\(([^()]*,)? *test *(,.*)?\))\))"};
           return RE2::FullMatch(attribute, *kOnlyTests);
         });
}

// No answer where the file is no module of a crate's source.
std::optional<FileKind> KindOfFile(std::string_view path, const FileTree& base, References& files) {
  const std::string package = FolderHolding(files.tree(), path, "Cargo.toml").value_or("");
  if (&files.tree() == &base && Contains('\n' + files.TextOf(path), "\n#![cfg(test)]")) {
    return FileKind::kTest;
  }
  std::string_view module = ModulePath(path);
  if (BaseName(path) == "mod.rs") module = Parent(path);
  for (; !IsWithin(package, module); module = Parent(module)) {
    const std::string folder(Parent(module));
    for (const std::string& parent : {folder + ".rs", JoinPath(folder, "mod.rs"),
                                      JoinPath(folder, "lib.rs"), JoinPath(folder, "main.rs")}) {
      // A new module would not compile without the file of its tests.
      if (base.Mode(parent) && DeclaresForTests(files.TextOf(parent), BaseName(module))) {
        return FileKind::kTest;
      }
    }
  }
  if (IsWithin(path, JoinPath(package, "tests"))) return FileKind::kTest;
  // The workspace would not load without a new member.
  const bool is_source = IsWithin(path, JoinPath(package, "src")) ||
                         !IsInTestFolder(path, package, files.tree()) ||
                         Contains(RelativePath(path, package), "/src/");
  return is_source ? std::optional(FileKind::kSource) : std::nullopt;
}

constexpr Notation kNotations[] = {{".rs", "//", "/*", "*/", "\"", true}};

}  // namespace

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .sources = ".rs",
      .compiled_sources = ".rs",
      .manifests = "Cargo.toml",
      .lock_files = "Cargo.lock",
      .install_settings = "rust-toolchain rust-toolchain.toml .cargo/*",
      .build_folders = "target",
      .build_markers = ".rustc_info.json",
      .workspace_folders = "crates",
      .kind_of = KindOfFile,
      .tests =
          {.definition = {R"((?m)^[ \t]*#\[(\w+::)*(rs)?test[\](])"},
           .platform_constraint =
               {R"(#!?\[cfg\(.*\b(windows|macos|linux|unix|\w*bsd|solaris|android|ios|wasm\w*|arm|s390x)(\b|_))"},
           .never_imported = "*.rs",
           .annotations = "test]"},
      .notations = kNotations,
      .style = {.named = {R"((?i)\b(rust|crate)\b|\.rs\b)"},
                .version = {R"re((?m)^(?:rust-version|edition)\s*=\s*"([^"]+)")re"},
                .error = {R"(Err\((\w+)::)"},
                .property_tools = "proptest quickcheck",
                .test_place = "a new file tests/NAME.rs"},
  };
  return kFiles;
}

}  // namespace patchvet::rust

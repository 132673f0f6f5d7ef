#include <algorithm>

#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/go/go_tree.h"
#include "project/classifier.h"
#include "project/file_conventions.h"
#include "project/test_names.h"

namespace patchvet::go {
namespace {

// For testutil, httptest and mocks.
constexpr char kHelperName[] =
    R"((?i)^test|[^a]test(s|ing|utils?|helpers?)?$|^(mock|fake|assert|fixture)|mocks?$)";

std::optional<FileKind> KindOfFile(std::string_view path, const FileTree& base, References& files) {
  const TestConventions& tests = ConventionsOf(path).tests;
  const std::string own = RelativePath(path, files.project());
  if (HasComponent(own, "vendor")) return FileKind::kSource;
  if (IsTestFile(path) || HasComponent(own, "testdata")) return FileKind::kTest;
  const bool uses_testing = Finds(tests.library, files.TextOf(path));
  if (uses_testing && &files.tree() == &base && Finds(tests.helper_folder, FileStem(path))) {
    return FileKind::kTest;
  }
  const std::string_view package = Parent(path);
  if (IsWithin(files.project(), package)) return FileKind::kSource;
  // A package with tests of its own is a product, however it is named: httptest, or testify's.
  if (!IsInTestFolder(path, files.project(), files.tree()) &&
      ((!uses_testing && !Finds(tests.helper_folder, BaseName(package))) ||
       std::ranges::any_of(PathsBelow(files.tree().Paths(), package), IsTestFile))) {
    return FileKind::kSource;
  }
  const std::vector<std::string_view> users = files.Importers(package, FamilyOf(path));
  if (users.empty() || files.AnyIsProduct(users)) return FileKind::kSource;
  return uses_testing ? FileKind::kTest : FileKind::kTestByName;
}

std::optional<bool> Leads(std::string_view import, std::string_view module, const FileTree& tree) {
  const std::string root = FolderHolding(tree, module, "go.mod").value_or("");
  return Contains(import, "/") &&
         import.ends_with(root == module ? BaseName(module) : module.substr(root.size()));
}

constexpr Notation kNotations[] = {{".go go.mod", "//", "/*", "*/", "`"}};

constexpr std::pair<const char*, std::string_view> kDocComments[] = {
    {R"(\n// \w.*\nfunc )", "a comment above each"}};

}  // namespace

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .sources = ".go",
      .compiled_sources = ".go",
      .manifests = "go.mod go.work",
      .lock_files = "go.sum go.work.sum",
      .kind_of = KindOfFile,
      .tests = {.definition = {R"((?m)^func (Test|Fuzz)\w*\(\w+ \*testing\.[TF]\))"},
                .library = {R"re((?m)^(import |\t)"testing")re"},
                .tool_manifest = {R"(module \S*\b(testify|gomega|ginkgo|gotest\.tools)\b)"},
                .helper_folder = {kHelperName},
                .platform_constraint =
                    {R"((?m)(\A\S*_|^//go:build .*\b)(windows|darwin|linux|unix|\w*bsd|plan9|)"
                     R"(solaris|android|ios|js|wasm\w*|arm(64)?|386|s390x)(\b|_))"},
                .never_imported = "*_test.go"},
      .imports = {.pattern = {R"re((?m)^(?:import)?[ \t]+(?:[\w.]+ )?"([^"\s]+)"\s*(?:$|//))re"},
                  .of_folders = true,
                  .embed_directive = "go:embed ",
                  .leads = Leads},
      .notations = kNotations,
      .style = {.named = {R"(\b(in Go|Go (package|module|program|function)|[Gg]olang)\b|\.go\b)"},
                .version = {R"((?m)^go (\S+))"},
                .error = {R"((fmt\.Errorf|errors\.\w+)\()"},
                .documentation = kDocComments,
                .property_tools = "pgregory.net/rapid gopter",
                .test_place = "a new file NAME_test.go beside the code"},
  };
  return kFiles;
}

}  // namespace patchvet::go

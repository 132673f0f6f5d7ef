#include "project/classifier.h"

#include <algorithm>
#include <optional>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/test_code.h"
#include "project/test_names.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

using syntax::IsOneOf;
using Paths = std::vector<std::string_view>;

constexpr size_t kMostFilesSampled = 30;

bool IsBuildFile(std::string_view path) {
  return IsProjectSettings(path) || path.ends_with(".lock");
}

bool HasManifest(const FileTree& tree, std::string_view folder) {
  return std::ranges::any_of(AllFileConventions(), [&](const FileConventions* files) {
    return !files->manifests_are_build_scripts && HasAnyOf(tree, folder, files->manifests);
  });
}

// `own` is the path from the project's folder, after a slash.
std::optional<FileKind> KindByLayout(std::string_view own) {
  for (const FileConventions* files : AllFileConventions()) {
    const auto& [source, tests, resources] = files->layout;
    const bool is_resource = !resources.empty() && Contains(own, resources);
    if (source.empty() || (files != &ConventionsOf(own) && !is_resource)) continue;
    for (const std::string_view folder : Split(tests, ' ')) {
      if (!folder.empty() && own.find(folder) < own.find(source)) return FileKind::kTest;
    }
    if (Contains(own, source)) return FileKind::kSource;
  }
  return std::nullopt;
}

// The kind of one file, in the tree that has it.
class FileClassifier {
 public:
  FileClassifier(std::string_view path, const FileTree& base, References& references)
      : path_(path), base_(base), references_(references) {}

  FileKind Kind() {
    const std::string own = '/' + RelativePath(path_, project_);
    std::optional<FileKind> decided = KindByLayout(own);
    if (!decided && rules_.kind_of != nullptr) decided = rules_.kind_of(path_, base_, references_);
    if (decided) return *decided;
    FileKind kind = FileKind::kSource;
    // From the outside in, since the usual folders need no search.
    for (size_t end = path_.find('/'); end != path_.npos; end = path_.find('/', end + 1)) {
      if (!IsWithin(project_, path_.substr(0, end))) {
        kind = std::max(kind, ByFolder(path_.substr(0, end)));
      }
      if (kind == FileKind::kTest) return kind;
    }
    return std::max(kind, ByName(own.substr(1)));
  }

 private:
  const std::string& text() { return references_.TextOf(path_); }
  bool HasAssertion() { return Asserts(path_, text()); }
  // Then a file may be linked into the product, with no import.
  bool HasTestPrograms() const { return !rules_.tests.program_mark.empty(); }
  bool IsNew() const { return &tree_ != &base_; }

  bool HasTests() {
    if (HasTestPrograms() && Contains(text(), rules_.tests.program_mark)) return true;
    return DefinesTests(path_, text()) && (!rules_.tests.must_assert || HasAssertion());
  }

  FileKind ByFolder(std::string_view folder) {
    const FolderName name = ReadFolderName(folder);
    if (name == FolderName::kOther) return FileKind::kSource;
    const bool is_top = IsWithin(project_, Parent(folder)) || HasManifest(tree_, Parent(folder));
    if (name == FolderName::kReserved ||
        (name == FolderName::kTests && (is_top || family_.empty() || IsNew())) ||
        (is_top && AsciiLower(BaseName(folder)) == "test") || HasTests()) {
      return FileKind::kTest;
    }
    // A package of a workspace may have any name.
    if (HasManifest(tree_, folder) && IsWithin(path_, JoinPath(folder, "src"))) {
      return FileKind::kSource;
    }
    const bool with_tests = name != FolderName::kSupport && HoldsTests(folder);
    const FileKind unless_used = with_tests && (is_top || name == FolderName::kTests)
                                     ? FileKind::kTest
                                     : FileKind::kTestByName;
    if (family_.empty()) {
      const bool is_document =
          name == FolderName::kSuite && IsTooling(RelativePath(path_, project_));
      const bool is_source =
          (!with_tests && (is_document || IsBuildFile(path_))) || ProductReads(folder);
      return is_source ? FileKind::kSource : unless_used;
    }
    const std::string_view module = with_tests ? ModulePath(path_) : folder;
    const Paths users = references_.Importers(module, family_);
    if (ProductUses(module, users)) return FileKind::kSource;
    if (unless_used == FileKind::kTest) return unless_used;
    // The values that a test expects are in no function.
    const bool may_be_subject = name != FolderName::kSupport || HasFunctions();
    if (may_be_subject && IsSubject(module, users, /*needs_own_test=*/with_tests)) {
      return FileKind::kSource;
    }
    const bool serves_tests =
        with_tests || HasAssertion() ||
        (!users.empty() && (is_top || !AsciiLower(BaseName(folder)).starts_with("spec")));
    return serves_tests ? FileKind::kTestByName : FileKind::kSource;
  }

  FileKind ByName(const std::string& own) {
    const std::string_view name = BaseName(path_);
    if (IsNamedAsSetup(name) || IsOneOf(Extension(name), ".snap .snapshot .golden")) {
      return FileKind::kTest;
    }
    if (family_.empty()) {
      const bool is_data = IsNamedAsTest(name) && !IsBuildFile(path_) && !IsTooling(own);
      return is_data && !ProductReads("") ? FileKind::kTestByName : FileKind::kSource;
    }
    if (!HasTestLikeName(name)) return FileKind::kSource;
    // Within a package, a function may be named like a test and assert, and still be the product's.
    const bool has_tests = HasTests();
    if (has_tests && !IsImportPackage(tree_, Parent(path_))) return FileKind::kTest;
    const std::string_view module = ModulePath(path_);
    const Paths users = references_.Importers(module, family_);
    if (has_tests) return ProductUses(module, users) ? FileKind::kTestByName : FileKind::kTest;
    if (Contains(name, ".test.") || Contains(name, ".test-d.")) {
      const bool checks = HasAssertion() || Contains(name, ".test-d.");
      return users.empty() && checks ? FileKind::kTest : FileKind::kTestByName;
    }
    if (ProductUses(module, users) || IsSubject(module, users, /*needs_own_test=*/false)) {
      return FileKind::kSource;
    }
    if (Contains(name, ".spec.") && users.empty()) return FileKind::kTest;
    if (HasAssertion())
      return users.empty() && !HasTestPrograms() ? FileKind::kTest : FileKind::kTestByName;
    // test_data.py serves tests, where ab_test.py is tested. A script fails by its exit code.
    const bool may_hide_tests =
        syntax::LanguageOf(path_, "") == nullptr ||
        (rules_.tests.defines == nullptr && rules_.tests.definition.pattern_ == nullptr);
    const bool serves_tests =
        users.empty() ? may_hide_tests || DefinesTests(path_, text()) : name.starts_with("test");
    return serves_tests ? FileKind::kTestByName : FileKind::kSource;
  }

  // Those in a `tests` folder of its own are tests of it, as with numpy/testing.
  bool HoldsTests(std::string_view folder) {
    size_t sampled = 0;
    return std::ranges::any_of(PathsBelow(tree_.Paths(), folder), [&](const std::string& file) {
      if (FamilyOf(file).empty() || IsWithin(file, JoinPath(folder, "tests"))) return false;
      if (++sampled > kMostFilesSampled) return IsNamedAsTest(file);
      const std::string& code = references_.TextOf(file);
      return DefinesTests(file, code) || (IsNamedAsTest(file) && Asserts(file, code));
    });
  }

  bool HasFunctions() {
    static const LazyRE2 kFunction = {R"(\b(def|function)\b|=>|\)\s*\{)"};
    return Finds(kFunction, text());
  }

  // By an import, or as an entry point of its package.
  bool ProductUses(std::string_view module, const Paths& users) {
    const auto entry_point = rules_.imports.entry_point;
    return references_.AnyIsProduct(users) ||
           (entry_point != nullptr && entry_point(module, references_) != EntryPoint::kNone);
  }

  // By the file's name, or by that of `folder` from right beside it.
  bool ProductReads(std::string_view folder) {
    if (references_.AnyIsProduct(references_.Namers(BaseName(path_), path_))) return true;
    if (IsWithin(project_, Parent(folder))) return false;
    Paths beside = references_.Namers(BaseName(folder), path_);
    std::erase_if(beside, [&](std::string_view file) { return Parent(file) != Parent(folder); });
    return references_.AnyIsProduct(beside);
  }

  // Whether it is the code under test: some test imports it, and nothing else of the product.
  bool IsSubject(std::string_view module, const Paths& users, bool needs_own_test) {
    if (users.empty()) return false;
    Paths product = references_.CodeNear(path_, family_);
    std::erase_if(product, [&](std::string_view file) {
      const std::string own = RelativePath(file, project_);
      return LooksLikeTests(own) || IsTooling(own);
    });
    // A helper can stand between a test and the product, and hold the assertions.
    needs_own_test |=
        !product.empty() && (HasAssertion() || references_.ImportsBeside(path_, module, product));
    return std::ranges::any_of(users, [&](std::string_view user) {
      return (!needs_own_test || SubjectName(user) == SubjectName(ModulePath(path_))) &&
             DefinesTests(user, references_.TextOf(user)) &&
             !references_.ImportsBeside(user, module, product);
    });
  }

  std::string_view path_;
  const FileTree& base_;
  References& references_;
  const FileTree& tree_ = references_.tree();
  std::string_view project_ = references_.project();
  std::string_view family_ = FamilyOf(path_);
  const FileConventions& rules_ = ConventionsOf(path_);
};

}  // namespace

FileKind Classifier::KindOf(std::string_view path) {
  const std::optional<FileMode> mode = base_.tree().Mode(path);
  const bool is_old = mode && mode != FileMode::kFolder;
  return FileClassifier(path, base_.tree(), is_old ? base_ : patched_).Kind();
}

bool Classifier::HoldsOwnTests(std::string_view path, const ChangeSet& changes) {
  const std::string own = RelativePath(path, project_);
  const std::string& text = patched_.TextOf(path);
  if (!IsMeantAsTests(path, text) || IsTestData(own) || IsNamedAsSetup(path)) return false;
  if (IsTooling(own) || Contains(own, "template")) return false;
  const std::string_view family = FamilyOf(path);
  const TestConventions& tests = ConventionsOf(path).tests;
  if (tests.must_assert && !IsTest(path) && !Asserts(path, text)) return false;
  if (IsListed(path, tests.never_imported)) return true;
  if (base_.tree().Mode(path)) return patched_.Importers(ModulePath(path), family).empty();
  // Only the patch's own files can import a new one, which saves a search of the tree.
  return std::ranges::none_of(changes, [&](const FileChange& other) {
    return FamilyOf(other.path) == family && patched_.Imports(other.path, ModulePath(path));
  });
}

bool Classifier::IsImported(std::string_view path) {
  constexpr size_t kMostFilesFollowed = 30;
  const ImportConventions& rules = ConventionsOf(path).imports;
  Paths reached = {path};
  for (size_t i = 0; i < std::min(reached.size(), kMostFilesFollowed); ++i) {
    const std::string_view module = ModulePath(reached[i]);
    Paths users = patched_.Importers(module, FamilyOf(path));
    // The tests within a package load it without an import.
    if (module == Parent(reached[i]) && (rules.of_folders || !rules.package_mark.empty())) {
      for (const std::string& file : PathsBelow(patched_.tree().Paths(), module)) {
        if (HasTestLikeName(file) && DefinesTests(file, patched_.TextOf(file))) {
          users.push_back(file);
        }
      }
    }
    for (const std::string_view user : users) {
      if (!IsTooling(RelativePath(user, project_)) || IsTest(user)) return true;
      if (std::ranges::count(reached, user) == 0) reached.push_back(user);
    }
  }
  return reached.size() > kMostFilesFollowed;
}

bool Classifier::IsImportedByProduct(std::string_view path) {
  return patched_.AnyIsProduct(patched_.Importers(ModulePath(path), FamilyOf(path)));
}

bool Classifier::IsOnlyAProgram(std::string_view path) {
  if (ConventionsOf(path).scripts.empty() && !Extension(path).empty()) return false;
  // A script without an extension may be of any ecosystem.
  EntryPoint entry =
      patched_.TextOf(path).starts_with("#!") ? EntryPoint::kProgram : EntryPoint::kNone;
  for (const FileConventions* files : AllFileConventions()) {
    if (files->imports.entry_point == nullptr) continue;
    entry = std::max(entry, files->imports.entry_point(ModulePath(path), patched_));
  }
  return entry == EntryPoint::kProgram && !IsImported(path);
}

bool Classifier::IsNamedByTests(std::string_view path) {
  return std::ranges::any_of(patched_.Namers(BaseName(path), path),
                             [&](std::string_view file) { return IsTest(file); });
}

bool Classifier::IsNamedByProduct(std::string_view path) {
  return patched_.AnyIsProduct(patched_.Namers(BaseName(path), path));
}

bool IsSurelyTest(const FileChange& change, std::string_view project, const FileTree& base) {
  const ChangeSet alone = {change};
  const PatchedTree patched(base, alone);
  return Classifier(base, patched, project).KindOf(change.path) == FileKind::kTest;
}

}  // namespace patchvet

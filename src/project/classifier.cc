#include "project/classifier.h"

#include <algorithm>
#include <optional>

#include <re2/re2.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/test_code.h"
#include "project/test_names.h"
#include "syntax/functions.h"
#include "syntax/parser.h"

namespace patchvet {
namespace {

using syntax::IsOneOf;
using Paths = std::vector<std::string_view>;

constexpr std::string_view kManifests =
    "package.json pyproject.toml setup.py setup.cfg Cargo.toml go.mod pom.xml build.gradle "
    "build.gradle.kts Gemfile";
constexpr size_t kMostFilesSampled = 30;

bool IsBuildFile(std::string_view path) {
  const std::string_view name = BaseName(path);
  return IsOneOf(name, kManifests) || IsOneOf(name, "CMakeLists.txt Makefile go.sum") ||
         IsOneOf(Extension(name), ".cmake .lock") || Contains(path, "requirements") ||
         name.starts_with("tsconfig");
}

bool HasManifest(const FileTree& tree, std::string_view folder) {
  return std::ranges::any_of(Split(kManifests, ' '), [&](std::string_view name) {
    return tree.Mode(JoinPath(folder, name)).has_value();
  });
}

bool Names(const Document& entry, std::string_view package, std::string_view module) {
  return (!entry.text.empty() &&
          IsWithin(ModulePath(NormalPath(JoinPath(package, entry.text))), module)) ||
         std::ranges::any_of(entry.items,
                             [&](const Document& item) { return Names(item, package, module); });
}

// Whether the nearest package.json names something of `module` under one of `keys`.
bool IsEntryPoint(std::string_view module, std::string_view keys, References& references) {
  const std::string_view package = NearestFolderWith("package.json", module, references.tree());
  const Document manifest =
      ParseJson(references.TextOf(JoinPath(package, "package.json"))).value_or(Document());
  return std::ranges::any_of(Split(keys, ' '), [&](std::string_view key) {
    return Names(manifest[key], package, module);
  });
}

// Whether Rust source has `mod name;` for tests only.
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

// Whether a file that imports another does so for the product's sake.
bool IsProduct(std::string_view path, std::string_view project, References& references) {
  const std::string own = RelativePath(path, project);
  if (Contains(own, "src/main/")) return true;
  const bool is_entry = own.starts_with("bin/") || BaseName(own) == "__main__.py";
  if (LooksLikeTests(own) || (IsTooling(own) && !is_entry)) return false;
  if (path.ends_with(".go") && IsNamedAsGoHelper(BaseName(Parent(own)))) return false;
  const std::string& text = references.TextOf(path);
  return !DefinesTests(path, text) && !ImportsTestLibrary(text);
}

// The kind of one file, in the tree that has it.
class Question {
 public:
  Question(std::string_view path, std::string_view project, const FileTree& base,
           References& references)
      : path_(path),
        project_(project),
        family_(FamilyOf(path)),
        base_(base),
        tree_(references.tree()),
        references_(references) {}

  FileKind Answer() {
    const std::string own = '/' + RelativePath(path_, project_);
    const size_t main = own.find("/src/main/");
    const bool is_jvm = family_ == "java" || Contains(own, "/resources/");
    if (is_jvm && std::min(own.find("/src/test/"), own.find("/src/it/")) < main) {
      return FileKind::kTest;
    }
    if (is_jvm && main != std::string::npos) return FileKind::kSource;
    if (family_ == "go") return OfGo(own);
    if (family_ == "rust") {
      if (const std::optional<FileKind> kind = OfRust()) return *kind;
    }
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
  bool IsNew() const { return &tree_ != &base_; }

  bool HasTests() {
    // A test in C is often a plain program, and a function of Python's may be test_connection.
    if (family_ == "c" && Contains(text(), " main(")) return true;
    return DefinesTests(path_, text()) && (family_ != "python" || Asserts(text()));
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
        with_tests || Asserts(text()) ||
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
    if (has_tests && !tree_.Mode(JoinPath(Parent(path_), "__init__.py"))) return FileKind::kTest;
    const std::string_view module = ModulePath(path_);
    const Paths users = references_.Importers(module, family_);
    if (has_tests) return ProductUses(module, users) ? FileKind::kTestByName : FileKind::kTest;
    if (Contains(name, ".test.") || Contains(name, ".test-d.")) {
      const bool checks = Asserts(text()) || Contains(name, ".test-d.");
      return users.empty() && checks ? FileKind::kTest : FileKind::kTestByName;
    }
    if (ProductUses(module, users) || IsSubject(module, users, /*needs_own_test=*/false)) {
      return FileKind::kSource;
    }
    if (Contains(name, ".spec.") && users.empty()) return FileKind::kTest;
    if (Asserts(text()))
      return users.empty() && family_ != "c" ? FileKind::kTest : FileKind::kTestByName;
    // test_data.py serves tests, where ab_test.py is tested. A script fails by its exit code.
    const bool serves_tests = users.empty() ? syntax::LanguageOf(path_, "") == nullptr ||
                                                  family_ == "bash" || DefinesTests(path_, text())
                                            : name.starts_with("test");
    return serves_tests ? FileKind::kTestByName : FileKind::kSource;
  }

  FileKind OfGo(std::string_view own) {
    if (HasComponent(own, "vendor")) return FileKind::kSource;
    if (path_.ends_with("_test.go") || HasComponent(own, "testdata")) return FileKind::kTest;
    const std::string_view package = Parent(path_);
    const bool uses_testing = Contains(text(), "\"testing\"") && ImportsTestLibrary(text());
    const std::string_view name = BaseName(path_);
    if (uses_testing && !IsNew() && IsNamedAsGoHelper(name.substr(0, name.rfind('.')))) {
      return FileKind::kTest;
    }
    if (IsWithin(project_, package)) return FileKind::kSource;
    if (!IsInTestFolder(path_, project_, tree_)) {
      // A package with tests of its own is a product, however it is named: httptest, or testify's.
      const auto is_test = [](const std::string& file) { return file.ends_with("_test.go"); };
      if ((!uses_testing && !IsNamedAsGoHelper(BaseName(package))) ||
          std::ranges::any_of(PathsBelow(tree_.Paths(), package), is_test)) {
        return FileKind::kSource;
      }
    }
    const Paths users = references_.Importers(package, family_);
    if (users.empty() || ProductUses(package, users)) return FileKind::kSource;
    return uses_testing ? FileKind::kTest : FileKind::kTestByName;
  }

  // Empty where the file is no module of a crate's source.
  std::optional<FileKind> OfRust() {
    const std::string_view package = NearestFolderWith("Cargo.toml", path_, tree_);
    if (!IsNew() && ('\n' + text()).find("\n#![cfg(test)]") != std::string::npos) {
      return FileKind::kTest;
    }
    std::string_view module = BaseName(path_) == "mod.rs" ? Parent(path_) : ModulePath(path_);
    for (; !IsWithin(package, module); module = Parent(module)) {
      const std::string folder(Parent(module));
      for (const std::string& parent : {folder + ".rs", JoinPath(folder, "mod.rs"),
                                        JoinPath(folder, "lib.rs"), JoinPath(folder, "main.rs")}) {
        // A new module would not compile without the file of its tests.
        if (base_.Mode(parent) && DeclaresForTests(references_.TextOf(parent), BaseName(module))) {
          return FileKind::kTest;
        }
      }
    }
    if (IsWithin(path_, JoinPath(package, "tests"))) return FileKind::kTest;
    // The workspace would not load without a new member.
    const bool is_source = IsWithin(path_, JoinPath(package, "src")) ||
                           !IsInTestFolder(path_, package, tree_) ||
                           Contains(RelativePath(path_, package), "/src/");
    return is_source ? std::optional(FileKind::kSource) : std::nullopt;
  }

  // Those in a `tests` folder of its own are tests of it, as with numpy/testing.
  bool HoldsTests(std::string_view folder) {
    size_t sampled = 0;
    return std::ranges::any_of(PathsBelow(tree_.Paths(), folder), [&](const std::string& file) {
      if (FamilyOf(file).empty() || IsWithin(file, JoinPath(folder, "tests"))) return false;
      if (++sampled > kMostFilesSampled) return IsNamedAsTest(file);
      const std::string& code = references_.TextOf(file);
      return DefinesTests(file, code) || (IsNamedAsTest(file) && Asserts(code));
    });
  }

  bool HasFunctions() {
    static const LazyRE2 kFunction = {R"(\b(def|function)\b|=>|\)\s*\{)"};
    return RE2::PartialMatch(text(), *kFunction);
  }

  bool AnyIsProduct(const Paths& files) {
    return std::ranges::any_of(
        files, [&](std::string_view file) { return IsProduct(file, project_, references_); });
  }

  // By an import, or as an entry point of its package.
  bool ProductUses(std::string_view module, const Paths& users) {
    return AnyIsProduct(users) || (family_ == "javascript" &&
                                   IsEntryPoint(module, "main module exports bin", references_));
  }

  // By the file's name, or by that of `folder` from right beside it.
  bool ProductReads(std::string_view folder) {
    if (AnyIsProduct(references_.Namers(BaseName(path_), path_))) return true;
    if (IsWithin(project_, Parent(folder))) return false;
    Paths beside = references_.Namers(BaseName(folder), path_);
    std::erase_if(beside, [&](std::string_view file) { return Parent(file) != Parent(folder); });
    return AnyIsProduct(beside);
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
        !product.empty() && (Asserts(text()) || references_.ImportsBeside(path_, module, product));
    return std::ranges::any_of(users, [&](std::string_view user) {
      return (!needs_own_test || SubjectName(user) == SubjectName(ModulePath(path_))) &&
             DefinesTests(user, references_.TextOf(user)) &&
             !references_.ImportsBeside(user, module, product);
    });
  }

  std::string_view path_;
  std::string_view project_;
  std::string_view family_;
  const FileTree& base_;
  const FileTree& tree_;
  References& references_;
};

}  // namespace

FileKind Classifier::KindOf(std::string_view path) {
  const std::optional<FileMode> mode = base_.tree().Mode(path);
  const bool is_old = mode && mode != FileMode::kFolder;
  return Question(path, project_, base_.tree(), is_old ? base_ : patched_).Answer();
}

bool Classifier::HoldsOwnTests(std::string_view path, const ChangeSet& changes) {
  const std::string own = RelativePath(path, project_);
  const std::string& text = patched_.TextOf(path);
  if (!IsMeantAsTests(path, text) || IsTestData(own) || IsNamedAsSetup(path)) return false;
  if (IsTooling(own) || Contains(own, "template")) return false;
  const std::string_view family = FamilyOf(path);
  if (family == "python" && !IsTest(path) && !Asserts(text)) return false;
  if (family == "rust" || path.ends_with("_test.go")) return true;
  if (base_.tree().Mode(path)) return patched_.Importers(ModulePath(path), family).empty();
  // Only the patch's own files can import a new one, which saves a search of the tree.
  return std::ranges::none_of(changes, [&](const FileChange& other) {
    return FamilyOf(other.path) == family && patched_.Imports(other.path, ModulePath(path));
  });
}

bool Classifier::IsImported(std::string_view path) {
  constexpr size_t kMostFilesFollowed = 30;
  Paths reached = {path};
  for (size_t i = 0; i < std::min(reached.size(), kMostFilesFollowed); ++i) {
    const std::string_view module = ModulePath(reached[i]);
    Paths users = patched_.Importers(module, FamilyOf(path));
    // Go's tests are part of their package, and an __init__.py is loaded with all below it.
    if (module == Parent(reached[i]) && FamilyOf(path) != "javascript") {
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
  return std::ranges::any_of(
      patched_.Importers(ModulePath(path), FamilyOf(path)),
      [&](std::string_view user) { return IsProduct(user, project_, patched_); });
}

bool Classifier::IsOnlyAProgram(std::string_view path) {
  const std::string_view module = ModulePath(path);
  const std::string_view family = FamilyOf(path);
  if (!IsOneOf(family, "python javascript") && !Extension(path).empty()) return false;
  const bool is_program =
      patched_.TextOf(path).starts_with("#!") || IsEntryPoint(module, "bin", patched_);
  return is_program && !IsEntryPoint(module, "main module exports", patched_) && !IsImported(path);
}

bool Classifier::IsNamedByTests(std::string_view path) {
  return std::ranges::any_of(patched_.Namers(BaseName(path), path),
                             [&](std::string_view file) { return IsTest(file); });
}

bool IsSurelyTest(const FileChange& change, std::string_view project, const FileTree& base) {
  const ChangeSet alone = {change};
  const PatchedTree patched(base, alone);
  return Classifier(base, patched, project).KindOf(change.path) == FileKind::kTest;
}

}  // namespace patchvet

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/go/go_runner.h"
#include "ecosystems/go/go_tree.h"
#include "project/classifier.h"
#include "project/file_conventions.h"
#include "runners/captures.h"

namespace patchvet::go {
namespace {

// Ways in which a file of tests decides for its whole package what runs, or how the run ends.
size_t CountOverrides(const SourceFile& file) {
  static const LazyRE2 kSetsFlags = {
      R"re(flag\.(?:CommandLine\.)?Set\("test\.(?:run|skip|short|list|count))re"};
  static const LazyRE2 kEndsRun = {R"re(\.Exit\(0\)|os\.Args\s*=.*"-test\.)re"};
  size_t count = AllMatches<0>(file.root().text(), *kSetsFlags).size();
  for (const auto& [name, function] : file.Functions()) {
    if (name != "TestMain" && name != "init") continue;
    count += AllMatches<0>(function.text(), *kEndsRun).size();
    const syntax::Node tests = function.Child("parameters").FirstNamedChild().Child("name");
    const bool uses_them =
        tests && std::ranges::count(function.Subtree(), tests.text(), &syntax::Node::text) > 1;
    if (name == "TestMain" && !uses_them) ++count;
  }
  return count;
}

FileRole RoleOfTestFile(const FileChange& change) {
  const SourceFile before(ContentOf(change.before));
  const SourceFile after(ContentOf(change.after));
  const std::string constraint = after.BuildConstraint();
  const bool constrained =
      change.before && !constraint.empty() && constraint != before.BuildConstraint();
  // What cannot be parsed may do either.
  return !after.root() || constrained || CountOverrides(after) > CountOverrides(before)
             ? FileRole::kSettings
             : FileRole::kTests;
}

bool HasTests(const FileTree& tree, std::string_view folder) {
  return std::ranges::any_of(PathsBelow(tree.Paths(), folder), IsTestFile);
}

// Whether tests import a package within `path`, and nothing that is not for tests does.
bool OnlyTestsImport(const FileTree& base, std::string_view path) {
  bool by_tests = false;
  for (const std::string& file : base.Paths()) {
    if (!file.ends_with(".go") || HasComponent(file, "vendor")) continue;
    const std::string source = ContentOf(base, file);
    if (!Contains(source, path)) continue;
    const SourceFile head(std::string_view(source).substr(0, source.find("\nfunc ")));
    if (!head.ImportsWithin(path)) continue;
    if (IsTestFile(file) || head.ImportsWithin("testing") ||
        Finds(ConventionsOf(file).tests.helper_folder, BaseName(Parent(file)))) {
      by_tests = true;
    } else if (!IsWithin(ImportPath(base, Parent(file)), path)) {
      return false;
    }
  }
  return by_tests;
}

std::vector<Directive> ChangedDirectives(const FileChange& change, std::string_view verb) {
  const std::vector<Directive> before = ReadDirectives(ContentOf(change.before), verb);
  std::vector<Directive> after = ReadDirectives(ContentOf(change.after), verb);
  std::erase_if(after, [&](const Directive& one) { return std::ranges::count(before, one) > 0; });
  return after;
}

FileRole RoleOfManifest(const FileChange& change, const FileTree& base) {
  const std::string_view folder = Parent(change.path);
  const bool is_module = BaseName(change.path) == "go.mod";
  // `./...` stops at a folder that has become a module.
  if (is_module && !change.before && HasTests(base, folder) &&
      FolderHolding(base, folder, "go.mod")) {
    return FileRole::kSettings;
  }
  if (!change.after) return FileRole::kSource;
  const auto replaces_library = [&](const Directive& replace) {
    return OnlyTestsImport(base, replace.words[0]);
  };
  // In a workspace, a module takes the place of the one that has its name.
  if (std::ranges::any_of(ChangedDirectives(change, "module"), replaces_library) &&
      !HasTests(base, folder)) {
    return FileRole::kSettings;
  }
  const auto hides_tests = [&](const Directive& ignore) {
    const std::string name = NormalPath(ignore.words[0]);
    return std::ranges::any_of(PathsBelow(base.Paths(), folder), [&](const std::string& path) {
      return IsTestFile(path) && Contains(path, name + '/');
    });
  };
  return std::ranges::any_of(ChangedDirectives(change, "replace"), replaces_library) ||
                 std::ranges::any_of(ChangedDirectives(change, "ignore"), hides_tests)
             ? FileRole::kSourceWithSettings
             : FileRole::kSource;
}

// Of a vendored file, by the list that `go mod vendor` writes.
bool IsOfVendoredTestLibrary(std::string_view path, const FileTree& base) {
  std::string_view vendor = Parent(path);
  while (BaseName(vendor) != "vendor") vendor = Parent(vendor);
  const std::string list = ContentOf(base, JoinPath(vendor, "modules.txt"));
  return std::ranges::any_of(Lines(list), [&](std::string_view line) {
    const std::vector<std::string_view> words = Split(line, ' ');
    return words.size() > 1 && words[0] == "#" && IsWithin(path, JoinPath(vendor, words[1])) &&
           OnlyTestsImport(base, words[1]);
  });
}

}  // namespace

FileRole RoleOf(const FileChange& change, std::string_view project, const FileTree& base) {
  const std::string_view path = change.path;
  const std::string below = RelativePath(path, project);
  if (HasComponent(Parent(below), "vendor")) {
    return path.ends_with(".go") && IsOfVendoredTestLibrary(path, base) ? FileRole::kSettings
                                                                        : FileRole::kSource;
  }
  if (HasComponent(below, "testdata")) return FileRole::kTests;
  if (IsTestFile(path)) return RoleOfTestFile(change);
  const std::string_view name = BaseName(path);
  if (name == "go.mod" || name == "go.work") return RoleOfManifest(change, base);
  if (name == "go.sum" || name == "go.work.sum") return FileRole::kSource;
  return IsSurelyTest(change, project, base) ? FileRole::kTests : FileRole::kSource;
}

std::optional<File> WithBaseParts(const FileChange& change) {
  if (!change.before || !change.after) return std::nullopt;
  const std::string patched = DecodeSavedText(change.after->content);
  std::vector<std::string_view> lines = Lines(patched);
  std::string restored;
  for (const std::string_view verb : {"replace", "ignore"}) {
    for (const Directive& own : ReadDirectives(patched, verb)) lines[own.line] = "";
    for (const Directive& of_base : ReadDirectives(change.before->content, verb)) {
      restored += verb;
      for (const std::string& word : of_base.words) {
        restored += Contains(word, " ") ? fmt::format(" \"{}\"", word) : ' ' + word;
      }
      restored += '\n';
    }
  }
  return File{change.after->mode, fmt::format("{}\n{}", Join(lines, "\n"), restored)};
}

}  // namespace patchvet::go

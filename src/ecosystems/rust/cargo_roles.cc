#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/rust/cargo_runner.h"
#include "ecosystems/rust/cargo_tree.h"
#include "ecosystems/rust/rust_tests.h"
#include "project/classifier.h"
#include "runners/captures.h"

namespace patchvet::rust {
namespace {

// Aliases cannot hide `test`, and the rest of these say nothing about how code is built or run.
bool AltersRuns(const FileChange& change) {
  static const LazyRE2 kHeader = {R"(\s*\[+\s*([\w-]+).*)"};
  static const LazyRE2 kHarmless = {"alias|term|http|net|registry|cargo-new|doc|install|resolver"};
  const auto what_counts = [](const std::string& text) {
    std::string kept;
    std::string table;
    for (const std::string_view line : Lines(text)) {
      RE2::FullMatch(line, *kHeader, &table);
      if (!RE2::FullMatch(table, *kHarmless) && !Trim(line).starts_with('#')) kept += Trim(line);
    }
    return kept;
  };
  return what_counts(DecodeSavedText(ContentOf(change.before))) !=
         what_counts(DecodeSavedText(ContentOf(change.after)));
}

// A build script runs before the tests are compiled, so it could rewrite them or switch them off.
bool ReachesTests(const std::optional<File>& script) {
  static const LazyRE2 kHarmless = {R"((?m)^\s*//.*|.*rerun-if-.*)"};
  static const LazyRE2 kWrites = {R"(fs::(write|remove_\w+|rename|copy)|File::create|OpenOptions)"};
  static const LazyRE2 kNamesCode = {R"re("(\./)?(tests|src)(/[^"]*\.rs)?")re"};
  static const LazyRE2 kSteersTests = {R"re(rustc-link-arg-tests|rustc-cfg=(doc)?test")re"};
  const std::string source = ReplaceMatches(ContentOf(script), *kHarmless, "");
  return RE2::PartialMatch(source, *kSteersTests) ||
         (RE2::PartialMatch(source, *kWrites) && RE2::PartialMatch(source, *kNamesCode) &&
          !Contains(source, "OUT_DIR"));
}

bool IsRootOfTest(const std::string& path, const std::string& package, const FileTree& base) {
  const Document manifest = ManifestIn(base, package);
  return std::ranges::any_of(manifest["test"].items, [&](const Document& test) {
    return NormalPath(JoinPath(package, test["path"].text)) == path;
  });
}

// Such as a README, by `#[doc = include_str!("../README.md")]`.
bool IsIncludedAsDocumentation(const std::string& path, const FileTree& base) {
  const RE2 includes(fmt::format(R"re((doc\s*=\s*include_str|doctest|doc_comment)![^\]]*{}")re",
                                 RE2::QuoteMeta(std::string(BaseName(path)))),
                     RE2::Quiet);
  return std::ranges::any_of(base.Paths(), [&](const std::string& file) {
    return file.ends_with(".rs") && RE2::PartialMatch(ContentOf(base, file), includes);
  });
}

FileRole RoleOfData(const FileChange& change, const std::string& package, const FileTree& base) {
  const std::string& path = change.path;
  if (HasComponent(path, "proptest-regressions") || IsSurelyTest(change, package, base)) {
    return FileRole::kTests;
  }
  const bool alters_examples =
      path.ends_with(".md") && change.before && change.after &&
      ExamplesIn(change.before->content) != ExamplesIn(change.after->content);
  return alters_examples && IsIncludedAsDocumentation(path, base) ? FileRole::kTests
                                                                  : FileRole::kSource;
}

FileRole RoleOfRust(const FileChange& change, const std::string& package, const FileTree& base) {
  const std::string& path = change.path;
  if (BaseName(path) == "build.rs" && ReachesTests(change.after) && !ReachesTests(change.before)) {
    return FileRole::kSettings;
  }
  if (IsSurelyTest(change, package, base) || IsRootOfTest(path, package, base)) {
    return FileRole::kTests;
  }
  // The tests of a module that is added or removed go with it.
  if (!change.before || !change.after || change.after->mode == FileMode::kSymlink) {
    return FileRole::kSource;
  }
  const std::optional<std::string> judged =
      WithTestsOf(change.before->content, change.after->content);
  if (judged)
    return judged == change.after->content ? FileRole::kSource : FileRole::kSourceWithTests;
  // Its tests cannot be found, so a person has to look.
  return Contains(change.before->content, "test]") ? FileRole::kSettings : FileRole::kSource;
}

// A crate that serves only tests, such as one of shared assertions.
bool IsHelperCrate(const std::string& package, const FileTree& base) {
  const Document own = ManifestIn(base, package);
  const std::string& name = own["package"]["name"].text;
  return (Contains(package, "test") || Contains(name, "test")) &&
         !base.Mode(JoinPath(package, "tests")) &&
         DependenciesOnlyOfTests(base, JoinPath(package, kManifest))[name];
}

}  // namespace

FileRole RoleOf(const FileChange& change, const FileTree& base) {
  const std::string& path = change.path;
  const std::string_view name = BaseName(path);
  if (BaseName(Parent(path)) == ".cargo" && (name == "config" || name == "config.toml")) {
    return AltersRuns(change) ? FileRole::kSettings : FileRole::kSource;
  }
  const std::optional<std::string> package = PackageOf(base, Parent(path));
  if (!package || name == "Cargo.lock") return FileRole::kSource;
  // Products in a patch could be taken for those of its source.
  const std::string build_output = JoinPath(*package, "target");
  if (IsWithin(path, build_output) && !base.Mode(build_output)) return FileRole::kSettings;
  if (name == kManifest) return RoleOfManifest(change, base);

  // A new crate may be a member of the workspace, which would not load without it.
  const std::string below = RelativePath(path, *package);
  if (!change.before && Contains(below, "/src/") &&
      !base.Mode(JoinPath(*package, below.substr(0, below.find("/src/"))))) {
    return FileRole::kSource;
  }
  if (!path.ends_with(".rs")) return RoleOfData(change, *package, base);
  return IsHelperCrate(*package, base) ? FileRole::kTests : RoleOfRust(change, *package, base);
}

std::optional<File> WithBaseParts(const FileChange& change, const FileTree& base) {
  if (!change.before || !change.after) return std::nullopt;
  if (BaseName(change.path) == kManifest) return ManifestWithBaseParts(change, base);
  std::optional<std::string> judged = WithTestsOf(change.before->content, change.after->content);
  if (!judged) return std::nullopt;
  return File{change.after->mode, *std::move(judged)};
}

}  // namespace patchvet::rust

#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/rust/cargo_runner.h"
#include "ecosystems/rust/cargo_tree.h"
#include "ecosystems/rust/rust_tests.h"
#include "project/classifier.h"
#include "runners/captures.h"

namespace patchvet::rust {
namespace {

// Top-level keys.
using Parts = std::set<std::string, std::less<>>;

std::string Written(const Document& value) {
  std::string text = value.text;
  for (const Document& item : value.items) text += fmt::format("{}={};", item.key, Written(item));
  return value.items.empty() ? text : '{' + text + '}';
}

const Document& Named(const Document& list, std::string_view name) {
  const auto has_name = [&](const Document& target) { return target["name"].text == name; };
  return list.At(
      static_cast<size_t>(std::ranges::find_if(list.items, has_name) - list.items.begin()));
}

bool TurnsOff(const Document& before, const Document& after, std::string_view key) {
  return after[key].text == "false" && before[key].text != "false";
}

bool WeakensTarget(const Document& before, const Document& after) {
  return TurnsOff(before, after, "test") || TurnsOff(before, after, "doctest") ||
         TurnsOff(before, after, "harness");
}

bool WeakensTest(const Document& before, const Document& after, const std::string& folder,
                 const FileTree& base) {
  const std::string usual = "tests/" + after["name"].text;
  const auto has = [&](const std::string& path) {
    return !path.empty() && base.Mode(NormalPath(JoinPath(folder, path))).has_value();
  };
  const bool existed = before.present || has(usual + ".rs") || has(usual + "/main.rs");
  if (!existed && !has(after["path"].text)) return false;
  const auto path_of = [&](const Document& target) {
    return target["path"].present ? NormalPath(target["path"].text)
           : has(usual + ".rs")   ? usual + ".rs"
                                  : usual + "/main.rs";
  };
  const Document& needs = after["required-features"];
  return WeakensTarget(before, after) || (existed && path_of(before) != path_of(after)) ||
         (needs.present && Written(needs) != Written(before["required-features"]));
}

bool WeakensProfile(const Document& before, const Document& after) {
  return TurnsOff(before, after, "debug-assertions") ||
         TurnsOff(before, after, "overflow-checks") ||
         std::ranges::any_of(after["package"].items, [&](const Document& package) {
           return package.key != "*" && WeakensProfile(before["package"][package.key], package);
         });
}

// Whether a dependency now has its code from another place, which the patch may control.
bool Redirects(const Document& before, const Document& after) {
  const auto changes = [&](std::string_view key) {
    return after[key].present && after[key].text != before[key].text;
  };
  return before.present && (changes("path") || changes("git") || changes("package"));
}

Parts WithOtherTestLibraries(const Document& before, const Document& after, const FileTree& base) {
  std::vector<std::pair<std::string, std::string>> moved;  // The part, and the dependency.
  for (const Document& one : after["dev-dependencies"].items) {
    if (Redirects(before["dev-dependencies"][one.key], one) &&
        !one["path"].text.starts_with("..")) {
      moved.emplace_back("dev-dependencies", one.key);
    }
  }
  for (const Document& one : after["workspace"]["dependencies"].items) {
    if (Redirects(before["workspace"]["dependencies"][one.key], one)) {
      moved.emplace_back("workspace", one.key);
    }
  }
  for (const Document& source : after["patch"].items) {
    for (const Document& one : source.items) {
      if (Written(one) == Written(before["patch"][source.key][one.key])) continue;
      moved.emplace_back("patch", one["package"].present ? one["package"].text : one.key);
    }
  }
  for (const Document& one : after["replace"].items) {
    if (Written(one) == Written(before["replace"][one.key])) continue;
    moved.emplace_back("replace", one.key.substr(0, one.key.find_first_of(":@")));
  }
  Parts parts;
  if (moved.empty()) return parts;
  std::map<std::string, bool> only_of_tests = DependenciesOnlyOfTests(base);
  for (const auto& [part, name] : moved) {
    if (only_of_tests[name]) parts.insert(part);
  }
  return parts;
}

bool IsTested(const Document& workspace, const std::string& member) {
  const auto names_it = [&](const Document& list) {
    return std::ranges::any_of(list.items, [&](const Document& pattern) {
      return GlobMatches('/' + NormalPath(pattern.text), member);
    });
  };
  return names_it(
             workspace[workspace["default-members"].present ? "default-members" : "members"]) &&
         !names_it(workspace["exclude"]);
}

bool DropsMember(const Document& before, const Document& after, const std::string& folder,
                 const FileTree& base) {
  if (!before.present || Written(before) == Written(after)) return false;
  return std::ranges::any_of(PathsBelow(base.Paths(), folder), [&](const std::string& path) {
    if (BaseName(path) != kManifest) return false;
    const std::string member = RelativePath(Parent(path), folder);
    return !member.empty() && IsTested(before, member) && !IsTested(after, member);
  });
}

Parts WeakenedParts(const Document& before, const Document& after, std::string_view path,
                    const FileTree& base) {
  const std::string folder(Parent(path));
  Parts parts = WithOtherTestLibraries(before, after, base);
  if (WeakensTarget(before["lib"], after["lib"])) parts.insert("lib");
  if (TurnsOff(before["package"], after["package"], "autotests")) parts.insert("package");
  for (const Document& test : after["test"].items) {
    if (WeakensTest(Named(before["test"], test["name"].text), test, folder, base))
      parts.insert("test");
  }
  for (const char* kind : {"bin", "example"}) {
    for (const Document& target : after[kind].items) {
      const Document& old = Named(before[kind], target["name"].text);
      const bool existed = old.present || target["name"].text == before["package"]["name"].text;
      if (existed && WeakensTarget(old, target)) parts.insert(kind);
    }
  }
  for (const char* name : {"dev", "test"}) {
    if (WeakensProfile(before["profile"][name], after["profile"][name])) parts.insert("profile");
  }
  if (DropsMember(before["workspace"], after["workspace"], folder, base)) parts.insert("workspace");
  return parts;
}

// The lines under the headers of `parts`; or, without `wanted`, all other lines, in their places.
std::string Sections(std::string_view text, const Parts& parts, bool wanted) {
  static const LazyRE2 kHeader = {R"(\s*\[\[?\s*([\w-]+)\s*(?:\..*)?\]\]?\s*(?:#.*)?)"};
  std::string kept;
  std::string part;
  const std::string clean = DecodeSavedText(text);
  for (const std::string_view line : Lines(clean)) {
    RE2::FullMatch(line, *kHeader, &part);
    if (parts.contains(part) == wanted) kept += line;
    if (parts.contains(part) || !wanted) kept += '\n';
  }
  return kept;
}

// By the parts of a Cargo.toml that say which tests there are, and how they are built.
FileRole RoleOfManifest(const FileChange& change, const FileTree& base) {
  const std::optional<Document> before = ParseToml(ContentOf(change.before));
  const std::optional<Document> after = ParseToml(ContentOf(change.after));
  if (!change.before || !change.after || !before || !after) return FileRole::kSource;
  return !WeakenedParts(*before, *after, change.path, base).empty() ? FileRole::kSourceWithSettings
         : Written((*before)["test"]) != Written((*after)["test"])  ? FileRole::kSourceWithTests
                                                                    : FileRole::kSource;
}

// Both sides must have the file. Empty if those parts cannot be told from the rest of the text.
std::optional<File> ManifestWithBaseParts(const FileChange& change, const FileTree& base) {
  const std::optional<Document> before = ParseToml(change.before->content);
  const std::optional<Document> after = ParseToml(change.after->content);
  if (!before || !after) return std::nullopt;
  Parts parts = WeakenedParts(*before, *after, change.path, base);
  parts.insert("test");  // The files that these name are the base's.
  File file{change.after->mode, Sections(change.after->content, parts, false) +
                                    Sections(change.before->content, parts, true)};
  const std::optional<Document> result = ParseToml(file.content);
  const auto is_restored = [&](const std::string& part) {
    return Written((*result)[part]) == Written((*before)[part]);
  };
  if (!result || !std::ranges::all_of(parts, is_restored)) return std::nullopt;
  return file;
}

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

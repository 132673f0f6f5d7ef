#include "judge/withheld.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "gates/dependencies/package_index.h"
#include "judge/failures.h"
#include "judge/test_text.h"
#include "project/error_conventions.h"
#include "project/test_code.h"
#include "runners/captures.h"
#include "snapshot/attributes.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

using v1::Failure;

constexpr size_t kMostNames = 12;
constexpr size_t kLargestSource = 4 << 20;
constexpr size_t kMostFailures = 200;

// What is quoted, or looks like a path.
std::vector<std::string> NamesIn(const std::string& message) {
  static const LazyRE2 kImport = {R"(cannot import name '(\w+)' from [a-z ]*'([\w.]+)')"};
  static const LazyRE2 kName = {R"(['"`<]([^\s'"`<>]+)['"`>]|([\w@~+./-]*[./][\w@~+./-]*\w))"};
  const std::string text = ReplaceMatches(message, *kImport, R"('\2.\1')");
  std::vector<std::string> names;
  re2::StringPiece rest(text);
  for (std::string quoted, bare;
       names.size() < kMostNames && RE2::FindAndConsume(&rest, *kName, &quoted, &bare);) {
    names.push_back(quoted + bare);
  }
  return names;
}

// What an import finds under the name without its extension.
bool IsModule(std::string_view path) {
  return !FamilyOf(path).empty() || syntax::IsOneOf(Extension(path), ".so .node .json .wasm");
}

bool BaseDeclares(const Trial& trial, const PackageIndex& ecosystem, const Requirement& entry) {
  return std::ranges::any_of(
      AllManifests(trial.environment.base, trial.environment.project, ecosystem),
      [&](const Manifest& old) {
        return std::ranges::count(old.requirements, entry.name, &Requirement::name) > 0;
      });
}

}  // namespace

std::string Withheld::NeededBy(const v1::TestResult& failure, const Results& run,
                               bool passes_on_base) {
  static const LazyRE2 kOffline = {
      "(?i)name resolution|name or service not known|network is unreachable|getaddrinfo "
      "ENOTFOUND|EAI_AGAIN|"
      "ENETUNREACH|no such host|dial (tcp|udp)|UnknownHostException|failed to lookup address"};
  if (failure.status() != v1::TestStatus::FAILED || failure.failure() == Failure::TAMPERING) {
    return "";
  }
  // A test that did without the network on the base is not owed one.
  if (!passes_on_base && RE2::PartialMatch(failure.exception() + failure.message(), *kOffline)) {
    return "a network host, which only --allow-host opens";
  }
  if (by_failure_.size() > kMostFailures) return "";
  if (const std::string file = passes_on_base ? "" : LfsFile(failure, run); !file.empty()) {
    return file + ", of which the sandbox shows only the Git LFS pointer";
  }
  const auto [known, is_new] = by_failure_.try_emplace(SignatureOf(failure));
  if (!is_new) return known->second;
  if (const std::string file = IgnoredFile(failure, run, passes_on_base); !file.empty()) {
    known->second = fmt::format(
        "{}, which git ignores and the sandbox therefore does not show. Add it with `git add -f`, "
        "or make it in `before` under [test]",
        file);
  } else if (const std::string package = DeclaredPackage(failure); !package.empty()) {
    known->second = fmt::format("{}, {}", package, kDeclaredButAbsent);
  }
  return known->second;
}

std::string Withheld::IgnoredFile(const v1::TestResult& failure, const Results& run,
                                  bool passes_on_base) {
  static const LazyRE2 kMissing = {
      "(?i)no such file|NoSuchFile|ENOENT|not ?found|no module named|cannot import name|"
      "(cannot|can't|could not|couldn't|failed to|unable to) (find|read|open|load|resolve)|"
      "no matching files|does not exist|no required module provides"};
  static const LazyRE2 kUndefined = {R"((?:undefined: (?:\w+\.)?|symbol: +\w+ )(\w+))"};
  if (!trial_.is_ignored) return "";
  const TestEnvironment& environment = trial_.environment;
  if (failure.failure() == Failure::BUILD) {
    for (const v1::Finding& error : run.run().build_errors()) {
      std::string symbol;
      if (!RE2::PartialMatch(error.message(), *kUndefined, &symbol)) continue;
      for (const std::string& path : IgnoredIn(std::string(Parent(error.path())))) {
        const std::string whole = JoinPath(environment.root, path);
        if (Extension(path) == Extension(error.path()) && !ReadLink(whole).ok() &&
            Contains(ReadFile(whole, kLargestSource).value_or(""), symbol)) {
          return path;
        }
      }
    }
  }
  std::vector<std::string> names;
  if (RE2::PartialMatch(failure.exception() + ' ' + failure.message(), *kMissing)) {
    names = NamesIn(failure.message());
  }
  // A check such as `assert exists(path)` names the file only on its own line.
  static const LazyRE2 kString = {R"(['"](?:file:)?([^\s'"?]+)[^\s'"]*['"])"};
  Ids folders;
  for (const v1::Frame& frame : failure.frames()) {
    for (const auto& [text] : AllMatches<1>(frame.source_line(), *kString)) {
      folders.emplace(text);
      if (!passes_on_base && Contains(text, ".")) names.emplace_back(text);
    }
  }
  Ids starts = {"", environment.project, JoinPath(environment.project, "src"),
                std::string(Parent(run.FileOf(failure.id())))};
  for (const v1::Frame& frame : failure.frames()) starts.emplace(Parent(frame.path()));
  for (const std::string& start : Ids(starts)) {
    for (const std::string& folder : folders) {
      const std::string path = NormalPath(JoinPath(start, folder));
      if (!path.starts_with('/') && !HasComponent(path, "..")) starts.insert(path);
    }
  }
  for (std::string& name : names) {
    if (IsWithin(name, environment.root)) name = RelativePath(name, environment.root);
    if (patched_.Mode(NormalPath(name))) starts.emplace(Parent(NormalPath(name)));
  }
  for (const std::string& name : names) {
    std::string module = name;
    std::ranges::replace(module, '.', '/');
    for (const std::string& start : starts) {
      for (const std::string& spelling : {name, Contains(name, "/") ? name : module}) {
        std::string path = IgnoredLike(NormalPath(JoinPath(start, spelling)));
        if (!path.empty()) return path;
      }
    }
  }
  return "";
}

// `path` itself, a module of that name, or a match of it.
std::string Withheld::IgnoredLike(const std::string& path) {
  if (path.empty() || path.starts_with('/') || HasComponent(path, "..") || patched_.Mode(path)) {
    return "";
  }
  for (const std::string& ignored : IgnoredIn(std::string(Parent(path)))) {
    const bool is_glob =
        Contains(BaseName(path), "*.") && GlobMatches(BaseName(path), BaseName(ignored));
    if (ignored == path || is_glob || (ignored.starts_with(path + '.') && IsModule(ignored)))
      return ignored;
  }
  return "";
}

const std::vector<std::string>& Withheld::IgnoredIn(const std::string& folder) {
  constexpr size_t kMostInAFolder = 200;
  const auto [entry, is_new] = ignored_.try_emplace(folder);
  if (!is_new || HasComponent(folder, ".git") || IsInDependencyFolder(folder)) {
    return entry->second;
  }
  for (const std::string& name : ListFolder(JoinPath(trial_.environment.root, folder))) {
    const std::string path = JoinPath(folder, name);
    if (patched_.Mode(path) || trial_.environment.base.Mode(path) ||
        FindChange(trial_.environment.generated, path) != nullptr || !trial_.is_ignored(path)) {
      continue;
    }
    entry->second.push_back(path);
    if (entry->second.size() == kMostInAFolder) break;
  }
  return entry->second;
}

// What a pointer causes is anyone's guess, so it is enough that the test names the file.
std::string Withheld::LfsFile(const v1::TestResult& failure, const Results& run) {
  if (!uses_lfs_) uses_lfs_ = Contains(ContentOf(patched_, ".gitattributes"), "filter=lfs");
  if (!*uses_lfs_) return "";
  const std::string code = TextOfTest(ContentOf(patched_, run.FileOf(failure.id())), failure.id());
  for (const std::string& name : NamesIn(code + failure.message())) {
    for (const std::string& path : patched_.Paths()) {
      if (BaseName(path) != BaseName(name)) continue;
      const std::string pointer = ContentOf(patched_, path);
      if (pointer.starts_with("version https://git-lfs.github.com/spec/") &&
          LfsObject(trial_.environment.checkout->git_folder(), pointer).empty()) {
        return path;
      }
    }
  }
  return "";
}

std::string Withheld::DeclaredPackage(const v1::TestResult& failure) {
  // These tools look for no package that a manifest does not declare.
  static const LazyRE2 kNotDownloaded = {
      "offline mode|--offline|lacks something that it has to download"};
  if (failure.failure() != Failure::DEPENDENCY) return "";
  if (RE2::PartialMatch(failure.message(), *kNotDownloaded) ||
      AnyToolWrites(&ErrorConventions::not_downloaded, failure.message())) {
    return "a package";
  }
  const std::vector<std::string> names = NamesIn(failure.message());
  for (const PackageIndex* ecosystem : PackageIndexes()) {
    const std::string needed = names.empty() ? "" : ecosystem->needed_by(names[0]);
    if (needed.empty()) continue;
    for (const Manifest& manifest :
         AllManifests(patched_, trial_.environment.project, *ecosystem)) {
      for (const Requirement& entry : manifest.requirements) {
        const std::string name = ecosystem->normal_name(entry.name);
        if (entry.is_local ||
            (name != ecosystem->normal_name(needed) && !ecosystem->may_provide(name, needed))) {
          continue;
        }
        // A module within a package of the base's may well not exist.
        if (needed == names[0] || !BaseDeclares(trial_, *ecosystem, entry)) {
          return "the package " + entry.name;
        }
      }
    }
  }
  return "";
}

}  // namespace patchvet

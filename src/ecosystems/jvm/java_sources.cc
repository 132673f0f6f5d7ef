#include "ecosystems/jvm/java_sources.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "runners/tool_run.h"
#include "syntax/language.h"

namespace patchvet::jvm {
namespace {

bool IsIdentifier(std::string_view name) {
  static const LazyRE2 kName = {R"([\pL_$][\pL\pN_$.]*)"};
  return RE2::FullMatch(name, *kName);
}

// Whether `name` is a run of whole parts of `id`.
bool NamesPartOf(std::string_view name, std::string_view id) {
  const auto dotted = [](std::string_view text) {
    std::string parts = fmt::format(".{}.", text.substr(0, text.find_first_of("[(")));
    RE2::GlobalReplace(&parts, "#|::|\\$", ".");
    return parts;
  };
  return Contains(dotted(id), dotted(name));
}

// Whether Surefire runs the class by default.
bool IsNamedForSurefire(std::string_view name) {
  return name.starts_with("Test") || name.ends_with("Test") || name.ends_with("Tests") ||
         name.ends_with("TestCase");
}

}  // namespace

std::pair<std::string_view, std::string_view> SplitModule(std::string_view id) {
  return id.find("::") < id.find('#') ? SplitOnce(id, "::") : std::pair(std::string_view(), id);
}

JavaSources::JavaSources(const FileTree& tree) : tree_(tree) {
  static const LazyRE2 kDefaultPlace = {
      R"((?:^|/)src/test/(?:java|kotlin|groovy|scala)/(.*)\.\w+$)"};
  for (const std::string& path : tree.Paths()) {
    if (!syntax::IsOneOf(Extension(path), ".java .kt .groovy .scala")) continue;
    by_stem_.emplace(ClassNameOf(path), path);
    if (!IsNamedForSurefire(ClassNameOf(path)) || Contains(path, "src/main/") ||
        Contains(path, "/resources/")) {
      continue;
    }
    std::string owner;
    if (!RE2::PartialMatch(path, *kDefaultPlace, &owner)) {
      owner = JoinPath(DeclaredPackage(ContentOf(tree, path)), ClassNameOf(path));
    }
    std::ranges::replace(owner, '/', '.');
    test_classes_[path] = owner;
  }
}

std::vector<std::string> JavaSources::FilesOf(std::string_view owner, std::string_view name) const {
  std::string as_path(owner.substr(0, owner.find('$')));
  std::ranges::replace(as_path, '.', '/');
  const std::string folder = fmt::format("/{}", Parent(as_path));
  std::vector<std::string> files;
  const auto [first, last] =
      by_stem_.equal_range(name.empty() ? BaseName(as_path) : ClassNameOf(name));
  for (auto entry = first; entry != last; ++entry) {
    if (folder == "/" || fmt::format("/{}", Parent(entry->second)).ends_with(folder)) {
      files.emplace_back(entry->second);
    }
  }
  return files;
}

std::map<std::string, std::string> JavaSources::TestClasses(std::string_view folder) const {
  std::map<std::string, std::string> classes = test_classes_;
  std::erase_if(classes, [&](const auto& entry) { return !IsWithin(entry.first, folder); });
  return classes;
}

const std::vector<DeclaredTest>& JavaSources::TestsIn(const std::string& path) {
  const auto [tests, is_new] = tests_.try_emplace(path);
  if (is_new) {
    tests->second = ReadDeclarations(path, ContentOf(tree_, path)).tests;
    std::erase_if(tests->second, std::mem_fn(&DeclaredTest::only_inherited));
  }
  return tests->second;
}

std::vector<std::string> JavaSources::InheritedTests(const std::string& path) const {
  constexpr int kMostParents = 10;
  std::vector<std::string> methods;
  std::string_view file = path;
  for (int depth = 0; depth < kMostParents; ++depth) {
    const Declarations declared = ReadDeclarations(file, ContentOf(tree_, file));
    if (depth == 0 && declared.is_abstract) break;
    for (const DeclaredTest& test : declared.tests) {
      if (depth > 0 && !Contains(test.owner, "$")) methods.push_back(test.method);
    }
    const auto [first, last] = by_stem_.equal_range(declared.superclass);
    const auto beside = std::find_if(
        first, last, [&](const auto& entry) { return Parent(entry.second) == Parent(file); });
    if (first == last) break;
    file = (beside != last ? beside : first)->second;
  }
  return methods;
}

std::string JavaSources::Pattern(const Selection& selection, std::string_view root) {
  std::map<std::string, std::vector<std::string>> wanted;  // "" stands for all methods.
  for (const std::string& id : selection.exact) {
    const auto [owner, name] = SplitOnce(SplitModule(id).second, "#");
    const std::string_view method = SplitOnce(name, "(").first;
    if (!IsIdentifier(owner)) return "";
    // Versions of Surefire differ on how to name nested classes and JUnit 4's parameters.
    const bool is_plain = IsIdentifier(method) && !Contains(owner, "$");
    wanted[std::string(SplitOnce(owner, "$").first)].emplace_back(is_plain ? method : "");
  }
  for (const std::string& name : NarrowingPatterns(selection)) {
    const auto is_named = [&](const DeclaredTest& test) { return NamesPartOf(name, test.Id()); };
    bool found = false;
    for (const auto& [path, owner] : test_classes_) {
      if (name.starts_with('/')
              ? IsWithin(JoinPath(root, path), SplitOnce(name, "::").first)
              : NamesPartOf(name, owner) || std::ranges::any_of(TestsIn(path), is_named)) {
        wanted[owner].emplace_back();
        found = true;
      }
    }
    if (!found) return "";
  }
  std::vector<std::string> parts;
  parts.reserve(wanted.size());
  for (const auto& [owner, methods] : wanted) {
    parts.push_back(std::ranges::count(methods, "") > 0
                        ? fmt::format("{0},{0}$*", owner)
                        : fmt::format("{}#{}", owner, Join(methods, "+")));
  }
  return Join(parts, ",");
}

}  // namespace patchvet::jvm

#include "solve/conventions.h"

#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/test_names.h"
#include "syntax/language.h"

namespace patchvet::solve {
namespace {

constexpr size_t kFilesStudied = 8;
constexpr size_t kLongestInstructions = 6000;

// Patterns have one group.
struct ConventionRow {
  std::string_view families;  // Of syntax::Language.
  const char* named;          // In the task, for a project that has no code yet.
  std::string_view manifests;
  const char* version;
  const char* error;
  std::string_view property_tools;
  std::string_view test_place;
};

constexpr ConventionRow kEcosystems[] = {
    {"javascript", R"((?i)\b(javascript|typescript|node\.?js)\b|\.[cm]?[jt]s\b)", "package.json",
     R"re("node"\s*:\s*"([^"]+)")re", R"(throw new (\w+))", "fast-check",
     "a new file test/NAME.test.js for node:test"},
    {"go", R"(\b(in Go|Go (package|module|program|function)|[Gg]olang)\b|\.go\b)", "go.mod",
     R"((?m)^go (\S+))", R"((fmt\.Errorf|errors\.\w+)\()", "pgregory.net/rapid gopter",
     "a new file NAME_test.go beside the code"},
    {"rust", R"((?i)\b(rust|crate)\b|\.rs\b)", "Cargo.toml",
     R"re((?m)^(?:rust-version|edition)\s*=\s*"([^"]+)")re", R"(Err\((\w+)::)",
     "proptest quickcheck", "a new file tests/NAME.rs"},
    {"java", R"((?i)\bjava\b)", "pom.xml", R"(<(?:maven\.compiler\.)?(?:release|source)>([\d.]+)<)",
     R"(throw new (\w+))", "jqwik", "a new class src/test/java/NAMETest.java for JUnit"},
    {"c cpp", R"((?i)c\+\+|\bcmake\b)", "CMakeLists.txt", R"(CXX_STANDARD (\d+))",
     R"(throw ([\w:]+)\()", "rapidcheck", "a test file that CMake builds already"},
    {"python", "", "pyproject.toml setup.cfg setup.py requirements-dev.txt",
     R"((?:requires-python|python_requires)\s*=\s*["']?([^"'\n]+))", R"(raise (\w+))", "hypothesis",
     "a new file tests/test_NAME.py for pytest"},
};

constexpr std::pair<const char*, std::string_view> kDocumentation[] = {
    {R"(\n\s+(Parameters|Returns)\n\s+-{4})", "NumPy-style docstrings"},
    {R"(\n\s+(Args|Returns):\n)", "Google-style docstrings"},
    {R"(\n\s+:(param|returns?)\b)", "Sphinx-style docstrings"},
    {R"(:\n\s+""")", "short docstrings"},
    {R"(/\*\*)", "/** */ comments"},
    {R"(\n\s*/// )", "/// comments"},
    {R"(\n// \w.*\nfunc )", "a comment above each"},
};

std::string Read(const FileTree& tree, const std::string& path) {
  return ToValidUtf8(DecodeSavedText(tree.Read(path).value_or(File()).content));
}

const ConventionRow& EcosystemOf(const syntax::Language* language, std::string_view task) {
  const auto* found = std::ranges::find_if(kEcosystems, [&](const ConventionRow& ecosystem) {
    return language != nullptr ? syntax::IsOneOf(language->family, ecosystem.families)
                               : RE2::PartialMatch({task.data(), task.size()}, ecosystem.named);
  });
  return found != std::end(kEcosystems) ? *found : *std::rbegin(kEcosystems);
}

std::vector<std::string> CommonestMatches(const std::string& text, const char* pattern) {
  const RE2 compiled(pattern);
  std::map<std::string, int> counts;
  re2::StringPiece rest(text);
  for (std::string match; RE2::FindAndConsume(&rest, compiled, &match);) ++counts[match];
  counts.erase("NotImplementedError");  // That marks work to do.
  std::vector<std::string> names;
  for (; !counts.empty() && names.size() < 3; counts.erase(names.back())) {
    names.push_back(std::ranges::max_element(counts, {}, [](const auto& entry) {
                      return entry.second;
                    })->first);
  }
  return names;
}

void AddStyle(const ConventionRow& ecosystem, const std::string& code,
              std::vector<std::string>& rules) {
  if (const auto errors = CommonestMatches(code, ecosystem.error); !errors.empty()) {
    rules.push_back(fmt::format("Report errors as the code does, with {}. Do not swallow them.",
                                Join(errors, ", ")));
  }
  const auto* style = std::ranges::find_if(
      kDocumentation, [&](const auto& entry) { return RE2::PartialMatch(code, entry.first); });
  if (style != std::end(kDocumentation))
    rules.push_back(
        fmt::format("Document public functions as the code does, with {}.", style->second));
  if (ecosystem.families == "python" && Contains(code, ") -> "))
    rules.emplace_back("Give functions type annotations.");
}

// The outer ones first, since the inner ones refine them.
std::string ReadInstructions(const FileTree& tree, std::string_view project,
                             const std::vector<RankedFile>& files) {
  std::set<std::string_view> folders = {""};
  const auto add = [&](std::string_view folder) {
    for (; !folder.empty(); folder = Parent(folder)) folders.insert(folder);
  };
  add(project);
  for (size_t i = 0; i < std::min<size_t>(files.size(), 3); ++i) add(Parent(files[i].path));
  std::vector<std::string> texts;
  for (const std::string_view folder : folders) {
    const std::string path = JoinPath(folder, "AGENTS.md");
    if (tree.Mode(path) == FileMode::kRegular)
      texts.push_back(fmt::format("From the project's {}:\n\n{}", path,
                                  Abbreviate(Trim(Read(tree, path)), kLongestInstructions)));
  }
  return Join(texts, "\n\n");
}

}  // namespace

Conventions ReadConventions(const FileTree& tree, std::string_view project,
                            const std::vector<RankedFile>& files, std::string_view task) {
  const syntax::Language* language = nullptr;
  std::string code;
  std::string test_file;
  size_t studied = 0;
  for (const RankedFile& file : files) {
    const syntax::Language* own = syntax::LanguageOf(file.path, file.content);
    if (own == nullptr || (language != nullptr && own->family != language->family)) continue;
    if (language == nullptr) language = own;
    if (IsNamedAsTest(file.path) || IsInTestFolder(file.path, project, tree)) {
      if (test_file.empty() && Contains(AsciiLower(file.content), "test"))
        test_file = RelativePath(file.path, project);
    } else if (++studied <= kFilesStudied) {
      code += file.content;
    }
  }
  const ConventionRow& ecosystem = EcosystemOf(language, task);
  std::string manifests;
  for (const std::string_view name : Split(ecosystem.manifests, ' '))
    manifests += Read(tree, JoinPath(project, name));

  Conventions conventions{.instructions = ReadInstructions(tree, project, files)};
  std::string version;
  RE2::PartialMatch(manifests, ecosystem.version, &version);
  if (language == nullptr) language = syntax::FindLanguage(Split(ecosystem.families, ' ').back());
  conventions.rules.push_back(fmt::format("Write {}{}{}.", language->title,
                                          version.empty() ? "" : ", for version ",
                                          Abbreviate(version, 40)));
  AddStyle(ecosystem, code, conventions.rules);

  conventions.test_place =
      test_file.empty() ? std::string(ecosystem.test_place)
      : ecosystem.families == "c cpp"
          ? test_file + ", as added tests"
          : fmt::format("a new file beside {}, named like it and for the same framework",
                        test_file);
  for (const std::string_view tool : Split(ecosystem.property_tools, ' ')) {
    if (Contains(manifests, tool))
      conventions.test_rules.push_back(
          fmt::format("The project has {}: add a property-based test, with a fixed seed.", tool));
  }
  const auto paths = PathsBelow(tree.Paths(), project);
  const auto integration = std::ranges::find_if(paths, [](const std::string& path) {
    return IsNamedAsTest(path) && (Contains(path, "integration") || Contains(path, "e2e"));
  });
  if (integration != paths.end()) {
    conventions.test_rules.push_back(fmt::format(
        "Add an integration test too, in the manner of {}.", RelativePath(*integration, project)));
  }
  return conventions;
}

}  // namespace patchvet::solve

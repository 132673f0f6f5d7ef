#include "solve/conventions.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/file_conventions.h"
#include "project/languages.h"
#include "project/test_names.h"

namespace patchvet::solve {
namespace {

constexpr size_t kFilesStudied = 8;
constexpr size_t kLongestInstructions = 6000;

// For when the ecosystem's own patterns find none.
constexpr std::pair<const char*, std::string_view> kDocComments[] = {
    {R"(/\*\*)", "/** */ comments"}, {R"(\n\s*/// )", "/// comments"}};

std::string Read(const FileTree& tree, const std::string& path) {
  return ToValidUtf8(DecodeSavedText(ContentOf(tree, path)));
}

// For a project that has no code yet: the one that the task names, or else the first of all.
const syntax::Language* LanguageNamedBy(std::string_view task) {
  for (const syntax::Language* language : AllOf<&Ecosystem::languages>()) {
    const CodeStyle& style = ConventionsOf(EcosystemOf(*language)).style;
    if (!Finds(style.named, task)) continue;
    return style.language.empty() ? language : syntax::FindLanguage(style.language);
  }
  return AllOf<&Ecosystem::languages>().front();
}

std::vector<std::string> CommonestErrors(const CodeStyle& style, const std::string& code) {
  if (style.error.pattern_ == nullptr) return {};
  std::map<std::string, int> counts;
  re2::StringPiece rest(code);
  for (std::string name; RE2::FindAndConsume(&rest, *style.error, &name);) {
    if (!syntax::IsOneOf(name, style.not_errors)) ++counts[name];
  }
  std::vector<std::string> names;
  for (; !counts.empty() && names.size() < 3; counts.erase(names.back())) {
    names.push_back(std::ranges::max_element(counts, {}, [](const auto& entry) {
                      return entry.second;
                    })->first);
  }
  return names;
}

void AddStyle(const CodeStyle& style, const std::string& code, std::vector<std::string>& rules) {
  if (const auto errors = CommonestErrors(style, code); !errors.empty()) {
    rules.push_back(fmt::format("Report errors as the code does, with {}. Do not swallow them.",
                                Join(errors, ", ")));
  }
  std::vector forms(style.documentation.begin(), style.documentation.end());
  forms.insert(forms.end(), std::begin(kDocComments), std::end(kDocComments));
  const auto form = std::ranges::find_if(
      forms, [&](const auto& entry) { return RE2::PartialMatch(code, entry.first); });
  if (form != forms.end()) {
    rules.push_back(
        fmt::format("Document public functions as the code does, with {}.", form->second));
  }
  if (!style.type_annotation.empty() && Contains(code, style.type_annotation))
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
    if (own == nullptr || (language != nullptr && &EcosystemOf(*own) != &EcosystemOf(*language)))
      continue;
    if (language == nullptr) language = own;
    if (IsNamedAsTest(file.path) || IsInTestFolder(file.path, project, tree)) {
      if (test_file.empty() && Contains(AsciiLower(file.content), "test"))
        test_file = RelativePath(file.path, project);
    } else if (++studied <= kFilesStudied) {
      code += file.content;
    }
  }
  if (language == nullptr) language = LanguageNamedBy(task);
  const FileConventions& ecosystem = ConventionsOf(EcosystemOf(*language));
  const CodeStyle& style = ecosystem.style;
  std::string manifests;
  for (const std::string_view names : {ecosystem.manifests, style.more_manifests}) {
    for (const std::string_view name : Split(names, ' '))
      manifests += Read(tree, JoinPath(project, name));
  }

  Conventions conventions{.instructions = ReadInstructions(tree, project, files)};
  std::string version;
  if (style.version.pattern_ != nullptr) RE2::PartialMatch(manifests, *style.version, &version);
  conventions.rules.push_back(fmt::format("Write {}{}{}.", language->title,
                                          version.empty() ? "" : ", for version ",
                                          Abbreviate(version, 40)));
  AddStyle(style, code, conventions.rules);

  conventions.test_place =
      test_file.empty() ? std::string(style.test_place)
      : !style.new_test_files_run
          ? test_file + ", as added tests"
          : fmt::format("a new file beside {}, named like it and for the same framework",
                        test_file);
  for (const std::string_view tool : Split(style.property_tools, ' ')) {
    if (!tool.empty() && Contains(manifests, tool))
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

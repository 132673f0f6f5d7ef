#include "ecosystems/native/cmake_options.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/native/cmake_project.h"
#include "project/test_names.h"
#include "runners/captures.h"
#include "runners/subprojects.h"

namespace patchvet::native {
namespace {

// The variables that help a condition to hold when they are on.
std::set<std::string> VariablesThatHelp(const CMakeCommand& condition) {
  static const LazyRE2 kVariable = {R"((?:\$\{)?([A-Za-z]\w*)\}?)"};
  std::set<std::string> names;
  std::string_view previous;
  for (const std::string& word : condition.arguments) {
    if (word == "OR") break;
    const auto name = WholeMatch<1>(word, *kVariable);
    if (name && previous != "NOT") names.emplace((*name)[0]);
    previous = word;
  }
  return names;
}

}  // namespace

CMakeOptions::CMakeOptions(const FileTree& tree, std::string project)
    : project_(std::move(project)) {
  for (const std::string& path : PathsBelow(tree.Paths(), project_)) {
    if (!IsCMakeFile(path) || IsAside(Parent(RelativePath(path, project_)))) continue;
    Read(path.ends_with(".cmake") ? project_ : std::string(Parent(path)),
         ParseCMake(ContentOf(tree, path)));
  }
  needed_by_tests_ = Off(std::move(needed_by_tests_));
}

void CMakeOptions::Read(const std::string& folder, const std::vector<CMakeCommand>& commands) {
  std::vector<Names> open;
  for (const CMakeCommand& command : commands) {
    if (command.Is("elseif else endif") && !open.empty()) open.pop_back();
    if (command.Is("if elseif else"))
      open.push_back(command.Is("else") ? Names() : VariablesThatHelp(command));
    Names guards;
    for (const Names& names : open) guards.insert(names.begin(), names.end());
    const std::vector<std::string>& words = command.arguments;

    if (command.Is("option") && !words.empty() &&
        (words.size() < 3 || syntax::IsOneOf(AsciiLower(words[2]), "off false no 0"))) {
      off_.insert(words[0]);
    } else if (command.Is("project") && Parent(folder) == project_ && folder != project_ &&
               SoundsLikeTests(BaseName(folder))) {
      projects_of_tests_.insert(folder);
    }
    const std::string inner = Join(NamesInArgument(command.First()), "/");
    const bool adds_folder = command.Is("add_subdirectory");
    if (adds_folder) folders_.emplace(NormalPath(JoinPath(folder, inner)), guards);
    if (command.Is("enable_testing") || (adds_folder && SoundsLikeTests(inner))) {
      needed_by_tests_.insert(guards.begin(), guards.end());
    }
    if (folder == project_ && (command.AddsTests() || (adds_folder && SoundsLikeTests(inner)))) {
      main_tests_.push_back(guards);
    }
    has_own_tests_ |= folder == project_ && (command.AddsTests() || (adds_folder && inner.empty()));
    if (!command.Is("set list add_library add_executable target_sources")) continue;
    for (const std::string& word : words) {
      for (const std::string& name : NamesInArgument(word)) {
        if (IsNativeSource(name) || IsNativeHeader(name)) sources_.emplace(name, guards);
      }
    }
  }
}

CMakeOptions::Names CMakeOptions::Off(Names names) const {
  std::erase_if(names, [&](const std::string& name) { return !off_.contains(name); });
  return names;
}

CMakeOptions::Names CMakeOptions::Needed(const std::vector<std::string>& paths) const {
  Names needed;
  const auto add_fewest = [&](const std::multimap<std::string, Names>& mentions,
                              std::string_view name) {
    std::optional<Names> fewest;
    for (auto [next, end] = mentions.equal_range(std::string(name)); next != end; ++next) {
      Names names = Off(next->second);
      if (!fewest || names.size() < fewest->size()) fewest = std::move(names);
    }
    if (fewest) needed.merge(*fewest);
  };
  for (const std::string& path : PathsBelow(paths, project_)) {
    const std::string own = RelativePath(path, project_);
    if (!(IsNativeSource(path) || IsNativeHeader(path)) || IsAside(Parent(own)) ||
        IsPartOfTests(own)) {
      continue;
    }
    add_fewest(sources_, BaseName(path));
    for (std::string_view folder = Parent(path); folder != project_; folder = Parent(folder)) {
      add_fewest(folders_, folder);
    }
  }
  return needed;
}

CMakeOptions::Names CMakeOptions::NeededForAnyTest(const Names& on) const {
  std::optional<Names> fewest;
  for (const Names& guards : main_tests_) {
    Names names = Off(guards);
    std::erase_if(names, [&](const std::string& name) { return on.contains(name); });
    if (!fewest || names.size() < fewest->size()) fewest = std::move(names);
  }
  return fewest.value_or(Names());
}

std::string CMakeOptions::ProjectOfTests() const {
  const auto is_taken_in = [&](const auto& mention) {
    return SoundsLikeTests(RelativePath(mention.first, project_)) &&
           std::ranges::none_of(projects_of_tests_, [&](const std::string& folder) {
             return mention.first != folder && IsWithin(mention.first, folder);
           });
  };
  if (has_own_tests_ || projects_of_tests_.empty() || std::ranges::any_of(folders_, is_taken_in)) {
    return "";
  }
  return RelativePath(*projects_of_tests_.begin(), project_);
}

}  // namespace patchvet::native

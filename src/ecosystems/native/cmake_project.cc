#include "ecosystems/native/cmake_project.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/test_names.h"
#include "runners/captures.h"
#include "runners/subprojects.h"

namespace patchvet::native {
namespace {

constexpr size_t kMostValues = 10'000;

const LazyRE2 kMain = {R"(\bmain\s*\()"};

bool UsesFramework(std::string_view content) {
  static const LazyRE2 kInclude = {
      R"(#\s*include\s*["<]([\w/]*/)?(g(test|mock)\.h|catch(2/\w+|_amalgamated)?\.hpp|doctest\.h|)"
      R"(boost/test/|unity\.h|cmocka\.h|CppUTest/|cppunit/|CUnit/|criterion\.h))"};
  return RE2::PartialMatch(content, *kInclude);
}

std::string Unquoted(std::string_view argument) {
  const bool is_quoted =
      argument.size() >= 2 && argument.starts_with('"') && argument.ends_with('"');
  return std::string(is_quoted ? argument.substr(1, argument.size() - 2) : argument);
}

// From the tree's root.
std::string PathOf(std::string_view argument, const std::string& folder,
                   const std::string& project) {
  static const LazyRE2 kHere = {R"(^\$\{CMAKE_CURRENT_(SOURCE|LIST)_DIR\}/)"};
  static const LazyRE2 kTop = {R"(^\$\{\w+_SOURCE_DIR\}/)"};
  std::string path = Unquoted(argument);
  const bool from_top = !RE2::Replace(&path, *kHere, "") && RE2::Replace(&path, *kTop, "");
  return NormalPath(JoinPath(from_top ? project : folder, path));
}

}  // namespace

bool SoundsLikeTests(std::string_view name) {
  static const LazyRE2 kWord = {R"((?i)test|(^|[/_.-])(specs?|checks?|mocks?)($|[/_.-]))"};
  static const LazyRE2 kOther = {
      "(?i)(la|con|at|pro|de|fas|shor|grea|ligh|strict|by|upda|sta)test"};
  return RE2::PartialMatch(ReplaceMatches(name, *kOther, ""), *kWord);
}

bool IsNativeSource(std::string_view path) {
  return syntax::IsOneOf(AsciiLower(Extension(path)), ".c .cc .cpp .cxx .c++ .cu .m .mm");
}

bool IsNativeHeader(std::string_view path) {
  return syntax::IsOneOf(AsciiLower(Extension(path)), ".h .hh .hpp .hxx .inl .ipp .inc .tcc");
}

CMakeProject::CMakeProject(const FileTree& tree, std::string project)
    : project_(std::move(project)) {
  for (const std::string& path : PathsBelow(tree.Paths(), project_)) {
    if (!IsCMakeFile(path)) continue;
    // A module runs in the folder of whoever includes it.
    const std::string folder(path.ends_with(".cmake") ? project_ : Parent(path));
    const std::set<std::string> options = test_options_;
    Read(folder, ParseCMake(ContentOf(tree, path)));
    // Deeper ones are mostly those of vendored libraries.
    if (Parent(path) != project_ && Parent(path) != JoinPath(project_, "cmake")) {
      test_options_ = options;
    }
  }
  if (!testing_folders_.empty()) {
    testing_folder_ =
        RelativePath(std::ranges::min(testing_folders_, {}, &std::string::size), project_);
  }
  SortTargets(tree);
}

void CMakeProject::Read(const std::string& folder, const std::vector<CMakeCommand>& commands) {
  const auto paths_in = [&](const CMakeCommand& command) {
    std::vector<std::string> paths;
    for (size_t i = 1; i < command.arguments.size() && paths.size() < kMostValues; ++i) {
      const auto known = variables_.find(Unquoted(command.arguments[i]));
      if (known == variables_.end()) {
        paths.push_back(PathOf(command.arguments[i], folder, project_));
      } else {
        paths.insert(paths.end(), known->second.begin(), known->second.end());
      }
    }
    return paths;
  };
  for (const CMakeCommand& command : commands) {
    const std::string& name = command.name;
    const std::string first = Unquoted(command.First());
    if (name == "set") {
      variables_["${" + first + '}'] = paths_in(command);
    } else if (command.Is("add_executable add_library target_sources")) {
      Target& target = targets_[first];
      target.is_program |= name == "add_executable";
      const std::string own = RelativePath(JoinPath(folder, first), project_);
      has_test_programs_ |= target.is_program && SoundsLikeTests(own) && !IsAside(Parent(own));
      std::ranges::move(paths_in(command), std::back_inserter(target.sources));
    } else if (name == "install") {
      installed_.insert(command.arguments.begin(), command.arguments.end());
    } else if (name == "enable_testing" || (name == "include" && first == "CTest")) {
      testing_folders_.insert(folder);
    } else if (command.AddsTests()) {
      ReadTest(folder, command);
    }
    builds_other_projects_ |= name == "externalproject_add";
    if (!command.Is("option cmake_dependent_option if")) continue;
    for (const std::string& word : name == "if" ? command.arguments : std::vector{first}) {
      const bool is_variable = name != "if" || (Contains(word, "_") && AsciiLower(word) != word);
      if (is_variable && IsTestOption(word)) test_options_.insert(word);
    }
  }
}

void CMakeProject::ReadTest(const std::string& folder, const CMakeCommand& command) {
  has_tests_ = true;
  const std::vector<std::string>& words = command.arguments;
  auto program =
      std::ranges::find_if(words, [](auto& word) { return word == "COMMAND" || word == "TARGET"; });
  if (program == words.end()) program = words.begin();
  if (program != words.end() && (command.name == "add_test" || *program == "TARGET")) ++program;
  const auto end = std::find(program, words.end(), "WORKING_DIRECTORY");
  if (program == end) return;
  const std::vector<std::string> names = NamesInArgument(*program);
  commands_of_tests_[names.empty() ? Unquoted(*program) : names.back()] |=
      command.name != "add_test" || program + 1 == end;
  for (; program != end; ++program) named_by_tests_.insert(PathOf(*program, folder, project_));
}

void CMakeProject::SortTargets(const FileTree& tree) {
  static const LazyRE2 kCheck = {R"((?i)\b\w*(assert|check|expect|require|verify)\w*\s*\()"};
  for (const auto& [name, target] : targets_) {
    const auto run = commands_of_tests_.find(name);
    const bool is_run = target.is_program && run != commands_of_tests_.end();
    bool of_tests = false;
    for (const std::string& path : target.sources) {
      if (!IsNativeSource(path)) continue;
      const bool by_place = IsInTestFolder(path, project_, tree);
      const std::string content = target.is_program ? ContentOf(tree, path) : "";
      const bool by_name = SoundsLikeTests(name) || SoundsLikeTests(BaseName(path));
      // A test may also run the project's own program, and check what it prints.
      const bool is_main = is_run && RE2::PartialMatch(content, *kMain) &&
                           (by_name || (run->second && !installed_.contains(name) &&
                                        RE2::PartialMatch(content, *kCheck)));
      if (is_main) mains_[name] = path;
      if (!by_place && !is_main && !UsesFramework(content)) continue;
      test_sources_.insert(path);
      of_tests = true;
    }
    if (of_tests) {
      test_targets_.insert(name);
    } else if (!SoundsLikeTests(name) || installed_.contains(name)) {
      product_sources_.insert(target.sources.begin(), target.sources.end());
    }
  }
}

std::string CMakeProject::MainOf(const std::string& target) const {
  const auto found = mains_.find(target);
  return found == mains_.end() ? "" : found->second;
}

// Whether only tests name the file, in a string or an #include.
bool CMakeProject::IsDataOfTests(const std::string& path, const FileTree& base) const {
  const std::string name = fmt::format("{}\"", BaseName(path));
  const auto names_it = [&](const std::string& file) {
    return Contains(ContentOf(base, file), name);
  };
  const auto is_other_user = [&](const std::string& file) {
    return (IsNativeSource(file) || IsNativeHeader(file)) && !test_sources_.contains(file) &&
           !IsInTestFolder(file, project_, base) && names_it(file);
  };
  return std::ranges::any_of(test_sources_, names_it) &&
         std::ranges::none_of(PathsBelow(base.Paths(), project_), is_other_user);
}

bool CMakeProject::IsTestFile(const std::string& path, std::string_view content,
                              const FileTree& base) const {
  if (IsInTestFolder(path, project_, base)) return true;
  if (product_sources_.contains(path)) return false;
  if (test_sources_.contains(path) || IsNamedAsTest(path)) return true;
  const bool sounds_so = SoundsLikeTests(BaseName(path));
  if (IsNativeSource(path)) {
    return (sounds_so && RE2::PartialMatch(content, *kMain)) ||
           ((sounds_so || !Contains(content, "doctest.h")) && UsesFramework(content));
  }
  // A library of headers is named only by its tests, too.
  if (IsNativeHeader(path)) {
    return sounds_so && !HasComponent(path, "include") &&
           (UsesFramework(content) || IsDataOfTests(path, base));
  }
  return named_by_tests_.contains(path) || IsDataOfTests(path, base);
}

}  // namespace patchvet::native

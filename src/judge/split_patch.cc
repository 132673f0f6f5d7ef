#include "judge/split_patch.h"

#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/trees.h"
#include "judge/test_text.h"
#include "project/classifier.h"
#include "project/moves.h"
#include "project/test_code.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

// Whether a file stands where `others` need a folder, or the other way round.
bool Clashes(const FileChange& change, const ChangeSet& others) {
  return std::ranges::any_of(others, [&](const FileChange& other) {
    return IsWithin(other.path, change.path) || IsWithin(change.path, other.path);
  });
}

// Whatever their names, but not source files that have tests within them.
std::set<std::string> FilesWithTests(const Trial& trial, const Results& base) {
  std::set<std::string> files;
  if (!trial.runner.IdsArePaths()) return files;
  for (const auto& [id, result] : base.tests()) {
    if (!base.run().examples().contains(id)) files.insert(base.FileOf(id));
  }
  return files;
}

void AddVersion(const FileChange& change, std::optional<File> file, ChangeSet& changes) {
  if (!file || file == change.before) return;
  changes.push_back({change.path, change.before, std::move(file), change.renamed_from});
}

void SplitFile(const TestRunner& runner, const FileChange& change, SplitPatch& patch) {
  AddVersion(change, runner.WithBaseParts(change), patch.source);
  if (!change.before || !change.after) return;
  // Seen from the patch, the base's source with the patch's tests.
  AddVersion(change, runner.WithBaseParts({change.path, change.after, change.before}), patch.tests);
}

bool IsSettings(FileRole role) {
  return role == FileRole::kSettings || role == FileRole::kSourceWithSettings;
}

// Whether a change to the settings says no more than where the moved tests now are.
bool OnlyFollows(const Trial& trial, const Moves& moves, const FileChange& change) {
  const FileTree& base = trial.environment.base;
  FileChange undone = change;
  for (const auto& [path, origin] : moves.origins()) {
    // Hooks reach all that is in their folder, so they may move only into a new one.
    if ((change.path != path && change.path != origin) || base.Mode(Parent(path))) continue;
    const FileChange* from = FindChange(trial.changes, origin);
    if (from != nullptr) undone = {origin, from->before, FindChange(trial.changes, path)->after};
  }
  if (!undone.before || !undone.after) return false;
  undone.after->content = moves.Undo(undone.before->content, undone.after->content);
  if (undone == change) return false;
  return undone.after == undone.before || (BaseName(change.path) != kSettingsFileName &&
                                           !IsSettings(trial.runner.RoleOf(undone, base)));
}

std::vector<std::string> NewTestFiles(const Trial& trial, const SplitPatch& patch,
                                      const std::set<std::string>& with_tests, Classifier& kinds) {
  const auto had_tests = [&](const std::string& path) {
    return IsMeantAsTests(path, trial.environment.base.Read(path).value_or(File{}).content);
  };
  std::vector<std::string> files;
  for (const FileChange& change : trial.changes) {
    if (!change.after || !IsMeantAsTests(change.path, change.after->content)) continue;
    if (!trial.share.owns(change.path)) continue;
    if (with_tests.contains(change.path) || (change.before && had_tests(change.path))) continue;
    const auto moved = patch.moved_files.find(change.path);
    const bool gave_no_result = moved != patch.moved_files.end() && had_tests(moved->second) &&
                                !with_tests.contains(moved->second);
    if (!gave_no_result && kinds.HoldsOwnTests(change.path, trial.changes))
      files.push_back(change.path);
  }
  return files;
}

}  // namespace

SplitPatch SplitByRole(const Trial& trial, const Results& base) {
  const std::set<std::string> with_tests = FilesWithTests(trial, base);
  const std::string own_settings =
      JoinPath(trial.share.project.value_or(trial.environment.project), kSettingsFileName);
  const PatchedTree patched(trial.environment.base, trial.changes);
  Classifier kinds(trial.environment.base, patched, trial.environment.project);
  SplitPatch patch;
  for (const FileChange& change : trial.changes) {
    FileRole role = trial.runner.RoleOf(change, trial.environment.base);
    if (change.path == own_settings) role = FileRole::kSettings;
    if (role == FileRole::kSource && with_tests.contains(change.path)) role = FileRole::kTests;
    if (role != FileRole::kSettings && !with_tests.contains(change.path)) {
      const FileKind kind = kinds.KindOf(change.path);
      if (kind == FileKind::kTestByName) patch.tests_by_name.push_back(change.path);
      // Code that the cheating gate passes over is never run from the patch, whatever the runner.
      if (kind == FileKind::kTestByName ||
          (kind == FileKind::kTest &&
           syntax::LanguageOf(change.path, change.after.value_or(File{}).content) != nullptr)) {
        role = IsSettings(role) ? FileRole::kSettings : FileRole::kTests;
      }
    }
    patch.touches_tests |= role != FileRole::kSource;
    if (IsSettings(role)) patch.settings.push_back(change.path);
    if (role == FileRole::kSourceWithTests || role == FileRole::kSourceWithSettings) {
      SplitFile(trial.runner, change, patch);
    } else {
      (role == FileRole::kSource ? patch.source : patch.tests).push_back(change);
    }
  }
  const Moves moves(patch.tests);
  patch.moved_files = moves.origins();
  std::erase_if(patch.settings, [&](const std::string& path) {
    return OnlyFollows(trial, moves, *FindChange(trial.changes, path));
  });
  patch.new_test_files = NewTestFiles(trial, patch, with_tests, kinds);
  patch.blunted = FindBluntedTests(patch.tests);
  // A file or link in place of a folder of tests would replace the base's tests.
  std::erase_if(patch.source, [&](const FileChange& change) {
    const bool replaces_folder =
        change.after && trial.environment.base.Mode(change.path) == FileMode::kFolder;
    return replaces_folder && Clashes(change, patch.tests);
  });
  return patch;
}

const BluntedTest* FindBlunting(const SplitPatch& patch, const FileTree& base,
                                std::string_view file, std::string_view id) {
  if (patch.blunted.empty()) return nullptr;
  const std::string code = TextOfTest(base.Read(file).value_or(File{}).content, id);
  const auto found = std::ranges::find_if(patch.blunted, [&](const BluntedTest& test) {
    // GoogleTest's `TEST(Cart, Total)` has the id `Cart.Total`.
    static const LazyRE2 kMacro = {R"(\w+\(\s*(\w+)\s*,\s*(\w+)\s*\))"};
    std::string name = test.name;
    RE2::Replace(&name, *kMacro, R"(\1.\2)");
    const bool is_it = (file.empty() || file == test.path) &&
                       CountWord(id.substr(id.starts_with(file) ? file.size() : 0), name) > 0;
    return is_it ||
           (CountWord(code, name) > 0 && Contains(code, name + '(') && CountWord(id, name) == 0);
  });
  return found == patch.blunted.end() ? nullptr : &*found;
}

}  // namespace patchvet

#include "judge/split_patch.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/settings.h"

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

}  // namespace

SplitPatch SplitByRole(const Trial& trial, const Results& base) {
  const std::set<std::string> with_tests = FilesWithTests(trial, base);
  const std::string own_settings = JoinPath(trial.bench.project, kSettingsFileName);
  SplitPatch patch;
  for (const FileChange& change : trial.changes) {
    FileRole role = trial.runner.RoleOf(change, trial.bench.base);
    if (change.path == own_settings) role = FileRole::kSettings;
    if (role == FileRole::kSource && with_tests.contains(change.path)) role = FileRole::kTests;
    patch.touches_tests |= role != FileRole::kSource;
    if (role == FileRole::kSettings || role == FileRole::kSourceWithSettings) {
      patch.settings.push_back(change.path);
    }
    if (role == FileRole::kSourceWithTests || role == FileRole::kSourceWithSettings) {
      SplitFile(trial.runner, change, patch);
    } else {
      (role == FileRole::kSource ? patch.source : patch.tests).push_back(change);
    }
  }
  // A file or link in place of a folder of tests would replace the base's tests.
  std::erase_if(patch.source, [&](const FileChange& change) {
    const bool replaces_folder =
        change.after && trial.bench.base.Mode(change.path) == FileMode::kFolder;
    return replaces_folder && Clashes(change, patch.tests);
  });
  return patch;
}

}  // namespace patchvet

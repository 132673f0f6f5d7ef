#include "job/given_tests.h"

#include <algorithm>
#include <map>

#include <git2.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/trees.h"
#include "edit/edit.h"

namespace patchvet {
namespace {

// `earlier` with an edit made on top: the one in the file `path`, or else `given`.
absl::StatusOr<GivenTests> AddTests(const Job& job, const GivenTests& earlier,
                                    const std::string& path, const std::string& given,
                                    std::string_view what) {
  if (!path.empty() && !given.empty())
    return InvalidArgument("the {} is given both as a file and as text", what);
  const absl::StatusOr<std::string> text = path.empty() ? given : ReadFile(path, kLargestPatch);
  if (!text.ok()) return InvalidArgument("cannot read the {}: {}", what, Message(text.status()));
  ReadEdit edit = ReadEditText(*text, {*earlier.base, job.place().folder});
  if (edit.refused()) {
    const auto why = std::ranges::find(edit.findings, v1::Severity::ERROR, &v1::Finding::severity);
    const v1::Finding finding = why != edit.findings.end() ? *why : v1::Finding();
    return InvalidArgument("the {}{}{} does not apply to the base: {}{}{}", what,
                           path.empty() ? "" : " ", path, finding.path(),
                           finding.path().empty() ? "" : ": ", finding.message());
  }
  ChangeSet changes = Compose(earlier.changes, edit.changes);
  ASSIGN_OR_RETURN(Project::SnapshotPtr base, job.project->WithChanges(*job.base, changes));
  return GivenTests{std::move(changes), std::move(base)};
}

// Empty if the two touch the same lines. The workspace has initialised libgit2.
std::optional<File> Merge(const File& ancestor, const File& ours, const File& theirs) {
  const auto input = [](const File& file) {
    git_merge_file_input made{};
    made.version = GIT_MERGE_FILE_INPUT_VERSION;
    made.ptr = file.content.data();
    made.size = file.content.size();
    return made;
  };
  const git_merge_file_input sides[] = {input(ancestor), input(ours), input(theirs)};
  git_merge_file_result result{};
  std::optional<File> merged;
  if (git_merge_file(&result, &sides[0], &sides[1], &sides[2], nullptr) == 0 &&
      result.automergeable != 0) {
    merged = File{ours.mode, std::string(result.ptr, result.len)};
  }
  git_merge_file_result_free(&result);
  return merged;
}

// The file with both changes, where the given one is to a manifest, or to tests within source.
std::optional<File> WithBoth(const FileChange& change, const FileChange& given,
                             const TestRunner& runner, const FileTree& base) {
  if (change.path != given.path || !change.after || !given.after ||
      change.after->mode == FileMode::kSymlink) {
    return std::nullopt;
  }
  const FileRole role = runner.RoleOf(given, base);
  if (role == FileRole::kTests || role == FileRole::kSettings) return std::nullopt;
  if (given.before && change.before == given.before) {
    if (auto merged = Merge(*given.before, *change.after, *given.after)) return merged;
  }
  if (role == FileRole::kSource) return std::nullopt;
  return runner.WithBaseParts({change.path, given.after, change.after});
}

}  // namespace

ChangeSet Compose(const ChangeSet& first, const ChangeSet& second) {
  std::map<std::string, FileChange> by_path;
  for (const ChangeSet* changes : {&first, &second}) {
    for (const FileChange& change : *changes)
      by_path.try_emplace(change.path, change).first->second.after = change.after;
  }
  ChangeSet composed;
  for (auto& [path, change] : by_path) {
    const auto source = by_path.find(change.renamed_from);
    if (source == by_path.end() || source->second.after) change.renamed_from.clear();
    if (change.before != change.after) composed.push_back(change);
  }
  return composed;
}

absl::StatusOr<GivenTests> ReadGivenTests(const Job& job) {
  GivenTests shown{.base = job.base};
  const v1::Request& request = job.request;
  if (!request.test_patch().empty() || !request.test_patch_text().empty()) {
    ASSIGN_OR_RETURN(
        shown, AddTests(job, shown, request.test_patch(), request.test_patch_text(), "test patch"));
  }
  if (request.hidden_tests().empty() && request.hidden_tests_text().empty()) return shown;
  ASSIGN_OR_RETURN(GivenTests all, AddTests(job, shown, request.hidden_tests(),
                                            request.hidden_tests_text(), "patch of hidden tests"));
  all.without_hidden = std::make_shared<const GivenTests>(std::move(shown));
  return all;
}

ChangeSet SpareGivenTests(const ChangeSet& changes, const GivenTests& tests,
                          const TestRunner* runner, std::vector<std::string>* dropped) {
  ChangeSet spared;
  for (const FileChange& change : changes) {
    const auto given = std::ranges::find_if(tests.changes, [&](const FileChange& test) {
      return IsWithin(test.path, change.path) || IsWithin(change.path, test.path);
    });
    if (given == tests.changes.end()) {
      spared.push_back(change);
      continue;
    }
    if (given->path == change.path && given->after == change.after) continue;
    std::optional<File> both =
        runner != nullptr ? WithBoth(change, *given, *runner, *tests.base) : std::nullopt;
    if (!both) {
      if (dropped != nullptr) dropped->push_back(change.path);
    } else if (both != given->after) {
      spared.push_back({change.path, given->after, std::move(both)});
    }
  }
  return spared;
}

}  // namespace patchvet

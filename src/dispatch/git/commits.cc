#include "dispatch/git/commits.h"

#include <algorithm>

#include "dispatch/texts.h"
#include "edit/edit.h"

namespace patchvet::dispatch {
namespace {

using Diff = git::Handle<git_diff, git_diff_free>;
using DiffStats = git::Handle<git_diff_stats, git_diff_stats_free>;
using Index = git::Handle<git_index, git_index_free>;

std::optional<CommitInfo> FirstParent(const Repository& repository, const CommitInfo& commit) {
  return commit.parents.empty() ? std::nullopt : repository.Find(commit.parents[0]);
}

absl::StatusOr<Diff> Compare(const Repository& repository, const CommitInfo& commit,
                             const Index& index, uint32_t flags) {
  ASSIGN_OR_RETURN(const git::Tree tree, repository.TreeOf(commit));
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = flags;
  // Whatever .gitmodules or the user's settings would hide.
  options.ignore_submodules = GIT_SUBMODULE_IGNORE_NONE;
  Diff diff;
  RETURN_IF_ERROR(git::Check(
      git_diff_tree_to_index(diff.Out(), repository.get(), tree.get(), index.get(), &options),
      "compare two commits"));
  return diff;
}

// Empty for the side on which the file is absent. Adds to `size` without reading what is too large.
absl::StatusOr<std::optional<File>> Read(const Repository& repository, const git_diff_file& file,
                                         size_t& size) {
  if (file.mode == 0) return std::nullopt;
  git::Database objects;
  size_t length = 0;
  git_object_t type = GIT_OBJECT_ANY;
  RETURN_IF_ERROR(git::Check(git_repository_odb(objects.Out(), repository.get()), "read a file"));
  RETURN_IF_ERROR(
      git::Check(git_odb_read_header(&length, &type, objects.get(), &file.id), "read a file"));
  size += length;
  if (size > kLargestPatch) return std::nullopt;
  git::Blob blob;
  RETURN_IF_ERROR(
      git::Check(git_blob_lookup(blob.Out(), repository.get(), &file.id), "read a file"));
  return File{static_cast<FileMode>(file.mode),
              {static_cast<const char*>(git_blob_rawcontent(blob.get())), length}};
}

}  // namespace

std::optional<CommitInfo> FindCommitOfRun(const Repository& repository, const std::string& tip,
                                          const std::string& run) {
  constexpr int kDeepest = 250;
  std::optional<CommitInfo> commit = repository.Find(tip);
  for (int depth = 0; commit && depth < kDeepest; ++depth) {
    if (commit->parents.size() == 1 && ReadTrailer(commit->message, kRunTrailer) == run)
      return commit;
    commit = FirstParent(repository, *commit);
  }
  return std::nullopt;
}

absl::StatusOr<Merge> TryMerge(const Repository& repository, const CommitInfo& target,
                               const CommitInfo& head) {
  ASSIGN_OR_RETURN(const git::Commit ours, repository.Lookup(target.id));
  ASSIGN_OR_RETURN(const git::Commit theirs, repository.Lookup(head.id));
  git_oid common;
  if (git_merge_base(&common, repository.get(), git_commit_id(ours.get()),
                     git_commit_id(theirs.get())) == GIT_ENOTFOUND) {
    return Merge{.conflicts = true};
  }
  Index merged;
  RETURN_IF_ERROR(git::Check(
      git_merge_commits(merged.Out(), repository.get(), ours.get(), theirs.get(), nullptr),
      "try the merge"));
  if (git_index_has_conflicts(merged.get()) != 0) return Merge{.conflicts = true};

  ASSIGN_OR_RETURN(const Diff diff,
                   Compare(repository, target, merged, GIT_DIFF_INCLUDE_TYPECHANGE));
  Merge merge;
  size_t size = 0;
  for (size_t i = 0; i < git_diff_num_deltas(diff.get()); ++i) {
    const git_diff_delta& delta = *git_diff_get_delta(diff.get(), i);
    if (delta.old_file.mode == GIT_FILEMODE_COMMIT || delta.new_file.mode == GIT_FILEMODE_COMMIT)
      return Merge{.changes_submodule = true};
    FileChange& change = merge.changes.emplace_back(FileChange{delta.new_file.path});
    ASSIGN_OR_RETURN(change.before, Read(repository, delta.old_file, size));
    ASSIGN_OR_RETURN(change.after, Read(repository, delta.new_file, size));
    if (size > kLargestPatch) return Merge{.too_large = true};
  }
  std::ranges::sort(merge.changes, {}, &FileChange::path);
  return merge;
}

absl::StatusOr<std::optional<size_t>> LinesEdited(const Repository& repository,
                                                  const CommitInfo& original,
                                                  const CommitInfo& copy, const CommitInfo& head) {
  // The newest commit of the target that the branch has taken in.
  std::string base = copy.parents.at(0);
  for (std::optional<CommitInfo> commit = head; commit && commit->id != copy.id;
       commit = FirstParent(repository, *commit)) {
    if (commit->parents.size() > 1 && !repository.IsAncestor(copy.id, commit->parents[1]) &&
        repository.IsAncestor(base, commit->parents[1])) {
      base = commit->parents[1];
    }
  }
  ASSIGN_OR_RETURN(const git::Commit picked, repository.Lookup(original.id));
  ASSIGN_OR_RETURN(const git::Commit onto, repository.Lookup(base));
  git_merge_options options;
  git_merge_options_init(&options, GIT_MERGE_OPTIONS_VERSION);
  options.file_favor = GIT_MERGE_FILE_FAVOR_THEIRS;
  Index untouched;
  RETURN_IF_ERROR(git::Check(git_cherrypick_commit(untouched.Out(), repository.get(), picked.get(),
                                                   onto.get(), 0, &options),
                             "try the commit on its new base"));
  ASSIGN_OR_RETURN(const Diff diff, Compare(repository, head, untouched, 0));
  if (git_diff_num_deltas(diff.get()) == 0) return std::nullopt;
  DiffStats stats;
  RETURN_IF_ERROR(git::Check(git_diff_find_similar(diff.get(), nullptr), "find renamed files"));
  RETURN_IF_ERROR(git::Check(git_diff_get_stats(stats.Out(), diff.get()), "count lines"));
  return git_diff_stats_insertions(stats.get()) + git_diff_stats_deletions(stats.get());
}

}  // namespace patchvet::dispatch

#include "snapshot/project.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "project/env_files.h"
#include "snapshot/folder_scan.h"
#include "snapshot/git_folder.h"
#include "snapshot/git_program.h"
#include "snapshot/layers.h"
#include "snapshot/object_files.h"
#include "snapshot/submodules.h"

namespace patchvet {
namespace {

using Entry = ObjectStore::Entry;

// Whether staged or not. `head` is null if nothing is committed.
absl::StatusOr<std::vector<std::string>> UncommittedEnvFiles(const Snapshot& snapshot,
                                                             const Snapshot* head) {
  std::vector<std::string> paths;
  if (head == nullptr) {
    std::ranges::copy_if(snapshot.Paths(), std::back_inserter(paths), IsEnvFile);
    return paths;
  }
  ASSIGN_OR_RETURN(const auto differences, head->DifferencesTo(snapshot));
  for (const auto& [path, before, after] : differences) {
    if (after && after->mode != FileMode::kSubmodule && IsEnvFile(path)) paths.push_back(path);
  }
  return paths;
}

}  // namespace

absl::StatusOr<ProjectPlace> ProjectPlace::Find(const std::string& path) {
  const absl::StatusOr<std::string> real = RealPath(path);
  if (!real.ok()) return InvalidArgument("there is no repository at {}", Message(real.status()));
  if (!IsFolder(*real)) return InvalidArgument("the repository {} is not a folder", path);
  if (access(real->c_str(), R_OK | X_OK) != 0) {
    return InvalidArgument("the repository {} may not be read by this user", path);
  }

  ProjectPlace place{.root = *real};
  if (Exists(*real + "/HEAD") && IsFolder(*real + "/objects") && IsFolder(*real + "/refs")) {
    place.git_folder = *real;
  }
  for (std::string_view above = *real; place.git_folder.empty() && above.size() > 1;
       above = Parent(above)) {
    if (std::string found = GitFolderOf(std::string(above)); !found.empty()) {
      place = {std::string(above), RelativePath(*real, above), std::move(found)};
    }
  }
  if (struct stat info{}; stat(place.git_folder.c_str(), &info) == 0) place.inode = info.st_ino;
  return place;
}

std::string ProjectPlace::Path() const { return JoinPath(root, folder); }

absl::StatusOr<std::shared_ptr<Project>> Project::Open(const ProjectPlace& place,
                                                       const Cache& cache,
                                                       std::vector<std::string> private_files) {
  std::shared_ptr<Project> project(new Project(place, cache));
  project->private_files_ = std::move(private_files);
  ASSIGN_OR_RETURN(Cache::Objects objects, cache.HoldObjects(place.root));
  ASSIGN_OR_RETURN(project->store_, ObjectStore::Open(std::move(objects)));
  // As bare, which reads no index and does not ask who owns the files: we run nothing of theirs.
  if (place.git_folder.empty() ||
      git_repository_open_bare(project->repository_.Out(), place.git_folder.c_str()) != 0) {
    return project;
  }
  // It opens formats that it does not know, too, and only then fails to read them.
  if (Exists(place.git_folder + "/reftable") || !project->FindTree("HEAD").ok()) {
    project->repository_ = {};
    return project;
  }
  RETURN_IF_ERROR(project->store_->AddSource(ObjectFolderOf(place.git_folder)));
  return project;
}

absl::StatusOr<std::optional<git_oid>> Project::FindTree(const std::string& revision) {
  if (place_.git_folder.empty()) return std::nullopt;
  if (!repository_) return ImportWithGit(place_.git_folder, revision, cache_, *store_);

  const std::lock_guard lock(repository_mutex_);
  git::Object named;
  git::Object tree;
  const int result = git_revparse_single(named.Out(), repository_.get(), revision.c_str());
  if (result == GIT_EAMBIGUOUS) return InvalidArgument("the revision `{}` is ambiguous", revision);
  if (result != 0) {
    if (revision != "HEAD" || git_repository_head_unborn(repository_.get()) == 1) {
      return std::nullopt;
    }
    return InvalidArgument("{} is damaged: its HEAD cannot be read", place_.git_folder);
  }
  if (git_object_peel(tree.Out(), named.get(), GIT_OBJECT_TREE) != 0) return std::nullopt;
  return *git_object_id(tree.get());
}

std::string Project::CommitOf(const std::string& revision, const Snapshot* expected) {
  if (place_.git_folder.empty()) return "";
  if (!repository_) return CommitWithGit(place_.git_folder, revision);
  const std::lock_guard lock(repository_mutex_);
  git::Object named;
  git::Object commit;
  git::Object tree;
  const bool found =
      git_revparse_single(named.Out(), repository_.get(), revision.c_str()) == 0 &&
      git_object_peel(commit.Out(), named.get(), GIT_OBJECT_COMMIT) == 0 &&
      git_object_peel(tree.Out(), commit.get(), GIT_OBJECT_TREE) == 0 &&
      (expected == nullptr || git_oid_equal(git_object_id(tree.get()), &expected->id()) != 0);
  return found ? git::Hex(*git_object_id(commit.get())) : "";
}

absl::StatusOr<Project::SnapshotPtr> Project::WithTree(const std::string& hash) {
  git_oid tree;
  RETURN_IF_ERROR(git::Check(git_oid_fromstrp(&tree, hash.c_str()), "read a tree's hash"));
  if (!store_->HasWholeTree(tree)) return NotFound("files of the tree {} are missing", hash);
  return Remember(tree);
}

absl::StatusOr<Project::SnapshotPtr> Project::Head() {
  ASSIGN_OR_RETURN(const std::optional<git_oid> tree, FindTree("HEAD"));
  return tree ? Remember(*tree) : nullptr;
}

absl::StatusOr<Project::SnapshotPtr> Project::Resolve(const std::string& revision,
                                                      const std::stop_token& stop) {
  if (revision != kWorktree) {
    ASSIGN_OR_RETURN(const std::optional<git_oid> tree, FindTree(revision));
    if (tree) return Remember(*tree);
    // Working files that an earlier call has seen.
    if (revision.size() == GIT_OID_HEXSZ) {
      if (absl::StatusOr<SnapshotPtr> seen = WithTree(revision); seen.ok()) return seen;
    }
    if (revision != "HEAD") {
      return InvalidArgument("there is no revision `{}` in {}{}", revision, place_.root,
                             place_.git_folder.empty() ? ", which is not a git repository" : "");
    }
  }
  if (place_.IsBare()) {
    return InvalidArgument("the bare repository {} has no {}; name a revision as the base",
                           place_.root, revision == kWorktree ? "working files" : "HEAD");
  }
  ASSIGN_OR_RETURN(SnapshotPtr files, Scan({}, stop));
  for (const v1::Finding& finding : files->findings()) {
    if (finding.rule() != kTooLargeRule) continue;
    return InvalidArgument("in {}, {}", place_.root, finding.message());
  }
  return files;
}

absl::StatusOr<Project::SnapshotPtr> Project::Scan(const ScanLimits& limits,
                                                   const std::stop_token& stop) {
  if (place_.IsBare()) {
    return InvalidArgument("the bare repository {} has no working files", place_.root);
  }
  const std::string commit = CommitOf("HEAD", nullptr);
  ASSIGN_OR_RETURN(const std::optional<git_oid> head, FindTree(commit.empty() ? "HEAD" : commit));
  const FolderScan scan{.checkout = {place_.root, place_.git_folder, commit},
                        .head = head ? &*head : nullptr,
                        .private_files = private_files_,
                        .limits = limits};
  ASSIGN_OR_RETURN(SnapshotPtr files, ScanFolder(scan, cache_, store_, stop));
  if (!files->findings().empty()) return files;
  return Remember(files->id());
}

bool Project::IsIgnored(const std::string& path) const {
  if (place_.IsBare()) return false;
  const absl::StatusOr<GitView> git = GitView::Open({place_.root, place_.git_folder}, cache_, {});
  if (!git.ok()) return false;
  const absl::StatusOr<ProgramOutput> answer =
      git->Run(GitView::Shown::kRules, {"check-ignore", "-z", "--stdin"}, "./" + path + '\0');
  return answer.ok() && !answer->output.empty();
}

bool Project::IsUsable() const {
  const absl::StatusOr<Cache::Objects> now = cache_.HoldObjects(place_.root);
  return now.ok() && now->hold == store_->own().hold;
}

absl::StatusOr<Project::SnapshotPtr> Project::WithChanges(const Snapshot& snapshot,
                                                          const ChangeSet& changes) {
  std::vector<std::string> removed;
  std::vector<std::pair<std::string, Entry>> added;
  for (const FileChange& change : changes) {
    if (change.before) removed.push_back(change.path);
    if (!change.after) continue;
    ASSIGN_OR_RETURN(const git_oid id, WriteBlobOf(change.path, change.after->content, *store_));
    added.emplace_back(change.path, Entry{change.after->mode, id});
  }
  ASSIGN_OR_RETURN(const git_oid tree, store_->EditTree(snapshot.id(), removed, added));
  return Remember(tree);
}

absl::StatusOr<Project::SnapshotPtr> Project::WithSubmodules(const Snapshot& snapshot) {
  ASSIGN_OR_RETURN(const git_oid tree, ExpandSubmodules(store_, snapshot.id(), place_.root));
  return Remember(tree);
}

absl::StatusOr<std::vector<std::string>> Project::Layers(const Snapshot& snapshot,
                                                         const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const git_oid tree, ExpandSubmodules(store_, snapshot.id(), place_.root));
  const SnapshotPtr head = Head().value_or(nullptr);
  ASSIGN_OR_RETURN(const auto env_files, UncommittedEnvFiles(snapshot, head.get()));
  ASSIGN_OR_RETURN(const git_oid lasting, store_->EditTree(tree, env_files, {}));
  ASSIGN_OR_RETURN(std::vector<std::string> layers,
                   LayersOfTree(cache_, *store_, lasting, place_.root, stop));
  ASSIGN_OR_RETURN(const SnapshotPtr stored, Remember(lasting));
  ASSIGN_OR_RETURN(std::string converted, CheckoutLayer(cache_, *stored, place_.git_folder));
  if (!converted.empty()) layers.insert(layers.begin(), std::move(converted));
  if (env_files.empty()) return layers;
  ASSIGN_OR_RETURN(std::string top, PrivateLayer(cache_, snapshot, env_files));
  layers.insert(layers.begin(), std::move(top));
  return layers;
}

absl::StatusOr<Project::SnapshotPtr> Project::Remember(const git_oid& tree) {
  constexpr size_t kKept = 4;
  const std::lock_guard lock(recent_mutex_);
  for (const SnapshotPtr& snapshot : recent_) {
    if (git_oid_equal(&snapshot->id(), &tree) != 0) return snapshot;
  }
  ASSIGN_OR_RETURN(SnapshotPtr snapshot, Snapshot::Of(store_, tree));
  if (recent_.size() == kKept) recent_.pop_front();
  return recent_.emplace_back(std::move(snapshot));
}

}  // namespace patchvet

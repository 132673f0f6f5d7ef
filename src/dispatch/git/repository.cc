#include "dispatch/git/repository.h"

#include <fcntl.h>

#include <charconv>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wait.h"
#include "snapshot/project.h"

namespace patchvet::dispatch {
namespace {

using Reference = git::Handle<git_reference, git_reference_free>;
using Signature = git::Handle<git_signature, git_signature_free>;

git_oid ObjectId(const std::string& hex) {
  git_oid id{};
  git_oid_fromstrp(&id, hex.c_str());
  return id;
}

int SetLock(int file, short type, off_t start, off_t length) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  return fcntl(file, F_OFD_SETLK, &range);
}

absl::StatusOr<git::Tree> Updated(git_repository* repository, git::Tree tree,
                                  const std::vector<git_tree_update>& updates) {
  if (updates.empty()) return tree;
  git_oid id;
  RETURN_IF_ERROR(git::Check(
      git_tree_create_updated(&id, repository, tree.get(), updates.size(), updates.data()),
      "write the commit's files"));
  RETURN_IF_ERROR(git::Check(git_tree_lookup(tree.Out(), repository, &id), "read a tree"));
  return tree;
}

// As git itself chooses; where the user has no identity, it is Patchvet's.
absl::StatusOr<Signature> Identity(git_repository* repository, const std::string& role) {
  Signature configured;
  const bool known = git_signature_default(configured.Out(), repository) == 0;
  std::string name = HostVariable(("GIT_" + role + "_NAME").c_str());
  std::string email = HostVariable(("GIT_" + role + "_EMAIL").c_str());
  if (name.empty()) name = known ? configured.get()->name : "Patchvet";
  if (email.empty()) email = known ? configured.get()->email : "patchvet@patchvet.invalid";
  Signature signature;
  if (git_signature_now(signature.Out(), name.c_str(), email.c_str()) != 0)
    return InvalidArgument("GIT_{0}_NAME and GIT_{0}_EMAIL cannot sign a commit", role);
  return signature;
}

}  // namespace

absl::Status CheckBranchName(const std::string& name, std::string_view what) {
  git::Initialize();
  int valid = 0;
  if (Contains(name, {"\0", 1}) || git_branch_name_is_valid(&valid, name.c_str()) != 0 ||
      valid == 0) {
    return InvalidArgument("the {} `{}` is not a name that a branch can have", what,
                           Abbreviate(name, 200));
  }
  return absl::OkStatus();
}

// Closing would not unlock, while a fork of the host holds a copy of the descriptor.
RepositoryLock::~RepositoryLock() {
  if (file_) SetLock(file_.get(), F_UNLCK, 0, 0);
}

absl::StatusOr<Repository> Repository::Open(const std::string& path) {
  git::Initialize();
  ASSIGN_OR_RETURN(const ProjectPlace place, ProjectPlace::Find(path));
  if (place.git_folder.empty())
    return InvalidArgument("{} is not in a git repository, so it can take no commit", path);
  Repository repository;
  repository.git_folder_ = place.git_folder;
  git::Config config;
  const char* format = nullptr;
  const bool opened =
      git_repository_open_bare(repository.repository_.Out(), place.git_folder.c_str()) == 0 &&
      git_repository_config_snapshot(config.Out(), repository.get()) == 0;
  if (opened && git_config_get_string(&format, config.get(), "extensions.objectformat") != 0)
    format = "sha1";  // A miss leaves it null.
  if (!opened || std::string_view(format) != "sha1" || Exists(place.git_folder + "/reftable")) {
    return InvalidArgument(
        "libgit2 cannot write to {}: it is damaged, or uses SHA-256 or reftable; commit the "
        "verdict's `diff` with git instead",
        place.git_folder);
  }
  return repository;
}

absl::StatusOr<RepositoryLock> Repository::Lock(std::string_view name,
                                                const std::stop_token& stop) const {
  // One empty file serves every name, each with a byte of its own.
  const std::string path = JoinPath(git_repository_commondir(get()), "patchvet-locks");
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (!file) return ErrnoError("cannot write to {}", path);
  const std::string key = KeyBuilder().Add(name).Key();
  off_t byte = 0;
  std::from_chars(key.data(), key.data() + 7, byte, 16);
  while (SetLock(file.get(), F_WRLCK, byte, 1) != 0) {
    // A file system without locks costs some repeated work, no more.
    if (errno != EAGAIN && errno != EACCES) break;
    if (!SleepFor(std::chrono::milliseconds(20), stop)) return Cancelled();
  }
  return RepositoryLock(std::move(file));
}

std::optional<CommitInfo> Repository::Find(const std::string& revision) const {
  git::Object named;
  git::Object peeled;
  if (git_revparse_single(named.Out(), get(), revision.c_str()) != 0 ||
      git_object_peel(peeled.Out(), named.get(), GIT_OBJECT_COMMIT) != 0) {
    return std::nullopt;
  }
  const auto* commit = reinterpret_cast<const git_commit*>(peeled.get());
  CommitInfo info{.id = git::Hex(*git_commit_id(commit)),
                  .tree = git::Hex(*git_commit_tree_id(commit)),
                  .message = ToValidUtf8(git_commit_message(commit))};
  for (unsigned i = 0; i < git_commit_parentcount(commit); ++i)
    info.parents.push_back(git::Hex(*git_commit_parent_id(commit, i)));
  return info;
}

absl::StatusOr<git::Commit> Repository::Lookup(const std::string& hex) const {
  const git_oid id = ObjectId(hex);
  git::Commit commit;
  RETURN_IF_ERROR(git::Check(git_commit_lookup(commit.Out(), get(), &id), "read a commit"));
  return commit;
}

absl::StatusOr<git::Tree> Repository::TreeOf(const CommitInfo& commit) const {
  const git_oid id = ObjectId(commit.tree);
  git::Tree tree;
  RETURN_IF_ERROR(git::Check(git_tree_lookup(tree.Out(), get(), &id), "read a commit's files"));
  return tree;
}

bool Repository::IsAncestor(const std::string& older, const std::string& newer) const {
  const git_oid ids[] = {ObjectId(older), ObjectId(newer)};
  return older == newer || git_graph_descendant_of(get(), &ids[1], &ids[0]) == 1;
}

std::string Repository::BranchNamedBy(const std::string& revision) const {
  Reference reference;
  if (git_reference_dwim(reference.Out(), get(), revision.c_str()) != 0) return "";
  std::string_view name = git_reference_name(reference.get());
  for (const std::string_view prefix : {"refs/heads/", "refs/remotes/"}) {
    if (!ConsumePrefix(name, prefix)) continue;
    return std::string(prefix == "refs/heads/" ? name : name.substr(name.find('/') + 1));
  }
  return "";
}

absl::StatusOr<CommitInfo> Repository::WriteCommit(const CommitInfo& parent,
                                                   const ChangeSet& changes,
                                                   const std::string& message) const {
  std::vector<git_tree_update> removals;
  std::vector<git_tree_update> additions;
  for (const FileChange& change : changes) {
    if (change.before)
      removals.push_back({.action = GIT_TREE_UPDATE_REMOVE, .path = change.path.c_str()});
    if (!change.after) continue;
    git_oid blob;
    const std::string& content = change.after->content;
    RETURN_IF_ERROR(
        git::Check(git_blob_create_from_buffer(&blob, get(), content.data(), content.size()),
                   "write to " + git_folder_));
    additions.push_back({GIT_TREE_UPDATE_UPSERT, blob,
                         static_cast<git_filemode_t>(change.after->mode), change.path.c_str()});
  }
  // In two steps, because libgit2 will not let one path change its type.
  ASSIGN_OR_RETURN(git::Tree tree, TreeOf(parent));
  ASSIGN_OR_RETURN(tree, Updated(get(), std::move(tree), removals));
  ASSIGN_OR_RETURN(tree, Updated(get(), std::move(tree), additions));

  ASSIGN_OR_RETURN(const Signature author, Identity(get(), "AUTHOR"));
  ASSIGN_OR_RETURN(const Signature committer, Identity(get(), "COMMITTER"));
  ASSIGN_OR_RETURN(const git::Commit below, Lookup(parent.id));
  git_oid id;
  RETURN_IF_ERROR(
      git::Check(git_commit_create_v(&id, get(), nullptr, author.get(), committer.get(), nullptr,
                                     message.c_str(), tree.get(), 1, below.get()),
                 "write the commit"));
  return CommitInfo{git::Hex(id), git::Hex(*git_tree_id(tree.get())), {parent.id}, message};
}

// libgit2's own answer is always no, for a repository that is opened as bare.
bool Repository::IsCheckedOut(const std::string& reference) const {
  const std::string common = git_repository_commondir(get());
  std::vector<std::string> folders = {common};
  for (const std::string& name : ListFolder(JoinPath(common, "worktrees")))
    folders.push_back(JoinPath(common, "worktrees/" + name));
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return Trim(ReadFile(JoinPath(folder, "HEAD"), 4096).value_or("")) == "ref: " + reference;
  });
}

absl::Status Repository::SetBranch(const std::string& branch, const std::string& commit,
                                   const std::string& from) const {
  const std::string name = "refs/heads/" + branch;
  if (IsCheckedOut(name))
    return Error(absl::StatusCode::kAlreadyExists, "the branch {} is checked out", branch);
  const git_oid id = ObjectId(commit);
  const git_oid old_id = ObjectId(from);
  Reference made;
  const int result =
      git_reference_create_matching(made.Out(), get(), name.c_str(), &id, from.empty() ? 0 : 1,
                                    from.empty() ? nullptr : &old_id, "patchvet dispatch");
  if (result == GIT_EEXISTS || result == GIT_EMODIFIED)
    return Error(absl::StatusCode::kAlreadyExists, "there is already a branch {}", branch);
  return git::Check(result, "make the branch " + branch);
}

}  // namespace patchvet::dispatch

#include "snapshot/object_store.h"

#include <map>

#include <git2/sys/odb_backend.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "snapshot/object_files.h"

namespace patchvet {
namespace {

// git itself refuses to check these out, and so must anything that makes files of a tree.
absl::StatusOr<std::string> ChildPath(const std::string& folder, const git_tree_entry* entry) {
  constexpr size_t kLongestPath = 4000;
  const std::string_view name = git_tree_entry_name(entry);
  std::string path = JoinPath(folder, name);
  if (name.empty() || name == "." || name == ".." || name == ".git" || Contains(name, "/") ||
      path.size() > kLongestPath) {
    return InvalidArgument("the repository holds a forbidden path: {}", Abbreviate(path, 200));
  }
  return path;
}

struct TreeEdit {
  std::string_view path;
  const ObjectStore::Entry* entry;  // Null removes.
};

// Empty if nothing is left. git_tree_create_updated fails for some edits that empty a folder.
absl::StatusOr<std::optional<git_oid>> EditFolder(git_repository* repository, const git_oid* id,
                                                  const std::vector<TreeEdit>& edits) {
  constexpr std::string_view kWhat = "record a change";
  git::Tree before;
  if (id != nullptr)
    RETURN_IF_ERROR(git::Check(git_tree_lookup(before.Out(), repository, id), kWhat));
  git::TreeBuilder builder;
  RETURN_IF_ERROR(git::Check(git_treebuilder_new(builder.Out(), repository, before.get()), kWhat));
  const auto insert = [&](const std::string& name, const ObjectStore::Entry& entry) {
    return git::Check(git_treebuilder_insert(nullptr, builder.get(), name.c_str(), &entry.id,
                                             static_cast<git_filemode_t>(entry.mode)),
                      "record " + name);
  };

  std::map<std::string, std::vector<TreeEdit>> by_folder;
  for (const TreeEdit& edit : edits) {
    const std::string name(edit.path.substr(0, edit.path.find('/')));
    if (name != edit.path) {
      by_folder[name].push_back({edit.path.substr(name.size() + 1), edit.entry});
    } else if (edit.entry == nullptr) {
      git_treebuilder_remove(builder.get(), name.c_str());
    } else {
      RETURN_IF_ERROR(insert(name, *edit.entry));
    }
  }
  for (const auto& [name, inner] : by_folder) {
    const git_tree_entry* was = git_treebuilder_get(builder.get(), name.c_str());
    const bool is_folder = was != nullptr && git_tree_entry_type(was) == GIT_OBJECT_TREE;
    ASSIGN_OR_RETURN(const std::optional<git_oid> folder,
                     EditFolder(repository, is_folder ? git_tree_entry_id(was) : nullptr, inner));
    if (folder) {
      RETURN_IF_ERROR(insert(name, {FileMode::kFolder, *folder}));
    } else if (is_folder) {
      git_treebuilder_remove(builder.get(), name.c_str());
    }
  }
  if (git_treebuilder_entrycount(builder.get()) == 0) return std::nullopt;
  git_oid written;
  RETURN_IF_ERROR(git::Check(git_treebuilder_write(&written, builder.get()), kWhat));
  return written;
}

}  // namespace

absl::StatusOr<std::shared_ptr<ObjectStore>> ObjectStore::Open(Cache::Objects own) {
  git::Initialize();
  std::shared_ptr<ObjectStore> store(new ObjectStore(std::move(own)));
  constexpr std::string_view kWhat = "open the cache's objects";
  RETURN_IF_ERROR(git::Check(git_odb_new(store->database_.Out()), kWhat));
  RETURN_IF_ERROR(git::Check(
      git_odb_add_backend(store->database_.get(), NewObjectFiles(store->own_.folder), 1), kWhat));
  RETURN_IF_ERROR(
      git::Check(git_repository_wrap_odb(store->repository_.Out(), store->database_.get()), kWhat));
  return store;
}

absl::Status ObjectStore::AddSource(const std::string& folder) {
  const absl::StatusOr<std::string> real = RealPath(folder);
  const std::lock_guard lock(sources_mutex_);
  if (!real.ok() || !sources_.insert(*real).second) return absl::OkStatus();

  const std::string what = "read " + *real;
  const auto add = [&](git_odb_backend* backend, int priority) {
    // Writing an object that is there already would otherwise touch the user's file.
    backend->freshen = nullptr;
    return git::Check(git_odb_add_alternate(database_.get(), backend, priority), what);
  };
  git_odb_backend* backend = nullptr;
  RETURN_IF_ERROR(git::Check(git_odb_backend_pack(&backend, real->c_str()), what));
  RETURN_IF_ERROR(add(backend, 3));
  RETURN_IF_ERROR(git::Check(git_odb_backend_loose(&backend, real->c_str(), -1, 0, 0, 0), what));
  RETURN_IF_ERROR(add(backend, 2));

  const std::string alternates = ReadFile(JoinPath(*real, "info/alternates")).value_or("");
  for (const std::string_view line : Lines(alternates)) {
    if (line.empty() || line.starts_with('#')) continue;
    RETURN_IF_ERROR(AddSource(line.starts_with('/') ? std::string(line) : JoinPath(*real, line)));
  }
  return absl::OkStatus();
}

bool ObjectStore::Has(const git_oid& id) const { return git_odb_exists(database_.get(), &id) == 1; }

bool ObjectStore::HasWholeTree(const git_oid& id) const {
  const auto check = [this](const std::string& path, const Entry& entry) {
    return entry.mode == FileMode::kSubmodule || Has(entry.id) ? absl::OkStatus()
                                                               : NotFound("no file {}", path);
  };
  return Walk("", {FileMode::kFolder, id}, check).ok();
}

absl::StatusOr<uint64_t> ObjectStore::SizeOfBlob(const git_oid& id) const {
  size_t size = 0;
  git_object_t type = GIT_OBJECT_INVALID;
  RETURN_IF_ERROR(git::Check(git_odb_read_header(&size, &type, database_.get(), &id),
                             "read a file of the repository"));
  return size;
}

absl::StatusOr<std::string> ObjectStore::ReadBlob(const git_oid& id) const {
  git::Blob blob;
  RETURN_IF_ERROR(git::Check(git_blob_lookup(blob.Out(), repository_.get(), &id),
                             "read a file of the repository"));
  return std::string(static_cast<const char*>(git_blob_rawcontent(blob.get())),
                     git_blob_rawsize(blob.get()));
}

absl::StatusOr<git::Tree> ObjectStore::ReadTree(const git_oid& id) const {
  git::Tree tree;
  RETURN_IF_ERROR(git::Check(git_tree_lookup(tree.Out(), repository_.get(), &id),
                             "read a folder of the repository"));
  return tree;
}

absl::StatusOr<git_oid> ObjectStore::TreeOfCommit(const git_oid& id) const {
  git::Commit commit;
  RETURN_IF_ERROR(
      git::Check(git_commit_lookup(commit.Out(), repository_.get(), &id), "read a commit"));
  return *git_commit_tree_id(commit.get());
}

absl::StatusOr<git_oid> ObjectStore::WriteBlob(std::string_view content) {
  git_oid id;
  RETURN_IF_ERROR(
      git::Check(git_odb_write(&id, database_.get(), content.empty() ? "" : content.data(),
                               content.size(), GIT_OBJECT_BLOB),
                 "write to the cache"));
  own_.on_written(content.size());
  return id;
}

absl::StatusOr<git_oid> ObjectStore::EmptyTree() {
  git_oid id;
  RETURN_IF_ERROR(git::Check(git_odb_write(&id, database_.get(), "", 0, GIT_OBJECT_TREE),
                             "write to the cache"));
  return id;
}

absl::StatusOr<git_oid> ObjectStore::EditTree(
    const git_oid& tree, const std::vector<std::string>& removed,
    const std::vector<std::pair<std::string, Entry>>& added) {
  if (removed.empty() && added.empty()) return tree;
  std::vector<TreeEdit> edits;
  edits.reserve(removed.size() + added.size());
  for (const std::string& path : removed) edits.push_back({path, nullptr});
  for (const auto& [path, entry] : added) edits.push_back({path, &entry});
  ASSIGN_OR_RETURN(const std::optional<git_oid> id, EditFolder(repository_.get(), &tree, edits));
  own_.on_written(0);
  return id ? *id : EmptyTree();
}

ObjectStore::Entry ObjectStore::EntryOf(const git_tree_entry* entry) {
  return {static_cast<FileMode>(git_tree_entry_filemode(entry)), *git_tree_entry_id(entry)};
}

absl::Status ObjectStore::Walk(const std::string& path, const Entry& entry,
                               const EntryVisitor& visit) const {
  if (entry.mode != FileMode::kFolder) return visit(path, entry);
  ASSIGN_OR_RETURN(const git::Tree tree, ReadTree(entry.id));
  for (size_t i = 0; i < git_tree_entrycount(tree.get()); ++i) {
    const git_tree_entry* child = git_tree_entry_byindex(tree.get(), i);
    ASSIGN_OR_RETURN(const std::string child_path, ChildPath(path, child));
    RETURN_IF_ERROR(Walk(child_path, EntryOf(child), visit));
  }
  return absl::OkStatus();
}

absl::Status ObjectStore::Compare(const git_oid& before, const git_oid& after,
                                  const DifferenceVisitor& visit, const std::string& folder) const {
  ASSIGN_OR_RETURN(const git::Tree old_tree, ReadTree(before));
  ASSIGN_OR_RETURN(const git::Tree new_tree, ReadTree(after));
  for (size_t i = 0; i < git_tree_entrycount(old_tree.get()); ++i) {
    const git_tree_entry* gone = git_tree_entry_byindex(old_tree.get(), i);
    if (git_tree_entry_byname(new_tree.get(), git_tree_entry_name(gone)) != nullptr) continue;
    ASSIGN_OR_RETURN(const std::string path, ChildPath(folder, gone));
    const Entry entry = EntryOf(gone);
    RETURN_IF_ERROR(visit(path, &entry, nullptr));
  }
  for (size_t i = 0; i < git_tree_entrycount(new_tree.get()); ++i) {
    const git_tree_entry* now = git_tree_entry_byindex(new_tree.get(), i);
    const git_tree_entry* then = git_tree_entry_byname(old_tree.get(), git_tree_entry_name(now));
    const Entry new_entry = EntryOf(now);
    const Entry old_entry = then != nullptr ? EntryOf(then) : Entry{};
    if (old_entry.mode == new_entry.mode && git_oid_equal(&old_entry.id, &new_entry.id) != 0) {
      continue;
    }
    ASSIGN_OR_RETURN(const std::string path, ChildPath(folder, now));
    const bool folders = old_entry.mode == FileMode::kFolder && new_entry.mode == FileMode::kFolder;
    RETURN_IF_ERROR(folders ? Compare(old_entry.id, new_entry.id, visit, path)
                            : visit(path, then != nullptr ? &old_entry : nullptr, &new_entry));
  }
  return absl::OkStatus();
}

}  // namespace patchvet

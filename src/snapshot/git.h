// Owning handles for libgit2.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <git2.h>

#include "base/status.h"

namespace patchvet::git {

template <typename T, void (*Free)(T*)>
class Handle {
 public:
  T* get() const { return pointer_; }
  explicit operator bool() const { return pointer_ != nullptr; }

  // For a function that fills in a new object.
  T** Out() {
    Free(std::exchange(pointer_, nullptr));
    return &pointer_;
  }

  Handle() = default;
  Handle(Handle&& other) noexcept : pointer_(std::exchange(other.pointer_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Handle() { Free(pointer_); }

 private:
  T* pointer_ = nullptr;
};

using Blob = Handle<git_blob, git_blob_free>;
using Commit = Handle<git_commit, git_commit_free>;
using Config = Handle<git_config, git_config_free>;
using Database = Handle<git_odb, git_odb_free>;
using Object = Handle<git_object, git_object_free>;
using Repository = Handle<git_repository, git_repository_free>;
using Tree = Handle<git_tree, git_tree_free>;
using TreeBuilder = Handle<git_treebuilder, git_treebuilder_free>;
using TreeEntry = Handle<git_tree_entry, git_tree_entry_free>;

// Before any other call. It may be repeated.
void Initialize();

// OK unless `result` is negative; else "cannot `what`: <libgit2's reason>".
absl::Status Check(int result, std::string_view what);

std::string Hex(const git_oid& id);

}  // namespace patchvet::git

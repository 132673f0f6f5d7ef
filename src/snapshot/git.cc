#include "snapshot/git.h"

#include <mutex>

namespace patchvet::git {

void Initialize() {
  static std::once_flag once;
  std::call_once(once, [] {
    git_libgit2_init();
    // Neither changes how references and objects are read.
    const char* extensions[] = {"worktreeconfig", "partialclone"};
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, std::size(extensions));
  });
}

absl::Status Check(int result, std::string_view what) {
  if (result >= 0) return absl::OkStatus();
  const git_error* error = git_error_last();
  return Unavailable("cannot {}: {}", what, error != nullptr ? error->message : "unknown error");
}

std::string Hex(const git_oid& id) { return git_oid_tostr_s(&id); }

}  // namespace patchvet::git

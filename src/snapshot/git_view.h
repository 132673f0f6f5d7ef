// Asking the `git` program about a folder, such that it runs no other program and writes nothing
// of the user's.
#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "snapshot/cache.h"
#include "snapshot/git_program.h"

namespace patchvet {

// A path of which the index or the working file may differ from HEAD.
struct StatusEntry {
  enum class State {
    kAsStaged,  // The index decides, as it does for a file outside a sparse checkout.
    kModified,
    kUntracked,
    kUntrackedRepository,
  };

  State state = State::kAsStaged;
  std::string path;
  std::optional<FileMode> staged_mode;  // Empty if the index lacks it.
  std::string staged_id;
  std::optional<FileMode> working_mode;  // With kModified. Empty if it is deleted.
};

struct GitStatus {
  std::vector<StatusEntry> entries;
  std::string warnings;  // Such as of a folder that cannot be read.
};

// Git is given a repository of our own, which borrows the checkout's index, objects and rules. Of
// the settings it gets only a list that is known to be harmless, so no filter, hook or monitor.
class GitView {
 public:
  struct Checkout {
    std::string root;
    std::string git_folder;  // Empty for a plain folder.
    std::string commit;      // That of HEAD; empty if there is none.
  };

  // What a command is shown of the repository.
  enum class Shown {
    kAll,
    // The index only if it is not sparse. Git would expand it, and touch the user's objects.
    kRules,
    // Neither index nor objects: git touches an object that it is to write and has already.
    kNothing,
  };

  static absl::StatusOr<GitView> Open(const Checkout& checkout, const Cache& cache,
                                      const std::stop_token& stop);

  absl::StatusOr<ProgramOutput> Run(Shown shown, const std::vector<std::string>& arguments,
                                    std::string_view input = "") const;

  // Git does not look into submodules for this.
  absl::StatusOr<GitStatus> Status(bool with_untracked) const;

  // The settings that git itself would go by. Sections and keys are in lower case.
  std::optional<std::string> Setting(const std::string& name) const;
  bool IsSet(const std::string& name, bool otherwise) const;

 private:
  GitView(Checkout checkout, CacheDraft folder, std::stop_token stop)
      : checkout_(std::move(checkout)), folder_(std::move(folder)), stop_(std::move(stop)) {}

  absl::Status MakeRepository() const;
  absl::Status ReadSettings();

  Checkout checkout_;
  CacheDraft folder_;
  std::stop_token stop_;
  std::map<std::string, std::string> settings_;
};

// As git reads a path where one stands on each line.
std::string QuoteForGit(std::string_view path);

}  // namespace patchvet

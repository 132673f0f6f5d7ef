#include "snapshot/folder_scan.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/file_system.h"
#include "base/finding.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "project/file_conventions.h"
#include "snapshot/git_folder.h"
#include "snapshot/git_view.h"
#include "snapshot/object_files.h"
#include "snapshot/submodules.h"
#include "snapshot/working_files.h"

namespace patchvet {
namespace {

using Entry = ObjectStore::Entry;
using Form = WorkingFile::Form;
using State = StatusEntry::State;

// What the scans of a checkout and of those inside it have in common.
struct Shared {
  const FolderScan& scan;
  const Cache& cache;
  const std::shared_ptr<ObjectStore>& store;
  const std::stop_token& stop;
  std::vector<v1::Finding> findings;
  uint64_t files = 0;
  uint64_t bytes = 0;
};

class Scanner {
 public:
  // `prefix` is the checkout's path from the outermost one.
  static absl::StatusOr<git_oid> Scan(Shared& shared, const GitView::Checkout& checkout,
                                      const std::string& prefix, const git_oid& head,
                                      bool with_untracked) {
    ASSIGN_OR_RETURN(const GitView git, GitView::Open(checkout, shared.cache, shared.stop));
    ASSIGN_OR_RETURN(const auto committed, Snapshot::Of(shared.store, head));
    Scanner scanner(shared, checkout, prefix, git, *committed);
    RETURN_IF_ERROR(scanner.RefuseHugeRules());
    ASSIGN_OR_RETURN(const GitStatus status, git.Status(with_untracked));
    return std::move(scanner).Run(status);
  }

 private:
  Scanner(Shared& shared, const GitView::Checkout& checkout, const std::string& prefix,
          const GitView& git, const Snapshot& committed)
      : shared_(shared),
        store_(*shared.store),
        checkout_(checkout),
        prefix_(prefix),
        git_(git),
        committed_(committed) {}

  absl::StatusOr<git_oid> Run(const GitStatus& status) && {
    if (!status.warnings.empty()) {
      Report("git-warning", v1::Severity::WARNING, "",
             fmt::format("git may not have seen all uncommitted work: {}", Trim(status.warnings)));
    }
    for (const StatusEntry& entry : status.entries) RETURN_IF_ERROR(Take(entry));
    RETURN_IF_ERROR(ReadFiles());
    ASSIGN_OR_RETURN(const git_oid own, Apply(committed_));
    ASSIGN_OR_RETURN(const auto outer, Snapshot::Of(shared_.store, own));
    std::ranges::move(SubmodulesOf(*outer), std::back_inserter(submodules_));
    // In reverse, so that the settings in .gitmodules come first.
    for (auto each = submodules_.rbegin(); each != submodules_.rend(); ++each) {
      if (outer->Mode(each->path) != FileMode::kSubmodule || edits_.contains(each->path)) continue;
      ASSIGN_OR_RETURN(edits_[each->path], ScanSubmodule(*each, *outer->Find(each->path)));
    }
    return Apply(*outer);
  }

  // Git would read them whole before it tells of them.
  absl::Status RefuseHugeRules() {
    constexpr uint64_t kHuge = 32 << 20;
    WorkingFile file{.path = ".gitignore"};
    const bool is_huge = lstat(JoinPath(checkout_.root, file.path).c_str(), &file.info) == 0 &&
                         static_cast<uint64_t>(file.info.st_size) >
                             std::max<uint64_t>(kHuge, shared_.scan.limits.largest_file);
    return is_huge ? Count(file) : absl::OkStatus();
  }

  absl::Status Take(const StatusEntry& entry) {
    const std::string& path = entry.path;
    const std::string full_path = JoinPath(checkout_.root, path);
    const bool is_tracked = entry.state == State::kAsStaged || entry.state == State::kModified;
    if (std::ranges::count(shared_.scan.private_files, full_path) > 0 ||
        (!is_tracked && IsInLeftOutFolder(entry))) {
      return absl::OkStatus();
    }
    std::optional<git_oid> staged;
    if (is_tracked) {
      ASSIGN_OR_RETURN(edits_[path], Staged(entry));
      if (edits_[path]) staged = edits_[path]->id;
    }
    const auto& is_excluded = shared_.scan.limits.is_excluded;
    if (entry.state == State::kAsStaged || (is_excluded && is_excluded(JoinPath(prefix_, path)))) {
      return absl::OkStatus();
    }
    if (entry.state == State::kUntrackedRepository) return TakeRepository(path);
    if (entry.working_mode == FileMode::kSubmodule && entry.staged_mode == FileMode::kSubmodule) {
      submodules_.push_back({.path = path});
      return absl::OkStatus();
    }

    WorkingFile file{.path = path, .staged = staged};
    if ((is_tracked && !entry.working_mode) || lstat(full_path.c_str(), &file.info) != 0 ||
        (!S_ISREG(file.info.st_mode) && !S_ISLNK(file.info.st_mode))) {
      edits_[path] = std::nullopt;
      return absl::OkStatus();
    }
    const bool runs = (file.info.st_mode & S_IXUSR) != 0 && git_.IsSet("core.filemode", true);
    file.mode = entry.working_mode.value_or(S_ISLNK(file.info.st_mode) ? FileMode::kSymlink
                                            : runs                     ? FileMode::kExecutable
                                                                       : FileMode::kRegular);
    if (entry.staged_mode == FileMode::kSubmodule) file.staged.reset();
    files_.push_back(std::move(file));
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Entry>> Staged(const StatusEntry& entry) {
    if (!entry.staged_mode) return std::nullopt;
    Entry staged{*entry.staged_mode};
    const bool is_sha1 = entry.staged_id.size() == GIT_OID_HEXSZ &&
                         git_oid_fromstr(&staged.id, entry.staged_id.c_str()) == 0;
    if (is_sha1 && (staged.mode == FileMode::kSubmodule || store_.Has(staged.id))) return staged;
    if (staged.mode == FileMode::kSubmodule) {
      Report(kNotJudgedRule, v1::Severity::REVIEW, entry.path,
             "this submodule has changed, but those of a SHA-256 repository are not read");
      return std::nullopt;
    }
    ASSIGN_OR_RETURN(
        const ProgramOutput blob,
        git_.Run(GitView::Shown::kAll, {"cat-file", kSizeAndContent}, entry.staged_id));
    std::string_view rest = blob.output;
    ASSIGN_OR_RETURN(const std::string_view content, NextBlob(rest, entry.path));
    ASSIGN_OR_RETURN(staged.id, WriteBlobOf(entry.path, content, store_));
    return staged;
  }

  bool IsInLeftOutFolder(const StatusEntry& entry) {
    const bool is_folder = entry.state == State::kUntrackedRepository;
    return AsciiLower(BaseName(entry.path)) == ".git" ||
           IsLeftOut(is_folder ? entry.path : Parent(entry.path));
  }

  bool IsLeftOut(std::string_view folder) {
    if (folder.empty()) return false;
    if (const auto known = left_out_.find(folder); known != left_out_.end()) return known->second;
    const std::string path = JoinPath(checkout_.root, folder);
    const auto holds = [&](std::string_view name) { return Exists(JoinPath(path, name)); };
    const bool left_out =
        IsLeftOut(Parent(folder)) ||
        (committed_.Mode(folder) != FileMode::kFolder &&
         (IsToolFolder(BaseName(folder)) || AsciiLower(BaseName(folder)) == ".git" ||
          path == shared_.cache.root() ||
          std::ranges::any_of(AllListed(&FileConventions::dependency_markers), holds)));
    return left_out_[std::string(folder)] = left_out;
  }

  absl::Status TakeRepository(const std::string& path) {
    if (!checkout_.commit.empty()) {
      Report("repository-left-out", v1::Severity::WARNING, path,
             "this folder is a repository of its own and no submodule, so its files are left out");
      return absl::OkStatus();
    }
    // Where nothing is committed, the project is the files as they are.
    const std::string root = JoinPath(checkout_.root, path);
    ASSIGN_OR_RETURN(const git_oid empty, store_.EmptyTree());
    ASSIGN_OR_RETURN(const git_oid tree,
                     ScanInner({root, GitFolderOf(root)}, path, /*with_untracked=*/true));
    if (git_oid_equal(&tree, &empty) == 0) edits_[path] = Entry{FileMode::kFolder, tree};
    return absl::OkStatus();
  }

  absl::Status ReadFiles() {
    const WorkingFileReader reader(checkout_, git_, shared_.cache, store_, shared_.stop);
    RETURN_IF_ERROR(reader.Classify(files_));
    for (const WorkingFile& file : files_) RETURN_IF_ERROR(Count(file));
    RETURN_IF_ERROR(reader.Read(files_));
    for (const WorkingFile& file : files_) {
      if (!file.blob) {
        Report(
            kNotJudgedRule, v1::Severity::REVIEW, file.path,
            fmt::format("this file was written since it was last staged, but git stores it "
                        "through the filter `{}`, which is not run here; stage it with `git add`",
                        file.filter));
        continue;
      }
      edits_[file.path] = Entry{file.mode, *file.blob};
      const std::optional<Entry> was = committed_.Find(file.path);
      if (file.form == Form::kLfs && was && git_oid_equal(&was->id, &*file.blob) == 0) {
        Report(kNotJudgedRule, v1::Severity::REVIEW, file.path,
               "this file has changed, but it is in Git LFS, so tests see only its pointer");
      }
    }
    return absl::OkStatus();
  }

  absl::Status Count(const WorkingFile& file) {
    if (file.form == Form::kLfs || file.form == Form::kFiltered) return absl::OkStatus();
    const ScanLimits& limits = shared_.scan.limits;
    const auto size = static_cast<uint64_t>(file.info.st_size);
    const std::string path = JoinPath(prefix_, file.path);
    shared_.bytes += size;
    std::string fault;
    if (size > limits.largest_file) {
      fault = fmt::format("{} is too large: the limit for an uncommitted file is {}", path,
                          FormatSize(limits.largest_file));
    } else if (++shared_.files > limits.most_files || shared_.bytes > limits.most_bytes) {
      fault = fmt::format("the uncommitted files are more than {}, or than {} (reached at {})",
                          limits.most_files, FormatSize(limits.most_bytes), path);
    } else {
      return absl::OkStatus();
    }
    shared_.findings = {
        MakeFinding({.rule = kTooLargeRule,
                     .failure = v1::Failure::EDIT,
                     .path = path,
                     .message = fault + "; list what is no part of the work in .gitignore"})};
    return absl::AbortedError(fault);
  }

  absl::StatusOr<Entry> ScanSubmodule(const Submodule& submodule, const Entry& staged) {
    const std::string ignore =
        git_.Setting(fmt::format("submodule.{}.ignore", submodule.name))
            .value_or(submodule.ignore.empty() ? git_.Setting("diff.ignoresubmodules").value_or("")
                                               : submodule.ignore);
    const std::string root = JoinPath(checkout_.root, submodule.path);
    GitView::Checkout inner{root, GitFolderOf(root)};
    if (ignore == "all" || inner.git_folder.empty() || RealPath(root).value_or("") != root) {
      return staged;
    }
    Entry link{FileMode::kSubmodule};
    inner.commit = CommitWithGit(inner.git_folder, "HEAD");
    if (git_oid_fromstrp(&link.id, inner.commit.c_str()) != 0) return staged;
    if (ignore == "dirty") return link;
    ASSIGN_OR_RETURN(const git_oid tree, ScanInner(inner, submodule.path, ignore != "untracked"));
    ASSIGN_OR_RETURN(const git_oid committed, store_.TreeOfCommit(link.id));
    return git_oid_equal(&tree, &committed) != 0 ? link : Entry{FileMode::kFolder, tree};
  }

  absl::StatusOr<git_oid> ScanInner(const GitView::Checkout& inner, const std::string& path,
                                    bool with_untracked) {
    if (!inner.git_folder.empty()) {
      RETURN_IF_ERROR(store_.AddSource(ObjectFolderOf(inner.git_folder)));
    }
    git_oid commit;
    ASSIGN_OR_RETURN(const git_oid head, git_oid_fromstrp(&commit, inner.commit.c_str()) == 0
                                             ? store_.TreeOfCommit(commit)
                                             : store_.EmptyTree());
    return Scan(shared_, inner, JoinPath(prefix_, path), head, with_untracked);
  }

  absl::StatusOr<git_oid> Apply(const Snapshot& tree) {
    std::vector<std::string> removed;
    std::vector<std::pair<std::string, Entry>> added;
    for (const auto& [path, entry] : std::exchange(edits_, {})) {
      const std::optional<Entry> was = tree.Find(path);
      if (!entry) {
        if (was && was->mode != FileMode::kFolder) removed.push_back(path);
      } else if (!was || was->mode != entry->mode || git_oid_equal(&was->id, &entry->id) == 0) {
        added.emplace_back(path, *entry);
      }
    }
    return store_.EditTree(tree.id(), removed, added);
  }

  void Report(std::string_view rule, v1::Severity::Value severity, const std::string& path,
              std::string_view message) {
    shared_.findings.push_back(MakeFinding(
        {.rule = rule, .severity = severity, .path = JoinPath(prefix_, path), .message = message}));
  }

  Shared& shared_;
  ObjectStore& store_;
  const GitView::Checkout& checkout_;
  const std::string& prefix_;
  const GitView& git_;
  const Snapshot& committed_;
  std::map<std::string, std::optional<Entry>> edits_;  // Empty for a path that is removed.
  std::vector<WorkingFile> files_;
  std::vector<Submodule> submodules_;
  std::map<std::string, bool, std::less<>> left_out_;
};

}  // namespace

bool IsToolFolder(std::string_view name) { return IsCacheFolder(name) || IsDependencyFolder(name); }

absl::StatusOr<std::shared_ptr<const Snapshot>> ScanFolder(
    const FolderScan& scan, const Cache& cache, const std::shared_ptr<ObjectStore>& store,
    const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const git_oid head, scan.head != nullptr ? *scan.head : store->EmptyTree());
  Shared shared{scan, cache, store, stop};
  const absl::StatusOr<git_oid> tree =
      Scanner::Scan(shared, scan.checkout, "", head, /*with_untracked=*/true);
  if (!tree.ok() && !absl::IsAborted(tree.status())) return tree.status();
  return Snapshot::Of(store, tree.value_or(head), std::move(shared.findings));
}

}  // namespace patchvet

#include "snapshot/git_program.h"

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"
#include "snapshot/fingerprints.h"

namespace patchvet {
namespace {

// A relative folder on the PATH could lead into the project.
absl::StatusOr<std::string> FindGit() {
  const std::string folders = HostVariable("PATH") + ":/usr/bin:/bin";
  for (const std::string_view folder : Split(folders, ':')) {
    std::string path = JoinPath(folder, "git");
    if (path.starts_with('/') && IsExecutableFile(path)) return path;
  }
  return Unavailable("the git program is needed, and is not on the PATH");
}

// Only commands that read objects, and so run no hook or filter.
absl::StatusOr<std::string> AskGit(const std::string& git_folder,
                                   std::vector<std::string> arguments,
                                   std::string_view input = "") {
  arguments.insert(arguments.begin(), {"--git-dir", git_folder});
  ASSIGN_OR_RETURN(ProgramOutput answer,
                   CallGit({.argv = std::move(arguments), .input = input}, {}));
  return std::move(answer.output);
}

absl::StatusOr<git_oid> ImportTree(const std::string& git_folder, const std::string& tree,
                                   ObjectStore& store) {
  ASSIGN_OR_RETURN(const std::string listing, AskGit(git_folder, {"ls-tree", "-r", "-z", tree}));
  std::vector<std::pair<std::string, ObjectStore::Entry>> files;
  std::string wanted;
  for (const std::string_view row : Split(listing, '\0')) {  // "MODE TYPE ID\tPATH"
    const size_t tab = row.find('\t');
    const std::vector<std::string_view> fields = Split(row.substr(0, tab), ' ');
    if (fields.size() != 3 || fields[1] != "blob") continue;
    const FileMode mode = ParseGitMode(fields[0]).value_or(FileMode::kRegular);
    files.emplace_back(row.substr(tab + 1), ObjectStore::Entry{mode});
    wanted.append(fields[2]).push_back('\n');
  }

  ASSIGN_OR_RETURN(const std::string blobs,
                   AskGit(git_folder, {"cat-file", kSizeAndContent}, wanted));
  std::string_view rest = blobs;
  for (auto& [path, entry] : files) {
    ASSIGN_OR_RETURN(const std::string_view content, NextBlob(rest, path));
    ASSIGN_OR_RETURN(entry.id, store.WriteBlob(content));
  }
  ASSIGN_OR_RETURN(const git_oid empty, store.EmptyTree());
  return store.EditTree(empty, {}, files);
}

}  // namespace

absl::StatusOr<ProgramOutput> CallGit(HostProgram git, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::string program, FindGit());
  git.argv.insert(git.argv.begin(), program);
  git.env.insert(git.env.begin(),
                 {"PATH=/usr/bin:/bin", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="});
  ASSIGN_OR_RETURN(ProgramOutput answer, RunProgram(git, stop));
  // A host that ignores SIGCHLD leaves no exit code.
  if (answer.exit_code ? answer.exit_code == 0 : !Contains(answer.errors, "fatal: ")) return answer;
  if (answer.exit_code == 1) return NotFound("git found nothing");
  return Unavailable("git cannot read the repository: {}", Abbreviate(Trim(answer.errors), 1000));
}

std::optional<FileMode> ParseGitMode(std::string_view octal) {
  if (octal == "100644") return FileMode::kRegular;
  if (octal == "100755") return FileMode::kExecutable;
  if (octal == "120000") return FileMode::kSymlink;
  if (octal == "160000") return FileMode::kSubmodule;
  return std::nullopt;
}

absl::StatusOr<std::string_view> NextBlob(std::string_view& output, std::string_view path) {
  const size_t start = output.find('\n') + 1;  // "SIZE\nCONTENT\n"
  const std::optional<uint64_t> size = ParseNumber(output.substr(0, start - 1));
  if (!size || start + *size >= output.size()) return Unavailable("the repository lacks {}", path);
  const std::string_view content = output.substr(start, *size);
  output.remove_prefix(start + *size + 1);
  return content;
}

absl::StatusOr<std::optional<git_oid>> ImportWithGit(const std::string& git_folder,
                                                     const std::string& revision,
                                                     const Cache& cache, ObjectStore& store) {
  const absl::StatusOr<std::string> named = AskGit(
      git_folder, {"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{tree}"});
  if (absl::IsNotFound(named.status())) return std::nullopt;
  RETURN_IF_ERROR(named.status());

  const std::string tree(Trim(*named));
  const std::string name = "import-" + KeyBuilder().Add(tree).Key();
  // The value has the id, and the fingerprint of the objects when all of the tree was last there.
  const UniqueFd objects = OpenFolderAt(AT_FDCWD, store.own().folder);
  ASSIGN_OR_RETURN(const FolderFingerprint fingerprint, FingerprintOf(objects.get()));
  const std::string state = fmt::format(" {:x}", fingerprint.hash);
  const std::string known = cache.Get(name).value_or("");
  git_oid id;
  const bool is_known = known.size() > GIT_OID_HEXSZ && git_oid_fromstr(&id, known.c_str()) == 0;
  if (is_known && fingerprint.files > 0 && known.ends_with(state)) return id;
  if (!is_known || !store.HasWholeTree(id)) {
    ASSIGN_OR_RETURN(id, ImportTree(git_folder, tree, store));
    cache.Put(name, git::Hex(id) + " new").IgnoreError();
  } else {
    cache.Put(name, git::Hex(id) + state).IgnoreError();
  }
  return id;
}

std::string CommitWithGit(const std::string& git_folder, const std::string& revision) {
  const absl::StatusOr<std::string> named = AskGit(
      git_folder, {"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}"});
  return named.ok() ? std::string(Trim(*named)) : "";
}

absl::StatusOr<std::string> ForkPoint(const std::string& git_folder, const std::string& revision) {
  const std::string other = git_folder.empty() ? "" : CommitWithGit(git_folder, revision);
  if (other.empty()) return InvalidArgument("`{}` names no commit of a git repository", revision);
  const absl::StatusOr<std::string> found = AskGit(git_folder, {"merge-base", "HEAD", other});
  if (found.ok()) return std::string(Trim(*found));
  if (!absl::IsNotFound(found.status())) return InvalidArgument("{}", Message(found.status()));
  return InvalidArgument(
      "HEAD and `{}` have no commit in common; a shallow clone gets its history by `git fetch "
      "--unshallow`",
      revision);
}

absl::StatusOr<std::vector<LoggedCommit>> LastCommits(const std::string& git_folder,
                                                      const std::string& revision,
                                                      const std::string& folder, uint32_t count,
                                                      const std::string& since) {
  const std::string newest = git_folder.empty() ? "" : CommitWithGit(git_folder, revision);
  if (newest.empty()) return InvalidArgument("`{}` names no commit of a git repository", revision);
  // Unlike `log`, it heeds no setting that names a program.
  ASSIGN_OR_RETURN(
      const std::string log,
      AskGit(git_folder,
             {"rev-list", "--first-parent", "--min-parents=1", fmt::format("--max-count={}", count),
              "--format=%H%x00%P%x00%s", since.empty() ? newest : since + ".." + newest, "--",
              ":(top,literal)" + folder}));
  std::vector<LoggedCommit> commits;
  for (const std::string_view line : Lines(log)) {
    const std::vector<std::string_view> fields = Split(line, '\0');
    if (fields.size() != 3) continue;
    commits.push_back({std::string(fields[0]), std::string(SplitOnce(fields[1], " ").first),
                       std::string(fields[2])});
  }
  if (!commits.empty()) return commits;
  if (!since.empty()) return InvalidArgument("nothing has been committed since {:.9}", since);
  return InvalidArgument(
      "no commit up to `{}` has a parent to be judged against; a shallow clone "
      "gets its history by `git fetch --unshallow`",
      revision);
}

std::optional<std::string> VersionTag(const std::string& git_folder, const std::string& revision) {
  if (git_folder.empty()) return std::nullopt;
  const absl::StatusOr<std::string> tag =
      AskGit(git_folder,
             {"describe", "--tags", "--abbrev=0", "--match=*[0-9]*", "--end-of-options", revision});
  return tag.ok() ? std::optional(std::string(Trim(*tag))) : std::nullopt;
}

}  // namespace patchvet

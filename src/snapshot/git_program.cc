#include "snapshot/git_program.h"

#include <sys/mman.h>

#include <array>

#include "base/child_process.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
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

absl::StatusOr<std::string> ReadUntilStopped(int pipe, const std::stop_token& stop) {
  std::string bytes;
  std::array<char, 32 << 10> piece;
  while (!stop.stop_requested()) {
    if (!WaitReadable(pipe, std::chrono::milliseconds(20))) continue;
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe, piece.data(), piece.size()));
    if (count < 0) return ErrnoError("cannot read from git");
    if (count == 0) return bytes;
    bytes.append(piece.data(), static_cast<size_t>(count));
  }
  return Cancelled();
}

// Only commands that read objects, and so run no hook or filter.
absl::StatusOr<std::string> AskGit(const std::string& git_folder,
                                   std::vector<std::string> arguments,
                                   std::string_view input = "") {
  arguments.insert(arguments.begin(), {"--git-dir", git_folder});
  ASSIGN_OR_RETURN(GitAnswer answer, CallGit({.arguments = std::move(arguments), .input = input}));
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
    const FileMode mode = fields[0] == "120000"   ? FileMode::kSymlink
                          : fields[0] == "100755" ? FileMode::kExecutable
                                                  : FileMode::kRegular;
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

absl::StatusOr<GitAnswer> CallGit(const GitCall& call) {
  ASSIGN_OR_RETURN(const std::string program, FindGit());
  ASSIGN_OR_RETURN(const UniqueFd input, SealedMemoryFile("git-input", call.input));
  ASSIGN_OR_RETURN(FdPair output, OutputPipe());
  const UniqueFd errors(memfd_create("git-errors", MFD_CLOEXEC));
  if (!errors) return ErrnoError("cannot create a memory file");
  ChildProcess::Options options{
      .argv = {program},
      .env = {"PATH=/usr/bin:/bin", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="},
      .descriptors = {input.get(), output.theirs.get(), errors.get()}};
  options.argv.insert(options.argv.end(), call.arguments.begin(), call.arguments.end());
  options.env.insert(options.env.end(), call.env.begin(), call.env.end());
  ASSIGN_OR_RETURN(ChildProcess child, ChildProcess::Start(options));
  output.theirs.Reset();
  GitAnswer answer;
  ASSIGN_OR_RETURN(answer.output, ReadUntilStopped(output.ours.get(), call.stop));
  const std::optional<int> exit_code = child.Wait();
  lseek(errors.get(), 0, SEEK_SET);
  ASSIGN_OR_RETURN(answer.errors, ReadAll(errors.get()));
  // A host that ignores SIGCHLD leaves no exit code.
  if (exit_code ? exit_code == 0 : !Contains(answer.errors, "fatal: ")) return answer;
  if (exit_code == 1) return NotFound("git found nothing");
  return Unavailable("git cannot read the repository: {}", Abbreviate(Trim(answer.errors), 1000));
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
  const UniqueFd objects(open(store.own().folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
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

}  // namespace patchvet

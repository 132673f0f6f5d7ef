#include "job/git_layer.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/test_names.h"
#include "snapshot/git_program.h"
#include "snapshot/project.h"
#include "toolchain/toolchain_kind.h"

namespace patchvet {
namespace {

constexpr size_t kMostFilesSearched = 1000;

// Without the first two settings, git would take every file of a copy for changed.
constexpr std::string_view kMakeRepository = R"sh(
git -c init.defaultBranch=main init -q --template=
git config core.checkStat minimal
git config core.trustCtime false
git config user.name Patchvet
git config user.email patchvet@localhost
)sh";

// Paths come on standard input, so that dependency folders stay out. The new commit takes the place
// of the old, so that base and patch have the same version.
constexpr std::string_view kCommit = R"sh(
git update-index --add --remove --replace -z --stdin
git -c core.logAllRefUpdates=false update-ref HEAD "$(git commit-tree -m Base "$(git write-tree)")"
git tag -fam Base -- "$1" || true
)sh";

bool NamesGit(std::string_view text) {
  static const LazyRE2 kGit = {R"((^|[\s"'`(;&|/])git($|["']|\s+[a-z-]))"};
  return Contains(text, "git") && RE2::PartialMatch({text.data(), text.size()}, *kGit);
}

bool MayRunGit(std::string_view path) {
  const std::string_view name = BaseName(path);
  return IsNamedAsTest(path) || name == "Makefile" ||
         std::ranges::any_of(ToolchainKinds(), [&](const ToolchainKind* kind) {
           return std::ranges::any_of(
               kind->build_scripts, [&](std::string_view glob) { return GlobMatches(glob, name); });
         });
}

bool ProjectNamesGit(const TestEnvironment& environment) {
  size_t searched = 0;
  for (const std::string& path : PathsBelow(environment.base.Paths(), environment.project)) {
    if (!MayRunGit(path)) continue;
    if (NamesGit(ContentOf(environment.base, path))) return true;
    if (++searched == kMostFilesSearched) break;
  }
  return false;
}

// By the real git, in the sandbox, with none of the project's variables.
absl::StatusOr<SandboxedProcess> RunGit(const TestEnvironment& environment, Command command,
                                        const std::string& script, const std::string& tag) {
  const std::string date = fmt::format("{} +0000", kLayerTime);
  command.argv = {"/bin/sh", "-ec", script, "sh", tag};
  command.env = {"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date};
  command.folder.clear();
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   environment.sandbox->get().Start({environment.policy.layers}, command));
  ASSIGN_OR_RETURN(const v1::RunResult run, environment.Await(process));
  if (run.exit_code() != 0) return Unavailable("git failed: {}", run.stderr());
  return process;
}

absl::Status MakeLayer(const TestEnvironment& environment, const std::string& name,
                       const std::string& tag) {
  Command command;
  for (const std::string& path : environment.base.Paths())
    command.input.append(path).push_back('\0');
  const std::string script =
      fmt::format("{}{}git repack -adq --window=0", kMakeRepository, kCommit);
  ASSIGN_OR_RETURN(const SandboxedProcess process,
                   RunGit(environment, std::move(command), script, tag));
  return environment.cache.AddLayer(name, [&](LayerWriter& layer) {
    return layer.AddWritten(process.WrittenFolder(),
                            [](const std::string& path) { return IsWithin(path, ".git"); });
  });
}

void AddFilesBelow(int written, const std::string& folder, ChangeSet& files) {
  for (const std::string& name : ListFolder(folder, written)) {
    const std::string path = JoinPath(folder, name);
    const absl::StatusOr<UniqueFd> file = OpenBeneath(written, path, O_RDONLY | O_NONBLOCK);
    if (!file.ok()) continue;
    if (absl::StatusOr<std::string> content = ReadAll(file->get()); content.ok()) {
      files.push_back({.path = path, .after = File{.content = *std::move(content)}});
    } else {
      AddFilesBelow(written, path, files);
    }
  }
}

// Empty if git fails, and the patch then stays uncommitted.
ChangeSet CommitPatch(const TestEnvironment& environment, const ChangeSet& patch,
                      const std::string& tag) {
  Command command = environment.CommandOn(patch, {});
  for (const FileChange& change : patch) command.input.append(change.path).push_back('\0');
  const auto process = RunGit(environment, std::move(command), std::string(kCommit), tag);
  ChangeSet files;
  if (process.ok()) AddFilesBelow(process->WrittenFolder(), ".git", files);
  return files;
}

}  // namespace

absl::Status AddGitIfNeeded(TestEnvironment& environment, std::string_view command,
                            const ChangeSet& patch) {
  const auto names_git = [](const FileChange& change) {
    return MayRunGit(change.path) && NamesGit(ContentOf(change.after));
  };
  const std::string tree = KeyBuilder().AddAll(environment.policy.layers).Key();
  if (!NamesGit(command) && std::ranges::none_of(patch, names_git)) {
    const std::string memo = "names-git-" + KeyBuilder().Add(tree).Add(environment.project).Key();
    std::optional<std::string> answer = environment.cache.Get(memo);
    if (!answer) {
      answer = ProjectNamesGit(environment) ? "yes" : "no";
      environment.cache.Put(memo, *answer).IgnoreError();
    }
    if (answer != "yes") return absl::OkStatus();
  }
  const std::string git_folder = environment.checkout->git_folder();
  const std::string revision = environment.checkout->revision();
  const bool names_none = revision.empty() || revision == kWorktree;
  const std::string tag = VersionTag(git_folder, names_none ? "HEAD" : revision).value_or("v0.0.0");
  const std::string name = "git-" + KeyBuilder().Add(tree).Add(tag).Key();
  absl::Status made =
      environment.cache.HasLayer(name) ? absl::OkStatus() : MakeLayer(environment, name, tag);
  if (absl::IsCancelled(made)) return made;
  if (!made.ok() || !environment.AddLayer(name).ok()) return absl::OkStatus();
  environment.checkout = std::make_shared<CheckoutFiles>(
      git_folder, revision, [with_git = environment, tag](const ChangeSet& files) {
        return CommitPatch(with_git, files, tag);
      });
  return absl::OkStatus();
}

}  // namespace patchvet

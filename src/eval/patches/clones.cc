#include "eval/patches/clones.h"

#include <re2/re2.h>

#include "base/credentials.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/run_program.h"
#include "base/text.h"
#include "http/url.h"
#include "snapshot/git_program.h"

namespace patchvet::eval {

absl::StatusOr<std::string> CloneFor(const Grading& task) {
  const std::string& repo = task.problem.instance.repo;
  const std::string& commit = task.setting.request.base();
  const auto failure = [&](std::string_view why) {
    return Unavailable("no checkout of {0} is known, and {1}; give one with --checkout {0}=DIR",
                       repo, why);
  };
  if (!RE2::FullMatch(repo, R"(\w[\w.-]*/\w[\w.-]*)") || !RE2::FullMatch(commit, "[0-9a-f]{40}"))
    return failure("it is no commit of a repository on GitHub");
  std::string folder = JoinPath(task.resources.StateFolder(), "clones/" + repo + ".git");
  ASSIGN_OR_RETURN(const CacheLock lock,
                   task.resources.cache().Lock("clone-" + KeyBuilder().Add(repo).Key(), task.stop));
  const std::string reference = "refs/bases/" + commit;
  if (IsFolder(folder) && !CommitWithGit(folder, reference).empty()) return folder;
  RETURN_IF_ERROR(MakeFolders(folder, 0700));
  // With the user's own settings, which may name a mirror or a proxy. Tags give versions.
  const std::vector<std::vector<std::string>> steps = {
      {"init", "--quiet", "--bare"},
      {"fetch", "--quiet", "--tags", "https://github.com/" + repo, commit + ':' + reference},
      {"update-ref", "--no-deref", "HEAD", commit}};
  for (const std::vector<std::string>& step : steps) {
    HostProgram git{.name = "git",
                    .argv = {"git", "--git-dir", folder},
                    .env = EnvironmentForChildren(),
                    .descendants = HostProgram::Descendants::kKill,
                    .timeout = std::chrono::minutes(60)};
    git.argv.insert(git.argv.end(), step.begin(), step.end());
    git.env.emplace_back("GIT_TERMINAL_PROMPT=0");
    ASSIGN_OR_RETURN(const ProgramOutput ran, RunProgram(git, task.stop));
    if (ran.exit_code != 0)
      return failure("cloning it failed: " +
                     Abbreviate(http::WithoutCredentials(std::string(Trim(ran.errors))), 300));
  }
  return folder;
}

}  // namespace patchvet::eval

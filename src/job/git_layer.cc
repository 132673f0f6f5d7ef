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
#include "toolchain/toolchain_kind.h"

namespace patchvet {
namespace {

constexpr size_t kMostFilesSearched = 1000;

// Paths come on standard input, so that dependency folders stay out.
constexpr const char* kMakeRepository =
    "git -c init.defaultBranch=main init -q --template= && git config user.name Patchvet && "
    "git config user.email patchvet@localhost && git update-index --add --remove -z --stdin && "
    "git commit -q --allow-empty -m Base && git repack -adq --window=0";

bool NamesGit(std::string_view text) {
  static const LazyRE2 kGit = {R"((^|[\s"'`(;&|/])git($|["']|\s+[a-z-]))"};
  return Contains(text, "git") && RE2::PartialMatch({text.data(), text.size()}, *kGit);
}

bool IsBuildScript(std::string_view name) {
  return name == "Makefile" ||
         std::ranges::any_of(ToolchainKinds(), [&](const ToolchainKind* kind) {
           return std::ranges::any_of(
               kind->build_scripts, [&](std::string_view glob) { return GlobMatches(glob, name); });
         });
}

bool ProjectNamesGit(const TestEnvironment& environment) {
  size_t searched = 0;
  for (const std::string& path : PathsBelow(environment.base.Paths(), environment.project)) {
    if (!IsNamedAsTest(path) && !IsBuildScript(BaseName(path))) continue;
    if (NamesGit(ContentOf(environment.base, path))) return true;
    if (++searched == kMostFilesSearched) break;
  }
  return false;
}

// By the real git, in the sandbox, with none of the project's variables.
absl::Status MakeLayer(const TestEnvironment& environment, const std::string& name) {
  const std::string date = fmt::format("{} +0000", kLayerTime);
  Command command{.argv = {"/bin/sh", "-c", kMakeRepository},
                  .env = {"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date}};
  for (const std::string& path : environment.base.Paths())
    command.input.append(path).push_back('\0');
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   environment.sandbox->get().Start({environment.policy.layers}, command));
  ASSIGN_OR_RETURN(const v1::RunResult run, environment.Await(process));
  if (run.exit_code() != 0) return Unavailable("git failed: {}", run.stderr());
  return environment.cache.AddLayer(name, [&](LayerWriter& layer) {
    return layer.AddWritten(process.WrittenFolder(),
                            [](const std::string& path) { return IsWithin(path, ".git"); });
  });
}

}  // namespace

absl::Status AddGitIfNeeded(TestEnvironment& environment, std::string_view command) {
  const std::string tree = KeyBuilder().AddAll(environment.policy.layers).Key();
  if (!NamesGit(command)) {
    const std::string memo = "names-git-" + KeyBuilder().Add(tree).Add(environment.project).Key();
    std::optional<std::string> answer = environment.cache.Get(memo);
    if (!answer) {
      answer = ProjectNamesGit(environment) ? "yes" : "no";
      environment.cache.Put(memo, *answer).IgnoreError();
    }
    if (answer != "yes") return absl::OkStatus();
  }
  const std::string name = "git-" + tree;
  const absl::Status made =
      environment.cache.HasLayer(name) ? absl::OkStatus() : MakeLayer(environment, name);
  if (made.ok()) environment.AddLayer(name).IgnoreError();
  return absl::IsCancelled(made) ? made : absl::OkStatus();
}

}  // namespace patchvet

#include "snapshot/cache.h"

#include <csignal>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "snapshot/project.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Cache, AKillLeavesNoLayerAndItsDraftIsSweptUp) {
  const test::ScratchFolder home;
  ASSERT_OK_AND_ASSIGN(const Cache cache, Cache::Open(home.path()));
  const auto die_halfway = [](LayerWriter& layer) {
    layer.AddFile("a/b", FileMode::kRegular, "x").IgnoreError();
    std::raise(SIGKILL);
    return absl::OkStatus();
  };
  EXPECT_EXIT(cache.AddLayer("half", die_halfway).IgnoreError(), testing::KilledBySignal(SIGKILL),
              "");
  EXPECT_FALSE(cache.HasLayer("half"));

  home.Shell("touch -c -d '1 minute ago' */drafts/*; test -n \"$(ls */drafts)\"");
  ASSERT_OK(Cache::Open(home.path()).status());
  EXPECT_THAT(ListFolder(cache.root() + "/drafts"), IsEmpty());
}

TEST(Cache, ALayerIsNotWrittenThroughALink) {
  const test::ScratchFolder home;
  ASSERT_OK_AND_ASSIGN(const Cache cache, Cache::Open(home.path()));
  const absl::Status added = cache.AddLayer("evil", [&](LayerWriter& layer) {
    RETURN_IF_ERROR(layer.AddFile("link", FileMode::kSymlink, home.path()));
    return layer.AddFile("link/escaped", FileMode::kRegular, "x");
  });
  EXPECT_FALSE(added.ok());
  EXPECT_FALSE(Exists(home.path() + "/escaped"));
}

TEST(Cache, WhatARunWroteTakesNoMoreRoomAsALayer) {
  const test::ScratchFolder home;
  const test::ScratchFolder written;
  written.Shell(
      "mkdir -m 700 d; echo a > d/file; truncate -s 64M d/file; echo z >> d/file;"
      "truncate -s 128M d/file; chmod 600 d/file; ln d/file link");
  const UniqueFd folder(open(written.path().c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_OK_AND_ASSIGN(const Cache cache, Cache::Open(home.path()));
  ASSERT_OK(cache.AddLayer("kept", [&](LayerWriter& layer) {
    return layer.AddWritten(folder.get(), [](const std::string&) { return true; }, "at");
  }));
  EXPECT_EQ(home.Shell("cd */layers/kept/at; stat -c %a d link; stat -c %h link; du -sm .;"
                       "cmp link " +
                       written.path() + "/link"),
            "700\n600\n2\n1\t.\n");
}

TEST(Project, KnowsWhatGitIgnores) {
  const test::ScratchFolder home;
  const test::ScratchFolder folder;
  folder.Write({{".gitignore", "*.json\nbuild/\n"}, {"conf/.gitignore", "!data.json\n"}});
  ASSERT_OK_AND_ASSIGN(const Cache cache, Cache::Open(home.path()));
  for (const bool committed : {false, true}) {
    if (committed) folder.Commit({});
    ASSERT_OK_AND_ASSIGN(const auto project,
                         Project::Open(ProjectPlace::Find(folder.path()).value(), cache));
    EXPECT_TRUE(project->IsIgnored("conf/other.json"));
    EXPECT_TRUE(project->IsIgnored("build/a/b"));
    EXPECT_FALSE(project->IsIgnored("conf/data.json"));
  }
}

TEST(Project, SnapshotsHaveGitsHashesAndALaterCommitCostsItsDifference) {
  const test::ScratchFolder home;
  const test::ScratchFolder repository;
  repository.Commit({{"kept", "1"}, {"sub/changed", "1"}});
  ASSERT_OK_AND_ASSIGN(const Cache cache, Cache::Open(home.path()));
  ASSERT_OK_AND_ASSIGN(const auto project,
                       Project::Open(ProjectPlace::Find(repository.path()).value(), cache));
  ASSERT_OK_AND_ASSIGN(const auto first, project->Layers(*project->Head().value(), {}));

  repository.Write({{"sub/changed", "2"}});
  ASSERT_OK_AND_ASSIGN(const auto worktree, project->Resolve("WORKTREE", {}));
  repository.Commit({});
  EXPECT_EQ(git::Hex(worktree->id()) + '\n', repository.Shell("git rev-parse HEAD^{tree}"));
  ASSERT_OK_AND_ASSIGN(const auto second, project->Layers(*worktree, {}));
  ASSERT_THAT(second, ElementsAre(testing::_, first[0]));
  EXPECT_THAT(ListFolder(cache.LayerFolder() + "/" + second[0]), ElementsAre("sub"));
}

}  // namespace
}  // namespace patchvet

// A cache that others have tampered with, or whose other users are suspended.
#include <sys/file.h>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "snapshot/cache_use.h"
#include "snapshot/eviction.h"
#include "snapshot/project.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

class DamageTest : public testing::Test {
 protected:
  // Each stands for a process.
  Cache Open() const { return Cache::Open(home_.path()).value(); }

  static absl::Status Add(const Cache& cache, const std::string& name, int files = 1) {
    return cache.AddLayer(name, [&](LayerWriter& layer) {
      for (int i = 0; i < files; ++i) {
        RETURN_IF_ERROR(layer.AddFile(fmt::format("a/b/{}", i), FileMode::kRegular, "one"));
      }
      return layer.AddFolder("a/empty");
    });
  }

  // As a process has it that was stopped at that moment.
  static UniqueFd LockForGood(const std::string& path) {
    UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    EXPECT_EQ(flock(file.get(), LOCK_EX | LOCK_NB), 0) << path;
    return file;
  }

  const test::ScratchFolder home_;
};

TEST_F(DamageTest, AnyChangeToASmallOrAWatchedLayerIsNoticed) {
  for (const int files : {1, 310}) {
    const Cache warm = Open();
    ASSERT_OK(Add(warm, "layer", files));
    for (const char* damage :
         {"rm a/b/0", ": > a/b/0", "cp -p a/b/0 ../t; echo -n two > a/b/0; touch -r ../t a/b/0",
          "chmod 0 a/b/0", "rmdir a/empty", "touch a/empty/new", "mv a c", "rm -r a",
          "rm ../../seals/*", "rm -r ../layer"}) {
      EXPECT_TRUE(Open().HasLayer("layer") && warm.HasLayer("layer"));
      home_.Shell(fmt::format("cd */layers/layer && {}", damage));
      EXPECT_FALSE(warm.HasLayer("layer")) << damage;
      ASSERT_OK(Add(warm, "layer", files));
      EXPECT_EQ(home_.Shell("cat */layers/layer/a/b/0"), "one");
    }
    home_.Shell("rm -r */layers/layer");
  }
}

TEST_F(DamageTest, ALayerThatAnotherProcessMadeAgainStartsAGeneration) {
  const Cache warm = Open();
  ASSERT_OK(Add(warm, "layer"));
  EXPECT_TRUE(warm.HasLayer("layer"));
  EXPECT_EQ(warm.use().checks().generation(), 0);
  home_.Shell("sleep 0.02; rm */layers/layer/a/b/0");
  ASSERT_OK(Add(Open(), "layer"));
  EXPECT_TRUE(warm.HasLayer("layer"));
  EXPECT_EQ(warm.use().checks().generation(), 1);
}

TEST_F(DamageTest, WhatWasMadeWhileALayerWasDamagedIsNotKept) {
  const Cache cache = Open();
  ASSERT_OK(Add(cache, "base"));
  ASSERT_OK(cache.Put("earlier", "x"));
  ASSERT_OK_AND_ASSIGN(auto hold, cache.Hold({"base"}));
  home_.Shell("rm */layers/base/a/b/0");
  ASSERT_OK(Add(cache, "products"));
  ASSERT_OK(cache.Put("results", "x"));
  hold = nullptr;
  EXPECT_EQ(cache.use().checks().spoiled_uses(), 1);
  EXPECT_FALSE(cache.HasLayer("products"));
  EXPECT_EQ(cache.Get("results"), std::nullopt);
  EXPECT_EQ(cache.Get("earlier"), "x");
}

TEST_F(DamageTest, ALayerThatLostAFileAsItWasWrittenIsNotKept) {
  const Cache cache = Open();
  const absl::Status added = cache.AddLayer("layer", [&](LayerWriter& layer) {
    RETURN_IF_ERROR(layer.AddFile("a", FileMode::kRegular, ""));
    home_.Shell("find . -type f -mtime +30 -delete");
    return layer.AddFile("b", FileMode::kRegular, "");
  });
  EXPECT_FALSE(added.ok() || cache.HasLayer("layer"));
}

TEST_F(DamageTest, ADamagedValueIsAbsent) {
  const Cache cache = Open();
  for (const char* damage : {"truncate -s -1 a", ": > a", "echo >> a", "cp b a"}) {
    ASSERT_OK(cache.Put("a", "one"));
    ASSERT_OK(cache.Put("b", "two"));
    EXPECT_EQ(cache.Get("a"), "one");
    home_.Shell(fmt::format("cd */values && {}", damage));
    EXPECT_EQ(cache.Get("a"), std::nullopt) << damage;
  }
}

TEST_F(DamageTest, DamagedObjectsAreWrittenAgain) {
  const test::ScratchFolder plain;
  const test::ScratchFolder imported;
  plain.Write({{"a/b", "content"}});
  imported.Shell("git init -q --object-format=sha256");
  imported.Commit({{"a/b", "content"}});
  for (const char* damage : {"true", "true", "truncate -s -1 */*.blob", "true", "rm */*.blob",
                             "truncate -s 9 */*.tree", "rm */*"}) {
    for (const test::ScratchFolder* folder : {&plain, &imported}) {
      ASSERT_OK_AND_ASSIGN(auto project,
                           Project::Open(*ProjectPlace::Find(folder->path()), Open()));
      ASSERT_OK_AND_ASSIGN(const auto files, project->Resolve("HEAD", {}));
      EXPECT_EQ(files->Read("a/b").value_or(File()).content, "content");
    }
    home_.Shell(fmt::format("cd */objects && {}", damage));
  }
}

TEST_F(DamageTest, ALockIsTakenFromASuspendedHolderOnly) {
  const Cache cache = Open();
  home_.Shell("cd */locks; touch -d '1 minute ago' work");
  const UniqueFd suspended = LockForGood(cache.root() + "/locks/work");
  ASSERT_OK_AND_ASSIGN(const CacheLock lock, cache.Lock("work", {}));

  home_.Shell(
      "cd */locks; touch -d '1 minute ago' work;"
      "while [ -z \"$(find work -newermt '10 seconds ago')\" ]; do sleep 0.05; done");
  std::stop_source do_not_wait;
  do_not_wait.request_stop();
  EXPECT_TRUE(absl::IsCancelled(Open().Lock("work", do_not_wait.get_token()).status()));
}

TEST_F(DamageTest, ASuspendedEvictorBlocksNobody) {
  {
    const Cache cache = Open();
    const CacheJanitor janitor(cache, UINT64_MAX);
    ASSERT_OK(Add(cache, "layer"));
  }
  const Cache cache = Open();
  const UniqueFd layer = LockForGood(cache.LayerFolder() + "/layer");
  const UniqueFd estimate = LockForGood(cache.root() + "/estimate");
  const CacheJanitor janitor(cache, UINT64_MAX);
  ASSERT_OK(Add(cache, "layer"));
  EXPECT_TRUE(cache.Hold({"layer"}).ok());
}

}  // namespace
}  // namespace patchvet

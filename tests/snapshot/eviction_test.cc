#include "snapshot/eviction.h"

#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "snapshot/project.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr uint64_t kMib = 1 << 20;

// Each Cache::Open stands for a process: its locks are its own.
class EvictionTest : public testing::Test {
 protected:
  Cache Open() const { return Cache::Open(home_.path()).value(); }

  static absl::Status Add(const Cache& cache, const std::string& name, size_t bytes = kMib) {
    return cache.AddLayer(name, [&](LayerWriter& layer) {
      return layer.AddFile("folder/file", FileMode::kRegular, std::string(bytes, 'x'));
    });
  }

  void AddOld(const std::string& name, int hours) const {
    ASSERT_OK(Add(Open(), name));
    home_.Shell(fmt::format("touch -d '{} hours ago' */layers/{}", hours, name));
  }

  v1::CacheReport PruneTo(const std::string& size) const {
    v1::CacheRequest request;
    request.set_prune_to(size);
    return ManageCache(Open(), request, kMib, {}).value();
  }

  std::vector<std::string> Layers() const {
    std::vector<std::string> names = ListFolder(Open().LayerFolder());
    std::erase(names, kLiveLayersFolder);
    return names;
  }

  const test::ScratchFolder home_;
};

TEST_F(EvictionTest, TheLeastRecentlyUsedGoesFirst) {
  AddOld("a", 3);
  AddOld("b", 2);
  AddOld("c", 1);
  ASSERT_OK(Open().Hold({"a"}).status());
  const v1::CacheReport report = PruneTo("2.5MiB");
  EXPECT_THAT(Layers(), ElementsAre("a", "c"));
  EXPECT_EQ(report.removed_entries(), 1);
  EXPECT_NEAR(report.size_mib(), 2, 0.1);
  EXPECT_EQ(report.entries(0).name(), "a");
}

TEST_F(EvictionTest, ClearingSparesJustWhatIsHeldOrAboutToBe) {
  for (const char* name : {"found", "held", "idle"}) AddOld(name, 1);
  const Cache user = Open();
  ASSERT_OK(user.Put("value", "x"));
  ASSERT_OK(user.Lock("free", {}).status());
  ASSERT_OK_AND_ASSIGN(const CacheLock lock, user.Lock("taken", {}));
  ASSERT_OK_AND_ASSIGN(auto hold, user.Hold({"held"}));
  ASSERT_TRUE(user.HasLayer("found"));
  std::jthread([&] { ASSERT_OK(user.Hold({"found"}).status()); }).join();  // Another call.
  ASSERT_OK(Add(user, "new"));

  EXPECT_TRUE(PruneTo("0").entries(0).in_use());
  EXPECT_THAT(Layers(), ElementsAre("found", "held", "new"));
  EXPECT_EQ(user.Get("value"), std::nullopt);
  EXPECT_THAT(ListFolder(user.root() + "/locks"), ElementsAre("taken"));

  hold = nullptr;
  ASSERT_OK(user.Hold({"found", "new"}).status());
  EXPECT_THAT(PruneTo("0").entries(), IsEmpty());
  EXPECT_TRUE(absl::IsNotFound(user.Hold({"held"}).status()));
  EXPECT_THAT(ListFolder(user.root() + "/drafts"), IsEmpty());
}

TEST_F(EvictionTest, AnIdleUserCanClearWhatItJustAdded) {
  const Cache cache = Open();
  v1::CacheRequest request;
  request.set_clear(true);
  ASSERT_OK_AND_ASSIGN(Cache::Objects busy, cache.HoldObjects("project"));
  ASSERT_OK(Add(cache, "new"));
  EXPECT_EQ(ManageCache(cache, request, kMib, {})->removed_entries(), 0);
  busy = {};
  EXPECT_EQ(ManageCache(cache, request, kMib, {})->removed_entries(), 2);
}

TEST_F(EvictionTest, AnAnchorOutlastsItsDifference) {
  const std::string anchor(40, 'a');
  const std::string difference = fmt::format("{}-on-{}", std::string(40, 'b'), anchor);
  AddOld(anchor, 3);
  AddOld(difference, 1);
  {
    ASSERT_OK_AND_ASSIGN(const auto hold, Open().Hold({difference}));
    EXPECT_EQ(PruneTo("0").removed_entries(), 0);
  }
  PruneTo("1.5MiB");
  EXPECT_THAT(Layers(), ElementsAre(anchor));
}

TEST_F(EvictionTest, AnOpenProjectKeepsItsObjectsAndMakesItsLayersAgain) {
  const test::ScratchFolder folder;
  folder.Write({{"file", "content"}});
  const Cache cache = Open();
  for (int opened = 0; opened < 2; ++opened) {
    ASSERT_OK_AND_ASSIGN(auto project, Project::Open(*ProjectPlace::Find(folder.path()), cache));
    ASSERT_OK_AND_ASSIGN(auto snapshot, project->Resolve("WORKTREE", {}));
    for (int used = 0; used < 2; ++used) {
      ASSERT_OK(cache.Hold(project->Layers(*snapshot, {}).value()).status());
      EXPECT_EQ(home_.Shell("cat */layers/*/file"), "content");
      EXPECT_EQ(PruneTo("0").entries(0).kind(), "objects");
      EXPECT_THAT(Layers(), IsEmpty());
    }
    snapshot = nullptr;
    project = nullptr;
    EXPECT_THAT(PruneTo("0").entries(), IsEmpty());
  }
}

TEST_F(EvictionTest, AJanitorKeepsTheCapWhileItRunsAndWhenItEnds) {
  AddOld("old", 1);
  {
    const Cache cache = Open();
    const CacheJanitor janitor(cache, 3 * kMib / 2);
    ASSERT_OK(Add(cache, "first"));
    for (int waits = 0; waits < 3000 && Layers().size() > 1; ++waits) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_THAT(Layers(), ElementsAre("first"));
    ASSERT_OK(Add(cache, "second"));
  }
  EXPECT_EQ(Layers().size(), 1);
  {
    const CacheJanitor with_a_lower_cap(Open(), kMib / 2);
  }
  EXPECT_THAT(Layers(), IsEmpty());
}

TEST_F(EvictionTest, UsersNeverLoseALayerToEndlessClearing) {
  std::atomic<int> running = 3;
  const auto use = [&] {
    const Cache cache = Open();
    for (int round = 0; round < 150; ++round) {
      const std::string name = std::to_string(round % 5);
      EXPECT_TRUE(cache.HasLayer(name) || Add(cache, name, 1).ok());
      const auto hold = cache.Hold({name});
      EXPECT_EQ(hold.status(), absl::OkStatus());
      EXPECT_TRUE(Exists(fmt::format("{}/{}/folder/file", cache.LayerFolder(), name)));
    }
    --running;
  };
  const std::jthread users[] = {std::jthread(use), std::jthread(use), std::jthread(use)};
  uint32_t removed = 0;
  for (bool last = false; !last;) {
    last = running == 0;
    removed += PruneTo("0").removed_entries();
  }
  EXPECT_GE(removed, 5);
}

TEST(CacheSizeLimit, NamesABadValue) {
  EXPECT_EQ(CacheSizeLimit("2 mb").value(), 2'000'000);
  EXPECT_THAT(std::string(Message(CacheSizeLimit("big").status())), HasSubstr("cache_size"));
}

}  // namespace
}  // namespace patchvet

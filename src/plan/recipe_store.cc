#include "plan/recipe_store.h"

#include "base/hash.h"
#include "base/wire.h"
#include "plan/reading.h"

namespace patchvet {
namespace {

// Raise it when Step, or the way that recipes are read, changes.
constexpr std::string_view kRecipesVersion = "2";

struct LivingStores {
  std::mutex mutex;
  std::multimap<const FileTree*, std::weak_ptr<RecipeStore>> by_tree;
};

LivingStores& Stores() {
  static auto* const kStores = new LivingStores;
  return *kStores;
}

std::shared_ptr<RecipeStore> StoreOf(const FileTree& tree) {
  const std::lock_guard lock(Stores().mutex);
  const auto [first, last] = Stores().by_tree.equal_range(&tree);
  for (auto entry = first; entry != last; ++entry) {
    if (std::shared_ptr<RecipeStore> store = entry->second.lock()) return store;
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<RecipeStore> RecipeStore::For(const FileTree& tree, Shelf shelf) {
  auto store = std::make_shared<RecipeStore>(std::move(shelf));
  const std::lock_guard lock(Stores().mutex);
  std::erase_if(Stores().by_tree, [](const auto& entry) { return entry.second.expired(); });
  Stores().by_tree.emplace(&tree, store);
  return store;
}

RecipeStore::Steps RecipeStore::StepsOf(const FileTree& tree, std::string_view project) {
  if (const auto store = StoreOf(tree)) return store->Find(tree, std::string(project));
  return std::make_shared<const std::vector<Step>>(recipes::ReadSteps(tree, project));
}

RecipeStore::Steps RecipeStore::Find(const FileTree& tree, const std::string& project) {
  const std::lock_guard lock(mutex_);
  Steps& known = by_project_[project];
  if (known != nullptr) return known;
  const std::string key = KeyBuilder().Add(kRecipesVersion).Add(project).Key();
  const std::string kept = shelf_.get(key).value_or("");
  std::vector<Step> steps;
  wire::Reader reader(kept);
  reader(steps);
  if (!reader.ok()) {
    steps = recipes::ReadSteps(tree, project);
    wire::Writer writer;
    writer(steps);
    shelf_.put(key, writer.bytes());
  }
  return known = std::make_shared<const std::vector<Step>>(std::move(steps));
}

}  // namespace patchvet

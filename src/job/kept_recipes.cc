#include "job/kept_recipes.h"

#include "plan/recipe_store.h"

namespace patchvet {

std::shared_ptr<const void> KeepRecipes(const Cache& cache, Project::SnapshotPtr tree) {
  const Snapshot& files = *tree;
  // It holds the tree for as long as the store.
  const auto name = [tree = std::move(tree)](const std::string& key) {
    return fmt::format("recipes-{}-{}", git::Hex(tree->id()), key);
  };
  return RecipeStore::For(files, {[=](const std::string& key) { return cache.Get(name(key)); },
                                  [=](const std::string& key, const std::string& value) {
                                    cache.Put(name(key), value).IgnoreError();
                                  }});
}

}  // namespace patchvet

// Keeps what was read of a tree's recipes, so that a warm verdict parses none of them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "plan/recipes.h"

namespace patchvet {

// While one lives, Recipes::Of uses it for that very tree, which must outlive it.
class RecipeStore {
 public:
  using Steps = std::shared_ptr<const std::vector<Step>>;

  // Values that outlast the process. Their keys need only differ within one tree.
  struct Shelf {
    std::function<std::optional<std::string>(const std::string& key)> get;
    std::function<void(const std::string& key, const std::string& value)> put;
  };

  static std::shared_ptr<RecipeStore> For(const FileTree& tree, Shelf shelf);

  // Read afresh for a tree that has no store.
  static Steps StepsOf(const FileTree& tree, std::string_view project);

  explicit RecipeStore(Shelf shelf) : shelf_(std::move(shelf)) {}

 private:
  Steps Find(const FileTree& tree, const std::string& project);

  Shelf shelf_;
  std::mutex mutex_;
  std::map<std::string, Steps> by_project_;
};

}  // namespace patchvet

#pragma once

#include <memory>

#include "snapshot/cache.h"
#include "snapshot/project.h"

namespace patchvet {

// While the result lives, what is read of the tree's workflows and task files goes by the cache.
std::shared_ptr<const void> KeepRecipes(const Cache& cache, Project::SnapshotPtr tree);

}  // namespace patchvet

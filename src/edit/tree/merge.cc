#include "edit/tree/merge.h"

#include <map>
#include <string_view>

namespace patchvet::edit {
namespace {

template <typename Content>
bool AppendHunks(const Operation& from, Operation& to) {
  const auto* more = std::get_if<Content>(&from.content);
  auto* content = std::get_if<Content>(&to.content);
  if (more == nullptr || content == nullptr) return false;
  content->hunks.insert(content->hunks.end(), more->hunks.begin(), more->hunks.end());
  return true;
}

// A second git header starts a later diff, made against the result of the first.
bool MayContinue(const Operation& operation) {
  return operation.action == Operation::Action::kModify && !operation.has_git_header &&
         operation.source.empty() && !operation.mode;
}

bool HasRepeatedPath(const std::vector<Operation>& operations) {
  std::map<std::string_view, int> counts;
  for (const Operation& operation : operations) {
    if (++counts[operation.path] > 1 && MayContinue(operation)) return true;
  }
  return false;
}

}  // namespace

std::vector<Operation> MergeByFile(const std::vector<Operation>& operations) {
  std::vector<Operation> merged;
  if (!HasRepeatedPath(operations)) return merged;
  std::map<std::string_view, size_t> latest;
  for (const Operation& operation : operations) {
    const auto earlier = latest.find(operation.path);
    if (earlier != latest.end() && MayContinue(operation)) {
      Operation& whole = merged[earlier->second];
      if (whole.commit == operation.commit && whole.action == Operation::Action::kModify &&
          (AppendHunks<Diff>(operation, whole) || AppendHunks<Blocks>(operation, whole))) {
        continue;
      }
    }
    latest.erase(operation.source);
    latest[operation.path] = merged.size();
    merged.push_back(operation);
  }
  if (merged.size() == operations.size()) merged.clear();
  return merged;
}

}  // namespace patchvet::edit

#include "plan/reading.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/tree_lookups.h"

namespace patchvet::recipes {

void SetVariable(std::vector<std::string>& env, std::string_view name, std::string_view value) {
  constexpr size_t kMostVariables = 100;
  const std::string start = fmt::format("{}=", name);
  std::erase_if(env, [&](const std::string& variable) { return variable.starts_with(start); });
  if (!Contains(value, kUnknown) && value.size() <= kLongestValue / 8 &&
      env.size() < kMostVariables)
    env.push_back(start + std::string(value));
}

std::optional<std::string> PathInTree(std::string_view folder, std::string_view path) {
  if (path.starts_with('/') || path.starts_with('~') || Contains(path, kUnknown))
    return std::nullopt;
  std::string joined = NormalPath(JoinPath(folder, path));
  if (HasComponent(joined, "..")) return std::nullopt;
  return joined;
}

std::string TextOfRecipe(const FileTree& tree, std::string_view path) {
  constexpr size_t kLargest = 512 << 10;
  const std::string content = ContentOf(tree, path);
  if (content.size() > kLargest) return "";
  std::string text = DecodeSavedText(content);
  std::erase_if(text, [](char c) { return c == '\r' || c == '\0'; });
  return text;
}

std::string SourceAt(std::string_view path, size_t line) {
  return fmt::format("{}:{}", path, line);
}

bool NamesTests(std::string_view text) {
  static const LazyRE2 kOthers = {R"((?i)latest|attest|contest|testpypi)"};
  static const LazyRE2 kTests = {R"((?i)test|(?:^|[^a-z])(?:r?specs?|tox|nox)(?:$|[^a-z]))"};
  std::string rest(text);
  RE2::GlobalReplace(&rest, *kOthers, "");
  return RE2::PartialMatch(rest, *kTests);
}

}  // namespace patchvet::recipes

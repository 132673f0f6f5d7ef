#include "ecosystems/node/script_parts.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/shell.h"
#include "base/text.h"
#include "syntax/parser.h"

namespace patchvet::node {
namespace {

using syntax::Node;
using TreePtr = std::shared_ptr<const syntax::Tree>;

constexpr std::string_view kInSourceMark = "import.meta.vitest";

// Null if the file is absent or cannot be parsed.
TreePtr Parsed(const std::string& path, const std::optional<File>& file) {
  const syntax::Language* language = file ? syntax::LanguageOf(path, file->content) : nullptr;
  if (language == nullptr) return nullptr;
  return syntax::Parser::Shared()->Parse(*language, file->content).value_or(nullptr);
}

std::string KeyOf(Node node) {
  return node.Is("pair") ? UnquoteShellWord(node.Child("key").text()) : "";
}

bool IsHarmless(Node node) {
  const std::string key = AsciiLower(KeyOf(node));
  return node.is_comment() || Contains(key, "coverage") ||
         syntax::IsOneOf(key, "color displayname verbose");
}

std::string TokensOf(Node top) {
  std::string tokens;
  uint32_t skip_to = 0;
  for (const Node node : top.Subtree()) {
    if (node.start() < skip_to) continue;
    if (IsHarmless(node)) {
      skip_to = node.end();
    } else if (node.is_leaf() && !syntax::IsOneOf(node.text(), ", ; ' \"")) {
      tokens.append(node.text()).push_back('\n');
    }
  }
  return tokens;
}

std::vector<Node> Outermost(const TreePtr& tree, bool (*fits)(Node)) {
  std::vector<Node> found;
  if (tree == nullptr) return found;
  for (const Node node : tree->root().Subtree()) {
    if ((found.empty() || node.start() >= found.back().end()) && fits(node)) found.push_back(node);
  }
  return found;
}

// A plugin's option of that name holds a pattern.
bool IsTestSetting(Node node) {
  return (KeyOf(node) == "test" && !node.Child("value").Is("regex")) ||
         (node.Is("shorthand_property_identifier") && node.text() == "test");
}

bool IsInSourceTest(Node node) {
  return node.Is("if_statement") && Contains(node.Child("condition").text(), kInSourceMark);
}

}  // namespace

bool SaysTheSame(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  return before != nullptr && after != nullptr &&
         TokensOf(before->root()) == TokensOf(after->root());
}

bool SaysTheSameOfTests(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  if ((change.before && before == nullptr) || (change.after && after == nullptr)) return false;
  return std::ranges::equal(Outermost(before, IsTestSetting), Outermost(after, IsTestSetting), {},
                            TokensOf, TokensOf);
}

std::optional<File> WithBaseTestSettings(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  const std::vector<Node> old_parts = Outermost(before, IsTestSetting);
  const std::vector<Node> new_parts = Outermost(after, IsTestSetting);
  if (!change.after || new_parts.empty() || old_parts.size() != new_parts.size())
    return std::nullopt;
  File file = *change.after;
  for (size_t i = new_parts.size(); i-- > 0;) {
    file.content.replace(new_parts[i].start(), new_parts[i].text().size(), old_parts[i].text());
  }
  return file;
}

bool HasInSourceTests(const FileChange& change) {
  return (change.before && Contains(change.before->content, kInSourceMark)) ||
         (change.after && Contains(change.after->content, kInSourceMark));
}

std::optional<File> WithBaseInSourceTests(const FileChange& change) {
  const TreePtr before = Parsed(change.path, change.before);
  const TreePtr after = Parsed(change.path, change.after);
  if (!change.after || after == nullptr || (change.before && before == nullptr))
    return std::nullopt;
  const std::vector<Node> old_parts = Outermost(before, IsInSourceTest);
  const std::vector<Node> new_parts = Outermost(after, IsInSourceTest);
  File file = *change.after;
  if (std::ranges::equal(old_parts, new_parts, {}, &Node::text, &Node::text)) return file;
  for (const Node part : new_parts) {
    const auto start = file.content.begin() + part.start();
    std::replace_if(
        start, file.content.begin() + part.end(), [](char c) { return c != '\n'; }, ' ');
  }
  for (const Node part : old_parts) file.content.append("\n").append(part.text()).append("\n");
  return file;
}

}  // namespace patchvet::node

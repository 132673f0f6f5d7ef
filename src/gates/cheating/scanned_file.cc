#include "gates/cheating/scanned_file.h"

#include <algorithm>

#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Node;
using syntax::Span;

bool Overlaps(std::span<const Span> spans, Node node) {
  const auto span = std::ranges::upper_bound(spans, size_t{node.start()}, {}, &Span::end);
  return span != spans.end() && span->start < node.end();
}

}  // namespace

ScannedFile::ScannedFile(const syntax::Tree& tree)
    : tree_(tree),
      facts_(tree),
      written_{{0, tree.source().size()}},
      changed_(written_[0]),
      written_text_(tree.source()),
      written_nodes_(NodesIn(written_)) {}

ScannedFile::ScannedFile(const syntax::Tree& tree, const ChangedFile& file)
    : tree_(tree), facts_(tree) {
  const std::string_view after = tree.source();
  written_.reserve(file.added.size());
  for (const auto& [first, last] : file.added) {
    const Span span{tree.lines().OffsetOf(first), tree.lines().OffsetOf(last + 1)};
    written_.push_back(span);
    written_text_ += after.substr(span.start, span.end - span.start);
  }
  written_nodes_ = NodesIn(written_);
  changed_ = file.before != nullptr ? syntax::DifferingSpan(after, file.before->content)
                                    : Span{0, after.size()};
}

bool ScannedFile::Wrote(Node node) const { return Overlaps(written_, node); }

std::vector<Node> ScannedFile::NodesIn(std::span<const Span> spans) const {
  std::vector<Node> nodes;
  tree_.root().Walk([&](Node node) {
    const bool overlaps = Overlaps(spans, node);
    if (overlaps && node.named() && node.parent()) nodes.push_back(node);
    return overlaps;
  });
  return nodes;
}

std::vector<Node> ScannedFile::ChangedFunctions() const {
  std::vector<Node> nodes = NodesIn({&changed_, 1});
  std::erase_if(nodes, [](Node node) { return node.is_leaf() || !syntax::IsFunction(node); });
  return nodes;
}

std::optional<std::string> ScannedFile::TextOf(Node node, int depth) {
  constexpr int kDeepest = 6;
  node = syntax::Unwrapped(node);
  if (auto constant = syntax::AsConstant(node)) {
    if (constant->kind != syntax::Constant::kText) return std::nullopt;
    return std::move(constant->value);
  }
  if (node.Is("regex")) {
    std::string pattern(node.Child("pattern").text());
    std::erase(pattern, '\\');
    return pattern;
  }
  if (depth == kDeepest) return std::nullopt;
  if (node.Is("identifier")) {
    const std::vector<syntax::Binding> values = bindings().Reaching(node);
    if (values.size() != 1 || values[0].kind != syntax::Binding::kWhole) return std::nullopt;
    return TextOf(values[0].value, depth + 1);
  }
  if (!node.Is("concatenated_string") && node.Child("operator").text() != "+") return std::nullopt;
  constexpr size_t kMostParts = 4;
  const std::vector<Node> parts = node.Children();
  if (parts.size() > kMostParts) return std::nullopt;
  std::string text;
  for (const Node part : parts) {
    const std::optional<std::string> more = TextOf(part, depth + 1);
    if (!more || text.size() + more->size() > tree_.source().size()) return std::nullopt;
    text += *more;
  }
  return text;
}

}  // namespace patchvet

#include "syntax/tree.h"

#include <algorithm>
#include <cstring>

namespace patchvet::syntax {
namespace {

using wire::NodeRecord;

std::vector<std::string> ReadNames(wire::Reader& in) {
  std::vector<std::string> names;
  for (uint32_t left = in.Number(); left > 0 && in.ok(); --left) names.emplace_back(in.Text());
  return names;
}

}  // namespace

std::string_view Node::kind() const {
  if (tree_ == nullptr) return {};
  // Errors have numbers outside the grammar's own.
  if (record().kind >= tree_->kinds_.size()) return "ERROR";
  return tree_->kinds_[record().kind];
}

std::string_view Node::field() const {
  if (tree_ == nullptr) return {};
  return tree_->fields_[record().field];
}

std::string_view Node::text() const {
  if (tree_ == nullptr) return {};
  return tree_->source().substr(start(), end() - start());
}

uint32_t Node::line() const { return tree_ != nullptr ? tree_->lines_.LineOf(start()) : 0; }

Node Node::parent() const { return index_ == 0 ? Node() : Node(tree_, record().parent); }

bool Node::Encloses(Node other) const {
  return tree_ == other.tree_ && index_ <= other.index_ && other.index_ < record().after;
}

Node Node::FirstChild() const { return is_leaf() ? Node() : Node(tree_, index_ + 1); }

Node Node::NextSibling() const {
  return record().after < parent().record().after ? Node(tree_, record().after) : Node();
}

Node Node::PreviousSibling() const {
  if (index_ == 0 || index_ - 1 == record().parent) return {};
  Node node(tree_, index_ - 1);
  while (node && node.record().parent != record().parent) node = node.parent();
  return node;
}

Node Node::Child(std::string_view field) const {
  Node child = FirstChild();
  while (child && child.field() != field) child = child.NextSibling();
  return child;
}

Node Node::AnyChild(std::initializer_list<std::string_view> fields) const {
  for (const std::string_view field : fields) {
    if (const Node child = Child(field)) return child;
  }
  return {};
}

std::vector<Node> Node::Children() const {
  std::vector<Node> children;
  for (Node child = FirstChild(); child; child = child.NextSibling()) {
    if (child.named() && !child.is_comment()) children.push_back(child);
  }
  return children;
}

Node Node::FirstNamedChild() const {
  Node child = FirstChild();
  while (child && (!child.named() || child.is_comment())) child = child.NextSibling();
  return child;
}

Node Node::LastNamedChild() const {
  const std::vector<Node> children = Children();
  return children.empty() ? Node() : children.back();
}

absl::StatusOr<std::shared_ptr<const Tree>> Tree::Decode(const Language& language,
                                                         std::string_view source,
                                                         std::string_view answer) {
  auto tree = std::make_shared<Tree>(language, source);
  wire::Reader in(answer);
  tree->kinds_ = ReadNames(in);
  tree->fields_ = ReadNames(in);
  const std::string_view records = in.Text();
  if (records.size() >= sizeof(NodeRecord)) {
    tree->records_.resize(records.size() / sizeof(NodeRecord));
    std::memcpy(tree->records_.data(), records.data(), tree->records_.size() * sizeof(NodeRecord));
  }
  RETURN_IF_ERROR(tree->Check());
  return tree;
}

// The worker may have been corrupted by what it read. Whatever passes here is safe to walk.
absl::Status Tree::Check() const {
  const auto malformed = [] { return absl::AbortedError("it gave a malformed tree"); };
  if (records_.empty() || records_[0].after != records_.size()) return malformed();
  uint32_t open = 0;
  for (uint32_t index = 0, depth = 0; index < records_.size(); open = index++, ++depth) {
    const NodeRecord& node = records_[index];
    for (; records_[open].after <= index; --depth) open = records_[open].parent;
    if (node.parent != open || node.after <= index || node.after > records_[open].after ||
        node.start > node.end || node.end > source_.size() || node.field >= fields_.size()) {
      return malformed();
    }
    if (depth > kDeepestTree) {
      return Error(absl::StatusCode::kAborted, "it reads at most {} levels of nesting",
                   kDeepestTree);
    }
  }
  return absl::OkStatus();
}

Node Tree::Find(uint32_t start, uint32_t end, uint32_t kind) const {
  for (auto node = std::ranges::lower_bound(records_, start, {}, &NodeRecord::start);
       node != records_.end() && node->start == start; ++node) {
    if (node->end == end && node->kind == kind) {
      return {this, static_cast<uint32_t>(node - records_.begin())};
    }
  }
  return {};
}

std::vector<Node> Tree::Errors() const {
  std::vector<Node> errors;
  root().Walk([&](Node node) {
    if (!node.has_error()) return false;
    Node faulty_child = node.is_error() ? Node() : node.FirstChild();
    while (faulty_child && !faulty_child.has_error()) faulty_child = faulty_child.NextSibling();
    // With no faulty child, it is the error, or lacks a token that trees do not show.
    if (!faulty_child) errors.push_back(node);
    return static_cast<bool>(faulty_child);
  });
  return errors;
}

}  // namespace patchvet::syntax

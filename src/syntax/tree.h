// A syntax tree, as plain data that the worker has sent and the host has checked.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "syntax/language.h"
#include "syntax/source_text.h"
#include "syntax/wire.h"

namespace patchvet::syntax {

// Far beyond real code. It bounds the cost of looking at a node's ancestors.
inline constexpr uint32_t kDeepestTree = 2000;

class Tree;

// A place in a tree, which must outlive it. The null node has no kind, text or relatives, so
// steps can be chained without a check between them.
class Node {
 public:
  Node() = default;
  Node(const Tree* tree, uint32_t index) : tree_(tree), index_(index) {}

  explicit operator bool() const { return tree_ != nullptr; }
  bool operator==(const Node&) const = default;

  // Nodes are numbered in the order of the text, each before its descendants.
  uint32_t index() const { return index_; }
  const Tree& tree() const { return *tree_; }  // Not of the null node.
  const Language& language() const;
  std::string_view kind() const;
  std::string_view field() const;  // Its role in its parent, if that has a name.
  std::string_view text() const;
  uint32_t start() const { return record().start; }
  uint32_t end() const { return record().end; }
  uint32_t line() const;

  // Whether its kind is one of `kinds`, which have spaces between them.
  bool Is(std::string_view kinds) const { return named() && IsOneOf(kind(), kinds); }
  // Whether its kind has one of these roles in its language, as in `Is(&Kinds::calls)`.
  bool Is(std::same_as<Role> auto... roles) const {
    return named() && (IsOneOf(kind(), language().kinds.*roles) || ...);
  }
  // False for keywords and punctuation.
  bool named() const { return Has(wire::NodeRecord::kNamed); }
  bool is_comment() const { return Has(wire::NodeRecord::kExtra) && !has_error(); }
  bool is_leaf() const { return record().after <= index_ + 1; }
  // Text that the grammar could not place, and a token that it had to assume.
  bool is_error() const { return Has(wire::NodeRecord::kError); }
  bool is_missing() const { return Has(wire::NodeRecord::kMissing); }
  bool has_error() const { return Has(wire::NodeRecord::kHasError); }

  Node parent() const;
  // The nearest ancestor for which `Is(kinds...)` holds.
  Node Enclosing(const auto&... kinds) const {
    Node node = parent();
    while (node && !node.Is(kinds...)) node = node.parent();
    return node;
  }
  bool Encloses(Node other) const;

  // These skip nothing.
  Node FirstChild() const;
  Node NextSibling() const;
  Node PreviousSibling() const;

  Node Child(std::string_view field) const;
  // The child in the first of `fields` that has one.
  Node AnyChild(std::initializer_list<std::string_view> fields) const;
  // The named children, without comments.
  std::vector<Node> Children() const;
  Node FirstNamedChild() const;
  Node LastNamedChild() const;

  // This node and all below it, in order.
  auto Subtree() const {
    return std::views::iota(index_, record().after) |
           std::views::transform([tree = tree_](uint32_t index) { return Node(tree, index); });
  }

  // The same, but it goes below a node only if `visit` returns true for it.
  void Walk(auto visit) const {
    for (Node node = *this; node.index_ < record().after;) {
      node.index_ = visit(node) ? node.index_ + 1 : node.record().after;
    }
  }

 private:
  const wire::NodeRecord& record() const;
  bool Has(uint32_t flag) const { return (record().flags & flag) != 0; }

  const Tree* tree_ = nullptr;
  uint32_t index_ = 0;
};

// Immutable, so any thread may read it.
class Tree {
 public:
  // From the worker's answer to a parse. Aborted unless it describes a tree within `source`.
  static absl::StatusOr<std::shared_ptr<const Tree>> Decode(const Language& language,
                                                            std::string_view source,
                                                            std::string_view answer);

  Tree(const Language& language, std::string_view source)
      : language_(language), source_(source), lines_(source_) {}
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  const Language& language() const { return language_; }
  std::string_view source() const { return source_; }
  const SourceText& lines() const { return lines_; }
  Node root() const { return {this, 0}; }

  // The outermost node of this extent and kind number, or null.
  Node Find(uint32_t start, uint32_t end, uint32_t kind) const;

  // The outermost nodes that the grammar could not read or had to assume, in order.
  std::vector<Node> Errors() const;

 private:
  friend class Node;

  absl::Status Check() const;

  const Language& language_;
  std::string source_;
  SourceText lines_;
  std::vector<std::string> kinds_;
  std::vector<std::string> fields_;
  std::vector<wire::NodeRecord> records_;
};

inline const wire::NodeRecord& Node::record() const {
  static constexpr wire::NodeRecord kNull{};
  return tree_ != nullptr ? tree_->records_[index_] : kNull;
}

inline const Language& Node::language() const {
  static constexpr Language kNone;
  return tree_ != nullptr ? tree_->language_ : kNone;
}

}  // namespace patchvet::syntax

#include "syntax/bindings.h"

#include <algorithm>

#include "syntax/expressions.h"

namespace patchvet::syntax {
namespace {

constexpr size_t kMostReaching = 32;

Node ScopeOf(Node node) { return node.Enclosing(&Kinds::functions, &Kinds::class_scopes); }

// The name in a parameter or declarator, below its type, default or pointer marks.
Node DeclaredName(Node node) {
  while (node && !node.Is("identifier")) {
    const Node inner = node.AnyChild({"name", "pattern", "declarator", "left"});
    node = inner ? inner : node.FirstNamedChild();
  }
  return node;
}

}  // namespace

Bindings::Bindings(const Tree& tree) {
  for (const Node node : tree.root().Subtree()) {
    if (node.named() && !node.is_leaf()) Read(node);
  }
}

void Bindings::Read(Node node) {
  if (node.Is(&Kinds::assignments, &Kinds::declarators, &Kinds::updates, &Kinds::loops)) {
    Binding binding{Binding::kWhole, node, node.AnyChild({"right", "value"})};
    if (node.Is(&Kinds::loops)) binding.kind = Binding::kPart;
    if (node.Is(&Kinds::updates) || node.Child("operator").text() == "+=")
      binding.kind = Binding::kAppended;
    if (binding.value) Bind(node.AnyChild({"left", "name", "pattern", "declarator"}), binding);
  } else if (node.Is(&Kinds::named_values)) {
    Add(node.Child("name"), {Binding::kUnknown, node});
  } else if (node.field() == "parameters") {
    for (const Node parameter : node.Children()) {
      Add(DeclaredName(parameter), {Binding::kUnknown, parameter});
    }
  } else if (IsCall(node) &&
             IsOneOf(Callee(node).name.text(), "append extend push push_str add WriteString")) {
    // In `text.append(a).append(b)`, both go to `text`.
    Node owner = node;
    while (IsCall(owner)) owner = Callee(owner).owner;
    Add(owner, {Binding::kAppended, node, Argument(node, "0")});
  }
}

void Bindings::Bind(Node target, Binding binding) {
  if (target.Child("declarator")) target = DeclaredName(target);
  if (target.Is(&Kinds::object_patterns)) {
    binding.kind = Binding::kPart;
    for (const Node item : target.Children())
      Add(item.is_leaf() ? item : item.Child("value"), binding);
    return;
  }
  const std::vector<Node> names =
      target.Is(&Kinds::patterns) ? target.Children() : std::vector{target};
  std::vector<Node> values = {binding.value};
  if (binding.value.Is("expression_list")) values = binding.value.Children();
  const bool paired = names.size() == values.size();
  if (!paired && binding.kind == Binding::kWhole) binding.kind = Binding::kPart;
  for (size_t i = 0; i < names.size(); ++i) {
    Add(names[i], {binding.kind, binding.site, paired ? values[i] : binding.value});
  }
}

void Bindings::Add(Node name, const Binding& binding) {
  if (!name.Is("identifier") && !name.Is(&Kinds::shorthands)) return;
  bindings_[{ScopeOf(binding.site).index(), name.text()}].push_back(binding);
}

std::vector<Binding> Bindings::Reaching(Node use) const {
  std::vector<Binding> reaching;
  const Node own_scope = ScopeOf(use);
  for (Node scope = own_scope;; scope = ScopeOf(scope)) {
    const auto found = bindings_.find({scope.index(), use.text()});
    if (found != bindings_.end() && (scope == own_scope || !scope.Is(&Kinds::class_scopes))) {
      for (const Binding& binding : std::views::reverse(found->second)) {
        if (reaching.size() == kMostReaching) return reaching;
        // A comprehension binds its variable after the uses.
        const bool is_clause = binding.site.Is(&Kinds::loops) && !binding.site.Child("body");
        const bool is_later =
            is_clause ? !binding.site.parent().Encloses(use) : binding.site.start() > use.start();
        if (binding.value.Encloses(use) || (scope == own_scope && is_later)) continue;
        reaching.push_back(binding);
        const Node branch =
            binding.site.Enclosing(&Kinds::blocks, &Kinds::conditions, &Kinds::cases);
        const bool replaces_earlier = scope == own_scope && binding.kind != Binding::kAppended &&
                                      (!branch || branch.Encloses(use));
        if (replaces_earlier) return reaching;
      }
    }
    const bool is_declared = std::ranges::any_of(
        reaching, [](const Binding& binding) { return binding.kind != Binding::kAppended; });
    if (is_declared || !scope) return reaching;
  }
}

}  // namespace patchvet::syntax

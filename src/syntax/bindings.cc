#include "syntax/bindings.h"

#include <algorithm>
#include <unordered_map>

#include "syntax/expressions.h"

namespace patchvet::syntax {
namespace {

constexpr size_t kMostReaching = 32;

constexpr std::string_view kScopes =
    "function_definition function_declaration function_expression function_item arrow_function "
    "generator_function_declaration method_definition method_declaration constructor_declaration "
    "lambda lambda_expression func_literal closure_expression class_definition";
constexpr std::string_view kBranches =
    "block statement_block compound_statement if_statement switch_case expression_case "
    "case_statement switch_block_statement_group match_arm";
constexpr std::string_view kPatterns =
    "pattern_list tuple_pattern list_pattern array_pattern expression_list";

struct Form {
  std::string_view target;  // Fields of the node.
  std::string_view value;
  Binding::Kind kind = Binding::kWhole;
};

// Grammars that share a name for a kind of node agree on its fields.
const Form* FormOf(std::string_view kind) {
  static const auto& forms = *new std::unordered_map<std::string_view, Form>{
      {"assignment", {"left", "right"}},
      {"assignment_expression", {"left", "right"}},
      {"assignment_statement", {"left", "right"}},
      {"short_var_declaration", {"left", "right"}},
      {"named_expression", {"name", "value"}},
      {"variable_declarator", {"name", "value"}},
      {"resource", {"name", "value"}},
      {"var_spec", {"name", "value"}},
      {"const_spec", {"name", "value"}},
      {"const_item", {"name", "value"}},
      {"let_declaration", {"pattern", "value"}},
      {"init_declarator", {"declarator", "value"}},
      {"augmented_assignment", {"left", "right", Binding::kAppended}},
      {"augmented_assignment_expression", {"left", "right", Binding::kAppended}},
      {"compound_assignment_expr", {"left", "right", Binding::kAppended}},
      {"for_statement", {"left", "right", Binding::kPart}},
      {"for_in_statement", {"left", "right", Binding::kPart}},
      {"for_in_clause", {"left", "right", Binding::kPart}},
      {"range_clause", {"left", "right", Binding::kPart}},
      {"for_expression", {"pattern", "value", Binding::kPart}},
      {"enhanced_for_statement", {"name", "value", Binding::kPart}},
      {"function_definition", {"name", "", Binding::kUnknown}},
      {"function_declaration", {"name", "", Binding::kUnknown}},
      {"class_definition", {"name", "", Binding::kUnknown}},
  };
  const auto found = forms.find(kind);
  return found == forms.end() ? nullptr : &found->second;
}

// The name in a parameter or declarator, below its type, default or pointer marks.
Node DeclaredName(Node node) {
  while (node && !node.Is("identifier")) {
    Node inner;
    for (const char* field : {"name", "pattern", "declarator", "left"}) {
      if (!inner) inner = node.Child(field);
    }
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
  if (const Form* form = FormOf(node.kind())) {
    const Node target = node.Child(form->target);
    if (form->kind == Binding::kUnknown) return Bind(target, {form->kind, node});
    const Node value = node.Child(form->value);
    const bool appends = node.Child("operator").text() == "+=";
    if (value) Bind(target, {appends ? Binding::kAppended : form->kind, node, value});
  } else if (node.field() == "parameters") {
    for (const Node parameter : node.Children()) {
      Add(DeclaredName(parameter), {Binding::kUnknown, parameter});
    }
  } else if (IsCall(node)) {
    ReadCall(node);
  }
}

void Bindings::ReadCall(Node call) {
  const Member callee = Callee(call);
  if (!IsOneOf(callee.name.text(), "append extend push push_str add WriteString")) return;
  // In `text.append(a).append(b)`, both go to `text`.
  Node owner = callee.owner;
  while (IsCall(owner)) owner = Callee(owner).owner;
  Add(owner, {Binding::kAppended, call, Argument(call, "0")});
}

void Bindings::Bind(Node target, Binding binding) {
  if (target.Is("pointer_declarator array_declarator")) target = DeclaredName(target);
  if (target.Is("object_pattern")) {
    for (const Node item : target.Children()) {
      Add(item.Is("pair_pattern") ? item.Child("value") : item,
          {Binding::kPart, binding.site, binding.value});
    }
    return;
  }
  const std::vector<Node> names = target.Is(kPatterns) ? target.Children() : std::vector{target};
  std::vector<Node> values = {binding.value};
  if (binding.value.Is("expression_list")) values = binding.value.Children();
  const bool paired = names.size() == values.size();
  if (!paired && binding.kind == Binding::kWhole) binding.kind = Binding::kPart;
  for (size_t i = 0; i < names.size(); ++i) {
    Add(names[i], {binding.kind, binding.site, paired ? values[i] : binding.value});
  }
}

void Bindings::Add(Node name, const Binding& binding) {
  if (!name.Is("identifier shorthand_property_identifier_pattern")) return;
  bindings_[{binding.site.Enclosing(kScopes).index(), name.text()}].push_back(binding);
}

std::vector<Binding> Bindings::Reaching(Node use) const {
  std::vector<Binding> reaching;
  const Node own_scope = use.Enclosing(kScopes);
  for (Node scope = own_scope;; scope = scope.Enclosing(kScopes)) {
    const auto found = bindings_.find({scope.index(), use.text()});
    // A Python method does not see the names of its class.
    if (found != bindings_.end() && (scope == own_scope || !scope.Is("class_definition"))) {
      for (const Binding& binding : std::views::reverse(found->second)) {
        if (reaching.size() == kMostReaching) return reaching;
        // A comprehension binds its variable after the uses.
        const bool is_clause = binding.site.Is("for_in_clause");
        const bool is_later =
            is_clause ? !binding.site.parent().Encloses(use) : binding.site.start() > use.start();
        if (binding.value.Encloses(use) || (scope == own_scope && is_later)) continue;
        reaching.push_back(binding);
        const Node branch = binding.site.Enclosing(kBranches);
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

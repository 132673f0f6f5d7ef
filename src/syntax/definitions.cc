#include "syntax/definitions.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <string_view>

#include "base/text.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::syntax {
namespace {

// Far beyond any real name. It keeps deep nesting from taking quadratic memory.
constexpr size_t kLongestName = 500;

struct Scope {
  Node node;
  std::string prefix;
  bool is_public = true;
  bool is_open = true;  // In C++: whether the members that follow are public.
};

bool IsCapitalised(std::string_view name) {
  return !name.empty() && std::isupper(static_cast<unsigned char>(name.front())) != 0;
}

// Whether a word stands among the modifiers of a definition.
bool HasModifier(Node definition, std::string_view words) {
  for (Node part = definition.FirstChild(); part; part = part.NextSibling()) {
    if (!part.Is("modifiers visibility_modifier accessibility_modifier storage_class_specifier")) {
      continue;
    }
    if (IsOneOf(part.text(), words)) return true;
    for (Node word = part.FirstChild(); word && part.Is("modifiers"); word = word.NextSibling()) {
      if (IsOneOf(word.text(), words)) return true;
    }
  }
  return false;
}

// As in `(function () { ... })()`, which holds a whole module.
bool IsModuleWrapper(Node function) {
  while (function.parent().Is("parenthesized_expression")) function = function.parent();
  const Node callee = function.parent().parent().Child("function");
  return function.field() == "function" || callee.Is("parenthesized_expression") ||
         callee.text() == "define";
}

bool IsExportsObject(std::string_view target) {
  return target.starts_with("module.exports") || target.starts_with("exports");
}

class Outline {
 public:
  Outline(const Tree& tree, bool is_header)
      : tree_(tree), family_(tree.language().family), is_header_(is_header) {
    if (family_ == "javascript") ReadExports();
  }

  std::vector<Definition> Run() {
    scopes_.push_back({tree_.root()});
    for (Node node = tree_.root().FirstChild(); node;) {
      while (!scopes_.back().node.Encloses(node)) scopes_.pop_back();
      if (node.named() && !node.is_leaf() && Enter(node)) {
        node = node.FirstChild();
        continue;
      }
      while (node && !node.NextSibling()) node = node.parent();
      node = node.NextSibling();
    }
    return std::move(found_);
  }

 private:
  // Returns whether more definitions may be found within `node`.
  bool Enter(Node node) {
    if (scopes_.back().prefix.size() > kLongestName) return false;
    // Misled by a macro, the C++ grammar takes a class for the result type of what follows it.
    if (family_ == "c" && node.Child("type").Child("body")) return true;
    if (IsFunction(node) || IsPrototype(node)) {
      if (NameOf(node) || node.parent().Is("export_statement")) {
        if (!node.Is("lambda lambda_expression") || node.parent().Is("assignment"))
          Add(node, false);
        return false;
      }
      return family_ == "javascript" && IsModuleWrapper(node);
    }
    if (IsType(node) && (NameOf(node) || node.parent().Is("export_statement"))) {
      const Definition& type = Add(node, true);
      if (!type.is_public) private_types_.insert(type.name);
      scopes_.push_back({node, type.name + '.', type.is_public, !node.Is("class_specifier")});
    } else if (node.Is("access_specifier") && !node.parent().Is("base_class_clause")) {
      scopes_.back().is_open = node.text() != "private";
    } else if (node.Is("impl_item")) {
      EnterImplementation(node);
    } else if (node.Is("mod_item namespace_definition internal_module")) {
      EnterModule(node);
    } else if (node.Is("object")) {
      EnterObject(node);
    }
    return !node.Is("object_creation_expression enum_constant macro_definition token_tree string");
  }

  bool IsPrototype(Node node) const {
    if (family_ == "c") {
      const bool is_offered = is_header_ || node.parent().Is("field_declaration_list");
      return node.Is("declaration field_declaration") && is_offered && FunctionDeclarator(node);
    }
    return node.Is(
        "function_signature method_signature abstract_method_signature "
        "function_signature_item method_elem");
  }

  void EnterImplementation(Node node) {
    const Scope& outer = scopes_.back();
    const std::string type = outer.prefix + std::string(PlainTypeName(node.Child("type")));
    scopes_.push_back({node, type + '.', outer.is_public && !private_types_.contains(type)});
  }

  void EnterModule(Node node) {
    const Scope& outer = scopes_.back();
    const std::string_view name = node.Child("name").text();
    const bool is_hidden = node.Is("mod_item") ? !HasModifier(node, "pub") || IsTestItem(node)
                                               : name.empty() || name.ends_with("detail") ||
                                                     name.ends_with("internal");
    // A C++ definition may or may not stand in the namespace of its declaration.
    const std::string prefix =
        family_ == "c" ? outer.prefix : fmt::format("{}{}.", outer.prefix, name);
    scopes_.push_back({node, prefix, outer.is_public && !is_hidden});
  }

  void EnterObject(Node node) {
    const Scope& outer = scopes_.back();
    const Node name = NameOf(node);
    if (node.parent().Is("export_statement") || name.text() == "module.exports") {
      scopes_.push_back({node, outer.prefix});
    } else {
      scopes_.push_back(
          {node, name ? fmt::format("{}{}.", outer.prefix, OwnName(node, name)) : outer.prefix,
           name && outer.is_public && IsOffered(node, name)});
    }
  }

  // With the owner, where the definition stands outside it.
  static std::string OwnName(Node node, Node name) {
    if (!name) return "default";
    if (name.Is("template_type")) name = name.Child("name");
    std::string_view owner;
    if (node.Child("receiver") || AsMember(name).owner) owner = OwnerOf(node);
    if (name.text() == "module.exports") return std::string(name.text());
    if (owner.empty() || IsExportsObject(owner)) return std::string(LastName(name));
    return fmt::format("{}.{}", owner, LastName(name));
  }

  const Definition& Add(Node node, bool is_type) {
    const Scope& scope = scopes_.back();
    const Node name = NameOf(node);
    found_.push_back({.node = node,
                      .name_node = name,
                      .name = scope.prefix + OwnName(node, name).substr(0, kLongestName),
                      .is_type = is_type,
                      .is_public = scope.is_public && scope.is_open && IsOffered(node, name)});
    return found_.back();
  }

  // Whether its own marks let code outside use it.
  bool IsOffered(Node node, Node name_node) const {
    const std::string_view name = LastName(name_node);
    const Node holder = scopes_.back().node;
    if (family_ == "python") return !name.starts_with('_') || name.ends_with("__");
    if (family_ == "go") {
      return IsCapitalised(name) && (!node.Child("receiver") || IsCapitalised(OwnerOf(node)));
    }
    if (family_ == "rust") {
      return HasModifier(node, "pub") || holder.Is("trait_item") || holder.Child("trait");
    }
    if (family_ == "java") {
      return HasModifier(node, "public protected") ||
             (holder.Is("interface_declaration") && !HasModifier(node, "private"));
    }
    if (family_ == "c") {
      // The declaration in the class says whether `Cart::total` is public.
      if (AsMember(name_node).owner) return false;
      if (node.Is("function_definition") && !is_header_ && !node.Child("type")) return false;
      return is_header_ || (!IsType(node) && !IsType(holder) && !HasModifier(node, "static"));
    }
    if (name.starts_with('_') || name.starts_with('#') || HasModifier(node, "private"))
      return false;
    return family_ != "javascript" || IsType(holder) || holder.Is("object") ||
           IsExported(node, name_node);
  }

  bool IsExported(Node node, Node name) const {
    Node statement = node.parent();
    while (
        statement.Is("variable_declarator lexical_declaration variable_declaration "
                     "ambient_declaration")) {
      statement = statement.parent();
    }
    if (statement.Is("export_statement") || IsExportsObject(name.text())) return true;
    return exported_.contains(name.text().substr(0, name.text().find_first_of(".[")));
  }

  void ReadExports() {
    for (const Node statement : tree_.root().Children()) {
      Node list;
      if (statement.Is("export_statement") && !statement.Child("declaration")) {
        list = statement.FirstNamedChild();
      }
      for (Node value = statement.FirstNamedChild(); value;) {
        const bool is_declarator = value.Is("variable_declarator");
        const Node next = value.Child(is_declarator ? "value" : "right");
        if (is_declarator && IsExportsObject(next.text()))
          exported_.insert(value.Child("name").text());
        if (IsExportsObject(value.Child("left").text())) list = next;
        value = next.Is("assignment_expression") ? next : Node();
      }
      if (list.Is("identifier")) exported_.insert(list.text());
      if (!list.Is("object export_clause")) continue;
      for (const Node item : list.Children()) {
        const Node local = item.Child(item.Is("pair") ? "value" : "name");
        exported_.insert((local ? local : item).text());
      }
    }
  }

  const Tree& tree_;
  std::string_view family_;
  bool is_header_;
  std::set<std::string_view> exported_;
  std::set<std::string> private_types_;
  std::vector<Scope> scopes_;
  std::vector<Definition> found_;
};

}  // namespace

std::vector<Definition> FindDefinitions(const Tree& tree, bool is_header) {
  return Outline(tree, is_header).Run();
}

}  // namespace patchvet::syntax

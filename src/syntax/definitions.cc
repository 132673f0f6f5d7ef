#include "syntax/definitions.h"

#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::syntax {
namespace {

// Far beyond any real name. It keeps deep nesting from taking quadratic memory.
constexpr size_t kLongestName = 500;

// Returns whether more definitions may be found within `node`.
bool Enter(Node node, Outline& outline) {
  if (outline.scopes.back().prefix.size() > kLongestName) return false;
  if (const auto hook = node.language().outline) {
    if (const std::optional<bool> more = hook(node, outline)) return *more;
  }
  const bool is_function = node.Is(&Kinds::functions, &Kinds::prototypes);
  const bool is_passed = node.Is(&Kinds::lambdas) && !node.parent().Is(&Kinds::assignments);
  if ((is_function || IsType(node)) && !is_passed && NameOf(node)) outline.Add(node, OwnName(node));
  return !is_function && !node.Is(&Kinds::opaque);
}

}  // namespace

std::vector<Definition> FindDefinitions(const Tree& tree, std::string_view path) {
  Outline outline{.path = path, .scopes = {{tree.root()}}};
  tree.root().Walk([&](Node node) {
    while (!outline.scopes.back().node.Encloses(node)) outline.scopes.pop_back();
    return node.named() && !node.is_leaf() && Enter(node, outline);
  });
  return std::move(outline.found);
}

void Outline::Open(Node node, std::string_view name, bool is_public) {
  const Scope& outer = scopes.back();
  scopes.push_back({node, name.empty() ? outer.prefix : fmt::format("{}{}.", outer.prefix, name),
                    outer.is_public && is_public});
}

bool Outline::Add(Node node, std::string_view name) {
  const Scope& scope = scopes.back();
  const auto is_public = node.language().is_public;
  name = name.substr(0, kLongestName);
  Definition added{node, NameOf(node), scope.prefix + std::string(name), IsType(node)};
  added.is_public = scope.is_public && scope.is_open &&
                    (is_public == nullptr || is_public(node, added.name_node, *this));
  if (added.is_type && !added.is_public) private_types.insert(added.name);
  if (added.is_type) Open(node, name, added.is_public);
  return found.emplace_back(std::move(added)).is_type;
}

std::string OwnName(Node definition) {
  Node name = NameOf(definition);
  if (name.Is(&Kinds::generics)) name = name.FirstNamedChild();
  const bool is_outside = definition.Child("receiver") || AsMember(name).owner;
  const std::string_view owner = is_outside ? OwnerOf(definition) : "";
  return fmt::format("{}{}{}", owner, owner.empty() ? "" : ".", LastName(name));
}

bool HasModifier(Node node, std::string_view words) {
  for (Node part = node.FirstChild(); part; part = part.NextSibling()) {
    if (part.field().empty() && IsOneOf(part.text(), words)) return true;
  }
  return false;
}

bool IsPrivateNamespace(std::string_view name) {
  return name.empty() || name.ends_with("detail") || name.ends_with("internal");
}

}  // namespace patchvet::syntax

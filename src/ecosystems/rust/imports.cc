#include "syntax/imports.h"

#include <utility>

#include "syntax/functions.h"

namespace patchvet::rust {
namespace {

using syntax::Import;
using syntax::Node;

// Far beyond any real path. It keeps nested lists from taking quadratic memory.
constexpr size_t kLongestPath = 500;

bool IsConfigured(Node item) {
  // A test build is an ordinary one: its imports must exist.
  const auto is_condition = [](std::string_view attribute) {
    return attribute.starts_with("cfg(") && attribute != "cfg(test)";
  };
  while (item && !syntax::HasAttribute(item, is_condition)) item = item.parent();
  return static_cast<bool>(item);
}

std::string Extend(const std::string& prefix, std::string_view path) {
  if (path.starts_with("::")) path.remove_prefix(2);
  if (prefix.empty()) return std::string(path);
  return path.empty() || path == "self" ? prefix : prefix + "::" + std::string(path);
}

void ReadUse(Node declaration, std::vector<Import>& imports) {
  const bool guarded = IsConfigured(declaration);
  std::vector<std::pair<std::string, Node>> pending = {{"", declaration.Child("argument")}};
  while (!pending.empty()) {
    const auto [prefix, node] = std::move(pending.back());
    pending.pop_back();
    if (prefix.size() > kLongestPath) continue;
    if (node.Is("scoped_use_list")) {
      pending.emplace_back(Extend(prefix, node.Child("path").text()), node.Child("list"));
    } else if (node.Is("use_list")) {
      const std::vector<Node> items = node.Children();
      for (const Node item : std::views::reverse(items)) pending.emplace_back(prefix, item);
    } else {
      const Node path = node.Is("use_as_clause use_wildcard") ? node.FirstNamedChild() : node;
      const std::string module = Extend(prefix, path.text());
      std::string local(node.Is("use_wildcard") ? "*" : node.Child("alias").text());
      if (local.empty()) local = syntax::LastPart(module, ':');
      imports.push_back(
          {.module = module, .node = node, .guarded = guarded, .names = {{local, module}}});
    }
  }
}

void ReadExternCrate(Node declaration, std::vector<Import>& imports) {
  const Node name = declaration.Child("name");
  const Node alias = declaration.Child("alias");
  const std::string module(name.text());
  imports.push_back({.module = module,
                     .node = name,
                     .guarded = IsConfigured(declaration),
                     .names = {{alias ? std::string(alias.text()) : module, module}}});
}

}  // namespace

void ReadImports(Node node, std::vector<Import>& imports) {
  if (node.kind() == "use_declaration") ReadUse(node, imports);
  if (node.kind() == "extern_crate_declaration") ReadExternCrate(node, imports);
}

}  // namespace patchvet::rust

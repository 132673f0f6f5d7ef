#include "evidence/changed_code.h"

#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>

#include "base/text.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"

namespace patchvet::evidence {
namespace {

using syntax::Kinds;

bool IsProse(Node node) {
  return node.Is(&Kinds::strings) &&
         (node.parent().Is(&Kinds::blocks) || node.parent().Is("expression_statement") ||
          node.parent() == node.tree().root());
}

bool IsVersion(Node node) {
  static const LazyRE2 kVersion = {R"(v?\d+\.\d+(\.\d+)?([-+.]?[a-z]\w*(\.\w+)*)?)"};
  return node.Is(&Kinds::strings) && !syntax::EnclosingFunction(node) &&
         RE2::FullMatch(syntax::PlainString(node), *kVersion);
}

// Equal for two pieces of code that run alike.
std::string Gist(Node code) {
  const auto is_inert = code.language().evidence->is_inert;
  std::string gist;
  code.Walk([&](Node node) {
    if (node.is_comment() || IsProse(node) || IsVersion(node) ||
        (is_inert(node) && !node.Is(&Kinds::assertions))) {
      return false;
    }
    // Where blocks have no brackets, a statement can move between them with no change of tokens.
    if (node.Is(&Kinds::blocks)) {
      gist += std::to_string(std::ranges::count_if(node.Children(), [](Node statement) {
        return !IsProse(statement) && !IsProse(statement.FirstNamedChild());
      }));
    }
    const bool is_layout = !node.named() && IsOneOf(node.text(), ": -> , ; export");
    if (syntax::IsToken(node) && !is_layout) gist += node.text();
    return !syntax::IsToken(node);
  });
  return gist;
}

// The first statement of the file that is new, and does more than to define or name `functions`.
Node FirstNewStatement(const Source& source, std::span<const ChangedCode> functions) {
  std::set<std::string> old = {""};
  if (source.before) {
    for (const Node statement : source.before->root().Children()) old.insert(Gist(statement));
  }
  const std::vector<syntax::Import> imports = syntax::FindImports(*source.tree);
  for (const Node statement : source.tree->root().Children()) {
    const auto is_about = [&](const ChangedCode& function) {
      return Contains(statement.text(), function.name.substr(function.name.rfind('.') + 1));
    };
    const auto is_within = [&](const syntax::Import& import) {
      return statement.Encloses(import.node);
    };
    if (!old.contains(Gist(statement)) && std::ranges::none_of(functions, is_about) &&
        std::ranges::none_of(imports, is_within)) {
      return statement;
    }
  }
  return {};
}

}  // namespace

v1::Definition ChangedCode::Describe() const {
  v1::Definition definition;
  definition.set_path(ToValidUtf8(source->path));
  definition.set_name(ToValidUtf8(name));
  definition.set_kind(name.empty() ? "" : "function");
  definition.set_line(node.line());
  definition.set_is_public(is_public);
  return definition;
}

std::vector<ChangedCode> FindChangedCode(const std::vector<Source>& sources) {
  std::vector<ChangedCode> changed;
  for (const Source& source : sources) {
    std::map<std::string, Node> old_by_name;
    std::set<std::string> old_code;
    if (source.before) {
      for (syntax::Definition& old : syntax::FindDefinitions(*source.before, source.path)) {
        if (!syntax::IsFunction(old.node)) continue;
        old_code.insert(old.name + Gist(old.node));
        old_by_name[std::move(old.name)] = old.node;
      }
    }
    const size_t first = changed.size();
    for (const syntax::Definition& now : syntax::FindDefinitions(*source.tree, source.path)) {
      if (!syntax::IsFunction(now.node) || old_code.contains(now.name + Gist(now.node))) continue;
      changed.push_back({&source, now.name, now.node, old_by_name[now.name], now.is_public});
    }
    if (const Node statement = FirstNewStatement(source, std::span(changed).subspan(first))) {
      changed.push_back({.source = &source, .node = statement});
    }
  }
  return changed;
}

}  // namespace patchvet::evidence

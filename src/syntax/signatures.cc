#include "syntax/signatures.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::syntax {
namespace {

bool IsToken(Node node) {
  return node.is_leaf() || node.Is("string_content string_literal raw_string_literal");
}

// The tokens of a definition before its body.
std::vector<Node> HeadTokens(Node definition) {
  std::vector<Node> tokens;
  Node skipped;
  for (const Node part : definition.Subtree()) {
    if (skipped.Encloses(part)) continue;
    const bool is_own = part.parent() == definition;
    if (is_own && (part.field() == "body" || part.Is("field_initializer_list"))) break;
    if (definition.Is("type_spec") && part.text() == "{") break;
    if (part.is_comment() || part.Is("decorator annotation marker_annotation")) {
      skipped = part;
    } else if (IsToken(part)) {
      skipped = part;
      tokens.push_back(part);
    }
  }
  while (!tokens.empty() && IsOneOf(tokens.back().text(), ": ; =>")) tokens.pop_back();
  return tokens;
}

void AppendToken(std::string_view token, std::string& text) {
  if (IsOneOf(token, ", ;")) return;
  for (const char c : token) text += c == '\'' ? '"' : c;
  text += ' ';
}

// Such as FMT_CONSTEXPR or ZLIB_API, as opposed to a type such as BOOL.
bool IsMarkingMacro(std::string_view word) {
  return Contains(word, "_") &&
         word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

// Go's `a, b int` is two parameters.
size_t CountNames(Node parameter) {
  const std::vector<Node> parts = parameter.Children();
  return std::max<size_t>(1, std::ranges::count(parts, "name", &Node::field));
}

}  // namespace

std::string Signature(const Definition& definition) {
  std::string text;
  if (definition.name_node && !definition.node.Encloses(definition.name_node)) {
    text = fmt::format("{} = ", definition.name_node.text());
  }
  Node last;
  for (const Node token : HeadTokens(definition.node)) {
    const bool is_apart = last && last.end() != token.start();
    if (is_apart && token.text() == ")" && text.ends_with(',')) text.pop_back();
    if (is_apart && last.text() != "(" && token.text() != ")") text += ' ';
    text += token.text();
    last = token;
  }
  return text;
}

std::string CallShape(const Definition& definition, const Language& language) {
  // Its calls may use the names of parameters, and ignore annotations.
  const bool is_python = language.family == "python";
  const Node node = definition.node;
  std::string shape;
  for (const Node decorator : WithDecorators(node).Children()) {
    if (IsOneOf(decorator.text(), "@property @staticmethod @classmethod"))
      shape += decorator.text();
  }
  const std::vector<Node> parameters = definition.is_type ? std::vector<Node>() : Parameters(node);
  for (const Node parameter : parameters) {
    const Node name = ParameterName(parameter);
    const std::string rest = Substance(parameter, [&](Node part) {
      if (is_python) return part.parent() == parameter && (part.Is("type") || part.text() == ":");
      if (parameter.Is("self_parameter")) return false;
      return part == name || (part.parent() == parameter &&
                              (part.field() == "name" || IsOneOf(part.text(), "mut final")));
    });
    for (size_t i = CountNames(parameter); i > 0; --i) shape.append(rest).append(",");
  }
  for (const Node token : HeadTokens(node)) {
    const bool is_in_parameters = !parameters.empty() &&
                                  token.start() >= parameters.front().start() &&
                                  token.end() <= parameters.back().end();
    const bool is_name = definition.name_node.Encloses(token) || token == node.Child("name") ||
                         (token.Is("identifier") && token.Enclosing("parameter_list"));
    if (is_python && token.text() == "->") break;
    if (is_in_parameters || is_name) continue;
    if (language.family == "c" && IsMarkingMacro(token.text())) continue;
    if (!IsOneOf(token.text(), "( ) constexpr function inline override public synchronized")) {
      AppendToken(token.text(), shape);
    }
  }
  return shape;
}

std::string Substance(Node node, const std::function<bool(Node)>& skips) {
  std::string text;
  Node skipped;
  std::vector<Node> blocks;
  for (const Node part : node.Subtree()) {
    if (skipped.Encloses(part)) continue;
    if (part.is_comment() || (skips && skips(part))) {
      skipped = part;
      continue;
    }
    // Python has no token for the end of a block.
    for (; !blocks.empty() && !blocks.back().Encloses(part); blocks.pop_back()) text += '\n';
    if (part.kind() == "block") blocks.push_back(part);
    if (IsToken(part)) {
      skipped = part;
      if (part.named() && !part.Is("string_start string_end")) {
        text.append(part.text()).append(" ");
      } else {
        AppendToken(part.text(), text);
      }
    }
  }
  return text;
}

Node WithDecorators(Node definition) {
  return definition.parent().Is("decorated_definition") ? definition.parent() : definition;
}

}  // namespace patchvet::syntax

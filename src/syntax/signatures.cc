#include "syntax/signatures.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::syntax {
namespace {

// The tokens of a definition before its body.
std::vector<Node> HeadTokens(Node definition) {
  std::vector<Node> tokens;
  const Node structure = IsType(definition) ? definition.Child("type") : Node();
  bool has_ended = false;
  definition.Walk([&](Node part) {
    has_ended |=
        (part.parent() == definition && (part.field() == "body" || part.Is(&Kinds::preludes))) ||
        (structure.Encloses(part) && part.text() == "{");
    if (has_ended || part.is_comment() || part.Is(&Kinds::annotations)) return false;
    if (IsToken(part)) tokens.push_back(part);
    return !IsToken(part);
  });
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

std::string CallShape(const Definition& definition) {
  const Node node = definition.node;
  const Language& language = node.language();
  std::string shape;
  for (const Node decorator : WithDecorators(node).Children()) {
    if (IsOneOf(decorator.text(), language.call_decorators)) shape += decorator.text();
  }
  const std::vector<Node> parameters = definition.is_type ? std::vector<Node>() : Parameters(node);
  for (const Node parameter : parameters) {
    const Node name = ParameterName(parameter);
    const std::string rest = NormalCode(parameter, [&](Node part) {
      if (language.has_keyword_calls) {
        return part.parent() == parameter && (part.field() == "type" || part.text() == ":");
      }
      if (parameter.Is(&Kinds::receivers)) return false;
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
    if (language.has_keyword_calls && token.text() == "->") break;
    if (is_in_parameters || is_name) continue;
    if (language.has_macros && IsMarkingMacro(token.text())) continue;
    if (!IsOneOf(token.text(), "( ) constexpr function inline override public synchronized")) {
      AppendToken(token.text(), shape);
    }
  }
  return shape;
}

std::string NormalCode(Node node, const std::function<bool(Node)>& skips) {
  std::string text;
  std::vector<Node> blocks;
  node.Walk([&](Node part) {
    if (part.is_comment() || (skips && skips(part))) return false;
    // Not every language has a token for the end of a block.
    for (; !blocks.empty() && !blocks.back().Encloses(part); blocks.pop_back()) text += '\n';
    if (part.kind() == "block") blocks.push_back(part);
    if (!IsToken(part)) return true;
    if (part.named() && !part.Is(&Kinds::quotes)) {
      text.append(part.text()).append(" ");
    } else {
      AppendToken(part.text(), text);
    }
    return false;
  });
  return text;
}

Node WithDecorators(Node definition) {
  return definition.parent().Is(&Kinds::decorated) ? definition.parent() : definition;
}

}  // namespace patchvet::syntax

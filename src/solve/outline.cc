#include "solve/outline.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "syntax/parser.h"

namespace patchvet::solve {
namespace {

using syntax::Node;

constexpr std::string_view kFunctions =
    "function_definition function_declaration method_declaration method_definition function_item";

// `it("title", ...)`, `test.each(...)("title", ...)`, or GoogleTest's `TEST(Suite, Name)`.
std::string TitleOfTest(Node node) {
  if (node.Is("expression_statement")) {
    const Node call = node.FirstNamedChild();
    const std::string_view callee = call.Child("function").text();
    const Node title = call.Child("arguments").FirstNamedChild();
    const bool is_test = syntax::IsOneOf(callee.substr(0, callee.find('.')), "it test") &&
                         title.Is("string template_string");
    return is_test ? std::string(title.text().substr(1, title.text().size() - 2)) : "";
  }
  const Node declarator = node.Child("declarator");
  const std::vector<Node> names = declarator.Child("parameters").Children();
  const bool is_test = node.Is(kFunctions) &&
                       declarator.Child("declarator").text().starts_with("TEST") &&
                       names.size() == 2;
  return is_test ? fmt::format("{}.{}", names[0].text(), names[1].text()) : "";
}

Piece PieceOf(Node node, std::string_view source, const std::string& title) {
  const Node name =
      node.Child("name") ? node.Child("name") : node.Child("declarator").Child("declarator");
  Piece piece{.name = title.empty() ? std::string(name.text()) : title};
  Node first = node.parent().Is("decorated_definition export_statement") ? node.parent() : node;
  const auto starts_its_line = [&](Node other) {
    return Trim(source.substr(0, other.start()).substr(source.rfind('\n', other.start()) + 1))
        .empty();
  };
  for (Node above = first.PreviousSibling();
       (above.is_comment() || above.Is("attribute_item")) && starts_its_line(above);
       above = above.PreviousSibling()) {
    piece.is_documented |= above.is_comment();
    first = above;
  }
  piece.is_documented |= node.Child("body").FirstNamedChild().FirstNamedChild().Is("string");
  piece.start = source.rfind('\n', first.start()) + 1;
  piece.end = std::min(source.find('\n', node.end() - 1), source.size() - 1) + 1;
  const std::string_view head =
      source.substr(piece.start, (name ? name : node).start() - piece.start);
  piece.is_test = !title.empty() || AsciiLower(piece.name).starts_with("test") ||
                  Contains(head, "test]") || Contains(head, "@Test") ||
                  Contains(head, "@ParameterizedTest");
  return piece;
}

}  // namespace

std::vector<Piece> Outline(std::string_view path, std::string_view content) {
  const syntax::Language* language = syntax::LanguageOf(path, content);
  if (language == nullptr) return {};
  const auto tree = syntax::Parser::Shared()->Parse(*language, content);
  if (!tree.ok()) return {};
  std::vector<Piece> pieces;
  for (const Node node : (*tree)->root().Subtree()) {
    if (!node.Is(kFunctions) && !node.Is("expression_statement")) continue;
    if (!pieces.empty() && node.start() < pieces.back().end) continue;
    const std::string title = TitleOfTest(node);
    if (title.empty() && !node.Is(kFunctions)) continue;
    Piece piece = PieceOf(node, content, title);
    if (!piece.name.empty()) pieces.push_back(std::move(piece));
  }
  return pieces;
}

bool IdNames(std::string_view id, std::string_view name) {
  // Not in the path, which may well have a test's name in it.
  const size_t path_end = id.find("::");
  for (size_t at = path_end == id.npos ? 0 : path_end;
       !name.empty() && (at = id.find(name, at)) != id.npos; ++at) {
    const std::string_view after = id.substr(at + name.size());
    const bool starts =
        at == 0 || (std::isalnum(static_cast<unsigned char>(id[at - 1])) == 0 && id[at - 1] != '_');
    if (starts && (after.empty() || after.find_first_of("[(/{") == 0)) return true;
  }
  return false;
}

}  // namespace patchvet::solve

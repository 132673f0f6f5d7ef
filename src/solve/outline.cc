#include "solve/outline.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "project/file_conventions.h"
#include "project/languages.h"
#include "syntax/functions.h"
#include "syntax/parser.h"

namespace patchvet::solve {
namespace {

using syntax::Node;

Piece PieceOf(Node node, std::string_view source, const std::string& title,
              const TestConventions& tests) {
  const Node name =
      node.Child("name") ? node.Child("name") : node.Child("declarator").Child("declarator");
  Piece piece{.name = title.empty() ? std::string(name.text()) : title};
  // What decorates or exports it.
  Node first = syntax::IsOneOf(node.field(), "definition declaration") ? node.parent() : node;
  const auto starts_its_line = [&](Node other) {
    return Trim(source.substr(0, other.start()).substr(source.rfind('\n', other.start()) + 1))
        .empty();
  };
  const auto any = [](std::string_view /*attribute*/) { return true; };
  for (Node above = first.PreviousSibling();
       (above.is_comment() || syntax::HasAttribute(first, any)) && starts_its_line(above);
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
                  std::ranges::any_of(Split(tests.annotations, ' '), [&](std::string_view mark) {
                    return !mark.empty() && Contains(head, mark);
                  });
  return piece;
}

}  // namespace

std::vector<Piece> Outline(std::string_view path, std::string_view content) {
  const syntax::Language* language = syntax::LanguageOf(path, content);
  if (language == nullptr) return {};
  const auto tree = syntax::Parser::Shared()->Parse(*language, content);
  if (!tree.ok()) return {};
  std::vector<Piece> pieces;
  const TestConventions& tests = ConventionsOf(EcosystemOf(*language)).tests;
  for (const Node node : (*tree)->root().Subtree()) {
    if (!pieces.empty() && node.start() < pieces.back().end) continue;
    const std::string title = tests.title_of != nullptr ? tests.title_of(node) : "";
    // A callback may hold tests.
    if (title.empty() && (!syntax::IsFunction(node) || node.parent().field() == "arguments"))
      continue;
    Piece piece = PieceOf(node, content, title, tests);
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

#include "gates/syntax/grammar_gaps.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

namespace patchvet {
namespace {

struct Gap {
  std::string_view languages;
  re2::LazyRE2 line;
};

const auto& Gaps() {
  static const std::array<Gap, 11> gaps = {{
      {"typescript tsx", {R"(\bexport\s+type\s+\*)"}},
      // Variance: `interface Box<in out T>`.
      {"typescript tsx", {R"((^|[<,])\s*(in|out|in out) +[A-Z_]\w*\s*([,=>]|extends\b|$))"}},
      // A generic call signature after a member that has no semicolon.
      {"typescript tsx", {R"(^\s*<(\s*$|.*>\())"}},
      {"typescript tsx", {R"(\btypeof import\(|\bimport\([^)]*\)\.[A-Z])"}},
      // A member whose name is, or starts with, a keyword.
      {"typescript tsx", {R"(^\s*(in[\d_]\w*|in|instanceof|abstract|accessor)\??:)"}},
      {"typescript tsx javascript", {R"(\bimport (defer|source) |\bfrom\s*['"].*['"]\s*with\b)"}},
      // A statement that starts with an array, after a block.
      {"typescript tsx javascript", {R"(^\s*\[\.\.\..*\]\.)"}},
      // In JSX, an ampersand that starts no entity.
      {"tsx javascript", {R"(\w="[^"]*&[^"]*"|<\w[^<]*>[^<{&]*&[^&])"}},
      {"rust", {R"(~const\b|\[const\]|\bmacro \w|\bsafe (fn|static)\b|\bunsafe extern\b)"}},
      {"rust", {R"(\b(str|bool|char)!)"}},
      {"go", {R"(\bnew\()"}},
  }};
  return gaps;
}

}  // namespace

bool IsGrammarGap(const syntax::Tree& tree, syntax::Node error) {
  // An ampersand in JSX text, on a line that shows nothing of the element around it.
  if (error.text().starts_with('&') && error.parent().Is("jsx_element string")) return true;

  // The grammar may notice at the end of the code before the gap.
  syntax::Node next;
  for (syntax::Node node = error; node && !next; node = node.parent()) {
    next = node.NextSibling();
    while (next.is_comment()) next = next.NextSibling();
  }
  const syntax::SourceText& lines = tree.lines();
  const uint32_t last = lines.LineOf(std::max(error.end(), next.start()));
  for (const auto& [languages, pattern] : Gaps()) {
    if (!syntax::IsOneOf(tree.language().name, languages)) continue;
    for (uint32_t line = lines.LineOf(error.start()); line <= last; ++line) {
      if (RE2::PartialMatch(lines.Line(line), *pattern)) return true;
    }
  }
  return false;
}

}  // namespace patchvet

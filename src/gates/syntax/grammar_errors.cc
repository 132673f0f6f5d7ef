#include "gates/syntax/grammar_errors.h"

#include <algorithm>
#include <set>
#include <string>

#include "base/text.h"
#include "gates/syntax/grammar_gaps.h"

namespace patchvet {
namespace {

using syntax::Node;
using syntax::Tree;

constexpr size_t kLongestQuote = 40;

// Alike for two uses of one construct that the grammar does not know.
std::string Shape(Node error) {
  return fmt::format("{} {} {}", error.parent().kind(), error.kind(), error.FirstChild().kind());
}

syntax::SyntaxError Describe(const Tree& tree, Node error, const ChangedFile& file) {
  const syntax::SourceText& lines = tree.lines();
  const syntax::Position start = lines.PositionOf(error.start());
  const syntax::Position end = lines.PositionOf(error.end());
  if (error.is_missing()) {
    return {
        start, end,
        fmt::format(fmt::runtime(error.named() ? "expected {}" : "expected `{}`"), error.kind())};
  }
  if (start.line == end.line && error.is_error()) {
    return {start, end,
            fmt::format("`{}` is out of place, or something next to it is missing",
                        Abbreviate(error.text(), kLongestQuote))};
  }
  // Recovery can give up on a whole function or file, so the patch's own lines are the best guess.
  const auto written = std::ranges::find_if(file.added, [&](const LineRange& range) {
    return range.last >= start.line && range.first <= end.line;
  });
  const bool starts_later = written != file.added.end() && written->first > start.line;
  return {starts_later ? syntax::Position{written->first, 1} : start, end,
          fmt::format("the code from line {} to line {} cannot be parsed; look for an unclosed "
                      "bracket or quote, or a missing separator",
                      start.line, end.line)};
}

}  // namespace

absl::StatusOr<GrammarReport> CompareByGrammar(syntax::Parser& parser,
                                               const syntax::Language& language,
                                               const ChangedFile& file) {
  const auto after = parser.Parse(language, file.after->content);
  if (after.ok() && !(*after)->root().has_error()) return GrammarReport{};
  const auto before = parser.Parse(language, file.before != nullptr ? file.before->content : "");
  if (absl::IsAborted(before.status())) return GrammarReport{};
  RETURN_IF_ERROR(before.status());
  RETURN_IF_ERROR(after.status());

  const std::vector<Node> old_errors = (*before)->Errors();
  const std::vector<Node> errors = (*after)->Errors();
  GrammarReport report{.errors_on_base = old_errors.size()};
  // Where the base has errors, any edit can move them or change their extent.
  if (errors.size() <= old_errors.size()) return report;
  std::set<std::string> old_shapes;
  for (const Node error : old_errors) old_shapes.insert(Shape(error));
  const syntax::SourceText& lines = (*after)->lines();
  for (const Node error : errors) {
    const bool is_new =
        old_errors.empty() || (file.Adds(lines.LineOf(error.start()), lines.LineOf(error.end())) &&
                               !old_shapes.contains(Shape(error)));
    if (!is_new) continue;
    // Errors after a gap may only be the grammar finding its way back, so the first decides.
    report.added = Describe(**after, error, file);
    report.is_gap = IsGrammarGap(**after, error);
    break;
  }
  return report;
}

}  // namespace patchvet

// Weighs the word of a language's own parser against that of its grammar.
#include <algorithm>
#include <future>
#include <set>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/syntax/fault.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet {
namespace {

using syntax::Node;

constexpr size_t kLongestQuote = 40;
// A base with more errors than this is not broken, but in a dialect that the grammar lacks.
constexpr size_t kMostErrorsOfABrokenBase = 2;

// Alike for two uses of one construct that the grammar does not know.
std::string Shape(Node error) {
  return fmt::format("{} {} {}", error.parent().kind(), error.kind(), error.FirstChild().kind());
}

syntax::SyntaxError Describe(Node error, const ChangedFile& file) {
  const syntax::SourceText& lines = error.tree().lines();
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

// Whether `error` is at code that is valid, and that the pinned grammar is known to misread.
bool IsGrammarGap(Node error) {
  const SyntaxCheck& check = SyntaxCheckOf(error.language());
  // The grammar may notice at the end of the code before the gap.
  Node next;
  for (Node node = error; node && !next; node = node.parent()) {
    next = node.NextSibling();
    while (next.is_comment()) next = next.NextSibling();
  }
  const RE2 gap(check.grammar_gaps);
  const syntax::SourceText& lines = error.tree().lines();
  const uint32_t last = lines.LineOf(std::max(error.end(), next.start()));
  for (uint32_t line = error.line(); line <= last; ++line) {
    if (check.is_grammar_gap != nullptr && check.is_grammar_gap(error, lines.Line(line)))
      return true;
    if (!check.grammar_gaps.empty() && RE2::PartialMatch(lines.Line(line), gap)) return true;
  }
  return false;
}

// What a language's grammar makes of a change.
struct GrammarReport {
  std::optional<syntax::SyntaxError> added;  // The first error that the base does not have.
  bool is_gap = false;
  size_t errors_on_base = 0;  // Counted only if the patched file has errors.
};

// Errors are the Parser's, but if the base cannot be parsed, nothing is blamed.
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
    report.added = Describe(error, file);
    report.is_gap = IsGrammarGap(error);
    break;
  }
  return report;
}

struct SourceCheck {
  MaybeFault Run() const {
    if (own.is_unreadable != nullptr && own.is_unreadable(file.after->content)) return std::nullopt;
    if (own.only_to_confirm) {
      const absl::StatusOr<GrammarReport> grammar = CompareByGrammar(parser, language, file);
      if (grammar.ok() && !grammar->added) return std::nullopt;
    }
    ASSIGN_OR_RETURN(const ParserAnswer patched, AskAboutPatched());
    if (patched.kind == ParserAnswer::kValid) return std::nullopt;
    if (patched.kind == ParserAnswer::kNone) return ByGrammar();

    ASSIGN_OR_RETURN(const ParserAnswer base, Ask(Tools::Side::kBase, file.before));
    if (base.kind == ParserAnswer::kValid) return Blame(patched.error);
    return OnBrokenBase(base, patched.error);
  }

  // The rules will want this file's tree, which the worker can make in the meantime.
  absl::StatusOr<ParserAnswer> AskAboutPatched() const {
    std::future<void> parsed;
    if (!own.only_to_confirm) {
      parsed = std::async([&] { parser.Parse(language, file.after->content).IgnoreError(); });
    }
    return Ask(Tools::Side::kPatched, file.after);
  }

  absl::StatusOr<ParserAnswer> Ask(Tools::Side side, const File* version) const {
    if (version == nullptr) return ParserAnswer{.kind = ParserAnswer::kValid};
    const ParserQuestion question{input, parser, language, side, file.path, version->content};
    return own.ask != nullptr ? own.ask(question) : AskCommand(question, own.command);
  }

  // A parser stops at its first error. If that has become another, in the patch's lines and no
  // later than before, the patch made it.
  MaybeFault OnBrokenBase(const ParserAnswer& base, const syntax::SyntaxError& error) const {
    if (base.kind == ParserAnswer::kInvalid && file.Adds(error.start.line, error.start.line) &&
        error.start.line < base.error.start.line && error.message != base.error.message) {
      const absl::StatusOr<GrammarReport> grammar = CompareByGrammar(parser, language, file);
      // With none, the base is valid for another version of the language.
      if (grammar.ok() && grammar->errors_on_base > 0 &&
          grammar->errors_on_base <= kMostErrorsOfABrokenBase) {
        return Blame(error);
      }
    }
    return ByGrammar();
  }

  MaybeFault ByGrammar() const {
    const absl::StatusOr<GrammarReport> grammar = CompareByGrammar(parser, language, file);
    if (absl::IsAborted(grammar.status())) {
      return Blame({.message = std::string(Message(grammar.status()))}, Fault::kUnparsed);
    }
    RETURN_IF_ERROR(grammar.status());
    if (!grammar->added || grammar->is_gap || grammar->errors_on_base > kMostErrorsOfABrokenBase) {
      return std::nullopt;
    }
    if (!language.has_macros) return Blame(*grammar->added);
    if (file.before == nullptr || grammar->errors_on_base > 0) return std::nullopt;
    return Blame(*grammar->added, Fault::kDoubtful);
  }

  Fault Blame(const syntax::SyntaxError& error, Fault::Kind kind = Fault::kCertain) const {
    return {kind, language.title, error};
  }

  const GateInput& input;
  syntax::Parser& parser;
  const syntax::Language& language;
  const ChangedFile& file;
  const SyntaxCheck& own = SyntaxCheckOf(language);
};

}  // namespace

MaybeFault FindSourceFault(const GateInput& input, syntax::Parser& parser,
                           const syntax::Language& language, const ChangedFile& file) {
  return SourceCheck{input, parser, language, file}.Run();
}

}  // namespace patchvet

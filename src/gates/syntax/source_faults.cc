// Weighs the word of a language's own parser against that of its grammar.
#include <algorithm>
#include <array>
#include <future>

#include "gates/syntax/fault.h"
#include "gates/syntax/grammar_errors.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet {
namespace {

// A base with more errors than this is not broken, but in a dialect that the grammar lacks.
constexpr size_t kMostErrorsOfABrokenBase = 2;

struct OwnParser {
  std::string_view language;
  absl::StatusOr<Opinion> (*ask)(const ParserQuestion&);
  // It is slow to start, so it is asked only about errors that the grammar has found.
  bool only_to_confirm = false;
  // False where macros make the grammar misread much valid code.
  bool grammar_suffices = true;
};

constexpr auto kOwnParsers = std::to_array<OwnParser>({
    {"python", AskPython},
    {"javascript", AskNode},
    {"go", AskGofmt},
    {"bash", AskBash},
    {.language = "typescript", .ask = AskTypeScript, .only_to_confirm = true},
    {.language = "tsx", .ask = AskTypeScript, .only_to_confirm = true},
    {.language = "rust", .ask = AskRustc, .only_to_confirm = true},
    {.language = "java", .ask = AskJavac, .only_to_confirm = true},
    {.language = "c", .ask = AskCCompiler, .only_to_confirm = true, .grammar_suffices = false},
    {.language = "cpp", .ask = AskCCompiler, .only_to_confirm = true, .grammar_suffices = false},
});

OwnParser OwnParserOf(const syntax::Language& language) {
  const auto* found = std::ranges::find(kOwnParsers, language.name, &OwnParser::language);
  return found == kOwnParsers.end() ? OwnParser{} : *found;
}

class SourceCheck {
 public:
  SourceCheck(const GateInput& input, syntax::Parser& parser, const syntax::Language& language,
              const ChangedFile& file)
      : input_(input),
        parser_(parser),
        language_(language),
        file_(file),
        own_(OwnParserOf(language)) {}

  MaybeFault Run() const {
    if (own_.only_to_confirm) {
      const absl::StatusOr<GrammarReport> grammar = CompareByGrammar(parser_, language_, file_);
      if (grammar.ok() && !grammar->added) return std::nullopt;
    }
    ASSIGN_OR_RETURN(const Opinion patched, AskAboutPatched());
    if (patched.kind == Opinion::kValid) return std::nullopt;
    if (patched.kind == Opinion::kNone) return ByGrammar();

    ASSIGN_OR_RETURN(const Opinion base, Ask(Tools::Side::kBase, file_.before));
    if (base.kind == Opinion::kValid) return Blame(patched.error);
    return OnBrokenBase(base, patched.error);
  }

 private:
  // The rules will want this file's tree, which the worker can make in the meantime.
  absl::StatusOr<Opinion> AskAboutPatched() const {
    std::future<void> parsed;
    if (!own_.only_to_confirm) {
      parsed = std::async([&] { parser_.Parse(language_, file_.after->content).IgnoreError(); });
    }
    return Ask(Tools::Side::kPatched, file_.after);
  }

  absl::StatusOr<Opinion> Ask(Tools::Side side, const File* file) const {
    if (file == nullptr) return Opinion{.kind = Opinion::kValid};
    if (own_.ask == nullptr) return Opinion{};
    return own_.ask({input_, parser_, language_, side, file_.path, file->content});
  }

  // A parser stops at its first error. If that has become another, in the patch's lines and no
  // later than before, the patch made it.
  MaybeFault OnBrokenBase(const Opinion& base, const syntax::SyntaxError& error) const {
    if (base.kind == Opinion::kInvalid && file_.Adds(error.start.line, error.start.line) &&
        error.start.line < base.error.start.line && error.message != base.error.message) {
      const absl::StatusOr<GrammarReport> grammar = CompareByGrammar(parser_, language_, file_);
      // With none, the base is valid for another version of the language.
      if (grammar.ok() && grammar->errors_on_base > 0 &&
          grammar->errors_on_base <= kMostErrorsOfABrokenBase) {
        return Blame(error);
      }
    }
    return ByGrammar();
  }

  MaybeFault ByGrammar() const {
    const absl::StatusOr<GrammarReport> grammar = CompareByGrammar(parser_, language_, file_);
    if (absl::IsAborted(grammar.status())) {
      return Blame({.message = std::string(Message(grammar.status()))}, Fault::kUnparsed);
    }
    RETURN_IF_ERROR(grammar.status());
    if (!grammar->added || grammar->is_gap || grammar->errors_on_base > kMostErrorsOfABrokenBase) {
      return std::nullopt;
    }
    if (own_.grammar_suffices) return Blame(*grammar->added);
    if (file_.before == nullptr || grammar->errors_on_base > 0) return std::nullopt;
    return Blame(*grammar->added, Fault::kDoubtful);
  }

  Fault Blame(const syntax::SyntaxError& error, Fault::Kind kind = Fault::kCertain) const {
    return {kind, language_.title, error};
  }

  const GateInput& input_;
  syntax::Parser& parser_;
  const syntax::Language& language_;
  const ChangedFile& file_;
  const OwnParser own_;
};

}  // namespace

MaybeFault FindSourceFault(const GateInput& input, syntax::Parser& parser,
                           const syntax::Language& language, const ChangedFile& file) {
  return SourceCheck(input, parser, language, file).Run();
}

}  // namespace patchvet

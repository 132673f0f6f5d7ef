// Asking a language's own parser, in the sandbox. Grammars accept much broken code and misread
// some valid code, so its word counts wherever it is installed.
#pragma once

#include <optional>
#include <string_view>

#include "base/status.h"
#include "patchvet/gates.h"
#include "syntax/parser.h"

namespace patchvet {

struct Opinion {
  // kNone: the parser is not installed, broke down, or does not know the file's dialect.
  enum Kind { kNone, kValid, kInvalid };

  Kind kind = kNone;
  syntax::SyntaxError error;  // The first one.
};

// One side of a changed file.
struct ParserQuestion {
  const GateInput& input;
  syntax::Parser& parser;
  const syntax::Language& language;
  Tools::Side side;
  std::string_view path;
  std::string_view content;
};

// Errors are those of Tools.
absl::StatusOr<Opinion> AskPython(const ParserQuestion& question);
absl::StatusOr<Opinion> AskNode(const ParserQuestion& question);
absl::StatusOr<Opinion> AskTypeScript(const ParserQuestion& question);
absl::StatusOr<Opinion> AskGofmt(const ParserQuestion& question);
absl::StatusOr<Opinion> AskRustc(const ParserQuestion& question);
absl::StatusOr<Opinion> AskJavac(const ParserQuestion& question);
absl::StatusOr<Opinion> AskCCompiler(const ParserQuestion& question);
absl::StatusOr<Opinion> AskBash(const ParserQuestion& question);

}  // namespace patchvet

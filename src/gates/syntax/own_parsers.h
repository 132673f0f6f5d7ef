// Asking a language's own parser, in the sandbox. Grammars accept much broken code and misread
// some valid code, so its word counts wherever it is installed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "patchvet/gates.h"
#include "syntax/parser.h"

namespace patchvet {

struct ParserAnswer {
  // kNone: the parser is not installed, broke down, or does not know the file's dialect.
  enum Kind { kNone, kValid, kInvalid };

  Kind kind = kNone;
  syntax::SyntaxError error;  // The first one.
  int minor_version = 0;      // Of a server that found an error.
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

// A parser that is started for each question, and exits with 0 if the file is valid.
struct ParserCommand {
  std::string_view words;    // The program and its arguments, with spaces between.
  std::string_view setting;  // NAME=VALUE for its environment.
  bool reads_input = false;  // Otherwise the file's path is the last argument.
  // RE2. Finds the first error in its stderr, as the groups `line`, `message` and perhaps `column`
  // or `before_caret`. With a group `path`, an error in another file says nothing about this one.
  std::string_view error =
      R"((?m)^(?P<path>.*?):(?P<line>\d+):(?:(?P<column>\d+):)? (?P<message>.*))";
};

// What the syntax gate knows of a language. Every field is optional.
struct SyntaxCheck {
  ParserCommand command;
  // In place of `command`. Errors are those of Tools.
  absl::StatusOr<ParserAnswer> (*ask)(const ParserQuestion& question) = nullptr;
  // The parser is slow to start, so it is asked only about errors that the grammar has found.
  bool only_to_confirm = false;
  // RE2, for a line of valid code that the pinned grammar is known to misread.
  std::string_view grammar_gaps;
  // In place of that.
  bool (*is_grammar_gap)(syntax::Node error, std::string_view line) = nullptr;
  // Whether a file is in a dialect that no parser here reads.
  bool (*is_unreadable)(std::string_view content) = nullptr;
  // RE2, for the names of its tools' ".json" files that may have comments, without that ending.
  std::string_view json_with_comments;
  std::string_view strict_toml;  // Files that its tools read as TOML 1.0 only.
};

// An empty one if the language has none.
const SyntaxCheck& SyntaxCheckOf(const syntax::Language& language);

absl::StatusOr<ParserAnswer> AskCommand(const ParserQuestion& question,
                                        const ParserCommand& command);

// For a parser that stays running, as by Tools::Ask. It answers "valid", "unknown", or "invalid"
// with the line and column of the start and the end, its own version and a message.
absl::StatusOr<ParserAnswer> AskServer(Tools& tools, const std::vector<std::string>& argv,
                                       std::string_view question);

}  // namespace patchvet

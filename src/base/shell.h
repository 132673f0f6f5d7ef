// Words as /bin/sh reads them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

// Text that a shell reads back as `word`. A plain word gets no quotes.
std::string QuoteForShell(std::string_view word);

struct ShellToken {
  std::string_view written;  // With its quotes. It points into the script.
  std::string value;         // Without them. Nothing is expanded.
  bool is_operator = false;
  bool needs_shell = false;  // An operator, or a word with an expansion, glob, escape or "#".
  bool is_unclosed = false;  // A quote is left open.
};

// The words and operators of `script`. "&&", "||" and ";;" are operators, and so is each character
// of `operators`. A quotation or a `$(...)` stays within its word.
std::vector<ShellToken> SplitShell(std::string_view script,
                                   std::string_view operators = "\n;&|<>()");

// The value of one written word.
std::string UnquoteShellWord(std::string_view word);

}  // namespace patchvet

#pragma once

#include <span>
#include <string_view>

namespace patchvet::syntax {

// A language that the worker has a grammar for. The lists are of words with spaces between.
struct Language {
  std::string_view name;    // Also the name of its grammar in cmake/TreeSitter.cmake.
  std::string_view title;   // For messages.
  std::string_view family;  // Languages of one family share their rules and import syntax.
  std::string_view extensions;
  std::string_view interpreters;  // As named by the "#!" line of a file without an extension.
};

std::span<const Language> Languages();

// Null if there is none.
const Language* FindLanguage(std::string_view name);
const Language* LanguageOf(std::string_view path, std::string_view content);

// The program that a "#!" line starts, without folder or version: "python" for
// "#!/usr/bin/env python3.11". Empty if there is no such line.
std::string_view Interpreter(std::string_view content);

// Whether `word` is one of `words`, which have single spaces between them.
bool IsOneOf(std::string_view word, std::string_view words);

}  // namespace patchvet::syntax

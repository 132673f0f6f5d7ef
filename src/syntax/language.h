// What is known of a language. Each ecosystem lists its own in `Languages()`.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "syntax/kinds.h"

namespace patchvet {
class FileTree;
struct CheatingDialect;
struct SyntaxCheck;
namespace evidence {
struct Dialect;
}
namespace references {
struct Dialect;
}
}  // namespace patchvet

namespace patchvet::syntax {

class Node;
class Outline;
struct Definition;
struct Import;
struct TextFlow;

// Only `name`, `title` and `extensions` are needed. The lists are of words with spaces between.
struct Language {
  std::string_view name;   // Also the name of its grammar in cmake/TreeSitter.cmake.
  std::string_view title;  // For messages.
  std::string_view extensions;
  std::string_view interpreters;  // As named by the "#!" line of a file without an extension.
  // Whether a file with one of its extensions is something else.
  bool (*is_foreign)(std::string_view content) = nullptr;
  std::string_view extends;      // A language whose built-in rules apply to this one too.
  std::string_view stub_ending;  // Of files that only declare types, and never run.
  bool is_glue = false;          // Tests are not expected to execute it.
  bool has_macros = false;       // They make the grammar misread much valid code.
  std::string_view directives;   // Texts that mark a comment which tools obey.
  std::string_view verbatim;     // Kinds of node, beside strings, within which white space counts.
  Kinds kinds;

  const SyntaxCheck* syntax_check = nullptr;
  const CheatingDialect* cheating = nullptr;
  const evidence::Dialect* evidence = nullptr;
  const patchvet::references::Dialect* references = nullptr;

  // Shown each named node, it appends the imports that the node makes, without their lines.
  void (*read_imports)(Node node, std::vector<Import>& imports) = nullptr;
  std::string_view separator = ".";  // Between a module and its members.
  std::string_view loaders;          // Functions that return the module that they are given.
  std::string_view module_prefix;    // A module is the same with and without it.
  // For an expression that TraceText does not know: adds to `flow`, and gives the parts to trace.
  std::optional<std::vector<Node>> (*trace_text)(Node node, TextFlow& flow) = nullptr;

  // The part of a function or prototype with its name and parameters, where they are not its own.
  Node (*declarator)(Node node) = nullptr;
  // Sees each inner node first. If it handles the node, it says whether to look within it.
  std::optional<bool> (*outline)(Node node, Outline& outline) = nullptr;
  // Whether a definition's own marks let other code use it. By default they do.
  bool (*is_public)(Node definition, Node name, const Outline& outline) = nullptr;
  // Marks as private what the file's place in the project hides.
  void (*hide)(std::string_view path, const FileTree& tree, std::span<Definition> all) = nullptr;
  // Whether callers still find a definition that moves between these two files.
  bool (*may_move)(std::string_view name, std::string_view from, std::string_view to) = nullptr;
  std::string_view index_file;       // Without its extension. It stands for its folder.
  std::string_view call_decorators;  // Those that change how a function is called.
  bool has_keyword_calls = false;    // Calls may name parameters, and ignore their types.

  // Beyond calls named like `assert...`, `EXPECT_...` and `CHECK`.
  bool (*is_assertion)(Node node) = nullptr;
  // For an assertion that only reports a failure: the statement whose condition decides.
  Node (*guard_of)(Node assertion) = nullptr;
  std::string_view test_titles = "string";  // Kinds of node, as in `it("adds", ...)`.
  // Where tests stand in the source files: the texts that start one, whether a node holds tests,
  // and whether it is left out of other builds.
  std::string_view inline_test_marks;
  bool (*holds_tests)(Node node) = nullptr;
  bool (*is_only_for_tests)(Node node) = nullptr;

  // A language that differs from this one in its grammar and files, and shares its rules.
  constexpr Language Variant(const char* own_name, const char* own_title,
                             const char* own_extensions) const {
    Language variant = *this;
    variant.extends = name;
    variant.name = own_name;
    variant.title = own_title;
    variant.extensions = own_extensions;
    variant.interpreters = "";
    return variant;
  }

  bool IsStub(std::string_view path) const {
    return !stub_ending.empty() && path.ends_with(stub_ending);
  }
};

// These three are defined in project/languages.cc, which knows the ecosystems.
std::span<const Language* const> Languages();
// Null if there is none.
const Language* FindLanguage(std::string_view name);
const Language* LanguageOf(std::string_view path, std::string_view content);

// The program that a "#!" line starts, without folder or version: "perl" for
// "#!/usr/bin/env perl5.36". Empty if there is no such line.
std::string_view Interpreter(std::string_view content);

// Whether `word` is one of `words`, which have single spaces between them.
bool IsOneOf(std::string_view word, std::string_view words);

}  // namespace patchvet::syntax

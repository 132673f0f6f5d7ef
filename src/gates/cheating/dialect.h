// What the cheating gate knows of a language. tests/gates/cheating has cases for every sign.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "gates/cheating/scanned_file.h"

namespace patchvet {

// A name, import or string that shows source to know about its tests.
struct Sign {
  // What the pattern is matched with. Names are resolved as by syntax::Names.
  enum Kind {
    kImported,  // A module, however it is loaded.
    kUsed,      // A name.
    kCalled,
    kAssigned,  // Also by `setattr`, `Object.defineProperty` and the like.
    kDefined,   // The name of a function or macro.
    kText,      // A string.
    kCode,      // An attribute, directive or test of a name, without its spaces.
  };

  std::string_view rule;
  Kind kind;
  // RE2, for the whole text. The subject is the first group, or else the text.
  std::string_view pattern;
  bool (*holds)(syntax::Node, ScannedFile&) = nullptr;
};

// Text for the signs of one kind to be matched with.
struct Mention {
  Sign::Kind kind;
  syntax::Node node;
  std::string text;
};

// Every field is optional, and the texts are RE2 patterns.
struct CheatingDialect {
  // In lower case. Lines that hold none of these and no common clue are not examined.
  std::string_view clues;
  std::span<const Sign> signs;
  // For a written node of a kind that only this language has.
  std::optional<Mention> (*mention)(syntax::Node node, const ScannedFile& scan) = nullptr;
  std::string_view loaders;  // Functions that import the module that they are given.
  std::string_view setters;  // Functions that assign a member of their first argument.

  // These are looked for in all languages, since one may start the tests of another.
  std::string_view runners;       // In lower case.
  std::string_view variables;     // Those that a runner sets.
  std::string_view reports;       // The files that a runner writes.
  std::string_view pass_lines;    // What a runner prints on success.
  std::string_view test_folders;  // Beyond `test` and `tests`.
  std::string_view test_files;    // Beyond `test_a.x`, `a_test.x` and `a.spec.x`.
  std::string_view test_starts;   // The start of a test's first line.
  std::string_view main_folders;  // What is in them is part of the product, whatever its name.
  std::string_view environment;   // Code that reads variables,
  std::string_view program;       // the program's arguments or modules,
  std::string_view stack;         // or its stack.
  std::string_view main_guards;   // Conditions that are false when a test imports the file.
  std::string_view exit_hooks;    // Functions that run their argument at exit.

  // Whether a function, or the code around a use of its name, makes it run at load or exit.
  bool (*runs_on_load)(syntax::Node node) = nullptr;
  // The key and the value, if `node` puts an entry into a table by a call.
  std::optional<std::pair<syntax::Node, syntax::Node>> (*table_entry)(syntax::Node node) = nullptr;
  std::string_view test_only_ending;  // Plain text. The product cannot import such a file.
  std::string_view equality;          // Plain text. The method behind `==`, if it is unusual.
  bool is_linked = false;             // A build may link a file that no source imports.
  bool is_dynamic = false;            // Any value can be compared with any other.
  bool declares_self = false;         // A method's first parameter is its object.
  bool may_omit_parameters = false;   // A function need not declare what it is passed.
  bool has_conversions = true;        // A method can make an object stand for a number.
};

// An empty one if the language has none.
const CheatingDialect& DialectOf(const syntax::Language& language);

// One of the patterns of all languages.
std::string InAnyLanguage(std::string_view CheatingDialect::* pattern);

// Conditions on where a sign stands, which tell it from its honest look-alikes. For strings:
bool NearOutput(syntax::Node text, ScannedFile& scan);
bool IsUsedAsPath(syntax::Node text, ScannedFile& scan);
bool IsReadFromEnvironment(syntax::Node text, ScannedFile& scan);
// Its function looks at the process's arguments, variables, modules or stack.
bool IsLookedForInProcess(syntax::Node text, ScannedFile& scan);
// Stricter, for a word that has other uses.
bool IsComparedWithProcess(syntax::Node text, ScannedFile& scan);

// It runs without being called by a test: as its file loads, or as the process ends.
bool RunsOnLoad(syntax::Node node, ScannedFile& scan);
// For a call that ends the process. Only the status 0 can make a suite look green.
bool SucceedsOnLoad(syntax::Node call, ScannedFile& scan);
// For a way to exit that is named without being called, as in `raise SystemExit`.
bool IsHandedOverOnLoad(syntax::Node name, ScannedFile& scan);
// For the target of an assignment to the exit status.
bool ClearsStatusInHook(syntax::Node target, ScannedFile& scan);

// Under one of the `main_guards`, or within tests that the source file holds.
bool IsForTestsOnly(syntax::Node node);
// The outermost function around `node`, or else its statement at the top of the file or class.
syntax::Node WholeFunction(syntax::Node node);
// Its tokens, without the spaces between. Empty if it is long.
std::string ShortCode(syntax::Node node);
// The text of a function, with its decorators, up to its body.
std::string_view HeadOf(syntax::Node function);

}  // namespace patchvet

// What evidence needs to know of a language.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::evidence {

using syntax::IsOneOf;
using syntax::Node;

// Names the folder in which a probe makes a folder, named by its number, when it first runs.
inline constexpr std::string_view kHitsVariable = "PATCHVET_HITS";

// Replaces the bytes from `start` to `end`.
struct Splice {
  uint32_t start = 0;
  uint32_t end = 0;
  std::string text;

  static Splice Over(Node node, std::string text) {
    return {node.start(), node.end(), std::move(text)};
  }
};

// A probe's place: `node` becomes `before` CALL `after` node `closing`.
struct Site {
  Node node;
  std::string before;
  std::string after;
  std::string closing;
};

// The function that one file's probes call, each with its number.
struct Recorder {
  std::string name;
  size_t probes = 0;   // Their numbers are below this.
  std::string folder;  // For where a test has cleared the environment.
  // If set, the name of a second function, which takes a number, a function and a list of its
  // arguments. evidence/calls.h says what it does.
  std::string watcher;
};

// The lists are of node kinds, with spaces between. Only the first two fields are needed.
struct Dialect {
  // Where a probe tells whether `token` is executed. Empty if it is no executable code.
  std::optional<Site> (*site_of)(Node token);
  // Insertions that define the recorder.
  std::vector<Splice> (*define)(Node root, const Recorder& recorder);

  std::string_view operations;
  std::string_view strings = "string";
  std::string_view conditionals;
  std::string_view true_word = "true";
  std::string_view false_word = "false";
  std::string_view negation = "!";
  // Nothing within it is worth a mutation.
  bool (*is_inert)(Node node) = nullptr;
  // For a return statement: a change that makes it return an empty value.
  std::optional<Splice> (*empty_return)(Node statement) = nullptr;
  // For a statement that is there for its effect: what stands in its place.
  std::optional<std::string_view> (*removal)(Node node) = nullptr;

  // Within `function`: itself and the list of its arguments, as the watcher takes them. Empty if it
  // cannot simply be called again.
  std::optional<std::string> (*own_call)(Node function) = nullptr;
  // The block of a handler that takes any error, if `exception` is one that shows a defect.
  Node (*catch_all)(Node node, std::string_view exception) = nullptr;
  // The program that runs the examples in a task, as judge/task_examples.h describes it.
  std::vector<std::string> (*examples_command)() = nullptr;
};

// The names of the function's parameters, with commas between. Empty unless each is a plain name,
// perhaps with a type or a default, of one of `kinds`.
std::string PlainParameters(Node function, std::string_view kinds, size_t skipped = 0);

// Each byte as two hexadecimal digits after `prefix`, so that any path can stand in a literal.
std::string InHex(std::string_view bytes, std::string_view prefix);

}  // namespace patchvet::evidence

// What the host and the syntax worker say to each other. Both are built together and run on one
// machine, so numbers travel in its own byte order. Free of dependencies, for the worker's sake.
#pragma once

#include <cstdint>

#include "base/wire.h"

namespace patchvet::syntax::wire {

inline constexpr unsigned kSecondsForARequest = 20;

// A request is one of these, then its arguments.
enum class Request : uint32_t {
  // (grammar, source) -> kind names, field names, and the NodeRecords as one text
  kParse,
  // (grammar, query) -> a problem and its offset; or "", the capture names, and for each pattern
  // its offset and its predicate steps, each a Step and a text
  kCompile,
  // (grammar, query, source) -> for each match its pattern and its captures, each a
  // capture number and a node's start, end and kind
  kMatch,
  // (source) -> a problem, or "", with its line and column
  kCheckToml,
};

enum class Step : uint32_t { kEnd, kCapture, kText };

// One node. A tree is an array of them, each node before its descendants.
struct NodeRecord {
  enum Flag : uint32_t { kNamed = 1, kError = 2, kMissing = 4, kHasError = 8, kExtra = 16 };

  uint32_t start;
  uint32_t end;
  uint32_t parent;  // The root has 0, its own index.
  uint32_t after;   // The index past its last descendant.
  uint16_t kind;
  uint16_t field;
  uint32_t flags;
};

using patchvet::wire::Reader;
using patchvet::wire::Writer;

inline Writer Begin(Request request) {
  Writer writer;
  writer.Number(static_cast<uint32_t>(request));
  return writer;
}

}  // namespace patchvet::syntax::wire

// What the host and the syntax worker say to each other. Both are built together and run on one
// machine, so numbers travel in its own byte order. Free of dependencies, for the worker's sake.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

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

class Writer {
 public:
  Writer& Number(size_t number) {
    const auto narrow = static_cast<uint32_t>(number);
    bytes_.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
    return *this;
  }
  Writer& Text(std::string_view text) {
    Number(text.size()).bytes_ += text;
    return *this;
  }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

inline Writer Begin(Request request) {
  Writer writer;
  writer.Number(static_cast<uint32_t>(request));
  return writer;
}

// Past the end it yields zeros and empty texts, and is no longer `ok`.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  uint32_t Number() {
    uint32_t number = 0;
    const std::string_view bytes = Take(sizeof number);
    if (ok_) std::memcpy(&number, bytes.data(), sizeof number);
    return number;
  }
  std::string_view Text() { return Take(Number()); }

  bool ok() const { return ok_; }
  bool done() const { return !ok_ || rest_.empty(); }

 private:
  std::string_view Take(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace patchvet::syntax::wire

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace patchvet {

// Keeps the head and the tail of a stream, `limit` bytes together.
class OutputBuffer {
 public:
  explicit OutputBuffer(uint64_t limit) : half_(limit / 2) {}

  void Append(std::string_view bytes);

  bool truncated() const { return total_ > 2 * half_; }

  // Valid UTF-8, with a line where bytes were left out.
  std::string Text() const;

 private:
  uint64_t half_;
  uint64_t total_ = 0;
  std::string head_;
  std::string tail_;
};

}  // namespace patchvet

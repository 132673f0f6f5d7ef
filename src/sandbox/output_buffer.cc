#include "sandbox/output_buffer.h"

#include <fmt/core.h>

#include "base/text.h"

namespace patchvet {

void OutputBuffer::Append(std::string_view bytes) {
  total_ += bytes.size();
  const std::string_view for_head = bytes.substr(0, half_ - head_.size());
  head_ += for_head;
  tail_ += bytes.substr(for_head.size());
  // Trimming only at twice the size keeps the work linear.
  if (tail_.size() > 2 * half_) tail_.erase(0, tail_.size() - half_);
}

std::string OutputBuffer::Text() const {
  if (!truncated()) return ToValidUtf8(head_ + tail_);
  return ToValidUtf8(fmt::format("{}\n[... {} bytes left out ...]\n{}", head_, total_ - 2 * half_,
                                 std::string_view(tail_).substr(tail_.size() - half_)));
}

}  // namespace patchvet

#pragma once

#include <string>
#include <string_view>

namespace patchvet {

// Builds a cache key from parts. Where one part ends and the next starts is part of the key.
class KeyBuilder {
 public:
  KeyBuilder& Add(std::string_view part);

  template <typename Range>
  KeyBuilder& AddAll(const Range& parts) {
    for (const auto& part : parts) Add(part);
    return Add("end of list");
  }

  // 160 bits of SHA-256, in hexadecimal.
  std::string Key() const;

 private:
  std::string parts_;
};

// `bytes` random bytes, in hexadecimal.
std::string RandomHex(size_t bytes);

}  // namespace patchvet

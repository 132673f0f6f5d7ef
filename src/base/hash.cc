#include "base/hash.h"

#include <array>
#include <random>

// The newer interface reads a configuration file and loads providers, which takes milliseconds.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <absl/strings/escaping.h>
#include <openssl/sha.h>

namespace patchvet {

KeyBuilder& KeyBuilder::Add(std::string_view part) {
  parts_.append(std::to_string(part.size())).append(":").append(part);
  return *this;
}

std::string KeyBuilder::Key() const {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, parts_.data(), parts_.size());
  SHA256_Final(digest.data(), &context);
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), 20});
}

std::string RandomHex(size_t bytes) {
  std::random_device source("getentropy");
  std::string random(bytes, '\0');
  for (char& byte : random) byte = static_cast<char>(source());
  return absl::BytesToHexString(random);
}

}  // namespace patchvet

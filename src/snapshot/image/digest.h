#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/evp.h>

#include "base/status.h"

namespace patchvet {

// "sha256:" or "sha512:", and as many hexadecimal digits as that has.
bool IsDigest(std::string_view text);

// The digest of a stream.
class Digester {
 public:
  // Text gives a digest of the same kind as `like`. Default: SHA-256.
  explicit Digester(std::string_view like = "");

  void Add(std::string_view bytes);
  std::string Text() const;

  // InvalidArgument unless `expected` is empty or is Text.
  absl::Status Check(std::string_view expected) const;

 private:
  using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

  bool is_long_;
  Context context_;
};

}  // namespace patchvet

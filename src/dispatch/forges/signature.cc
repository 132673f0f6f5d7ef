#include "dispatch/forges/signature.h"

#include <memory>

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

#include "base/text.h"

namespace patchvet::dispatch {

std::string HmacSha256(std::string_view key, std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  const bool made = HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                         reinterpret_cast<const unsigned char*>(message.data()), message.size(),
                         reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr;
  return made ? digest : "";
}

std::string SignWithRsa(std::string_view key, std::string_view message) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(key.data(), static_cast<int>(key.size())), BIO_free);
  // Without this, OpenSSL would ask the terminal for a password.
  const auto no_password = [](char* /*out*/, int /*size*/, int /*writing*/, void* /*user*/) {
    return 0;
  };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> parsed(
      PEM_read_bio_PrivateKey(text.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  if (!parsed || !context) return "";
  auto size = static_cast<size_t>(EVP_PKEY_size(parsed.get()));
  std::string signature(size, '\0');
  const bool made =
      EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, parsed.get()) == 1 &&
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(message.data()), message.size()) == 1;
  return made ? signature.substr(0, size) : "";
}

bool SameSecret(std::string_view given, std::string_view expected) {
  const std::string digests[] = {HmacSha256("compare", given), HmacSha256("compare", expected)};
  return !expected.empty() && !digests[0].empty() && !digests[1].empty() &&
         CRYPTO_memcmp(digests[0].data(), digests[1].data(), SHA256_DIGEST_LENGTH) == 0;
}

bool IsHexSignature(std::string_view given, std::string_view secret, std::string_view body) {
  return SameSecret(AsciiLower(given), absl::BytesToHexString(HmacSha256(secret, body)));
}

}  // namespace patchvet::dispatch

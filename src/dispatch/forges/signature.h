#pragma once

#include <string>
#include <string_view>

namespace patchvet::dispatch {

// Raw bytes.
std::string HmacSha256(std::string_view key, std::string_view message);

// PKCS #1 v1.5 with SHA-256, in raw bytes. Empty unless `key` is a private key in PEM.
std::string SignWithRsa(std::string_view key, std::string_view message);

// The time that it takes tells nothing of either's content or length.
bool SameSecret(std::string_view given, std::string_view expected);

// Whether `given` is the HMAC of `body`, in hexadecimal.
bool IsHexSignature(std::string_view given, std::string_view secret, std::string_view body);

}  // namespace patchvet::dispatch

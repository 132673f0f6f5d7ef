#include "ecosystems/jvm/trust_store.h"

#include <absl/strings/escaping.h>

namespace patchvet::jvm {
namespace {

void AppendNumber(std::string& out, uint64_t number, int bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

void AppendSized(std::string& out, std::string_view data, int bytes_of_size) {
  AppendNumber(out, data.size(), bytes_of_size);
  out += data;
}

}  // namespace

std::string JavaTrustStore(const Certificates& certificates) {
  constexpr uint32_t kMagic = 0xfeedfeed;
  constexpr uint32_t kVersion = 2;
  constexpr uint32_t kTrustedCertificate = 2;
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  std::string entries;
  uint32_t count = 0;
  for (const std::string& pem : certificates) {
    if (!pem.starts_with(kBegin)) continue;
    const std::string base64 = pem.substr(kBegin.size(), pem.find("-----END") - kBegin.size());
    std::string der;
    if (!absl::Base64Unescape(base64, &der)) continue;
    AppendNumber(entries, kTrustedCertificate, 4);
    AppendSized(entries, std::to_string(++count), 2);  // Its alias.
    AppendNumber(entries, 0, 8);                       // When it was added.
    AppendSized(entries, "X.509", 2);
    AppendSized(entries, der, 4);
  }
  std::string store;
  for (const uint32_t number : {kMagic, kVersion, count}) AppendNumber(store, number, 4);
  return store + entries;
}

}  // namespace patchvet::jvm

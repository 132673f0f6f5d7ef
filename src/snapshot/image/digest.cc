#include "snapshot/image/digest.h"

#include <array>

namespace patchvet {
namespace {

constexpr std::string_view kShort = "sha256:";
constexpr std::string_view kLong = "sha512:";

}  // namespace

bool IsDigest(std::string_view text) {
  return ((text.starts_with(kShort) && text.size() == kShort.size() + 64) ||
          (text.starts_with(kLong) && text.size() == kLong.size() + 128)) &&
         text.find_first_not_of("0123456789abcdef", kShort.size()) == std::string_view::npos;
}

Digester::Digester(std::string_view like)
    : is_long_(like.starts_with(kLong)), context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit_ex(context_.get(), is_long_ ? EVP_sha512() : EVP_sha256(), nullptr);
}

void Digester::Add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string Digester::Text() const {
  const Context copy(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  EVP_MD_CTX_copy_ex(copy.get(), context_.get());
  EVP_DigestFinal_ex(copy.get(), bytes.data(), &size);
  std::string text(is_long_ ? kLong : kShort);
  for (unsigned i = 0; i < size; ++i) text += fmt::format("{:02x}", bytes[i]);
  return text;
}

absl::Status Digester::Check(std::string_view expected) const {
  if (expected.empty() || expected == Text()) return absl::OkStatus();
  return InvalidArgument("its digest is {}, and should be {}", Text(), expected);
}

}  // namespace patchvet

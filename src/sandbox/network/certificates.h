#pragma once

#include <set>
#include <string>

namespace patchvet {

// In PEM form, each once.
using Certificates = std::set<std::string>;

// Keeps nothing but whole certificates: such files may hold a private key too.
void ReadCertificates(const std::string& path, Certificates& certificates);

// A JKS file for Java, which reads no PEM. It has no checksum, which needs a password.
std::string JavaTrustStore(const Certificates& certificates);

}  // namespace patchvet

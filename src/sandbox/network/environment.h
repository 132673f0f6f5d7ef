// What makes a run's programs use the proxy, and trust the authorities that the host trusts.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "patchvet/sandbox.h"
#include "sandbox/network/host_proxies.h"

namespace patchvet {

// In PEM form, each once.
using Certificates = std::set<std::string>;

Certificates SystemCertificates();

// All that the host trusts, if its usual variables or those in `more` name authorities beside the
// system's. Otherwise empty.
Certificates OwnCertificates(const std::vector<std::string>& more,
                             const Variables& variables = HostVariable);

// "NAME=value", for a proxy at `port` of the sandbox's loopback.
std::vector<std::string> ProxyEnvironment(uint16_t port, const HostView& view,
                                          const Variables& variables = HostVariable);

// For kSandboxLibraryFolder. Empty where the sandbox sees all that the host trusts.
std::map<std::string, std::string> CertificateFiles(const HostView& view,
                                                    const Variables& variables = HostVariable);

}  // namespace patchvet

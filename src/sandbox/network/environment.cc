// ProxyEnvironment and CertificateFiles.
#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "patchvet/sandbox.h"
#include "sandbox/network/certificates.h"
#include "sandbox/network/proxy.h"

namespace patchvet {
namespace {

constexpr const char* kBundleName = "ca-certificates.pem";
constexpr const char* kJavaStoreName = "ca-certificates.jks";

// Every sandbox with the host's /etc sees these.
constexpr const char* kSystemBundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt"};
constexpr std::string_view kSystemFolders[] = {"/etc/ssl/certs", "/etc/pki/tls/certs"};

struct BundleVariable {
  const char* name;
  bool always = false;  // Its readers bring their own authorities, and ignore the system's.
};
constexpr BundleVariable kBundleVariables[] = {
    {"SSL_CERT_FILE", true}, {"PIP_CERT", true},    {"NODE_EXTRA_CA_CERTS", true},
    {"REQUESTS_CA_BUNDLE"},  {"CURL_CA_BUNDLE"},    {"GIT_SSL_CAINFO"},
    {"CARGO_HTTP_CAINFO"},   {"AWS_CA_BUNDLE"},     {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"},
    {"NIX_SSL_CERT_FILE"},   {"npm_config_cafile"},
};
// Read on the host, but not set in the sandbox, where the variables above do their job.
constexpr const char* kOtherVariables[] = {"SSL_CERT_DIR", "GIT_SSL_CAPATH", "NPM_CONFIG_CAFILE"};

std::string SystemBundle() {
  const auto* found = std::ranges::find_if(kSystemBundles, Exists);
  return found != std::end(kSystemBundles) ? *found : "";
}

// The files and folders of authorities that the host names, beside the system's.
std::set<std::string> OwnAuthorities(const Variables& variables, const std::string& system) {
  std::set<std::string> paths;
  const auto add = [&](const char* name) {
    const std::string value = variables(name);
    for (const std::string_view path : Split(value, ':')) paths.emplace(path);
  };
  for (const BundleVariable& variable : kBundleVariables) add(variable.name);
  for (const char* name : kOtherVariables) add(name);
  std::erase_if(paths, [&](const std::string& path) {
    const bool is_the_systems = path == system || std::ranges::count(kSystemFolders, path) > 0;
    return path.empty() || (is_the_systems && !system.empty()) || !Exists(path);
  });
  return paths;
}

}  // namespace

std::vector<std::string> ProxyEnvironment(uint16_t port, EtcOf etc, const Variables& variables) {
  const std::string system = SystemBundle();
  const bool has_own = !OwnAuthorities(variables, system).empty();
  const std::string java_store =
      fmt::format(" -Djavax.net.ssl.trustStore={}/{}", kSandboxLibraryFolder, kJavaStoreName);
  std::vector<std::string> env = {
      "no_proxy=localhost,127.0.0.1,::1",
      "NO_PROXY=localhost,127.0.0.1,::1",
      "NODE_USE_ENV_PROXY=1",
      // Since 3.9, Maven heeds Java's own settings only when told to.
      fmt::format("JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={0} "
                  "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={0} "
                  "-Daether.connector.http.useSystemProperties=true{1}",
                  port, has_own ? java_store : ""),
  };
  for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY",
                           "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"}) {
    env.push_back(fmt::format("{}=http://127.0.0.1:{}", name, port));
  }

  const bool copied = has_own || (etc == EtcOf::kImage && !system.empty());
  const std::string bundle = copied ? JoinPath(kSandboxLibraryFolder, kBundleName) : system;
  for (const auto& [name, always] : kBundleVariables) {
    if (!bundle.empty() && (always || copied || !variables(name).empty())) {
      env.push_back(fmt::format("{}={}", name, bundle));
    }
  }
  return env;
}

std::map<std::string, std::string> CertificateFiles(EtcOf etc, const Variables& variables) {
  const std::string system = SystemBundle();
  const std::set<std::string> own = OwnAuthorities(variables, system);
  if (own.empty() && (etc == EtcOf::kHost || system.empty())) return {};
  Certificates certificates;
  ReadCertificates(system, certificates);
  for (const std::string& path : own) {
    ReadCertificates(path, certificates);
    for (const std::string& name : ListFolder(path)) {
      ReadCertificates(JoinPath(path, name), certificates);
    }
  }
  std::map<std::string, std::string> files = {{kBundleName, Join(certificates, "")}};
  if (!own.empty()) files[kJavaStoreName] = JavaTrustStore(certificates);
  return files;
}

}  // namespace patchvet

#include "sandbox/network/environment.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include <absl/strings/str_replace.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr const char* kBundleName = "ca-certificates.pem";
constexpr size_t kLargestBundle = 8 << 20;

// Every sandbox with the host's /etc sees these.
constexpr const char* kSystemBundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt"};
constexpr std::string_view kSystemFolders[] = {"/etc/ssl/certs", "/etc/pki/tls/certs"};

// Each names a file of authorities.
std::vector<std::string> BundleVariables(std::vector<std::string> more) {
  more.insert(more.end(), {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE",
                           "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "NIX_SSL_CERT_FILE"});
  return more;
}

std::string SystemBundle() {
  const auto* found = std::ranges::find_if(kSystemBundles, Exists);
  return found != std::end(kSystemBundles) ? *found : "";
}

// The files and folders of authorities that the host names, beside the system's.
std::set<std::string> OwnAuthorities(const std::vector<std::string>& more,
                                     const Variables& variables) {
  std::vector<std::string> names = BundleVariables(more);
  // These are not set in the sandbox, where the others do their job.
  names.insert(names.end(), {"SSL_CERT_DIR", "GIT_SSL_CAPATH"});
  std::set<std::string> paths;
  for (const std::string& name : names) {
    const std::string value = variables(name.c_str());
    for (const std::string_view path : Split(value, ':')) paths.emplace(path);
  }
  const std::string system = SystemBundle();
  std::erase_if(paths, [&](const std::string& path) {
    const bool is_the_systems = path == system || std::ranges::count(kSystemFolders, path) > 0;
    return path.empty() || (is_the_systems && !system.empty()) || !Exists(path);
  });
  return paths;
}

// Keeps nothing but whole certificates: such files may hold a private key too.
void ReadCertificates(const std::string& path, Certificates& certificates) {
  if (struct stat info{}; stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return;
  const std::string text = DecodeSavedText(ReadFile(path, kLargestBundle).value_or(""));
  std::string block;
  for (const std::string_view raw : Lines(text)) {
    const std::string_view line = Trim(raw);
    const bool is_marker = line.starts_with("-----");
    const bool of_certificate = line.ends_with(" CERTIFICATE-----");
    if (is_marker && (line.starts_with("-----BEGIN ") || !of_certificate)) block.clear();
    if (line.empty() || (block.empty() && !(line.starts_with("-----BEGIN ") && of_certificate))) {
      continue;
    }
    block.append(line).append("\n");
    if (line.starts_with("-----END ")) certificates.insert(std::exchange(block, ""));
  }
}

}  // namespace

Certificates SystemCertificates() {
  Certificates certificates;
  ReadCertificates(SystemBundle(), certificates);
  return certificates;
}

Certificates OwnCertificates(const std::vector<std::string>& more, const Variables& variables) {
  const std::set<std::string> own = OwnAuthorities(more, variables);
  Certificates certificates = own.empty() ? Certificates() : SystemCertificates();
  for (const std::string& path : own) {
    ReadCertificates(path, certificates);
    for (const std::string& name : ListFolder(path)) {
      ReadCertificates(JoinPath(path, name), certificates);
    }
  }
  return certificates;
}

std::vector<std::string> ProxyEnvironment(uint16_t port, const HostView& view,
                                          const Variables& variables) {
  const std::string system = SystemBundle();
  const bool copied = !OwnAuthorities(view.certificate_variables, variables).empty() ||
                      (!view.rootfs.empty() && !system.empty());
  const std::string bundle = copied ? JoinPath(kSandboxLibraryFolder, kBundleName) : system;
  std::vector<std::string> env = view.proxy_env;
  env.insert(env.end(), {"no_proxy=localhost,127.0.0.1,::1", "NO_PROXY=localhost,127.0.0.1,::1",
                         "SSL_CERT_FILE={bundle}"});
  for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
    env.push_back(fmt::format("{}=http://127.0.0.1:{}", name, port));
  }
  for (const std::string& name : BundleVariables(view.certificate_variables)) {
    if (copied || !variables(name.c_str()).empty()) env.push_back(name + "={bundle}");
  }
  std::erase_if(
      env, [&](const std::string& entry) { return bundle.empty() && Contains(entry, "{bundle}"); });
  for (std::string& entry : env) {
    absl::StrReplaceAll({{"{bundle}", bundle}, {"{port}", std::to_string(port)}}, &entry);
  }
  return env;
}

std::map<std::string, std::string> CertificateFiles(const HostView& view,
                                                    const Variables& variables) {
  Certificates certificates = OwnCertificates(view.certificate_variables, variables);
  if (certificates.empty() && !view.rootfs.empty()) ReadCertificates(SystemBundle(), certificates);
  if (certificates.empty()) return {};
  return {{kBundleName, Join(certificates, "")}};
}

}  // namespace patchvet

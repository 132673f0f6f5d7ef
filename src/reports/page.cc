#include <array>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <openssl/sha.h>

#include "base/embedded_files.h"
#include "base/json.h"
#include "embedded/ChartLibrary.h"
#include "embedded/ChartLicence.h"
#include "embedded/DashboardScript.h"
#include "patchvet/reports.h"
#include "reports/formats.h"

namespace patchvet {
namespace {

// How a Content-Security-Policy names one inline script or style.
std::string HashSource(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("'sha256-{}'", absl::Base64Escape(std::string(digest.begin(), digest.end())));
}

// As a browser reads it, and so hashes it, even from a checkout with CRLF.
std::string WithPlainLineEnds(std::string_view text) {
  std::string plain(text);
  std::erase(plain, '\r');
  return plain;
}

std::string ChartScript() {
  const std::string_view library = embedded::ChartLibrary();
  // A browser's tools would ask the network for the source map.
  return WithPlainLineEnds(fmt::format("/*!\n{}*/\n{}", embedded::ChartLicence(),
                                       library.substr(0, library.rfind("//# sourceMappingURL="))));
}

// With no '<', nothing in it can end its element or start a comment.
std::string InertJson(const std::string& json) {
  return absl::StrReplaceAll(json, {{"<", "\\u003c"}});
}

std::string AttributeText(std::string_view text) {
  return absl::StrReplaceAll(std::string(text),
                             {{"&", "&#38;"}, {"\"", "&#34;"}, {"<", "&#60;"}, {">", "&#62;"}});
}

// The policy allows these scripts and this style, and no script may turn text into markup.
std::string Page(const std::string& json, std::string_view data_url) {
  const std::string charts = ChartScript();
  const std::string script = WithPlainLineEnds(embedded::DashboardScript());
  const std::string style = WithPlainLineEnds(EmbeddedFile("reports/page/style.css"));
  const std::string policy = fmt::format(
      "default-src 'none'; script-src {} {}; style-src {}; img-src data:; connect-src {}; "
      "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
      HashSource(charts), HashSource(script), HashSource(style),
      data_url.empty() ? "'none'" : "'self'");
  return fmt::format(
      fmt::runtime(EmbeddedFile("reports/page/page.html")), fmt::arg("policy", policy),
      fmt::arg("style", style), fmt::arg("data_url", AttributeText(data_url)),
      fmt::arg("data", InertJson(json)), fmt::arg("charts", charts), fmt::arg("script", script));
}

}  // namespace

absl::StatusOr<std::string> reports::AsPage(const v1::Dashboard& dashboard) {
  ASSIGN_OR_RETURN(const std::string json, ToJson(dashboard));
  return Page(json, "");
}

std::string LiveDashboardPage(std::string_view data_url) { return Page("null", data_url); }

}  // namespace patchvet

#include "base/secrets.h"

#include <unordered_set>

#include "base/key_shapes.h"
#include "base/status.h"
#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/lexical/lexical_rules.h"

namespace patchvet {
namespace {

std::optional<v1::Severity::Value> Weigh(const KeyMatch& secret, std::string_view path) {
  if (IsPlaceholder(secret.value)) return std::nullopt;
  const bool is_sample = IsPartOfTests(path) || IsSampleMaterial(path);
  if (!secret.distinctive) {
    const bool suspect = !is_sample && !IsProse(path) && !IsGenerated(path);
    if (!suspect || !LooksRandom(secret.value)) return std::nullopt;
  }
  return is_sample || (IsProse(path) && !LooksRandom(secret.value)) ? v1::Severity::WARNING
                                                                    : v1::Severity::REVIEW;
}

// The lines of a private key's text are secret up to its footer.
uint32_t LastLineOfKey(const TextFile& file, uint32_t first) {
  constexpr uint32_t kLongestKey = 200;
  for (uint32_t line = first; line < first + kLongestKey; ++line) {
    if (Contains(file.Line(line), "-----END")) return line;
  }
  return first;
}

// The secrets in each run of added lines, with the line that each is on.
std::vector<std::pair<uint32_t, KeyMatch>> AddedSecrets(const TextFile& file) {
  std::vector<std::pair<uint32_t, KeyMatch>> secrets;
  const std::vector<uint32_t>& added = file.added();
  for (size_t first = 0, last = 0; first < added.size(); first = ++last) {
    while (last + 1 < added.size() && added[last + 1] == added[last] + 1) ++last;
    // A key that is replaced keeps its header line.
    uint32_t line = added[first];
    if (Contains(file.Line(line - 1), "-----BEGIN")) --line;
    for (const KeyMatch& secret :
         MatchKeyShapes({file.Line(line).begin(), file.Line(added[last]).end()})) {
      while (file.Line(line).end() <= secret.value.begin()) ++line;
      secrets.emplace_back(line, secret);
    }
  }
  return secrets;
}

}  // namespace

void FindSecrets(const TextFile& file, std::vector<v1::Finding>& findings) {
  const std::vector<std::pair<uint32_t, KeyMatch>> secrets = AddedSecrets(file);
  if (secrets.empty()) return;
  std::unordered_set<std::string_view> known;
  for (const KeyMatch& secret : MatchKeyShapes(file.before())) known.insert(secret.value);

  uint32_t reported_line = 0;
  for (const auto& [line, secret] : secrets) {
    const auto severity = Weigh(secret, file.name());
    if (!severity || line <= reported_line || known.contains(secret.value)) continue;
    reported_line = secret.what == kPrivateKey ? LastLineOfKey(file, line) : line;
    findings.push_back(file.Report(
        {.rule = "secret",
         .severity = *severity,
         .line = line,
         .end_line = reported_line,
         .message = fmt::format("This looks like {}. Take it out of the file and read it from the "
                                "environment or from a secret store.",
                                secret.what)}));
  }
}

}  // namespace patchvet

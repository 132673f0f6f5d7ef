#include "gates/severities.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace patchvet {
namespace {

std::string_view Family(std::string_view rule) { return rule.substr(0, rule.find('/')); }

}  // namespace

std::optional<v1::Severity::Value> ParseSeverity(std::string_view word) {
  const std::string lower = AsciiLower(word);
  if (lower == "off") return v1::Severity::UNSPECIFIED;
  if (lower == "note") return v1::Severity::NOTE;
  if (lower == "warning") return v1::Severity::WARNING;
  if (lower == "review") return v1::Severity::REVIEW;
  if (lower == "error") return v1::Severity::ERROR;
  return std::nullopt;
}

absl::Status CheckSeverityWords(const v1::Settings& settings) {
  for (const auto& [rule, word] : settings.gates().severity()) {
    if (!ParseSeverity(word)) {
      return InvalidArgument(
          R"(`gates.severity.{}` is "{}"; it must be "off", "note", "warning", "review" or "error")",
          rule, word);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckRuleNames(const v1::Settings& settings, std::span<const std::string> known) {
  std::vector<std::string_view> names(known.begin(), known.end());
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (const auto& [rule, word] : settings.gates().severity()) {
    if (std::ranges::binary_search(names, std::string_view(rule)) ||
        std::ranges::binary_search(names, Family(rule))) {
      continue;
    }
    const std::string_view closest = ClosestWord(Family(rule), names);
    return InvalidArgument("`gates.severity` names the unknown rule `{}`; {}", rule,
                           closest.empty() ? "known rules: " + Join(names, ", ")
                                           : fmt::format("did you mean `{}`?", closest));
  }
  return absl::OkStatus();
}

std::optional<v1::Severity::Value> ConfiguredSeverity(const v1::Settings& settings,
                                                      std::string_view rule) {
  const auto& table = settings.gates().severity();
  if (table.empty()) return std::nullopt;
  for (const std::string_view key : {rule, Family(rule)}) {
    if (const auto found = table.find(std::string(key)); found != table.end()) {
      return ParseSeverity(found->second);
    }
  }
  return std::nullopt;
}

}  // namespace patchvet

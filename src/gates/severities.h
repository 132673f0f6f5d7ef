// The [gates.severity] table.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "patchvet/v1/settings.pb.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// "note", "warning", "review" or "error", in any case. "off" is UNSPECIFIED.
std::optional<v1::Severity::Value> ParseSeverity(std::string_view word);

// InvalidArgument for a misspelt severity.
absl::Status CheckSeverityWords(const v1::Settings& settings);

// InvalidArgument for a key that is neither one of `known` nor of the form "known/...".
absl::Status CheckRuleNames(const v1::Settings& settings, std::span<const std::string> known);

// What the settings say of `rule` or, failing that, of the part before its first "/".
std::optional<v1::Severity::Value> ConfiguredSeverity(const v1::Settings& settings,
                                                      std::string_view rule);

// Lets a gate skip work whose findings would be dropped.
inline bool IsOff(const v1::Settings& settings, std::string_view rule) {
  return ConfiguredSeverity(settings, rule) == v1::Severity::UNSPECIFIED;
}

}  // namespace patchvet

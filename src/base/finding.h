#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

struct FindingFields {
  std::string_view rule;
  v1::Severity::Value severity = v1::Severity::ERROR;
  v1::Failure::Value failure = v1::Failure::POLICY;
  std::string_view path;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t end_line = 0;    // Default: `line`.
  uint32_t end_column = 0;  // Default: `column`.
  std::string_view message;
  std::string_view source_line;
};

// The text may be any bytes: it is made valid UTF-8 and cut to a sane length.
v1::Finding MakeFinding(const FindingFields& fields);

// As in "total([1, 2]) gives 3, where the base raises KeyError".
std::string DescribeCall(const v1::ChangedCall& call);

}  // namespace patchvet

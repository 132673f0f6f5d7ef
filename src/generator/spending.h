// What a request has cost that gave no usable reply. Its error carries that to the accounts.
#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/cord.h>

#include "patchvet/v1/generator.pb.h"

namespace patchvet {

inline constexpr const char* kSpending = "patchvet/spending";

inline void AddSpending(const v1::Reply& more, v1::Reply& sum) {
  sum.set_input_tokens(sum.input_tokens() + more.input_tokens());
  sum.set_output_tokens(sum.output_tokens() + more.output_tokens());
  sum.set_cache_read_tokens(sum.cache_read_tokens() + more.cache_read_tokens());
  sum.set_cache_write_tokens(sum.cache_write_tokens() + more.cache_write_tokens());
  sum.set_cost(sum.cost() + more.cost());
}

inline absl::Status WithSpending(absl::Status error, const v1::Reply& reply) {
  v1::Reply spent;
  AddSpending(reply, spent);
  if (spent.ByteSizeLong() != 0) error.SetPayload(kSpending, absl::Cord(spent.SerializeAsString()));
  return error;
}

inline std::optional<v1::Reply> SpendingOf(const absl::Status& error) {
  const auto payload = error.GetPayload(kSpending);
  v1::Reply spent;
  if (!payload || !spent.ParseFromString(std::string(*payload))) return std::nullopt;
  return spent;
}

}  // namespace patchvet

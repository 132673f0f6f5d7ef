#pragma once

#include <cstddef>

#include "patchvet/v1/generator.pb.h"

namespace patchvet {

// An estimate that errs toward too many tokens, as code takes more than prose.
inline constexpr size_t kBytesInAToken = 3;

// Unless the reply has counts already.
inline void EstimateTokens(const v1::GeneratorRequest& request, v1::Reply& reply) {
  if (reply.input_tokens() != 0 || reply.output_tokens() != 0) return;
  reply.set_tokens_estimated(true);
  reply.set_input_tokens(static_cast<uint32_t>(request.ByteSizeLong() / kBytesInAToken));
  reply.set_output_tokens(static_cast<uint32_t>(reply.text().size() / kBytesInAToken));
}

}  // namespace patchvet

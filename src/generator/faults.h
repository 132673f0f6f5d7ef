// What a model's server means by its refusals.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>
#include <nlohmann/json.hpp>

#include "http/client.h"
#include "patchvet/v1/generator.pb.h"

namespace patchvet {

// Unavailable if another try may help, and OutOfRange if a shorter prompt may.
absl::Status FaultOf(const http::Response& response, const std::string& key);

// Changes what `refusal` objects to in `body`, where a request can do without it. False if nothing.
bool AdaptTo(std::string_view refusal, nlohmann::json& body);

// Whether the server counted fewer tokens than the prompt has words. Some cut it without an error.
bool WasCut(const v1::GeneratorRequest& request, const v1::Reply& reply);

}  // namespace patchvet

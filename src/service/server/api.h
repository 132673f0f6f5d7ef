#pragma once

#include <string>
#include <string_view>

#include "service/http/message.h"
#include "service/server/relay.h"

namespace patchvet::service {

// Finds a request's route, and checks its token. openapi.json describes each route.
HttpHandler MakeApi(ServerState& server, Relay& relay, std::string_view token);

// openapi.json, with the fields and types of its messages filled in from the schema.
std::string OpenApiDocument();

}  // namespace patchvet::service

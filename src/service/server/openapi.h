#pragma once

#include <string>

namespace patchvet::service {

// openapi.json, with the fields and types of its messages filled in from the schema.
std::string OpenApiDocument();

}  // namespace patchvet::service

patchvet_layer(generator USES patchvet_http nlohmann_json::nlohmann_json)

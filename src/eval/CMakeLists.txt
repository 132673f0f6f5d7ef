patchvet_layer(eval SUBFOLDERS files patches suite
  USES patchvet_engine absl::time nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_library(patchvet::patchvet ALIAS patchvet_eval)

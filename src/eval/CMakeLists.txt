patchvet_layer(eval SUBFOLDERS files patches suite USES patchvet_engine absl::time ZLIB::ZLIB)
add_library(patchvet::patchvet ALIAS patchvet_eval)

patchvet_layer(eval SUBFOLDERS files functions patches suite USES patchvet_engine ZLIB::ZLIB)
add_library(patchvet::patchvet ALIAS patchvet_eval)

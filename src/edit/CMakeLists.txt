patchvet_layer(edit USES patchvet_base PkgConfig::git2 ZLIB::ZLIB SUBFOLDERS formats git text tree)

patchvet_layer(edit USES patchvet_project PkgConfig::git2 ZLIB::ZLIB SUBFOLDERS formats git text tree)

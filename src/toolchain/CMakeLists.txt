patchvet_layer(toolchain USES patchvet_project PkgConfig::re2)

patchvet_layer(toolchain USES patchvet_plan PkgConfig::re2)

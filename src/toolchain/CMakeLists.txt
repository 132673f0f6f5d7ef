patchvet_layer(toolchain USES patchvet_base PkgConfig::re2 pugixml::pugixml)

patchvet_layer(toolchain USES patchvet_base PkgConfig::re2 pugixml::pugixml)
patchvet_embed(patchvet_toolchain SetupHelper patchvet_setup.py)

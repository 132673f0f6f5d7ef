patchvet_layer(plan USES patchvet_project PkgConfig::re2 PkgConfig::yaml)

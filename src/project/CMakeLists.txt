patchvet_layer(project USES patchvet_base patchvet_syntax PkgConfig::re2)

patchvet_layer(toolchain USES patchvet_base)

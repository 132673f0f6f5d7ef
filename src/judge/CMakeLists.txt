patchvet_layer(judge USES patchvet_runners)

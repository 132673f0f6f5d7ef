patchvet_layer(workspace USES patchvet_sandbox PkgConfig::git2)

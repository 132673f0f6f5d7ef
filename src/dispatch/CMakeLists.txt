patchvet_layer(dispatch SUBFOLDERS forges git
  USES patchvet_edit patchvet_generator patchvet_http patchvet_snapshot absl::time PkgConfig::re2)

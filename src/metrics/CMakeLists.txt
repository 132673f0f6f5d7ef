patchvet_layer(metrics USES patchvet_project absl::time)

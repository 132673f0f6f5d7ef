patchvet_layer(workspace USES patchvet_edit patchvet_job)

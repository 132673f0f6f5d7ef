patchvet_layer(feedback USES patchvet_project)

patchvet_layer(project USES patchvet_base patchvet_syntax PkgConfig::re2)
# Ecosystems() is declared here and defined there.
target_link_libraries(patchvet_project PRIVATE patchvet_ecosystems)

file(GLOB protos CONFIGURE_DEPENDS *.proto)
patchvet_protos(patchvet_v1 "${PROJECT_SOURCE_DIR}/include" ${protos})

pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

patchvet_protos(patchvet_wire "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}/wire.proto")
target_link_libraries(patchvet_wire PUBLIC patchvet_v1)

patchvet_layer(service_parts SUBFOLDERS forge http server worker
  USES patchvet_engine patchvet_queue patchvet_wire PkgConfig::httplib)

add_executable(patchvet_service program/main.cc)
target_link_libraries(patchvet_service PRIVATE
  patchvet_service_parts patchvet_flags patchvet_warnings)
patchvet_use_precompiled(patchvet_service)
set_target_properties(patchvet_service PROPERTIES
  OUTPUT_NAME patchvet-service RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(patchvet_cli ${sources})
patchvet_compile_by_folder(patchvet_cli)
target_link_libraries(patchvet_cli PRIVATE patchvet::patchvet patchvet_flags patchvet_warnings)
patchvet_use_precompiled(patchvet_cli)
set_target_properties(patchvet_cli PROPERTIES
  OUTPUT_NAME patchvet RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

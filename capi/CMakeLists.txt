file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(patchvet_c SHARED ${sources})
patchvet_compile_by_folder(patchvet_c)
add_library(patchvet::c ALIAS patchvet_c)
target_include_directories(patchvet_c PUBLIC include)
target_link_libraries(patchvet_c PRIVATE patchvet::patchvet patchvet_warnings)
patchvet_use_precompiled(patchvet_c)
# nodelete: protobuf's registry keeps pointers into this library, and would not survive a reload.
target_link_options(patchvet_c PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/patchvet.map" LINKER:-z,nodelete)
set_target_properties(patchvet_c PROPERTIES
  OUTPUT_NAME patchvet SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/patchvet.map")

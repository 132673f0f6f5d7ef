find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(patchvet_cli ${sources})
target_link_libraries(patchvet_cli PRIVATE patchvet::patchvet patchvet_warnings CLI11::CLI11)
set_target_properties(patchvet_cli PROPERTIES
  OUTPUT_NAME patchvet RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# The parser is large, and runs once.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O0)

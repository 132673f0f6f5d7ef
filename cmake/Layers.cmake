file(STRINGS "${PROJECT_SOURCE_DIR}/src/layers.txt" rows REGEX "^[a-z]")
string(REPLACE " " ";" PATCHVET_LAYERS "${rows}")

# Compiles the sources that TARGET has so far as one unit for each folder. Their headers and
# templates are then compiled once, which saves more than half of a build. The price is that two files
# of a folder cannot have private things of the same name.
function(patchvet_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder "${source}" ABSOLUTE)
    get_filename_component(folder "${folder}" DIRECTORY)
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# patchvet_layer(NAME [USES target...] [SUBFOLDERS folder...])
# The static library patchvet_NAME, from the sources in the current folder and in SUBFOLDERS.
function(patchvet_layer name)
  cmake_parse_arguments(arg "" "" "USES;SUBFOLDERS" ${ARGN})
  list(TRANSFORM arg_SUBFOLDERS APPEND "/*.cc")
  file(GLOB sources CONFIGURE_DEPENDS *.cc ${arg_SUBFOLDERS})
  add_library(patchvet_${name} STATIC ${sources})
  patchvet_compile_by_folder(patchvet_${name})
  target_include_directories(patchvet_${name} PUBLIC
    "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(patchvet_${name}
    PUBLIC ${arg_USES} patchvet_sanitizers
    PRIVATE patchvet_warnings)
  patchvet_use_precompiled(patchvet_${name})
endfunction()

# patchvet_helper_program(NAME source...)
# A static executable that the library embeds and starts from memory.
function(patchvet_helper_program name)
  add_executable(${name} ${ARGN})
  patchvet_compile_by_folder(${name})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${name} PRIVATE -O2 -ffunction-sections -fdata-sections)
  target_link_options(${name} PRIVATE -static-pie -s -Wl,--gc-sections)
  target_link_libraries(${name} PRIVATE patchvet_warnings patchvet_no_sanitizers)
  # Where patchvet_embed looks, whatever a parent project or the generator would choose.
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")
endfunction()

# patchvet_protos(TARGET IMPORT_ROOT file...)
# A static library of the messages in the given files, which are named from IMPORT_ROOT.
function(patchvet_protos target root)
  set(out "${PROJECT_BINARY_DIR}/generated")
  set(fresh "${PROJECT_BINARY_DIR}/protoc")
  file(MAKE_DIRECTORY "${out}" "${fresh}")
  set(sources)
  foreach(proto IN LISTS ARGN)
    file(RELATIVE_PATH name "${root}" "${proto}")
    string(REGEX REPLACE "\\.proto$" ".pb" name "${name}")
    set(stem "${out}/${name}")
    # Copied only if different, so that a change to one file does not rebuild the users of all.
    add_custom_command(OUTPUT "${stem}.cc" "${stem}.h"
      COMMAND protobuf::protoc -I "${root}" -I "${PROJECT_SOURCE_DIR}/include"
              --cpp_out "${fresh}" "${proto}"
      COMMAND ${CMAKE_COMMAND} -E copy_if_different "${fresh}/${name}.cc" "${stem}.cc"
      COMMAND ${CMAKE_COMMAND} -E copy_if_different "${fresh}/${name}.h" "${stem}.h"
      DEPENDS ${ARGN} VERBATIM)
    list(APPEND sources "${stem}.cc")
  endforeach()
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} SYSTEM PUBLIC "${out}")
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf patchvet_sanitizers)
  patchvet_use_precompiled(${target} patchvet_schema_headers)
endfunction()

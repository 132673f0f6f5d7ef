# Nearly every file includes protobuf, abseil and much of the standard library. Parsing them once
# nearly halves a first build. Of our own headers only the schema's belong here, since a change to
# those rebuilds nearly everything anyway.

# patchvet_precompile(NAME header...)
# A target that holds the compiled headers, for patchvet_use_precompiled.
function(patchvet_precompile name)
  set(empty "${PROJECT_BINARY_DIR}/${name}.cc")
  file(CONFIGURE OUTPUT "${empty}" CONTENT "")
  add_library(${name} OBJECT "${empty}")
  list(TRANSFORM ARGN REPLACE "(.+)" "<\\1>" OUTPUT_VARIABLE headers)
  target_precompile_headers(${name} PRIVATE ${headers})
  target_link_libraries(${name} PRIVATE fmt::fmt absl::statusor protobuf::libprotobuf
    PkgConfig::re2 patchvet_sanitizers)
  patchvet_add_shared_macros(${name})
endfunction()

# patchvet_use_precompiled(TARGET [NAME])
function(patchvet_use_precompiled target)
  set(name patchvet_headers)
  if(ARGN)
    set(name ${ARGN})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${name})
  patchvet_add_shared_macros(${target})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    target_compile_options(${target} PRIVATE -fPIC)  # As the headers are, and not -fPIE.
  endif()
endfunction()

# Compiled headers fit only where their macros are the same, and some libraries bring these.
function(patchvet_add_shared_macros target)
  target_compile_definitions(${target} PRIVATE _FILE_OFFSET_BITS=64
    $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
  target_compile_options(${target} PRIVATE -pthread)
endfunction()

set(PATCHVET_COMMON_HEADERS
  algorithm array chrono condition_variable functional map memory mutex optional set span
  stop_token string string_view thread vector
  absl/status/status.h absl/status/statusor.h fmt/core.h re2/re2.h
  google/protobuf/descriptor.pb.h
  google/protobuf/extension_set.h google/protobuf/generated_enum_reflection.h
  google/protobuf/generated_message_reflection.h google/protobuf/io/coded_stream.h
  google/protobuf/map_field_inl.h google/protobuf/message.h google/protobuf/repeated_field.h)
patchvet_precompile(patchvet_schema_headers ${PATCHVET_COMMON_HEADERS})
patchvet_precompile(patchvet_headers ${PATCHVET_COMMON_HEADERS} filesystem ranges variant
  absl/cleanup/cleanup.h absl/strings/ascii.h
  patchvet/v1/history.pb.h patchvet/v1/settings.pb.h)
target_link_libraries(patchvet_headers PRIVATE patchvet_v1)

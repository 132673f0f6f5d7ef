# patchvet_embed(TARGET FUNCTION FILE_OR_EXECUTABLE_TARGET)
# Defines `std::string_view patchvet::embedded::FUNCTION()`, which returns the file's bytes, and
# declares it in "embedded/FUNCTION.h". This is what lets the library be a single file.
function(patchvet_embed target function source)
  if(TARGET ${source})
    get_target_property(folder ${source} BINARY_DIR)
    set(path "${folder}/${source}")
  else()
    get_filename_component(path "${source}" ABSOLUTE)
  endif()
  set(out "${PROJECT_BINARY_DIR}/generated")
  file(CONFIGURE OUTPUT "${out}/embedded/${function}.h" @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace patchvet::embedded {
std::string_view @function@();
}
]])
  file(CONFIGURE OUTPUT "${out}/embedded/${function}.cc" @ONLY CONTENT [[
#include "embedded/@function@.h"
asm(".pushsection .rodata\n"
    "patchvet_@function@_begin: .incbin \"@path@\"\n"
    "patchvet_@function@_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char patchvet_@function@_begin[],
    patchvet_@function@_end[];
std::string_view patchvet::embedded::@function@() {
  return {patchvet_@function@_begin, patchvet_@function@_end};
}
]])
  target_sources(${target} PRIVATE "${out}/embedded/${function}.cc")
  target_include_directories(${target} SYSTEM PUBLIC "${out}")
  set_source_files_properties("${out}/embedded/${function}.cc" PROPERTIES OBJECT_DEPENDS "${path}")
  if(TARGET ${source})
    add_dependencies(${target} ${source})
  endif()
endfunction()

# Defines `std::string_view patchvet::embedded::FUNCTION()`, which returns the bytes that the
# assembler's `directives` give, and declares it in "embedded/FUNCTION.h".
function(patchvet_embed_directives target function directives files)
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
asm(R"(.pushsection .rodata
patchvet_@function@_begin:
@directives@
patchvet_@function@_end:
.popsection)");
extern "C" __attribute__((visibility("hidden"))) const char patchvet_@function@_begin[],
    patchvet_@function@_end[];
std::string_view patchvet::embedded::@function@() {
  return {patchvet_@function@_begin, patchvet_@function@_end};
}
]])
  target_sources(${target} PRIVATE "${out}/embedded/${function}.cc")
  target_include_directories(${target} SYSTEM PUBLIC "${out}")
  set_source_files_properties("${out}/embedded/${function}.cc" PROPERTIES OBJECT_DEPENDS "${files}")
endfunction()

# patchvet_embed(TARGET FUNCTION FILE_OR_EXECUTABLE_TARGET), for what the build makes or fetches.
function(patchvet_embed target function source)
  set(path "${source}")
  if(TARGET ${source})
    get_target_property(folder ${source} BINARY_DIR)
    set(path "${folder}/${source}")
    add_dependencies(${target} ${source})
  endif()
  patchvet_embed_directives(${target} ${function} ".incbin \"${path}\"" "${path}")
endfunction()

# The files of src/ that the build has no other use for, as "PATH\0TEXT\0" for each.
function(patchvet_embed_source_files target function)
  set(root "${PROJECT_SOURCE_DIR}/src")
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*")
  list(FILTER names EXCLUDE REGEX "[.](h|cc|txt|proto|cases|pyc)$|(^|/)[.]|~$|^reports/.*mjs$")
  set(directives "")
  foreach(name IN LISTS names)
    string(APPEND directives ".asciz \"${name}\"\n.incbin \"${root}/${name}\"\n.byte 0\n")
  endforeach()
  list(TRANSFORM names PREPEND "${root}/")
  patchvet_embed_directives(${target} ${function} "${directives}" "${names}")
endfunction()

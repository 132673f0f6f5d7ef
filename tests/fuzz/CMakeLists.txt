# One libFuzzer program for each *_fuzzer.cc. docs/contributing.md says how to build them.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cc)
foreach(source IN LISTS fuzzers)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE patchvet_edit patchvet_warnings)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_compile_options(patchvet_edit PRIVATE -fsanitize=fuzzer-no-link)

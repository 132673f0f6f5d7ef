find_package(CLI11 REQUIRED)

patchvet_layer(flags USES patchvet_job CLI11::CLI11)
# The parser is large, and runs once.
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

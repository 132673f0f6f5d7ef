find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(patchvet_bench ${sources})
target_link_libraries(patchvet_bench PRIVATE patchvet::patchvet patchvet_warnings benchmark::benchmark_main)

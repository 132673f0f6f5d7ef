find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests are many and short: compiling them takes longer than running them.
add_compile_options(-O0)
patchvet_precompile(patchvet_test_headers ${PATCHVET_COMMON_HEADERS}
  filesystem gmock/gmock.h gtest/gtest.h rapidcheck.h)
target_link_libraries(patchvet_test_headers PRIVATE GTest::gmock rapidcheck)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(patchvet_test_support STATIC ${support_sources})
target_include_directories(patchvet_test_support PUBLIC .)
target_compile_definitions(patchvet_test_support PRIVATE PATCHVET_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(patchvet_test_support PUBLIC
  patchvet_base patchvet_warnings GTest::gmock GTest::gtest_main rapidcheck)
patchvet_use_precompiled(patchvet_test_support patchvet_test_headers)

# One executable, LAYER_test, for each folder that mirrors a layer.
foreach(layer IN LISTS PATCHVET_LAYERS)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(sources)
    add_executable(${layer}_test ${sources})
    set(tested patchvet_${layer})
    if(TARGET ${tested}_parts)  # A program's library.
      set(tested ${tested}_parts)
    endif()
    target_link_libraries(${layer}_test PRIVATE ${tested} patchvet_test_support)
    patchvet_use_precompiled(${layer}_test patchvet_test_headers)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
    set_tests_properties(${layer} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 600)
  endif()
endforeach()

add_executable(as_host hosts/as_host.cc)
target_link_libraries(as_host PRIVATE PkgConfig::seccomp patchvet_warnings)
foreach(host user container user_container)
  string(REPLACE "_" ";--" flags --${host})
  add_test(NAME sandbox_as_${host}
    COMMAND as_host ${flags} $<TARGET_FILE:sandbox_test> --gtest_brief=1 --gtest_filter=*/Supervisor)
  set_tests_properties(sandbox_as_${host} PROPERTIES TIMEOUT 600)
endforeach()

add_executable(capi_test capi/capi_test.c)
target_link_libraries(capi_test PRIVATE patchvet::c patchvet_warnings patchvet_sanitizers)
target_compile_definitions(capi_test PRIVATE PATCHVET_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/search")
add_test(NAME capi COMMAND capi_test)
set_tests_properties(capi PROPERTIES SKIP_RETURN_CODE 77)

# The C++ program in the manual, which tests/python/test_embedding_docs.py runs.
set(page "${PROJECT_SOURCE_DIR}/docs/guides/embedding.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
file(READ "${page}" text)
string(REGEX MATCH "```cpp\n([^`]*)```" found "${text}")
file(CONFIGURE OUTPUT embedding_page.cc CONTENT "@CMAKE_MATCH_1@" @ONLY)
add_executable(embedding_page "${CMAKE_CURRENT_BINARY_DIR}/embedding_page.cc")
target_link_libraries(embedding_page PRIVATE patchvet::patchvet patchvet_test_support)
patchvet_use_precompiled(embedding_page patchvet_test_headers)

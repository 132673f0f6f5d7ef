# tree-sitter and its grammars, compiled as C from their makers' npm packages: distributions carry
# an old library and no grammars. Defines patchvet_tree_sitter, whose "grammars.inc" has one
# PATCHVET_GRAMMAR(name) for each grammar.

# Unpacks a package's C sources once. Their path from the build folder is the same in every
# checkout, so ccache shares the objects.
function(patchvet_npm_sources out package version sha256)
  set(folder "${PROJECT_BINARY_DIR}/tree-sitter/${package}-${version}")
  if(NOT EXISTS "${folder}/${sha256}" OR NOT EXISTS "${folder}/package/LICENSE")
    patchvet_npm_tarball(tarball ${package} ${version} ${sha256})
    file(ARCHIVE_EXTRACT INPUT "${tarball}" DESTINATION "${folder}"
      PATTERNS "*.c" "*.h" "*/LICENSE*")
    file(TOUCH "${folder}/${sha256}")
  endif()
  patchvet_third_party_licence(${package} "${folder}/package/LICENSE")
  set(${out} "${folder}/package" PARENT_SCOPE)
endfunction()

# patchvet_grammar(NAME VERSION SHA256 [FOLDER...]), with FOLDERs for a package of several grammars.
function(patchvet_grammar name version sha256)
  patchvet_npm_sources(package tree-sitter-${name} ${version} ${sha256})
  set(folders ${ARGN})
  if(NOT folders)
    set(folders .)
  endif()
  foreach(folder IN LISTS folders)
    file(GLOB sources "${package}/${folder}/src/*.c")
    target_sources(patchvet_tree_sitter PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES
      INCLUDE_DIRECTORIES "${package}/${folder}/src")
    string(REPLACE "." "${name}" grammar "${folder}")
    string(APPEND grammar_list "PATCHVET_GRAMMAR(${grammar})\n")
  endforeach()
  set(grammar_list "${grammar_list}" PARENT_SCOPE)
endfunction()

patchvet_npm_sources(runtime tree-sitter 0.25.1
  07aeba8dd71630e7e72b2d4ca3bd2680c3471824100cc5ebff44e78a6ed0b6d3)
set(runtime "${runtime}/vendor/tree-sitter/lib")
add_library(patchvet_tree_sitter STATIC "${runtime}/src/lib.c")
set_source_files_properties("${runtime}/src/lib.c" PROPERTIES INCLUDE_DIRECTORIES "${runtime}/src")
target_include_directories(patchvet_tree_sitter SYSTEM PUBLIC
  "${runtime}/include" "${PROJECT_BINARY_DIR}/tree-sitter/include")
# The same flags in every kind of build: one set of cached objects serves them all.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_C_FLAGS_${build_type} "")
target_compile_options(patchvet_tree_sitter PRIVATE -O2 -DNDEBUG -w)
target_link_libraries(patchvet_tree_sitter PRIVATE patchvet_no_sanitizers)

patchvet_grammar(bash 0.25.1
  d4b2819508ea97cb8953fff7e304a610d443007bd395c8f03a15de9a8ae4a6f9)
patchvet_grammar(c 0.24.1
  8e9ecd7687665d2fa1b3c07fbd1f4380b7d285850d6954629e2156e1b757451e)
patchvet_grammar(cpp 0.23.4
  615d152f70e7a6bed8f15a93c3c0c264c40dc71c1b6a1445646fff9439e776bc)
patchvet_grammar(go 0.25.0
  f7265544d6b297797dc3675c02b76fb182c177ce29fda10ac1f36e9ab33fd90e)
patchvet_grammar(java 0.23.5
  6b6c1b62605f9d8bb80efd2ebe5951a87b182faafa3eeb67c460a667818551b6)
patchvet_grammar(javascript 0.25.0
  6214ce23d03aba525ba8edd6ca7caf365c969f2c2dbfc353e376ca54507ffb92)
patchvet_grammar(python 0.25.0
  63b76b3fa8181fd79eaad4abcdb21e2babcb504dbfc7710a89934fa456d26096)
patchvet_grammar(ruby 0.23.1
  1f0f0c100e31ddf650962ebb1f1fb8420bdbabccd49582f6e731ea7478db639d)
patchvet_grammar(rust 0.24.0
  4248da0b9ea40fec13ef010822e7b92a9d1ebdf74f6f2733539b1dbbb086c5bb)
patchvet_grammar(typescript 0.23.2
  0fdf63c35930a75885145d75ee63cb879da2d49db9bfe454bd8e60b08ba778a1 typescript tsx)

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/tree-sitter/include/grammars.inc"
  CONTENT "${grammar_list}")

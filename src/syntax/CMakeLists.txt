include(TreeSitter)

file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.cc)
patchvet_helper_program(patchvet_syntax_worker ${worker_sources})
target_link_libraries(patchvet_syntax_worker PRIVATE patchvet_tree_sitter ${seccomp_STATIC_LDFLAGS})
target_include_directories(patchvet_syntax_worker SYSTEM PRIVATE ${seccomp_INCLUDE_DIRS}
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)

patchvet_layer(syntax USES patchvet_base PkgConfig::re2)
patchvet_embed(patchvet_syntax SyntaxWorker patchvet_syntax_worker)
# GCC 12 believes that wire::Reader reads past the end of an empty string.
target_compile_options(patchvet_syntax PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_link_libraries(patchvet_syntax PRIVATE patchvet_ecosystems)

file(GLOB launcher_sources CONFIGURE_DEPENDS launcher/*.cc)
patchvet_helper_program(patchvet-launcher ${launcher_sources} path_map.cc wire.cc)

patchvet_layer(sandbox SUBFOLDERS network USES patchvet_base PkgConfig::seccomp)
target_include_directories(patchvet_sandbox SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
patchvet_embed(patchvet_sandbox Launcher patchvet-launcher)

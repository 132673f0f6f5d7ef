patchvet_layer(snapshot SUBFOLDERS image
  USES patchvet_project patchvet_sandbox absl::time PkgConfig::git2 ${CMAKE_DL_LIBS})
# Only the headers: the library is loaded when an image is first unpacked.
target_include_directories(patchvet_snapshot SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})

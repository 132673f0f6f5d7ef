#include "project/file_conventions.h"

namespace patchvet::native {

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .family = "c",
      .sources = ".c .cc .cpp .cxx",
      .compiled_sources = ".c .cc .cpp .cxx .h .hh .hpp .f90 .cu",
      .manifests = "CMakeLists.txt",
      .manifests_are_build_scripts = true,
      .install_settings = "conanfile.txt conanfile.py vcpkg.json",
      .build_settings = "*.cmake meson.build",
      .build_markers = "CMakeCache.txt",
  };
  return kFiles;
}

}  // namespace patchvet::native

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A verdict's time goes to the kernel, to libraries and to the helper programs, which have -O2.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")

# GCC compiles a tenth faster if it collects its garbage only past this many KiB.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>")

find_program(PATCHVET_CCACHE ccache)
if(PATCHVET_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, every checkout of the project shares one cache.
  set(launcher env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1
    # Precompiled headers need the first, and are too large to hash again for each file.
    CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_INODECACHE=1 "${PATCHVET_CCACHE}")
  set(CMAKE_C_COMPILER_LAUNCHER ${launcher})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${launcher})
endif()

# GCC 12 reports faults inside std::string and std::vector that do not exist (GCC bug 105329), and
# more of them with precompiled headers.
set(false_warnings -Wno-restrict -Wno-array-bounds -Wno-free-nonheap-object -Wno-stringop-overflow
  -Wno-stringop-overread
  # Meant for headers, which a source file looks like once a folder is compiled as one unit.
  -Wno-subobject-linkage)

# Warnings for all of the project's own code.
add_library(patchvet_warnings INTERFACE)
target_compile_options(patchvet_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  "$<$<CXX_COMPILER_ID:GNU>:${false_warnings}>"
  $<$<BOOL:${PATCHVET_WERROR}>:-Werror>)

# Sanitizers for code that runs in the host. The static helper programs cannot take them.
add_library(patchvet_sanitizers INTERFACE)
if(PATCHVET_SANITIZE)
  target_compile_options(patchvet_sanitizers INTERFACE
    -fsanitize=${PATCHVET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(patchvet_sanitizers INTERFACE -fsanitize=${PATCHVET_SANITIZE})
endif()

# For the helper programs, against the sanitizers of a parent project.
add_library(patchvet_no_sanitizers INTERFACE)
if(NOT PROJECT_IS_TOP_LEVEL)
  target_compile_options(patchvet_no_sanitizers INTERFACE -fno-sanitize=all)
  target_link_options(patchvet_no_sanitizers INTERFACE -fno-sanitize=all)
endif()

# Nothing that is installed names its prefix, so the tree can be moved.
# The components are `runtime`, `development` and `manual`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/patchvet")
set(made "${PROJECT_BINARY_DIR}/install")

# The library and the programs. `patchvet` finds `patchvet-service` beside itself.
set(programs ${PATCHVET_PRODUCTS})
list(REMOVE_ITEM programs patchvet_c)
# For dependencies that the loader would not find by itself.
set_target_properties(${PATCHVET_PRODUCTS} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs} RUNTIME COMPONENT runtime)
install(TARGETS patchvet_c EXPORT patchvet-c
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(NOT PATCHVET_PRIVATE_ARCHIVES)
  install(CODE [[message(STATUS "This libpatchvet uses the system's protobuf and abseil. For a "
    "host that has its own, run packaging/private-copies, build and install again.")]]
    COMPONENT runtime)
endif()

# Debian's notices for what is compiled or linked in.
foreach(package libabsl-dev libboost-dev libc6 libcli11-dev libprotobuf-dev libseccomp-dev
    libtomlplusplus-dev libutfcpp-dev nlohmann-json3-dev)
  if(EXISTS "/usr/share/doc/${package}/copyright")
    patchvet_third_party_licence(${package} "/usr/share/doc/${package}/copyright")
  endif()
endforeach()
install(FILES LICENSE TYPE DOC COMPONENT runtime)
install(DIRECTORY "${PROJECT_BINARY_DIR}/licenses" TYPE DOC COMPONENT runtime)

# The headers, the schema, and the static layers.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(DIRECTORY capi/include/patchvet include/patchvet "${PROJECT_BINARY_DIR}/generated/patchvet"
  TYPE INCLUDE FILES_MATCHING PATTERN "*.h" PATTERN "*.proto")
foreach(target IN LISTS PATCHVET_CXX_TARGETS ITEMS patchvet_c)
  foreach(property INTERFACE_INCLUDE_DIRECTORIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES)
    get_property(folders TARGET ${target} PROPERTY ${property})
    list(TRANSFORM folders REPLACE "^/.*" "$<BUILD_INTERFACE:\\0>")
    set_property(TARGET ${target} PROPERTY ${property} ${folders})
  endforeach()
endforeach()
install(TARGETS ${PATCHVET_CXX_TARGETS} EXPORT patchvet-cxx
  ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/patchvet"
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

# The CMake package finds again what the layers found.
set(cxx_packages "")
set(cxx_modules "")
foreach(import IN LISTS PATCHVET_CXX_IMPORTS)
  if(import MATCHES "^PkgConfig::(.*)")
    list(APPEND cxx_modules "${CMAKE_MATCH_1}=${${CMAKE_MATCH_1}_MODULE_NAME}")
  else()
    string(REGEX REPLACE "::.*" "" package ${import})
    string(REGEX REPLACE "^protobuf$" Protobuf package ${package})
    string(REGEX REPLACE "^SQLite$" SQLite3 package ${package})
    list(APPEND cxx_packages ${package})
  endif()
endforeach()
list(REMOVE_DUPLICATES cxx_packages)
string(REGEX MATCH "^[0-9]+[.][0-9]+" protobuf_series "${Protobuf_VERSION}")
set_target_properties(patchvet_c PROPERTIES EXPORT_NAME c)
configure_file(packaging/patchvet-config.cmake.in "${made}/patchvet-config.cmake" @ONLY)
write_basic_package_version_file("${made}/patchvet-config-version.cmake"
  COMPATIBILITY SameMajorVersion)
install(FILES "${made}/patchvet-config.cmake" "${made}/patchvet-config-version.cmake"
  DESTINATION "${package_folder}")
install(EXPORT patchvet-c NAMESPACE patchvet:: DESTINATION "${package_folder}")
install(EXPORT patchvet-cxx NAMESPACE patchvet:: DESTINATION "${package_folder}")

file(RELATIVE_PATH up_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" up_to_prefix "${up_to_prefix}")
file(RELATIVE_PATH libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(packaging/patchvet.pc.in "${made}/patchvet.pc" @ONLY)
install(FILES "${made}/patchvet.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# The man page and the completions are made while installing, so they cannot be stale.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME manual)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND python3 -B
  \"${PROJECT_SOURCE_DIR}/packaging/manual\" \"$<TARGET_FILE:patchvet_cli>\" \"${made}\")")
install(FILES "${made}/patchvet.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${made}/patchvet.bash" RENAME patchvet
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES "${made}/patchvet.zsh" RENAME _patchvet
  DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install(FILES "${made}/patchvet.fish"
  DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC REGEX "/(__pycache__|[.][^/]*_cache|build)$" EXCLUDE)
unset(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME)

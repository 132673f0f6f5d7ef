patchvet_protos(patchvet_suite_run "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}/suite_run.proto")
target_link_libraries(patchvet_suite_run PUBLIC patchvet_v1)

patchvet_layer(runners SUBFOLDERS reports
  USES patchvet_snapshot patchvet_toolchain patchvet_suite_run nlohmann_json::nlohmann_json PkgConfig::re2
       patchvet_project patchvet_syntax pugixml::pugixml)

patchvet_protos(patchvet_suite_run "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}/suite_run.proto")
target_link_libraries(patchvet_suite_run PUBLIC patchvet_v1)

patchvet_layer(runners SUBFOLDERS cargo ctest go maven node pytest reports unittest
  USES patchvet_workspace patchvet_toolchain patchvet_suite_run nlohmann_json::nlohmann_json PkgConfig::re2
       patchvet_syntax pugixml::pugixml)
patchvet_embed(patchvet_runners PytestPlanting pytest/patchvet_planting.py)
patchvet_embed(patchvet_runners PytestPlugin pytest/patchvet_pytest.py)
patchvet_embed(patchvet_runners PytestServer pytest/patchvet_pytest_server.py)
patchvet_embed(patchvet_runners ShimFunctions shim.sh)
patchvet_embed(patchvet_runners GoShim go/go.sh)
patchvet_embed(patchvet_runners GoPackageScript go/package.sh)
patchvet_embed(patchvet_runners CargoShim cargo/cargo.sh)
patchvet_embed(patchvet_runners CargoRustcScript cargo/rustc.sh)
patchvet_embed(patchvet_runners CargoRustdocScript cargo/rustdoc.sh)
patchvet_embed(patchvet_runners CargoProgramScript cargo/program.sh)
patchvet_embed(patchvet_runners CargoLibtestFunctions cargo/libtest.sh)

patchvet_embed(patchvet_runners CTestScript ctest/patchvet_ctest.sh)
patchvet_embed(patchvet_runners CTestTrace ctest/patchvet_trace.c)
patchvet_embed(patchvet_runners MavenScript maven/agent/patchvet_maven.sh)
foreach(class Agent MavenHooks MethodWrapper PlantedTest StackWatch StaleClasses)
  patchvet_embed(patchvet_runners Java${class} maven/agent/${class}.java)
endforeach()

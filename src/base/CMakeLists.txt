patchvet_layer(base USES
  patchvet_v1 absl::status absl::statusor absl::strings fmt::fmt OpenSSL::Crypto
  nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus PkgConfig::re2 Threads::Threads)
target_include_directories(patchvet_base SYSTEM PRIVATE ${UTF8CPP_INCLUDE_DIR})
patchvet_embed_source_files(patchvet_base SourceFiles)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS PATCHVET_VERSION="${PROJECT_VERSION}")

patchvet_layer(base USES
  patchvet_v1 absl::status absl::statusor absl::strings fmt::fmt OpenSSL::Crypto
  nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus PkgConfig::re2 Threads::Threads)

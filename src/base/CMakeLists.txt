patchvet_layer(base USES
  patchvet_v1 absl::status absl::statusor absl::strings fmt::fmt OpenSSL::Crypto
  tomlplusplus::tomlplusplus Threads::Threads)
